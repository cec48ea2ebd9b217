package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// topicPartition is the key under which readers keep what they know of a partition.
type topicPartition struct {
	topic string
	id    int32
}

func keyOf(p batch.Partition) topicPartition { return topicPartition{p.Topic, p.Partition} }

// topicsOf returns the distinct topics of some partitions.
func topicsOf(partitions []topicPartition) []string {
	var topics []string
	for _, p := range partitions {
		topics = append(topics, p.topic)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// ListPartitions returns every partition of the topics that reads accepts.
//
// If only is set, the broker is asked about that one topic, which is much cheaper. Otherwise skysieve's own topics are left out.
// If there are no such topics, the result is one zero Partition, which stateful queries take for a stream that is idle.
func ListPartitions(ctx context.Context, client *kgo.Client, only string, reads func(topic string) bool) ([]batch.Partition, error) {
	partitions, _, err := listPartitions(ctx, client, only, reads)
	return partitions, err
}

// listPartitions also returns how many topics the broker listed.
func listPartitions(ctx context.Context, client *kgo.Client, only string, reads func(topic string) bool) ([]batch.Partition, int, error) {
	var names []string
	if only != "" {
		names = []string{only}
	}
	topics, err := kadm.NewClient(client).ListTopics(ctx, names...)
	if err != nil {
		return nil, 0, err
	}
	var partitions []batch.Partition
	for _, topic := range topics.Sorted() {
		excluded := only == "" && IsOwnTopic(topic.Topic)
		if excluded || !reads(topic.Topic) || errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
			continue
		}
		for _, p := range topic.Partitions.Sorted() {
			partitions = append(partitions, batch.Partition{Topic: topic.Topic, TopicID: topic.ID, Partition: p.Partition})
		}
	}
	if partitions == nil {
		return []batch.Partition{{}}, len(topics), nil
	}
	return partitions, len(topics), nil
}
