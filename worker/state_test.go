package worker

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
	"github.com/skysieve/skysieve/publish"
)

func TestTheCommittedOffsetIsTheSlowestOwners(t *testing.T) {
	read := func(commit kafka.Commit) logPosition {
		position, err := readLogPosition(commit, nil)
		require.NoError(t, err)
		return position
	}
	position := logPosition{Head: 90, Behind: map[string]ownerPosition{"ann": {Next: 7, Until: 30}, "bob": {Next: 50}}}
	commit, err := position.commit(batch.Partition{}, nil)
	require.NoError(t, err)
	assert.Equal(t, int64(7), commit.Offset)
	assert.Equal(t, `{"head":90,"behind":{"ann":{"n":7,"u":30},"bob":{"n":50}}}`, commit.Metadata)
	assert.Equal(t, position, read(commit))

	assert.Equal(t, logPosition{Head: 3}, read(kafka.Commit{Offset: 3, Metadata: commit.Metadata}), "the offset was moved by hand")
	assert.Equal(t, logPosition{Head: 3}, read(kafka.Commit{Offset: 3, Metadata: "skysieve-host-1"}), "an earlier release committed")
}

func TestATakeoverFindsEveryOwnerHoweverManyAreBehind(t *testing.T) {
	server, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, kafka.DefaultStateTopic))
	require.NoError(t, err)
	defer server.Close()
	log := slog.New(slog.DiscardHandler)
	cluster := kafka.New(&config.Config{KafkaBrokers: server.ListenAddrs()}, log)
	publisher := &publish.Publisher{Producer: publish.NewProducer(cluster, time.Minute, log)}
	defer publisher.Close()
	require.NoError(t, publisher.WriteStateLog(t.Context(), nil, 0, []*stateful.LogRecord{{Owner: "ann"}, {Owner: "ann"}}))
	p := &statePartition{stateResources: newStateResources(&worker{cfg: &config.Config{}, cluster: cluster}), ctx: t.Context()}
	p.id.Topic = kafka.DefaultStateTopic

	position := logPosition{Head: 2, Behind: map[string]ownerPosition{"ann": {Next: 0}}}
	for i := range 500 {
		position.Behind[fmt.Sprint("user", i)] = ownerPosition{Next: 1}
	}
	commit, err := position.commit(p.id, func(r *kgo.Record) error { return publisher.WritePosition(t.Context(), r) })
	require.NoError(t, err)
	assert.Equal(t, kafka.Commit{Partition: p.id, Offset: 0, Metadata: `{"position_at":2}`}, commit)
	found, err := readLogPosition(commit, p.reread)
	require.NoError(t, err)
	assert.Equal(t, position, found)

	input, _, err := (&ownerQueue{p: p, owner: "ann"}).reread(0, 3)
	require.NoError(t, err)
	assert.Len(t, input, 2, "the position is not input")
}

func TestAQueueHoldsOnlyOffsetsBeyondItsLimit(t *testing.T) {
	p := &statePartition{stateResources: &stateResources{finished: newSignal()}, ctx: t.Context(), head: 200}
	q := &ownerQueue{p: p, changed: newSignal(), output: &output{}}
	value := []byte(strings.Repeat("x", 1<<20))
	for offset := int64(0); offset < 200; offset += 2 {
		q.push(&kgo.Record{Offset: offset, Value: value})
	}
	assert.Equal(t, int64(maxQueuedBytes), p.queuedBytes.Load())

	q.finish(&output{}, 15)
	item, ok := q.next(time.Minute)
	require.True(t, ok)
	assert.Equal(t, []int64{16, 199}, []int64{item.first, item.end})
	assert.Zero(t, p.queuedBytes.Load())

	q.rewind(4, 20)
	assert.Equal(t, ownerPosition{Next: 4, Until: 20}, q.position())
	q.finish(&output{}, 20)
	assert.Equal(t, ownerPosition{Next: 20, Until: 20}, q.position())
	q.finish(&output{}, 199)
	assert.Equal(t, ownerPosition{Next: 200}, q.position())
}

func TestATransactionWaitsForTheRestOfARecordOnlyIfItHasResults(t *testing.T) {
	p := &statePartition{stateResources: &stateResources{finished: newSignal()}, ctx: t.Context()}
	q := &ownerQueue{p: p, changed: newSignal(), output: &output{}}
	movingState := &output{records: []*stateful.LogRecord{{Owner: "ann.1.0"}}}
	require.NoError(t, q.handOverPart(movingState))
	assert.False(t, q.isInRecord())
	assert.Len(t, q.takeOutput().records, 1)
	q.confirmCommit()

	require.NoError(t, q.handOverPart(&output{Outcome: engine.Outcome{Late: []engine.Late{{}}}}))
	require.NoError(t, q.handOverPart(movingState))
	assert.True(t, q.isInRecord())
}

func TestWhatIsKeptForStoppedJobsIsBounded(t *testing.T) {
	now := time.Now()
	old := &jobStop{At: 5, Reason: "too large", Time: now.Add(-registry.StateKeptFor - time.Minute), Kept: true}
	recent := &jobStop{At: 9, Time: now, Kept: true}
	stops := ownerStops{Stops: []*jobStop{old, recent}}
	assert.Equal(t, int64(5), stops.firstKept())

	stops.expire(now)
	assert.Equal(t, int64(9), stops.firstKept())
	assert.Equal(t, "too large; its state was dropped after 3 days", old.Reason)
	assert.True(t, old.needsSuspending(&registry.Filter{Suspended: &registry.Suspension{StateKept: true}}), "its owner must be told")
	assert.False(t, old.wasResumed(&registry.Filter{Resumes: 1}))
	assert.True(t, recent.wasResumed(&registry.Filter{Resumes: 1}))

	stops.KeptLogBytes = 1<<30 + 1
	stops.expire(now)
	assert.False(t, recent.Kept)
}

// jobThatHoldsRows returns a job with windows, and a record of 50 rows that it must hold back, since another partition has not been read.
func jobThatHoldsRows(t *testing.T) (*stateful.Job, *stateful.LogRecord) {
	set, err := source.Open(&config.Config{BatchSize: 100, BatchBytes: 1 << 20, QueryTimeout: time.Minute, StateBytes: 1 << 20}, nil, nil)
	require.NoError(t, err)
	scope, err := set.Scope()
	require.NoError(t, err)
	statements, err := parse.Script("CREATE TABLE s (ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('topic' = 's', 'format' = 'json')")
	require.NoError(t, err)
	require.NoError(t, scope.Declare(statements[0]))
	query, err := scope.Check(source.Definition{SQL: diag.Whole("", "SELECT count(*) AS n FROM s GROUP BY TUMBLE(ts, INTERVAL '1' MINUTE)")})
	require.NoError(t, err)
	stored := &registry.Filter{UID: "q", Name: "q", Current: query.Version()}
	scope.Remember(stored, query)
	job, err := scope.Job(stored)
	require.NoError(t, err)

	record := &stateful.LogRecord{
		Taps:   []stateful.SourceID{{Job: job.ID, Step: job.Sources[0].Source.Node}},
		Rules:  []engine.TimeRules{{AheadBytes: 1}},
		Places: []batch.Partition{{Topic: "s"}},
		Roster: []batch.Partition{{Topic: "s"}, {Topic: "s", Partition: 1}},
		Marks:  []stateful.SourceProgress{{Next: 51, Latest: 1000}},
	}
	for offset := range int64(51) { // the first is within the allowance
		record.Rows = append(record.Rows, stateful.SourceRow{Offset: offset, Time: 1000, Before: 1000, Data: string(value.Encode(nil, value.Millis(1000)))})
	}
	return job, record
}

func TestRowsHeldDuringAPauseDoNotKeepTheLogForEver(t *testing.T) {
	job, record := jobThatHoldsRows(t)
	o := &ownerTask{runtime: stateful.NewRuntime(stateful.Options{StateBytes: 1 << 20, TimeLimit: time.Minute})}
	defer o.closeRuntime()
	o.runtime.Log = &heldLog{applying: 7}
	o.giveJobs(&source.OwnerJobs{Jobs: []*stateful.Job{job}})
	require.NoError(t, o.runtime.Apply(record))
	neededAfter := func(logBytes int64) int64 {
		o.countKeptLog(logBytes)
		o.stopLongPauses(20)
		return o.firstNeeded(20)
	}

	assert.Equal(t, int64(7), neededAfter(2*maxKeptLogBytes), "a running query may wait for its other input")
	job.Paused = true
	assert.Equal(t, int64(7), neededAfter(maxKeptLogBytes))
	assert.Equal(t, int64(20), neededAfter(1))
	stop := o.stops.stopped(job.ID)
	require.NotNil(t, stop)
	assert.Contains(t, stop.Reason, "held back 50 rows during a pause")
	assert.False(t, stop.Kept)
}

func TestAUserWithNoJobDoesNotKeepTheLog(t *testing.T) {
	users := map[string]*source.OwnerJobs{"ann": {Jobs: []*stateful.Job{{}}}, "bob": {}}
	assert.Equal(t, []string{"ann"}, (&statePartition{count: 1}).ownersAmong(users))
}

func TestEachOfAUsersShardsHasItsOwnPartition(t *testing.T) {
	for _, user := range []string{"ann", "b", strings.Repeat("x", 64)} {
		partitions := map[int]bool{}
		for shard := 1; shard <= dataflow.MaxShards; shard++ {
			name := ownerName(user, shard)
			require.Regexp(t, ownerKey, name)
			gotUser, gotShard := splitOwnerName(name)
			require.Equal(t, user, gotUser)
			require.Equal(t, shard, gotShard)
			partitions[partitionOf(name, dataflow.MaxShards)] = true
		}
		require.Len(t, partitions, dataflow.MaxShards)
	}
}
