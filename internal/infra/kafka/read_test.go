package kafka_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

func offsets(first, last int64) batch.Range {
	return batch.Range{Topic: "in", First: first, Last: last}
}

func TestAFollowerStartsAtTheEndButReadsANewTopicWhole(t *testing.T) {
	b := newBroker(t, "night1")
	b.produce("night1", 3)
	follower, err := b.Follow(b.ctx, "", func(topic string) bool { return strings.HasPrefix(topic, "night") }, kafka.Point{})
	require.NoError(t, err)
	defer follower.Close()
	poll := func(limit int) []*kgo.Record { return follower.Poll(b.ctx, limit, 100*time.Millisecond) }

	b.produce("night1", 1)
	assert.Equal(t, []string{"3"}, b.pollExactly(1, poll))
	require.NoError(t, kafka.EnsureTopics(b.ctx, b.client, kafka.TopicSettings{}, "night2"))
	b.produce("night2", 2)
	assert.Equal(t, []string{"0", "1"}, b.pollExactly(2, poll))

	groups, err := b.admin.ListGroups(b.ctx)
	require.NoError(t, err)
	assert.Empty(t, groups)
}

func TestRereadGivesExactlyTheRangesInParts(t *testing.T) {
	b := newBroker(t, "in")
	b.produce("in", 10)
	wanted := batch.Ranges{offsets(1, 3), offsets(7, 8)}
	var read []string
	var covered batch.Ranges
	require.NoError(t, b.Reread(b.ctx, wanted, 2, func(part batch.Ranges, records []*kgo.Record) error {
		assert.LessOrEqual(t, len(records), 2)
		assert.EqualValues(t, len(records), part.Count())
		read = append(read, values(records)...)
		covered = covered.Union(part)
		return nil
	}))
	assert.Equal(t, []string{"1", "2", "3", "7", "8"}, read)
	assert.Equal(t, wanted, covered)
}

func TestRereadFailsRatherThanSkipDeletedRecords(t *testing.T) {
	b := newBroker(t, "in")
	b.produce("in", 5)
	b.deleteBefore("in", 3)
	retained, err := kafka.Retained(b.ctx, b.client, "in", "missing")
	require.NoError(t, err)
	assert.Equal(t, batch.Ranges{offsets(3, 4)}, retained)

	err = b.Reread(b.ctx, batch.Ranges{offsets(1, 4)}, 10, func(batch.Ranges, []*kgo.Record) error { return nil })
	assert.ErrorContains(t, err, "OFFSET_OUT_OF_RANGE")
}

func TestATimelineFindsRecordsByTime(t *testing.T) {
	b := newBroker(t, "in")
	b.produce("in", 10)
	timeline, err := kafka.NewTimeline(b.ctx, b.client, "in", func(string) bool { return true })
	require.NoError(t, err)
	minute := func(n time.Duration) time.Time { return epoch.Add(n * time.Minute) }
	for name, c := range map[string]struct {
		from, to  time.Time
		limit     int64
		want      batch.Range
		truncated bool
	}{
		"all":                      {limit: 10, want: offsets(0, 9)},
		"from is in, to is out":    {from: minute(2), to: minute(5), limit: 10, want: offsets(2, 4)},
		"the newest":               {limit: 3, want: offsets(7, 9), truncated: true},
		"the newest before a time": {to: minute(5), limit: 2, want: offsets(3, 4), truncated: true},
	} {
		ranges, truncated, err := timeline.Between(b.ctx, c.from, c.to, c.limit)
		require.NoError(t, err, name)
		assert.Equal(t, batch.Ranges{c.want}, ranges, name)
		assert.Equal(t, c.truncated, truncated, name)
	}

	count, span, err := timeline.LastDay(b.ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 10, count)
	assert.Equal(t, 9*time.Minute, span)
}
