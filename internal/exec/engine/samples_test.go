package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/lasair"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/sample"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/store/source"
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
	all, err := lasair.ReadFilters(sample.Path(t, "bench", "ztf-filters.jsonl"))
	require.NoError(t, err)
	for i := range count {
		f := all[i%len(all)]
		definition := source.Definition{Lasair: &f.Boxes, Payload: f.Payload}
		q, err := definition.Plan(bind.Streams{All: survey.Streams(), Default: "ztf"}, "")
		require.NoError(t, err)
		filters = append(filters, engine.AdHocFilter(fmt.Sprint(i), q.Query))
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
