package stateful_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
)

// changesOf returns a query's changes in order. With toTable, they go to a table of a local run, for which few rows are given ids.
func changesOf(t *testing.T, sql string, toTable bool) (changes []string) {
	h := newHarness(t, 1, 1<<30, sql)
	defer h.close()
	if toTable {
		h.opts.FixedJobs = true
		h.runtime.Close()
		h.newRuntime()
		job := h.jobs[0]
		h.runtime.Tables = map[*engine.Filter]stateful.TableWriter{job.Sinks[0]: func(data, op string) error {
			changes = append(changes, op+string(stateful.AppendObject(nil, job.Graph.Sinks[0].Columns, value.Decode(nil, data))))
			return nil
		}}
	}
	// Many events share a time, and some are equal, so that only their ids could tell them apart.
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]event, 60)
	for i := range events {
		events[i] = event{ID: random.IntN(4), K: random.IntN(3), V: new(random.IntN(3)), T: int64(i / 10 * 1000)}
	}
	h.read(0, 0, events[:30]...)
	h.read(0, 30, events[30:]...)
	h.end()
	require.Empty(t, h.out.Failures, sql)
	require.Equal(t, toTable, len(h.out.Results) == 0, sql)
	for _, result := range h.out.Results {
		changes = append(changes, result.Op()+string(result.Row))
	}
	return changes
}

func TestRowsWithoutIDsReachATableAsResultsWould(t *testing.T) {
	const counts = "SELECT k, count(*) AS n FROM s GROUP BY k, TUMBLE(ts, INTERVAL '2' SECOND)"
	for _, sql := range []string{
		counts,
		counts + " UNION ALL " + counts,
		"SELECT k, count(*) AS n FROM s GROUP BY k, SESSION(ts, INTERVAL '1' SECOND)",
		"CREATE TABLE q0 AS SELECT k, sum(v) AS n FROM s GROUP BY k",
		"SELECT a.id, b.v FROM s a JOIN s b WITHIN 1 SECOND ON a.k = b.k",
		"SELECT a.id, b.v FROM s a LEFT JOIN s b WITHIN 1 SECOND ON a.k = b.id + 1",
		"SELECT a.id, b.v FROM s a JOIN s b ON a.k = b.k",
		"SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) AS n FROM s) WHERE n = 1",
		"SELECT * FROM (SELECT id, k, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM s) WHERE n <= 3 EMIT CHANGES",
	} {
		require.Equal(t, changesOf(t, sql, false), changesOf(t, sql, true), sql)
	}
}
