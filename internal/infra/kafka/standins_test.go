package kafka

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestARefusedBatchWithMoreRecordsThanStandInsIsReadToItsEnd(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in"))
	require.NoError(t, err)
	defer server.Close()
	d := &decompressor{fetchBytes: workerFetchBytes, codecs: readerCodecs(), standIns: standIns{count: 4, encoded: encodeStandIns(4)}}
	client, err := kgo.NewClient(append(d.options(), kgo.SeedBrokers(server.ListenAddrs()...), kgo.ConsumeTopics("in"),
		kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(90<<20), kgo.ManualFlushing())...)
	require.NoError(t, err)
	defer client.Close()
	const records = 20
	for range records {
		client.Produce(ctx, &kgo.Record{Topic: "in", Value: make([]byte, 1<<20)}, func(_ *kgo.Record, err error) { assert.NoError(t, err) })
	}
	require.NoError(t, client.Flush(ctx))

	for next := int64(0); next < records; {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetchError(fetches))
		for _, r := range fetches.Records() {
			require.Equal(t, next, r.Offset)
			require.ErrorIs(t, Refusal(r), errExpands)
			next++
		}
	}
}
