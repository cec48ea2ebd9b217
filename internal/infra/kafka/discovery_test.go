package kafka_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/kafka"
)

func TestANewTopicIsReadFromItsStartOnASmallCluster(t *testing.T) {
	b := newBroker(t, "in-1")
	b.produce("in-1", 1)
	consumer := b.consumer(kafka.Matching("^in-")...)
	b.read(consumer, 1)
	_, err := b.admin.CreateTopic(b.ctx, 1, 1, nil, "in-2")
	require.NoError(t, err)
	b.produce("in-2", 2)
	assert.Equal(t, []string{"0", "1"}, b.readInTurns(consumer, 2))
}

func TestOnALargeClusterAConsumerListsTopicsOnlyWhenItsOwnHaveChanged(t *testing.T) {
	topics := []string{"in-1", "other"}
	for i := range 600 {
		topics = append(topics, "skysieve.ann.in-"+strconv.Itoa(i))
	}
	b := newBroker(t, topics...)
	b.produce("in-1", 1)
	b.produce("other", 1)
	consumer := b.consumer(kafka.Matching("in-")...)
	bystander, err := b.Consumer("bystander", kafka.Matching("other|ann")...)
	require.NoError(t, err)
	defer bystander.Close()
	b.readInTurns(consumer, 1)
	b.readInTurns(bystander, 1)

	assert.False(t, bystander.IsOutOfDate(b.ctx, t), "its topics have not changed")

	_, err = b.admin.CreateTopic(b.ctx, 1, 1, nil, "in-2")
	require.NoError(t, err)
	b.produce("in-2", 2)
	assert.Equal(t, []string{"0", "1"}, b.readInTurns(consumer, 2))

	_, err = b.admin.CreatePartitions(b.ctx, 1, "in-1")
	require.NoError(t, err)
	producer, err := b.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	defer producer.Close()
	require.NoError(t, producer.ProduceSync(b.ctx, &kgo.Record{Topic: "in-1", Partition: 1, Value: []byte("added")}).FirstErr())
	assert.Equal(t, []string{"added"}, b.readInTurns(consumer, 1))
	assert.False(t, bystander.IsOutOfDate(b.ctx, t), "only other topics have changed")
}

// readInTurns reads and commits count records, and lets the group rebalance meanwhile.
func (b *broker) readInTurns(consumer *kafka.Consumer, count int) []string {
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	var got []string
	require.NoError(b.t, consumer.Run(ctx, func() (time.Duration, error) {
		wait, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		got = append(got, values(consumer.Poll(wait, count))...)
		consumer.CommitOffsets(ctx)
		if len(got) >= count {
			stop()
		}
		return 0, nil
	}))
	return got
}

func TestAHandlerGathersRecordsBeyondItsFirstPoll(t *testing.T) {
	b := newBroker(t, "in")
	b.produce("in", 3)
	errEnough := errors.New("enough")
	var handled []string
	err := b.Consume(b.ctx, kafka.Handler{
		Group: "g", Topic: "in", MaxRecords: 1,
		Gather: func() time.Duration { return 300 * time.Millisecond },
		Handle: func(_ context.Context, records []*kgo.Record) error {
			handled = values(records)
			return errEnough
		},
	})
	require.ErrorIs(t, err, errEnough)
	assert.Equal(t, []string{"0", "1", "2"}, handled)
	assert.Zero(t, b.committed("g", "in"))
}
