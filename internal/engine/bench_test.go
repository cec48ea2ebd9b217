package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/sample"
)

// BenchmarkRealZTF times the path from packet bytes to results, for one alert.
func BenchmarkRealZTF(b *testing.B) {
	paths, err := filepath.Glob(sample.Path(b, "data", "ztf", "v*", "*.avro"))
	require.NoError(b, err)
	var packets [][]byte
	for _, path := range paths {
		packet, err := os.ReadFile(path)
		require.NoError(b, err)
		packets = append(packets, packet)
	}
	const cut, curve = "SELECT objectId FROM alerts WHERE magpsf < 10 AND drb > 0.9", "SELECT objectId FROM alerts WHERE (SELECT min(magpsf) FROM detections) < 10"
	for _, c := range []struct {
		name, sql string
		filters   int
	}{{"decode", "", 0}, {"cut", cut, 1}, {"100 cuts", cut, 100}, {"curve", curve, 1}, {"100 curves", curve, 100}} {
		b.Run(c.name, func(b *testing.B) {
			e, filters := newEngine(b, "ztf", engine.Options{}), make([]*engine.Filter, c.filters)
			for i := range filters {
				filters[i] = filter("u", c.sql)
			}
			require.NoError(b, e.SetFilters(filters))
			for i := 0; b.Loop(); i++ {
				if err := e.Add(b.Context(), batch.Message{Value: packets[i%len(packets)]}); err != nil {
					b.Fatal(err)
				}
			}
			require.NoError(b, e.Flush())
			require.Empty(b, e.last.Unreadable)
		})
	}
}
