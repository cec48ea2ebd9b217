package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/retry"
)

// The compacted topics, in which skysieve keeps the latest value of each key. Each is created when it is first used.
const (
	// IdentityTopic records the registry of each service on the cluster.
	IdentityTopic = "skysieve-identity"
	// OffsetsTopic holds skysieve's own record of its groups' offsets, on whichever cluster those groups are.
	OffsetsTopic = "skysieve-offsets"
	// CheckpointsTopic holds a copy of each checkpoint that NATS holds.
	CheckpointsTopic = "skysieve-checkpoints"
	// CatchUpTopic holds the cursors of the filters that are behind their stream.
	CatchUpTopic = "skysieve-catch-up"
)

// compactedTimeout is how long one listing of a compacted topic, or one write to it, may take.
const compactedTimeout = 15 * time.Second

// CompactedConfigs returns the settings with which one of the compacted topics is created.
// Segments are small, because Kafka compacts only full ones, and a process that starts reads all that has not been compacted.
func CompactedConfigs(topic string) map[string]string {
	millis := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	configs := map[string]string{cleanupPolicy: "compact", "segment.bytes": strconv.Itoa(4 << 20), "retention.ms": "-1", "retention.bytes": "-1"}
	switch topic {
	case CheckpointsTopic:
		configs["segment.bytes"] = strconv.Itoa(128 << 20)
	case CatchUpTopic:
		// A finished cursor is not a tombstone, so only its age removes it.
		configs[cleanupPolicy] = "compact,delete"
		configs["retention.ms"] = millis(90 * 24 * time.Hour)
		// Compaction waits a little, so that a replaced worker's last record does not outlive its successor's.
		configs["min.compaction.lag.ms"] = millis(10 * time.Minute)
	}
	return configs
}

// Extent says what a compacted topic holds. [Cluster.Reread] reads it.
type Extent struct {
	// ID changes if the topic is deleted and created again.
	ID kadm.TopicID
	// Offsets includes those of open transactions, so a reader waits for them to end.
	Offsets batch.Ranges
	// End is the sum of the partitions' end offsets.
	End int64
}

// ListCompacted returns the extent of one of the compacted topics.
// It never takes a missing topic for an empty one, because a broker that has just started may not know the topic yet.
func ListCompacted(ctx context.Context, client *kgo.Client, topic string) (Extent, error) {
	ctx, cancel := context.WithTimeout(ctx, compactedTimeout)
	defer cancel()
	cause := ctx.Err()
	for attempt := range (retry.Backoff{First: 20 * time.Millisecond, Max: 500 * time.Millisecond}).Attempts(ctx) {
		extent, err := listExtent(ctx, client, topic)
		if err == nil {
			return extent, nil
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, EnsureTopics(ctx, client, TopicSettings{Configs: CompactedConfigs(topic)}, topic))
		}
		if attempt == 1 || ctx.Err() == nil { // an attempt that the deadline cut short says less than the one before it
			cause = err
		}
		if IsForbidden(err) {
			break
		}
	}
	return Extent{}, explainCompacted(topic, cause)
}

// ReadCompacted lists one of the compacted topics, and calls read with its extent.
// Compaction may remove the first records meanwhile. It then lists the topic and calls read again.
func ReadCompacted(ctx context.Context, client *kgo.Client, topic string, read func(Extent) error) error {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		extent, err := ListCompacted(ctx, client, topic)
		if err != nil {
			return err
		}
		if err = read(extent); err == nil {
			return nil
		}
		if !errors.Is(err, kerr.OffsetOutOfRange) || attempt == attempts {
			return explainCompacted(topic, err)
		}
	}
}

func listExtent(ctx context.Context, client *kgo.Client, topic string) (Extent, error) {
	topics, err := describeTopics(ctx, client, topic)
	if err != nil {
		return Extent{}, err
	}
	logs, err := listBounds(ctx, client, topic)
	if err != nil || len(logs) == 0 {
		return Extent{}, errors.Join(errNoOffsets, err)
	}
	extent := Extent{ID: topics[topic].ID}
	for p, log := range logs {
		extent.End += log.end
		if log.start < log.end {
			extent.Offsets = append(extent.Offsets, batch.Range{Topic: topic, Partition: p.id, First: log.start, Last: log.end - 1})
		}
	}
	extent.Offsets = extent.Offsets.Union(nil) // which sorts them
	return extent, nil
}

// WriteCompacted writes records to one of the compacted topics, and waits until Kafka has them. It connects for each call.
func (c *Cluster) WriteCompacted(ctx context.Context, topic string, records ...*kgo.Record) error {
	client, err := c.compactedWriter()
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := ListCompacted(ctx, client, topic); err != nil { // which creates the topic
		return err
	}
	const recordsAtOnce = 16 // each part has its own timeout
	for part := range slices.Chunk(records, recordsAtOnce) {
		if err := writeCompacted(ctx, client, topic, part, func(*kgo.Record) {}); err != nil {
			return err
		}
	}
	return nil
}

// compactedWriter returns a client that writes to the first partition, so that all records are in one order.
// An idempotent client could not give up a write to a broker that is down, and writing a record twice does no harm.
func (c *Cluster) compactedWriter() (*kgo.Client, error) {
	return c.Client(kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.RecordPartitioner(kgo.ManualPartitioner()))
}

// writeCompacted writes records with a client from compactedWriter. It calls written with each that Kafka has taken.
func writeCompacted(ctx context.Context, client *kgo.Client, topic string, records []*kgo.Record, written func(*kgo.Record)) error {
	ctx, cancel := context.WithTimeout(ctx, compactedTimeout)
	defer cancel()
	outcomes := make(chan error, len(records))
	for _, record := range records {
		record.Topic = topic
		client.Produce(ctx, record, func(r *kgo.Record, err error) {
			if err == nil {
				written(r)
			}
			outcomes <- err
		})
	}
	for range records {
		var err error
		select {
		case err = <-outcomes:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if errors.Is(err, kerr.UnknownTopicID) {
			client.PurgeTopicsFromClient(topic) // or the client would never write to a new topic of that name
		}
		if err != nil {
			return explainCompacted(topic, err)
		}
	}
	return nil
}

// IsForbidden reports whether Kafka's ACLs are the cause of an error.
func IsForbidden(err error) bool {
	return errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed)
}

func explainCompacted(topic string, err error) error {
	if IsForbidden(err) {
		return fmt.Errorf("skysieve needs the Kafka topic %s; allow it Create, Read and Write there: %w", topic, err)
	}
	return fmt.Errorf("use the Kafka topic %s: %w", topic, err)
}
