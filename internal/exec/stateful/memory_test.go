package stateful_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// fill gives the harness so many events, each with a key of its own and a millisecond after the last. It keeps no output.
func (h *harness) fill(first, count int) {
	const perBatch = 500
	for offset := first; offset < first+count; offset += perBatch {
		events := make([]event, perBatch)
		for i := range events {
			id := offset + i
			events[i] = event{ID: id, K: id, V: &id, T: int64(id)}
		}
		h.read(0, offset, events...)
		h.log = nil
		h.out.Results = nil
	}
}

func TestTheReportedSizeIsCloseToTheHeap(t *testing.T) {
	const hour = "INTERVAL '1' HOUR"
	for name, query := range map[string]string{
		"tumble":         "SELECT k, count(*) FROM s GROUP BY k, TUMBLE(ts, " + hour + ")",
		"many functions": "SELECT k, count(*), min(v), max(id), avg(v), sum(v) FROM s GROUP BY k, TUMBLE(ts, " + hour + ")",
		"hop":            "SELECT k, max(v) FROM s GROUP BY k, HOP(ts, INTERVAL '20' MINUTE, " + hour + ")",
		"few distinct":   "SELECT k, count(DISTINCT v), count(DISTINCT id), count(DISTINCT t) FROM s GROUP BY k, TUMBLE(ts, " + hour + ")",
		"many distinct":  "SELECT count(DISTINCT v), count(DISTINCT id), count(DISTINCT t) FROM s GROUP BY TUMBLE(ts, " + hour + ")",
		"lists":          "SELECT k % 1000, group_concat(v), group_concat(id), group_concat(t) FROM s GROUP BY k % 1000, TUMBLE(ts, " + hour + ")",
		"session":        "SELECT k, count(*) FROM s GROUP BY k, SESSION(ts, " + hour + ")",
		"view":           "CREATE TABLE v WITH (retention = '1 day') AS SELECT k, count(*) AS n FROM s GROUP BY k",
		"view of a view": "CREATE TABLE v AS SELECT k % 5000 AS g, max(n) AS most FROM (SELECT k, sum(v) AS n FROM s GROUP BY k) GROUP BY k % 5000",
		"join":           "SELECT a.id, b.v FROM s a JOIN s b WITHIN 1 HOUR ON a.k = b.k",
		"over":           "SELECT id, sum(v) OVER (PARTITION BY k RANGE " + hour + " PRECEDING) FROM s",
		"lag":            "SELECT id, LAG(v) OVER (PARTITION BY k ORDER BY ts) FROM s",
		"long frame":     "SELECT id, sum(v) OVER (ORDER BY ts ROWS 9000 PRECEDING), max(v) OVER (ORDER BY ts ROWS 9000 PRECEDING) FROM s",
		"first":          "SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) AS n FROM s) WHERE n = 1",
		"top few":        "SELECT * FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM s) WHERE n <= 3 EMIT CHANGES",
		"regular join":   "SELECT a.id, b.v FROM s a JOIN s b ON a.k = b.k",
		"long match":     "SELECT * FROM s MATCH_RECOGNIZE (ORDER BY ts MEASURES B.id AS id PATTERN (A+ B) DEFINE B AS v < 0)",
		"many matches":   "SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k MEASURES B.id AS id PATTERN (A B) DEFINE B AS v < A.v)",
		"cumulate":       "SELECT k, count(*) FROM TABLE(CUMULATE(TABLE s, DESCRIPTOR(ts), INTERVAL '1' MINUTE, " + hour + ")) GROUP BY k, window_start, window_end",
		"median":         "SELECT median(v), median(t) FROM s GROUP BY TUMBLE(ts, " + hour + ")",
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1, 1<<30, query)
			defer h.close()
			h.fill(0, 2000) // so that the buffers have their full size
			heapBefore, sizeBefore := liveHeap(), h.runtime.Size()
			h.fill(2000, 10_000)
			heap, size := liveHeap()-heapBefore, h.runtime.Size()-sizeBefore
			require.Empty(t, h.out.Failures)
			t.Logf("heap %d, reported %d, ratio %.2f", heap, size, float64(heap)/float64(size))
			assert.InDelta(t, 0.9, float64(heap)/float64(size), 0.3, "%d bytes of heap are reported as %d", heap, size)
		})
	}
}

func TestClosedWindowsLeaveNothingBehind(t *testing.T) {
	h := newHarness(t, 1, 1<<30, "SELECT k, count(*) FROM s GROUP BY k, HOP(ts, INTERVAL '10' SECOND, INTERVAL '1' MINUTE)")
	defer h.close()
	closeAll := func(offset int, after int64) {
		for i := range 20 { // in steps, since one record moves event time only so far
			h.read(0, offset+i, event{T: after + int64(i)*5000})
		}
		h.out.Results = nil
		h.log = nil
	}
	h.fill(0, 1000)
	closeAll(1000, 1000)
	before := liveHeap()
	h.fill(100_000, 8000)
	peak := liveHeap() - before
	closeAll(108_000, 108_000)
	require.Less(t, h.runtime.Size(), 10_000)
	assert.Less(t, liveHeap()-before, peak/20)
}

func TestABudgetStopsTheLargestJob(t *testing.T) {
	h := newHarness(t, 1, 1<<30,
		"CREATE TABLE small AS SELECT k, count(*) AS n FROM s GROUP BY k",
		"CREATE TABLE large AS SELECT k, count(DISTINCT v) AS a, count(DISTINCT id) AS b, count(DISTINCT t) AS c FROM s GROUP BY k")
	defer h.close()
	const limit = 4 << 20
	used := 0
	h.runtime.Budget = func(bytes int) (int, string) {
		used = bytes
		return bytes - limit, "it is too much"
	}
	h.fill(0, 3000)
	stopped := h.runtime.Stopped()
	require.Len(t, stopped, 1)
	assert.Equal(t, []string{"q1", "it is too much"}, []string{stopped[0].Job.Filter.Name, stopped[0].Reason})
	assert.Greater(t, used, h.runtime.Size(), "buffers and SQLite connections count too")
	assert.Less(t, used, limit)
	h.runtime.Close()
	assert.Zero(t, used)
}
