package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

func TestACompactedTopicThatLosesItsStartWhileItIsReadIsReadAgain(t *testing.T) {
	b := newBroker(t, "unused")
	written := []*kgo.Record{kgo.KeyStringRecord("k", "old"), kgo.KeyStringRecord("k", "new")}
	require.NoError(t, b.WriteCompacted(b.ctx, kafka.CatchUpTopic, written...))

	var values []string
	err := kafka.ReadCompacted(b.ctx, b.client, kafka.CatchUpTopic, func(extent kafka.Extent) error {
		before := kadm.Offsets{}
		before.AddOffset(kafka.CatchUpTopic, 0, 1, -1)
		_, err := b.admin.DeleteRecords(b.ctx, before)
		require.NoError(t, err)
		return b.Reread(b.ctx, extent.Offsets, 10, func(_ batch.Ranges, records []*kgo.Record) error {
			for _, r := range records {
				values = append(values, string(r.Value))
			}
			return nil
		})
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"new"}, values)
}
