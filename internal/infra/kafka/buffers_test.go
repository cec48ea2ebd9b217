package kafka_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// A free buffer is poisoned, and then filled with other records. A record that still used it would show either.
func TestARecordKeepsItsBytesUntilItIsReleased(t *testing.T) {
	b := newBroker(t, "in")
	var producers []*kgo.Client
	for _, codec := range []kgo.CompressionCodec{
		kgo.SnappyCompression(), kgo.ZstdCompression(), kgo.Lz4Compression(), kgo.GzipCompression(), kgo.NoCompression(),
	} {
		producer, err := b.Client(kgo.ProducerBatchCompression(codec), kgo.ManualFlushing())
		require.NoError(t, err)
		t.Cleanup(producer.Close)
		producers = append(producers, producer)
	}
	consumer := b.consumer(kafka.Matching("in")...)
	random := rand.New(rand.NewPCG(1, 2))
	var sent [][]byte
	var held []*kgo.Record
	for range 60 {
		producer := producers[random.IntN(len(producers))]
		count := 1 + random.IntN(4)
		for range count {
			value := bytes.Repeat(fmt.Appendf(nil, "%5d", len(sent)), 500+random.IntN(1000))
			sent = append(sent, value)
			record := []*kgo.Record{{Value: value}, {Key: value}, {Headers: []kgo.RecordHeader{{Key: "h", Value: value}}}}[random.IntN(3)]
			record.Topic = "in"
			producer.Produce(b.ctx, record, func(_ *kgo.Record, err error) { assert.NoError(t, err) })
		}
		require.NoError(t, producer.Flush(b.ctx))
		for wanted := len(held) + count; len(held) < wanted; {
			require.NoError(t, b.ctx.Err())
			held = append(held, consumer.Poll(b.ctx, 2)...)
		}
		random.Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
		released := random.IntN(len(held))
		kafka.Release(held[:released])
		held = slices.Delete(held, 0, released)
		for _, r := range held {
			content := slices.Concat(r.Key, r.Value)
			for _, h := range r.Headers {
				content = append(content, h.Value...)
			}
			require.True(t, bytes.Equal(sent[r.Offset], content), "offset %d", r.Offset)
		}
	}
}

func TestABufferIsFreedWithItsLastRecord(t *testing.T) {
	b := newBroker(t, "in")
	const size = 3 << 20 // no other test has buffers of this size, so none takes this one meanwhile
	b.produceZeros("in", size/2, size/2)
	b.produceZeros("in", 10_000)
	consumer := b.consumer(kafka.Matching("in")...)
	var recycled []byte
	for offset := 0; offset < 3; {
		require.NoError(t, b.ctx.Err())
		for _, r := range consumer.Poll(b.ctx, 1) {
			require.Zero(t, r.Value[0])
			if offset == 0 {
				recycled = r.Value
			}
			kafka.Release([]*kgo.Record{r, r})
			offset++
		}
	}
	require.EqualValues(t, kafka.Poison, recycled[0])
}

func TestReleasingARefusedBatchDoesNotHideTheNext(t *testing.T) {
	b := newBroker(t, "in")
	consumer := b.consumer(kafka.Matching("in")...)
	next := func(size int) []*kgo.Record {
		b.produceZeros("in", size)
		for {
			require.NoError(t, b.ctx.Err())
			if records := consumer.Poll(b.ctx, 1); len(records) > 0 {
				return records
			}
		}
	}
	for range 2 {
		records := next(10 << 20)
		require.Error(t, kafka.Refusal(records[0]))
		kafka.Release(records)
	}
}

func TestAConsumerKnowsWhetherItHasABacklog(t *testing.T) {
	b := newBroker(t, "in")
	b.produce("in", 3)
	consumer := b.consumer(kafka.Matching("in")...)
	require.False(t, consumer.HasBacklog())
	b.read(consumer, 2)
	require.True(t, consumer.HasBacklog())
	b.read(consumer, 1)
	require.False(t, consumer.HasBacklog())
}
