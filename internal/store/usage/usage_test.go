package usage

import (
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

func TestEachKeptBatchCountsOnce(t *testing.T) {
	busy, quiet, counters := &engine.Filter{UID: "busy"}, &engine.Filter{UID: "quiet"}, NewCounters("s")
	var topic []*kgo.Record
	write := func(final, kept bool) {
		for _, text := range counters.Records(final) {
			if kept {
				topic = append(topic, &kgo.Record{Value: text, Offset: int64(len(topic)), Timestamp: time.Now()})
			}
		}
		counters.EndRound(kept)
	}
	for _, c := range []struct{ final, kept bool }{{false, true}, {false, false}, {true, false}, {false, true}} {
		counters.Add(&engine.Outcome{
			Runs:    []engine.Run{{Filter: busy, Alerts: 10}, {Filter: quiet, Alerts: 10}},
			Results: []engine.Result{{Filter: busy, Alert: &batch.Alert{}, Row: []byte("{}")}},
		})
		write(c.final, c.kept)
	}
	write(true, true)
	require.False(t, counters.Pending())

	stored := map[string]*shard{shardKey("busy"): {}, shardKey("quiet"): {}}
	for _, records := range [][]*kgo.Record{topic[:2], topic, topic[1:]} { // as after aggregators that did not commit
		f, err := readUpdate(records, slog.Default())
		require.NoError(t, err)
		for key, entries := range f.shards {
			stored[key].add(entries, nil)
		}
	}
	totals := func(uid string) [3]int64 {
		a := stored[shardKey(uid)].Totals[uid]
		return [3]int64{a.Seen, a.Delivered, a.Bytes}
	}
	require.Equal(t, [3]int64{20, 2, 4}, totals("busy"))
	require.Equal(t, [3]int64{20, 0, 0}, totals("quiet"))
}

func TestTheBatchesOfARoundAreAddedUpInOneEntryForEachFilter(t *testing.T) {
	a, b, counters := &engine.Filter{UID: "a"}, &engine.Filter{UID: "b"}, NewCounters("s")
	both := &engine.Outcome{Runs: []engine.Run{{Filter: a, Alerts: 10, Time: 1}, {Filter: b, Alerts: 7, Time: 2}}}
	onlyB := &engine.Outcome{Runs: []engine.Run{{Filter: b, Alerts: 100, Time: 20}}}
	counters.Add(both)
	require.Empty(t, counters.Records(false))
	counters.EndRound(true)
	for _, o := range []*engine.Outcome{both, both, onlyB, both} {
		counters.Add(o)
	}
	var got record
	require.NoError(t, json.Unmarshal(counters.Records(true)[0], &got))
	require.ElementsMatch(t, []*entry{
		{UID: "a", Totals: Totals{Seen: 40, Nanoseconds: 4}},
		{UID: "b", Totals: Totals{Seen: 128, Nanoseconds: 28}},
	}, got.Entries)
}

func TestTotalsAreTheSumOfKeptRoundsWhateverTheOrderOfFilters(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	filters := []*engine.Filter{{UID: "a"}, {UID: "b"}, {UID: "c"}, {UID: "a"}} // a has two versions
	counters := NewCounters("s")
	want, got := map[string]int64{}, map[string]int64{}
	const rounds = 500
	for round := 1; round <= rounds; round++ {
		kept := round == rounds || random.IntN(4) > 0
		for range random.IntN(3) {
			var o engine.Outcome
			for _, i := range random.Perm(len(filters))[:random.IntN(len(filters)+1)] {
				run := engine.Run{Filter: filters[i], Alerts: 1 + random.IntN(100)}
				o.Runs = append(o.Runs, run)
				if random.IntN(3) == 0 {
					o.Results = append(o.Results, engine.Result{Filter: run.Filter, Alert: &batch.Alert{}})
				}
				if kept {
					want[run.Filter.UID] += int64(run.Alerts)
				}
			}
			counters.Add(&o)
		}
		for _, text := range counters.Records(round == rounds || random.IntN(8) == 0) {
			var r record
			require.NoError(t, json.Unmarshal(text, &r))
			for _, e := range r.Entries {
				if kept {
					got[e.UID] += e.Seen
				}
			}
		}
		counters.EndRound(kept)
	}
	require.Equal(t, want, got)
	require.False(t, counters.Pending())
}
