package stateful_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

const (
	countsByKey = "CREATE MATERIALIZED VIEW q0 AS SELECT k, count(*) AS n FROM s GROUP BY k"
	// closingTime is after all random events and their windows.
	closingTime = 1_000_000
)

// splitQueries are split in addition to those of equivalentQueries.
var splitQueries = map[string]string{
	"a view": "SELECT k, count(*) AS n, json_group_array(v) AS all_v FROM s GROUP BY k HAVING n % 5 > 0 EMIT CHANGES",
	"a view with a retention": `CREATE MATERIALIZED VIEW q0 WITH (retention = '1 hour') AS
		SELECT k, v, max(t) AS t FROM s GROUP BY k, v`,
	"the best row": "SELECT k, id FROM (SELECT k, id, row_number() OVER (PARTITION BY k ORDER BY id DESC) AS n FROM s) WHERE n = 1",
	"a join on two keys that may be NULL": `SELECT x.id AS x, y.id AS y FROM s x LEFT JOIN s y
		ON x.v = y.v AND x.k = y.k AND y.ts BETWEEN x.ts - $a AND x.ts + $b AND x.id <> y.id`,
	"a join, then a window by another key": `SELECT y.v AS v, min(x.t) AS w, count(*) AS n FROM s x JOIN s y
		ON x.k = y.k AND y.ts BETWEEN x.ts AND x.ts + $b GROUP BY y.v, TUMBLE(x.ts, $a)`,
	"rows with their sessions": "SELECT id, window_end FROM TABLE(SESSION(TABLE s PARTITION BY k, DESCRIPTOR(ts), $a))",
	"a top-N":                  "SELECT k, id, n FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM s) WHERE n <= 3",
	"a top-N of windows": `SELECT k, c FROM (SELECT *, row_number() OVER (PARTITION BY window_start, window_end ORDER BY c DESC, k) AS n FROM
		(SELECT k, window_start, window_end, count(*) AS c FROM TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), $b)) GROUP BY k, window_start, window_end))
		WHERE n <= 2`,
	"a regular join": `CREATE MATERIALIZED VIEW q0 WITH (retention = '1 hour') AS
		SELECT x.id AS x, y.id AS y FROM s x LEFT JOIN s y ON x.k = y.k AND x.v = y.v + 5`,
}

// withIntervals fills in the durations of a query.
func withIntervals(query string) string {
	return withDurations(query, "INTERVAL '2' SECOND", "INTERVAL '4' SECOND")
}

// Owners work in any order, crash at any point and repeat what they had not committed, while the parallelism keeps changing.
func TestASplitQueryGivesTheResultsOfAWholeOne(t *testing.T) {
	queries := maps.Clone(splitQueries)
	for name, pair := range equivalentQueries {
		queries[name] = pair.streaming
	}
	for name, query := range queries {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(3) {
				whole := newHarness(t, 2, 1<<30, withIntervals(query))
				c := newCluster(t, whole, rand.New(rand.NewPCG(seed, 1)))
				if whole.jobs[0].Graph.CanSplit() {
					c.compareWithWhole(seed)
				} else {
					require.Contains(t, []string{"hop", "temporal join"}, name, "it must be split")
				}
				c.close()
			}
		})
	}
}

func (c *cluster) compareWithWhole(seed uint64) {
	t, job := c.t, c.jobs[0]
	c.crashes = 0.08
	if seed == 2 {
		c.opts.StateBytes, c.opts.DiskBytes = 3000, 1<<30
	}
	c.resize(job, 1+int(seed))
	events := randomEvents(c.random)
	var next [2]int
	for len(events) > 0 {
		partition, count := c.random.IntN(2), min(1+c.random.IntN(12), len(events))
		c.whole.read(partition, next[partition], events[:count]...)
		next[partition] += count
		events = events[count:]
		c.work(c.random.IntN(12))
		if c.random.IntN(5) == 0 {
			c.resize(job, 1+c.random.IntN(4))
		}
	}

	c.resize(job, 1)
	c.finish()
	require.Empty(t, c.published.Failures, "seed %d", seed)
	require.Equal(t, c.whole.runtime.Size(), c.owners[stateful.Home].size(), "seed %d: all the state has come home", seed)
	for _, shard := range c.owners[1:5] {
		require.Zero(t, shard.size(), "seed %d", seed)
	}
	c.resize(job, 3)
	for partition := range next {
		c.whole.read(partition, next[partition], event{ID: 1000 + partition, K: 9, T: closingTime})
	}
	c.finish()

	require.Empty(t, c.published.Failures, "seed %d", seed)
	require.Empty(t, c.published.Late, "seed %d", seed)
	require.NotEmpty(t, c.whole.rows("q0"))
	require.Equal(t, c.whole.rows("q0"), c.rows("q0"), "seed %d", seed)
	if !job.Graph.Sinks[0].Updating {
		require.Equal(t, distinctIDs(c.whole.out.Results), distinctIDs(c.published.Results), "seed %d", seed)
	}
}

func distinctIDs(results []engine.Result) []string {
	var ids []string
	for _, result := range results {
		ids = append(ids, result.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// oneForEachKey returns events whose keys and ids count from first.
func oneForEachKey(first, count int, time int64) (events []event) {
	for k := first; k < first+count; k++ {
		events = append(events, event{ID: k, K: k, V: new(k), T: time})
	}
	return events
}

func newSplitCluster(t *testing.T, shards int, queries ...string) *cluster {
	c := newCluster(t, newHarness(t, 1, 1<<30, queries...), rand.New(rand.NewPCG(1, 1)))
	t.Cleanup(c.close)
	c.resize(c.jobs[0], shards)
	return c
}

func TestShardsShareTheStateEvenlyAndReportItsSize(t *testing.T) {
	c := newSplitCluster(t, 4, countsByKey)
	c.whole.read(0, 0, oneForEachKey(0, 2000, 1000)...)
	c.finish()
	total := c.whole.runtime.Size()
	assert.Zero(t, c.owners[stateful.Home].size())
	for _, shard := range c.owners[1:5] {
		assert.InEpsilon(t, total/4, shard.size(), 0.15)
	}
	assert.InEpsilon(t, total, c.published.States[len(c.published.States)-1].Bytes, 0.04)
}

func TestShardsAgreeOnWhichRowsAreLate(t *testing.T) {
	c := newSplitCluster(t, 4, "SELECT k, count(*) AS n FROM s GROUP BY k, TUMBLE(ts, INTERVAL '1' SECOND)")
	c.whole.read(0, 0, event{K: 0, T: 1000}, event{K: 0, T: 9000})
	c.whole.read(0, 2, oneForEachKey(1, 20, 1500)...)
	c.finish()
	assert.Len(t, c.published.Late, 20, "also in the shards that have had no row before")
	assert.Equal(t, []string{`{"k":0,"n":1}`}, c.rows("q0"))
}

// A RANGE frame includes all the rows of one time, and here they fill several messages.
func TestRowsOfOneTimeStayTogetherOnTheirWayToAShard(t *testing.T) {
	c := newSplitCluster(t, 2, `SELECT id, count(*) OVER (PARTITION BY k RANGE INTERVAL '1' SECOND PRECEDING) AS n, length(max(pad) OVER
		(PARTITION BY k RANGE INTERVAL '1' SECOND PRECEDING)) AS pad FROM (SELECT *, printf('%.*c', 30000, 'x') AS pad FROM s)`)
	c.crashes = 0.3
	var expected []string
	for id := range 60 {
		c.whole.read(0, id, event{ID: id, T: 1000})
		expected = append(expected, fmt.Sprintf(`{"id":%d,"n":60,"pad":30000}`, id))
	}
	c.whole.read(0, 60, event{ID: 60, T: closingTime})
	c.finish()
	assert.ElementsMatch(t, expected, c.rows("q0"))
}

func TestANewReaderOfASplitViewBeginsWithAllItsRows(t *testing.T) {
	c := newSplitCluster(t, 3, countsByKey, "SELECT s.id, q0.n FROM s LEFT JOIN q0 ON q0.k = s.v WHERE s.id >= 100")
	all := c.jobs
	c.jobs = all[:1]
	c.whole.read(0, 0, oneForEachKey(0, 20, 1000)...)
	c.finish()

	c.jobs = all
	c.parallelism[all[0].ID] = 1 // the reader's first record is the first to say so
	c.revision++
	var expected []string
	for k := range 20 {
		c.whole.read(0, 20+k, event{ID: 100 + k, K: 99, V: new(k), T: 2000})
		expected = append(expected, fmt.Sprintf(`{"id":%d,"n":1}`, 100+k))
	}
	c.finish()
	assert.ElementsMatch(t, expected, c.rows("q1"))
	assert.Equal(t, c.whole.rows("q0"), c.rows("q0"))
}

func TestAnOlderParallelismIsIgnored(t *testing.T) {
	c := newSplitCluster(t, 2, countsByKey)
	c.whole.read(0, 0, oneForEachKey(0, 50, 1000)...)
	c.finish()
	c.revision, c.parallelism[c.jobs[0].ID] = 0, 1
	c.whole.read(0, 50, oneForEachKey(0, 50, 1000)...)
	c.finish()
	assert.Zero(t, c.owners[stateful.Home].size())
}

func TestStateComesHomeIfTheRegistryForgetsThatItWasSplit(t *testing.T) {
	c := newSplitCluster(t, 2, countsByKey)
	home := c.owners[stateful.Home]
	format := func() byte {
		saved := &stateful.Checkpoint{}
		require.NoError(t, saved.Add("", home.runtime, nil))
		return saved.Marshal()[0]
	}
	c.whole.read(0, 0, oneForEachKey(0, 50, 1000)...)
	c.finish()
	assert.NotEqual(t, byte(1), format(), "earlier releases must not take the home's checkpoint for all of the state")

	clear(c.parallelism)
	c.revision++
	c.write(&stateful.LogRecord{Start: []string{c.jobs[0].ID}})
	c.finish()
	assert.Equal(t, c.whole.runtime.Size(), home.size())
	assert.Equal(t, byte(1), format(), "earlier releases can read the checkpoint again")
}

func TestStaleKeysAreWrittenAgainByTheShardThatHasThem(t *testing.T) {
	c := newSplitCluster(t, 3, countsByKey)
	c.whole.read(0, 0, oneForEachKey(0, 30, 1000)...)
	c.finish()
	stale := c.whole.runtime.TakeWrittenKeys()
	c.published.Results = nil
	c.resize(c.jobs[0], 2)
	c.write(&stateful.LogRecord{Stale: stale}) // it comes while the state is moving
	c.finish()
	assert.Equal(t, c.whole.rows("q0"), c.rows("q0"))
}

// The shards of the old version are slow to notice, and delete their rows after the new version has written its own.
func TestAnEditedViewKeepsItsNewRows(t *testing.T) {
	c := newSplitCluster(t, 3, countsByKey, "CREATE MATERIALIZED VIEW q1 AS SELECT k, max(t) AS n FROM s WHERE k < 10 GROUP BY k")
	old, edited := c.jobs[0], c.jobs[1]
	edited.Sinks = old.Sinks
	c.jobs = []*stateful.Job{old}
	c.whole.read(0, 0, oneForEachKey(0, 30, 1000)...)
	c.finish()

	c.jobs = []*stateful.Job{edited}
	c.whole.read(0, 30, oneForEachKey(0, 30, 2000)...)
	c.finish()
	for shard := range 3 {
		c.write(&stateful.LogRecord{Owner: fmt.Sprint(shard + 1)})
	}
	c.finish()
	var expected []string
	for k := range 10 {
		expected = append(expected, fmt.Sprintf(`{"k":%d,"n":2000}`, k))
	}
	assert.Equal(t, expected, c.rows("q0"))
}

func TestAShardThatHasLostItsStateStops(t *testing.T) {
	c := newSplitCluster(t, 2, countsByKey)
	c.whole.read(0, 0, oneForEachKey(0, 10, 1000)...)
	c.finish()
	c.owners[1].runtime.Close()
	c.owners[1] = &owner{cluster: c, shard: 1}
	c.whole.read(0, 10, oneForEachKey(0, 10, 1000)...)
	c.finish()
	require.NotEmpty(t, c.published.Failures)
	assert.ErrorContains(t, c.published.Failures[0].Err, "one of its shards has lost its state")
	assert.NotEmpty(t, c.published.Failures[0].Alerts, "the rows that it could not take are accounted for")
}

func TestWhichStepsAreSplit(t *testing.T) {
	const windows = "(SELECT k, count(*) AS n, TUMBLE_END(ts, $a) AS e FROM s GROUP BY k, TUMBLE(ts, $a))"
	for query, reasons := range map[string][]string{
		countsByKey: nil,
		"SELECT count(*) FROM s GROUP BY TUMBLE(ts, $a)":                                           {"it has no key"},
		"SELECT n, count(*) FROM " + windows + " GROUP BY n EMIT CHANGES":                          nil,
		"SELECT n, json_group_array(k) FROM " + windows + " GROUP BY n EMIT CHANGES":               {"a later step depends on the order"},
		"SELECT sum(v) OVER (PARTITION BY k), sum(v) OVER (PARTITION BY id) FROM s":                {"its windows have different keys"},
		"SELECT n, count(*) FROM (SELECT k, count(*) n FROM s GROUP BY k) GROUP BY n EMIT CHANGES": {"it reads rows that change", "the step before it"},
	} {
		h := newHarness(t, 1, 1<<30, withIntervals(query))
		unsplit := h.jobs[0].Graph.Unsplit()
		h.close()
		if assert.Len(t, unsplit, len(reasons), "%s: %s", query, strings.Join(unsplit, "; ")) {
			for i, reason := range reasons {
				assert.Contains(t, unsplit[i], reason, query)
			}
		}
	}
}

func TestAMirrorTakesTheResultsOfShardsInAnyOrder(t *testing.T) {
	c := newSplitCluster(t, dataflow.MaxShards, "SELECT k, count(*) AS n FROM s GROUP BY k, TUMBLE(ts, INTERVAL '1' SECOND)")
	c.crashes = 0.2
	c.whole.read(0, 0, append(oneForEachKey(0, 100, 1000), event{T: closingTime})...)
	c.finish()
	mirror := stateful.NewMirror(stateful.Import{Job: c.jobs[0]})
	var mirrored engine.Outcome
	for _, result := range c.published.Results {
		mirror.Add(&mirrored, batch.Message{Value: result.Row}, *result.Change)
	}
	assert.Len(t, mirrored.Results, 100)
}

func TestMessagesAreJoinedUpToTheWorkOfABatch(t *testing.T) {
	c := newSplitCluster(t, 2, countsByKey)
	for first := 0; first < 4000; first += 100 {
		c.whole.read(0, first, oneForEachKey(first, 100, 1000)...)
	}
	c.feed()
	home := c.owners[stateful.Home]
	home.restore()
	home.runtime.Sink = func(*engine.Outcome) error { return nil }
	for home.next < len(home.log) {
		home.apply()
	}
	joined := stateful.Coalesce(home.runtime.TakeSent())
	assert.InDelta(t, 5, len(joined), 1)
	for _, record := range joined {
		assert.Less(t, len(record.Origins(c.jobs[0].ID)), 1100)
		c.write(record)
	}
	c.finish()
	assert.Equal(t, c.whole.rows("q0"), c.rows("q0"))
}

func TestAMoveThatCannotBePublishedDoesNotGatherInMemory(t *testing.T) {
	c := newSplitCluster(t, 1, countsByKey)
	c.whole.read(0, 0, oneForEachKey(0, 50, 1000)...)
	c.finish()
	home, revoked := c.owners[stateful.Home], errors.New("the partition has gone")
	home.runtime.AwaitCommit = func() error { return revoked }
	err := home.runtime.Apply(&stateful.LogRecord{Revision: c.revision, Parallelism: map[string]int{c.jobs[0].ID: 2}})
	require.ErrorIs(t, err, revoked)
	assert.Empty(t, home.runtime.TakeSent())
}
