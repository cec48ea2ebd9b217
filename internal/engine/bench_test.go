package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/control"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/lasair"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/sample"
	"github.com/skysieve/skysieve/internal/survey"
)

func realPackets(t testing.TB) (packets []batch.Message) {
	paths, err := filepath.Glob(sample.Path(t, "data", "ztf", "v*", "*.avro"))
	require.NoError(t, err)
	for _, path := range paths {
		packet, err := os.ReadFile(path)
		require.NoError(t, err)
		packets = append(packets, batch.Message{Value: packet, Time: time.Date(2026, 12, 26, 0, 0, 0, 0, time.UTC)})
	}
	return packets
}

// lasairFilters returns the first of the sample's thousand filters, going round again if there must be more.
func lasairFilters(t testing.TB, count int) (filters []*engine.Filter) {
	all, err := lasair.ReadFilters(sample.Path(t, "bench", "ztf-filters.jsonl"), control.Query{Stream: "ztf"})
	require.NoError(t, err)
	for i := range count {
		q, err := all[i%len(all)].Definition().Plan(plan.Streams{All: survey.Streams(), Default: "ztf"}, "")
		require.NoError(t, err)
		filters = append(filters, engine.Unstored(fmt.Sprint(i), q.Query))
	}
	return filters
}

func TestPruningChangesNoResultOfRealFilters(t *testing.T) {
	var ids [2][]string
	for i := range ids {
		e := newEngine(t, "ztf", engine.Options{Unpruned: i == 0})
		require.NoError(t, e.SetFilters(lasairFilters(t, 1000)))
		for _, m := range realPackets(t) {
			require.NoError(t, e.Add(t.Context(), m))
		}
		require.NoError(t, e.Flush())
		for _, r := range e.last.Results {
			ids[i] = append(ids[i], r.ID)
		}
	}
	require.InDelta(t, 0.9*373, len(ids[0]), 0.05*373, "the sample's README says about 0.9 results an alert")
	require.Equal(t, ids[0], ids[1])
}

// BenchmarkRealZTF times the whole path from packet bytes to encoded results, for one alert in a batch of 1,000.
func BenchmarkRealZTF(b *testing.B) {
	packets := realPackets(b)
	// Each of these fails on every alert, in a way that pruning does not understand.
	repeated := func(sql string) (filters []*engine.Filter) {
		for range 100 {
			filters = append(filters, filter("u", sql))
		}
		return filters
	}
	opaque, curves := repeated("SELECT objectId FROM alerts WHERE round(magpsf) < 5"), repeated("SELECT objectId FROM alerts WHERE (SELECT min(magpsf) FROM detections) < 5")
	for _, c := range []struct {
		name     string
		filters  []*engine.Filter
		unpruned bool
	}{
		{"none", nil, false},
		{"1", lasairFilters(b, 1), false},
		{"1000", lasairFilters(b, 1000), false},
		{"1000 unpruned", lasairFilters(b, 1000), true},
		{"10000", lasairFilters(b, 10_000), false},
		{"100 opaque", opaque, false},
		{"100 opaque unpruned", opaque, true},
		{"100 light curves", curves, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			e := newEngine(b, "ztf", engine.Options{Unpruned: c.unpruned})
			require.NoError(b, e.SetFilters(c.filters))
			next := 0
			for b.Loop() {
				for range 1000 {
					if err := e.Add(b.Context(), packets[next%len(packets)]); err != nil {
						b.Fatal(err)
					}
					next++
				}
			}
			require.Empty(b, e.last.Unreadable)
			require.Empty(b, e.last.Failures)
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(next), "µs/alert")
		})
	}
}
