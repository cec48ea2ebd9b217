package stateful_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/exec/stateful"
)

const countsView = "CREATE TABLE v AS SELECT k, count(*) AS n FROM s GROUP BY k"

// watchDisk returns where the size of the runtime's files is kept up to date. Beyond limit, they are over their budget.
func (h *harness) watchDisk(limit int) *int {
	used := new(int)
	h.runtime.DiskBudget = func(bytes int) (int, string) {
		*used = bytes
		return bytes - limit, "it takes too much disk"
	}
	return used
}

func (h *harness) requireStopped(name, reason string) {
	stopped := h.runtime.Stopped()
	require.Len(h.t, stopped, 1)
	require.Equal(h.t, name, stopped[0].Job.Filter.Name)
	require.Contains(h.t, stopped[0].Reason, reason)
}

// unusableFolder returns a folder that cannot be made, not even by root.
func unusableFolder(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	return filepath.Join(file, "folder")
}

// The results must be the same in every way, also in their order and their ids, because a replay may have another cache.
func TestResultsDoNotDependOnWhatIsCached(t *testing.T) {
	scripts := map[string][]string{
		"retention": {"CREATE TABLE v WITH (retention = '3 seconds') AS SELECT k, count(DISTINCT v) AS n FROM s GROUP BY k"},
		"best row":  {"SELECT k, id FROM (SELECT k, id, row_number() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM s) WHERE n = 1"},
		"join to a view": {
			"CREATE TABLE q0 AS SELECT k, max(v) AS v FROM s GROUP BY k",
			"SELECT s.id, q0.k FROM s LEFT JOIN q0 ON s.v = q0.v",
		},
	}
	for name, queries := range equivalentQueries {
		scripts[name] = []string{withDurations(queries.streaming, "INTERVAL '1' SECOND", "INTERVAL '3' SECOND")}
	}
	events := randomEvents(rand.New(rand.NewPCG(7, 7)))
	for i := range events {
		events[i].K = events[i].ID % 9
	}
	for name, queries := range scripts {
		t.Run(name, func(t *testing.T) {
			run := func(cacheBytes int) (results []string) {
				h := newHarness(t, 1, 1<<30, queries...)
				defer h.close()
				h.spillAt(cacheBytes)
				for offset := 0; offset < len(events); offset += 10 {
					h.read(0, offset, events[offset:offset+10]...)
					if offset%40 == 0 {
						h.failOver()
					}
					results = append(results, fmt.Sprint("size ", h.runtime.Size()))
				}
				h.end()
				require.Empty(t, h.out.Failures)
				require.NotEmpty(t, h.out.Results)
				require.Equal(t, cacheBytes == 1, len(h.parts) > 0, "only state that has spilled is saved in parts")
				for _, r := range h.out.Results {
					results = append(results, fmt.Sprint(r.ID, r.Op(), r.Alert.Key, string(r.Row)))
				}
				return results
			}
			require.Equal(t, run(1<<30), run(1))
		})
	}
}

func TestStateThatFitsTouchesNoDisk(t *testing.T) {
	h := newHarness(t, 1, 1<<30, countsView)
	defer h.close()
	h.opts.Dir = unusableFolder(t)
	h.spillAt(1 << 20)
	h.fill(0, 1000)
	h.failOver()
	require.Empty(t, h.runtime.Stopped())
	assert.Equal(t, byte(1), h.checkpoint()[0], "earlier releases can read the checkpoint")

	h.fill(1000, 3000)
	h.requireStopped("q0", "cannot be written to disk (SKYSIEVE_STATE_DIR)")
}

func TestSpilledStateStaysOutOfTheHeap(t *testing.T) {
	const hour, cacheBytes = "INTERVAL '1' HOUR", 256 << 10
	for name, query := range map[string]string{
		"view":   "CREATE TABLE v WITH (retention = '1 day') AS SELECT k, count(*) AS n FROM s GROUP BY k",
		"window": "SELECT k, count(*), max(v) FROM s GROUP BY k, TUMBLE(ts, " + hour + ")",
		"join":   "SELECT a.id, b.v FROM s a JOIN s b WITHIN 1 HOUR ON a.k = b.k",
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1, 1<<30, query)
			defer h.close()
			h.spillAt(cacheBytes)
			h.fill(0, 2000) // so that the buffers have their full size
			before := liveHeap()
			h.fill(2000, 8000)
			h.failOver()
			clear(h.parts)
			require.Empty(t, h.out.Failures)
			assert.Greater(t, h.runtime.Size(), 12*cacheBytes)
			assert.LessOrEqual(t, h.runtime.CachedSize(), cacheBytes)
			assert.Less(t, liveHeap()-before, 4*cacheBytes)
		})
	}
}

func TestANewReaderGetsAllTheRowsOfASpilledView(t *testing.T) {
	h := newHarness(t, 1, 1<<30,
		"CREATE TABLE q0 AS SELECT k, count(*) AS n FROM s GROUP BY k",
		"CREATE TABLE q1 AS SELECT count(*) AS keys, sum(k) AS total FROM q0")
	defer h.close()
	h.opts.Steps = 2000 // fewer than the view has rows
	h.spillAt(20_000)
	h.fill(0, 5000)
	h.apply([]*stateful.LogRecord{{Start: []string{h.jobs[1].ID}}})
	require.Empty(t, h.out.Failures)
	assert.Equal(t, []string{`{"keys":5000,"total":12497500}`}, h.rows("q1"))
}

func TestTheFileIsFreedWhenItsWindowsHaveClosed(t *testing.T) {
	h := newHarness(t, 1, 1<<30, "SELECT k, count(*) AS n FROM s GROUP BY k, TUMBLE(ts, INTERVAL '1' MINUTE)")
	defer h.close()
	h.spillAt(100_000)
	onDisk := h.watchDisk(1 << 30)
	h.fill(0, 3000)
	require.Positive(t, *onDisk)
	h.read(0, 3000, event{K: 1, T: 70_000}, event{K: 1, T: 70_001})
	assert.Len(t, h.rows("q0"), 3000)
	assert.Zero(t, *onDisk)
	h.end()
	assert.Contains(t, h.rows("q0"), `{"k":1,"n":2}`)
}

func TestLimitsOnSpilledState(t *testing.T) {
	const small = "CREATE TABLE small AS SELECT k % 500 AS g, count(*) AS n FROM s GROUP BY k % 500"
	t.Run("a query", func(t *testing.T) {
		h := newHarness(t, 1, 1<<30, small, countsView)
		defer h.close()
		h.opts.StateBytes, h.opts.DiskBytes = 64<<10, 960<<10
		h.failOver()
		h.fill(0, 4000)
		h.requireStopped("q1", "over the limit of 1.0 MiB (SKYSIEVE_STATE_BYTES and SKYSIEVE_STATE_DISK_BYTES together)")
	})
	t.Run("one key", func(t *testing.T) {
		h := newHarness(t, 1, 1<<30, small, "SELECT count(DISTINCT printf('%05000d', v)) FROM s GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)")
		defer h.close()
		h.spillAt(1 << 20)
		h.fill(0, 500)
		h.requireStopped("q1", "the state of one key is over the limit")
	})
	t.Run("keys that push each other out of memory", func(t *testing.T) {
		h := newHarness(t, 1, 1<<30, "SELECT count(DISTINCT printf('%05000d', min(v, 700))) FROM s GROUP BY k % 3, TUMBLE(ts, INTERVAL '1' HOUR)")
		defer h.close()
		h.spillAt(3 << 20)
		h.fill(0, 1000)
		h.requireStopped("q0", "must be read from disk for each row")
	})
	t.Run("the budget for disk", func(t *testing.T) {
		h := newHarness(t, 1, 1<<30, small, countsView)
		defer h.close()
		h.spillAt(50_000)
		onDisk := h.watchDisk(400_000)
		h.fill(0, 6000)
		h.requireStopped("q1", "too much disk")
		assert.Positive(t, *onDisk)
		h.runtime.Close()
		assert.Zero(t, *onDisk)
	})
	t.Run("the budget for memory makes a query spill", func(t *testing.T) {
		h := newHarness(t, 1, 1<<30, small, countsView)
		defer h.close()
		h.spillAt(1 << 30)
		const limit = 3 << 20
		used := 0
		h.runtime.Budget = func(bytes int) (int, string) {
			used = bytes
			return bytes - limit, "it is too much"
		}
		h.fill(0, 12_000)
		require.Empty(t, h.runtime.Stopped())
		assert.Greater(t, h.runtime.Size(), limit)
		assert.LessOrEqual(t, used, limit)
	})
}

// A checkpoint is given up only for its own faults. Those of NATS or of this machine must leave it to be tried again.
func TestRestoringACheckpointThatHasParts(t *testing.T) {
	h := newHarness(t, 1, 1<<30, countsView)
	defer h.close()
	h.spillAt(50_000)
	h.fill(0, 1000)
	saved := h.checkpoint()
	require.NotEqual(t, byte(1), saved[0], "earlier releases must not take it for all of the state")
	restore := func(change func(*stateful.Options), get stateful.GetPart) (bool, error) {
		opts := h.opts
		change(&opts)
		runtime := stateful.NewRuntime(opts)
		defer runtime.Close()
		runtime.SetJobs(h.jobs)
		checkpoint, err := stateful.ReadCheckpoint(saved)
		require.NoError(t, err)
		whole, err := checkpoint.Restore("", runtime, get)
		if whole {
			assert.Equal(t, h.runtime.Size(), runtime.Size())
		}
		return whole, err
	}
	same := func(*stateful.Options) {}

	whole, err := restore(func(o *stateful.Options) { o.StateBytes, o.DiskBytes = 1<<30, 0 }, h.getPart)
	require.NoError(t, err)
	assert.True(t, whole, "with enough memory, it needs no disk")

	for _, get := range []stateful.GetPart{
		func(string) ([]byte, error) { return nil, stateful.ErrPartLost },
		func(name string) ([]byte, error) { return h.parts[name][:20], nil },
	} {
		whole, err = restore(same, get)
		require.NoError(t, err)
		assert.False(t, whole)
	}

	_, err = restore(same, func(string) ([]byte, error) { return nil, errors.New("NATS is down") })
	require.ErrorContains(t, err, "NATS is down")
	_, err = restore(func(o *stateful.Options) { o.Dir = unusableFolder(t) }, h.getPart)
	require.ErrorContains(t, err, "SKYSIEVE_STATE_DIR")
	_, err = restore(func(o *stateful.Options) { o.DiskBytes = 0 }, h.getPart)
	require.ErrorContains(t, err, "SKYSIEVE_STATE_DISK_BYTES is 0")
}

func TestStateThatABudgetSentToDiskIsRestoredToDisk(t *testing.T) {
	h := newHarness(t, 1, 1<<30, countsView, "CREATE TABLE w AS SELECT v, count(*) AS n FROM s GROUP BY v")
	defer h.close()
	h.spillAt(1 << 30)
	h.runtime.Budget = func(bytes int) (int, string) { return bytes - 2<<20, "it is too much" }
	h.fill(0, 6000)
	require.Empty(t, h.runtime.Stopped())
	cached := h.runtime.CachedSize()
	require.Less(t, cached, h.runtime.Size())
	h.failOver()
	assert.LessOrEqual(t, h.runtime.CachedSize(), cached)
}

func TestAKeyThatIsOverALoweredLimitIsNotLostInARestore(t *testing.T) {
	h := newHarness(t, 1, 1<<30, "SELECT count(DISTINCT printf('%05000d', v)) FROM s GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)")
	defer h.close()
	h.spillAt(1 << 30)
	h.fill(0, 300)
	h.runtime.Budget = func(bytes int) (int, string) { return bytes - h.runtime.Size(), "it is too much" }
	h.apply([]*stateful.LogRecord{{}})
	checkpoint, err := stateful.ReadCheckpoint(h.checkpoint())
	require.NoError(t, err)

	h.spillAt(1000)
	_, err = checkpoint.Restore("", h.runtime, h.getPart)
	require.ErrorContains(t, err, "the state of one key is over the limit")
}
