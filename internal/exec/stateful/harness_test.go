package stateful_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

const (
	declaration = `CREATE TABLE s (id INT, k INT, v INT, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
		WITH ('topic' = 's', 'format' = 'json')`
	// watermarkDelay is the delay in that declaration, in milliseconds.
	watermarkDelay = 1000
)

// event is one record of the stream s. T is its event time.
type event struct {
	ID int   `json:"id"`
	K  int   `json:"k"`
	V  *int  `json:"v"`
	T  int64 `json:"t"`
}

// harness runs some queries on the stream s as workers would, but with no Kafka between the stages.
// The queries are named q0, q1 and so on.
type harness struct {
	t        require.TestingT
	opts     stateful.Options
	jobs     []*stateful.Job
	sources  []*engine.Filter
	engine   *engine.Engine
	splitter stateful.Splitter
	runtime  *stateful.Runtime
	// log has every log record so far, encoded, and out has everything that the runtime has given its sink.
	log [][]byte
	out engine.Outcome
	// parts has the parts of all checkpoints so far.
	parts map[string][]byte
	// arrival gives an event's time of arrival. If it is nil, that is 0.
	arrival func(event) int64
}

func newHarness(t require.TestingT, partitions, stateBytes int, queries ...string) *harness {
	return newHarnessWithTolerance(t, partitions, stateBytes, 0, queries...)
}

// newHarnessWithTolerance is like newHarness, but a record can move its partition's time only so far by itself.
func newHarnessWithTolerance(t require.TestingT, partitions, stateBytes int, tolerance time.Duration, queries ...string) *harness {
	cfg := &config.Config{BatchSize: 1 << 20, BatchBytes: 1 << 30, QueryTimeout: time.Minute, StateBytes: stateBytes}
	set, err := source.Open(cfg, nil, nil)
	require.NoError(t, err)
	set.Stateful.ClockTolerance = tolerance
	scope, err := set.Scope()
	require.NoError(t, err)
	statements, err := parse.Script(declaration)
	require.NoError(t, err)
	require.NoError(t, scope.Declare(statements[0]))
	h := &harness{t: t, opts: set.Stateful, parts: map[string][]byte{}}
	h.opts.Steps = 50_000
	records := map[string]*registry.Filter{}
	scope.Stored = func(name string) *registry.Filter { return records[name] }
	for i, sql := range queries {
		q, err := scope.Check(source.Definition{SQL: diag.Whole("", sql)})
		require.NoError(t, err)
		record := &registry.Filter{UID: fmt.Sprint("q", i), Name: fmt.Sprint("q", i), Current: q.Version()}
		records[record.Name] = record
		scope.Remember(record, q)
		job, err := scope.Job(record)
		require.NoError(t, err)
		h.jobs = append(h.jobs, job)
	}
	for _, job := range h.jobs {
		h.sources = append(h.sources, job.SourcesInStep(h.jobs)...)
	}
	for partition := range int32(partitions) {
		h.splitter.Partitions = append(h.splitter.Partitions, batch.Partition{Topic: "s", Partition: partition})
	}
	h.engine, err = engine.New(scope.Find("s").Stream, scope.Find("s").Engine, func(o *engine.Outcome) error {
		require.Empty(t, o.Unreadable)
		h.apply(h.splitter.Split(o))
		return nil
	})
	require.NoError(t, err)
	require.NoError(t, h.engine.SetFilters(h.sources))
	h.newRuntime()
	return h
}

func (h *harness) close() {
	h.engine.Close()
	h.runtime.Close()
}

func (h *harness) newRuntime() {
	h.runtime = stateful.NewRuntime(h.opts)
	h.runtime.SetJobs(h.jobs)
	h.runtime.Log = h
	h.runtime.Sink = func(o *engine.Outcome) error {
		h.out.Results = append(h.out.Results, o.Results...)
		h.out.Late = append(h.out.Late, o.Late...)
		h.out.Ahead = append(h.out.Ahead, o.Ahead...)
		h.out.Failures = append(h.out.Failures, o.Failures...)
		return nil
	}
}

// Keep and Read make the harness the runtime's log.
func (h *harness) Keep(*stateful.LogRecord) (int64, error) { return int64(len(h.log) - 1), nil }

func (h *harness) Read(position int64) (*stateful.LogRecord, error) {
	if h.log[position] == nil {
		return nil, stateful.ErrNotInLog
	}
	return stateful.ReadLogRecord(h.log[position])
}

// apply passes log records to the runtime, by way of their stored form.
func (h *harness) apply(records []*stateful.LogRecord) {
	for _, record := range records {
		for _, data := range record.Marshal() {
			h.log = append(h.log, data)
			read, err := stateful.ReadLogRecord(data)
			require.NoError(h.t, err)
			require.NoError(h.t, h.runtime.Apply(read))
		}
	}
	require.NoError(h.t, h.runtime.Flush())
	if times := h.runtime.TakeReaderTimes(); times != nil {
		h.apply([]*stateful.LogRecord{{ReaderTimes: times}})
	}
}

// replay applies the whole log to a new runtime that has some of the jobs. The results of those that answered picks are not wanted.
func (h *harness) replay(jobs []*stateful.Job, answered func(jobID string) bool) {
	h.runtime.Close()
	h.jobs = jobs
	h.newRuntime()
	h.runtime.Answered = answered
	log := h.log
	for i, data := range log {
		h.log = log[:i+1]
		record, err := stateful.ReadLogRecord(data)
		require.NoError(h.t, err)
		require.NoError(h.t, h.runtime.Apply(record))
	}
	require.NoError(h.t, h.runtime.Flush())
	h.runtime.Answered = nil
}

// read processes one batch of a partition, which begins at the offset.
func (h *harness) read(partition, offset int, events ...event) {
	for i, e := range events {
		text, err := json.Marshal(e)
		require.NoError(h.t, err)
		origin := batch.Origin{Topic: "s", Partition: int32(partition), Offset: int64(offset + i)}
		message := batch.Message{Origin: origin, Value: text, Time: time.UnixMilli(0)}
		if h.arrival != nil {
			message.Time = time.UnixMilli(h.arrival(e))
		}
		require.NoError(h.t, h.engine.Add(context.Background(), message))
	}
	require.NoError(h.t, h.engine.Flush())
}

// idle reports that a partition has no records from the offset next on. It does so as if some milliseconds from now.
func (h *harness) idle(partition int, next, after int64) {
	records := h.splitter.Idle(h.sources, map[batch.Partition]int64{h.splitter.Partitions[partition]: next})
	records[0].At += after
	h.apply(records)
}

func (h *harness) checkpoint() []byte {
	saved := &stateful.Checkpoint{}
	require.NoError(h.t, saved.Add("", h.runtime, h.putPart))
	return saved.Marshal()
}

// restore replaces the runtime with a new one that has the state in a checkpoint.
func (h *harness) restore(saved []byte) {
	checkpoint, err := stateful.ReadCheckpoint(saved)
	require.NoError(h.t, err)
	h.runtime.Close()
	h.newRuntime()
	_, err = checkpoint.Restore("", h.runtime, h.getPart)
	require.NoError(h.t, err)
}

func (h *harness) putPart(name string, data []byte) error {
	h.parts[name] = data
	return nil
}

func (h *harness) getPart(name string) ([]byte, error) {
	if h.parts[name] == nil {
		return nil, stateful.ErrPartLost
	}
	return h.parts[name], nil
}

// spillAt has the jobs spill whenever they have more than so many bytes of state in memory. It drops any state that they have.
func (h *harness) spillAt(bytes int) {
	h.opts.StateBytes, h.opts.DiskBytes = bytes, 1<<30
	h.runtime.Close()
	h.newRuntime()
}

// failOver moves the state to a new runtime through a checkpoint, as when another worker takes over.
func (h *harness) failOver() {
	size := h.runtime.Size()
	h.restore(h.checkpoint())
	require.Equal(h.t, size, h.runtime.Size())
}

// end ends the stream, which closes all windows.
func (h *harness) end() {
	require.NoError(h.t, h.runtime.End("s"))
	require.NoError(h.t, h.runtime.Flush())
}

// rows returns, sorted, the rows that a query has once all its upserts and deletes are applied.
func (h *harness) rows(query string) []string {
	rows := map[string]string{}
	for _, result := range h.out.Results {
		switch {
		case result.Filter.Name != query:
		case result.Op() == engine.Delete:
			delete(rows, result.Alert.Key)
		case result.Op() == engine.Upsert:
			rows[result.Alert.Key] = string(result.Row)
		default:
			require.Empty(h.t, rows[result.ID], "two results have one id")
			rows[result.ID] = string(result.Row)
		}
	}
	return slices.Sorted(maps.Values(rows))
}
