package e2e

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestUnreadableRecordsBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in := s.newInput("ztf", "night", 1)
	out := s.addUser("ann").addFilter("all", "ztf", allZTF)
	alerts := night(t, "ztf", 4)
	bad := []*kgo.Record{
		{Key: []byte("noise"), Value: []byte("\xff\xfenot an alert")},
		{Key: []byte("cut short"), Value: alerts[3].Packet[:len(alerts[3].Packet)-100]},
		{Key: []byte("unknown schema"), Value: []byte{0, 0, 0, 0, 42, 1, 2, 3}},
	}

	in.produce(record(alerts[0]), bad[0], record(alerts[1]), bad[1], bad[2], record(alerts[2]))
	in.drain()

	assert.Equal(t, each(alerts[:3], idRow), values(s.results(out)))
	letters := in.deadLetters()
	require.Len(t, letters, len(bad))
	for i, r := range bad {
		assert.Equal(t, string(r.Key), letters[i].key)
		assert.Equal(t, string(r.Value), letters[i].value)
		assert.NotEmpty(t, letters[i].headers["skysieve-error"])
		assert.Subset(t, letters[i].headers, map[string]string{
			"skysieve-stream": "ztf", "skysieve-partition": "0", "skysieve-timestamp": strconv.FormatInt(r.Timestamp.UnixMilli(), 10),
		})
	}
	assert.Equal(t, []string{"1", "3", "4"}, headers(letters, "skysieve-offset"))
	assert.Contains(t, letters[2].headers["skysieve-error"], "id 42")
}
