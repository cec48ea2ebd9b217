package stateful_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// cluster runs a harness's jobs in a home and its shards, as workers would with at-least-once delivery.
// The harness itself runs them whole, so it has the rows that the cluster must give.
type cluster struct {
	t      *testing.T
	whole  *harness
	random *rand.Rand
	opts   stateful.Options
	jobs   []*stateful.Job
	owners [dataflow.MaxShards + 1]*owner
	// fed is how many of the harness's log records the home has been given.
	fed         int
	parallelism map[string]int
	revision    uint64
	// crashes is the chance that an owner crashes in a record.
	crashes float64
	// published has the results in the order in which they were written, with any repeats.
	published engine.Outcome
}

// owner is one runtime of a cluster, with its part of the log.
type owner struct {
	*cluster
	shard   int
	runtime *stateful.Runtime
	log     [][]byte
	// next is the record to apply next. The results of those before committed are never made again.
	next, committed int
	// checkpoint has the state before the record at checkpointAt.
	checkpoint   []byte
	checkpointAt int
}

func newCluster(t *testing.T, whole *harness, random *rand.Rand) *cluster {
	c := &cluster{t: t, whole: whole, random: random, opts: whole.opts, jobs: whole.jobs, parallelism: map[string]int{}}
	for shard := range c.owners {
		c.owners[shard] = &owner{cluster: c, shard: shard}
	}
	return c
}

func (c *cluster) close() {
	for _, o := range c.owners {
		if o.runtime != nil {
			o.runtime.Close()
		}
	}
	c.whole.close()
}

// resize announces a new parallelism for a job, as a worker does when the registry changes.
func (c *cluster) resize(job *stateful.Job, shards int) {
	c.parallelism[job.ID] = shards
	c.revision++
	c.write(&stateful.LogRecord{Owner: "0"})
}

// write appends a record to its owner's log.
func (c *cluster) write(record *stateful.LogRecord) {
	shard, _ := strconv.Atoi(record.Owner) // the harness's records have no owner, and are for the home
	if shard == stateful.Home {
		record.Parallelism, record.Revision = c.parallelism, c.revision
	}
	c.owners[shard].log = append(c.owners[shard].log, record.Marshal()...)
}

// feed gives the home the records that the harness has had since the last call.
func (c *cluster) feed() {
	for ; c.fed < len(c.whole.log); c.fed++ {
		record, err := stateful.ReadLogRecord(c.whole.log[c.fed])
		require.NoError(c.t, err)
		c.write(record)
	}
}

// work has owners that are chosen at random apply up to so many records in all.
func (c *cluster) work(records int) {
	c.feed()
	for range records {
		var busy []*owner
		for _, o := range c.owners {
			if o.next < len(o.log) {
				busy = append(busy, o)
			}
		}
		if busy == nil {
			return
		}
		busy[c.random.IntN(len(busy))].applyNext()
	}
}

// finish has the owners apply all their records.
func (c *cluster) finish() { c.work(1 << 30) }

func (o *owner) Keep(*stateful.LogRecord) (int64, error) { return int64(o.next), nil }

func (o *owner) Read(position int64) (*stateful.LogRecord, error) {
	return stateful.ReadLogRecord(o.log[position])
}

func (o *owner) apply() {
	record, err := o.Read(int64(o.next))
	require.NoError(o.t, err)
	o.runtime.SetJobs(o.jobs)
	require.NoError(o.t, o.runtime.Apply(record))
	require.NoError(o.t, o.runtime.Flush())
	o.next++
}

// applyNext applies a record and publishes its output. It may then commit and take a checkpoint, or crash half way through.
func (o *owner) applyNext() {
	if o.runtime == nil {
		o.restore()
	}
	var sent []*stateful.LogRecord
	o.runtime.Sink = func(out *engine.Outcome) error {
		o.published.Results = append(o.published.Results, out.Results...)
		o.published.Late = append(o.published.Late, out.Late...)
		o.published.Failures = append(o.published.Failures, out.Failures...)
		o.published.States = append(o.published.States, out.States...)
		sent = append(sent, o.runtime.TakeSent()...)
		return nil
	}
	o.apply()
	sent = stateful.Coalesce(sent)
	if o.random.Float64() < o.crashes {
		sent = sent[:o.random.IntN(len(sent)+1)]
		o.runtime.Close()
		o.runtime, o.next = nil, o.committed
	} else if o.random.IntN(3) == 0 {
		o.commit()
	}
	for _, record := range sent {
		o.write(record)
	}
}

func (o *owner) commit() {
	o.committed = o.next
	if o.random.IntN(2) == 0 {
		saved := &stateful.Checkpoint{}
		require.NoError(o.t, saved.Add("", o.runtime, o.whole.putPart))
		o.checkpoint, o.checkpointAt = saved.Marshal(), o.next
	}
}

// restore loads the owner's checkpoint, and replays its log up to the committed position.
func (o *owner) restore() {
	o.runtime = stateful.NewRuntime(o.opts)
	o.runtime.Shard, o.runtime.Address, o.runtime.Log = o.shard, strconv.Itoa, o
	o.runtime.AwaitCommit = func() error {
		o.committed = o.next
		return nil
	}
	o.runtime.SetJobs(o.jobs)
	if o.checkpoint != nil {
		saved, err := stateful.ReadCheckpoint(o.checkpoint)
		require.NoError(o.t, err)
		isWhole, err := saved.Restore("", o.runtime, o.whole.getPart)
		require.NoError(o.t, err)
		require.True(o.t, isWhole)
	}
	for o.next = o.checkpointAt; o.next < o.committed; {
		o.apply()
	}
}

// size returns the size of one owner's state.
func (o *owner) size() int {
	if o.runtime == nil {
		o.restore()
	}
	return o.runtime.Size()
}

// rows returns a query's rows as a reader of its topic has them, who takes the last record of each key and drops repeated ids.
func (c *cluster) rows(query string) []string {
	reader := harness{t: c.t}
	seen := map[string]string{}
	numbered := map[int64]string{}
	for _, result := range c.published.Results {
		if result.Filter.Name != query {
			continue
		}
		row, isRepeat := seen[result.ID]
		if isRepeat {
			require.Equal(c.t, row, string(result.Row), "two results have one id")
		}
		if change := result.Change; change != nil && change.State == c.stateOf(query) {
			if id, isTaken := numbered[change.Number]; isTaken {
				require.Equal(c.t, id, result.ID, "two results have one number")
			}
			numbered[change.Number] = result.ID
		}
		seen[result.ID] = string(result.Row)
		if !isRepeat || result.Op() != "" {
			reader.out.Results = append(reader.out.Results, result)
		}
	}
	return reader.rows(query)
}

// stateOf returns the id of the job that runs a query at present.
func (c *cluster) stateOf(query string) string {
	for _, job := range c.jobs {
		if job.Filter.Name == query {
			return job.ID
		}
	}
	return ""
}
