package stateful

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// Options configure a Runtime.
type Options struct {
	// StateBytes limits the state that one job has in memory.
	StateBytes int
	// DiskBytes is how much more state a job may have, by spilling to disk. With zero, no job spills.
	DiskBytes int
	// Dir is the folder for the state that spills. Empty means the temporary folder.
	Dir string
	// Steps limits the work that one log record may cause one job. Zero means the default of five million steps.
	Steps int
	// TimeLimit is how long the SQL of one operator may take over a thousand rows.
	TimeLimit time.Duration
	// Files is set if the input comes from files. They are read once and as one sequence,
	// and are taken to be in order of time only if their stream declares a watermark.
	Files bool
	// FixedJobs is set if the runtime keeps the same jobs throughout, and its log is never replayed.
	// It then needs no word from the log on which jobs keep in step, or on how far they may run ahead.
	FixedJobs bool
	// ClockTolerance is how far one record can move the event time of its partition. Zero means any distance.
	ClockTolerance time.Duration
}

// Runtime runs the jobs of one owner, and holds their state. It is not safe for concurrent use.
type Runtime struct {
	// Sink receives results at each Flush, and earlier if many have gathered.
	// While it is nil, as it is during a replay of the log, the state is updated but no results are made.
	Sink func(*engine.Outcome) error
	// Tables has writers for those of the jobs' Sinks whose rows go to a table in this process. Such rows are not made into results.
	Tables map[*engine.Filter]TableWriter
	// Log gives back the records whose rows were held back. While it is nil, no rows are held back.
	Log Log
	// Answered, if it is set, reports whether a job has given its results for the current log record before.
	// Such a job gives none now. This lets a resumed job catch up while the others only rebuild their state.
	Answered func(jobID string) bool
	// Budget, if it is set, limits the memory of all the jobs together.
	Budget Budget
	// DiskBudget, if it is set, limits the size of all their files together.
	DiskBudget Budget
	// Pace, if it is set, is called before each step of an operator's work. It may wait, to let other work have the core.
	Pace func()

	// Shard says which of its owner's runtimes this is. It and the next two fields matter only to jobs that are split: see shard.go.
	Shard int
	// Address returns the LogRecord.Owner of one of the owner's runtimes.
	Address func(shard int) string
	// AwaitCommit, if it is set, waits until the results of all earlier records can no longer be published again.
	AwaitCommit func() error

	opts Options
	// jobs has every job that may run, by ID.
	jobs map[string]*Job
	// running has the jobs that have started, in the order in which they did. So each comes after the jobs that it imports.
	running     []*runningJob
	runningByID map[string]*runningJob

	// pending gathers what Sink will receive next, and pendingBytes is the size of its results.
	pending      *engine.Outcome
	pendingBytes int
	// sinkErr is the first error that Sink returned. Sink is not called again after that.
	sinkErr error
	// writtenKeys has the keys of views for which results were made since the last TakeWrittenKeys.
	writtenKeys []StaleKeys
	// reread has the records that were last read from Log, by position.
	reread map[int64]*LogRecord
	// countedBytes is the memory of all the jobs, as Budget was last told. countedDiskBytes is the same for DiskBudget.
	countedBytes, countedDiskBytes int
	// applying is the record that is being applied, or nil.
	applying *LogRecord
	outbox   outbox
	// values and scratch are buffers that newResult reuses.
	values  []value.Value
	scratch []byte
	// delivered has what SkipResults was told, by the job's ID.
	delivered map[string][]int64
}

// NewRuntime returns a runtime that has no jobs.
func NewRuntime(opts Options) *Runtime {
	return &Runtime{opts: opts, runningByID: map[string]*runningJob{}, pending: &engine.Outcome{}}
}

// SetJobs says which jobs exist, and frees the state of all others. A job starts when a log record first names it.
func (rt *Runtime) SetJobs(jobs []*Job) {
	rt.jobs = map[string]*Job{}
	for _, job := range jobs {
		rt.jobs[job.ID] = job
	}
	rt.running = slices.DeleteFunc(rt.running, func(j *runningJob) bool {
		if job := rt.jobs[j.ID]; job != nil {
			j.Job = job
			return false
		}
		j.runOrStop(func() { j.clearReplacedViews(jobs) })
		j.release()
		delete(rt.runningByID, j.ID)
		return true
	})
}

// Close frees all state.
func (rt *Runtime) Close() { rt.SetJobs(nil) }

// Size estimates the bytes of state that all the jobs hold.
func (rt *Runtime) Size() int {
	bytes := 0
	for _, j := range rt.running {
		bytes += j.stateBytes()
	}
	return bytes
}

// CachedSize estimates the part of Size that is in memory.
func (rt *Runtime) CachedSize() int {
	bytes := 0
	for _, j := range rt.running {
		bytes += min(j.cachedBytes(), j.stateBytes())
	}
	return bytes
}

// start returns a running job, and starts it and its imports if need be. It returns nil if the job no longer exists.
func (rt *Runtime) start(id string) *runningJob {
	if j := rt.runningByID[id]; j != nil {
		return j
	}
	job := rt.jobs[id]
	if job == nil {
		return nil
	}
	if rt.Shard != Home {
		return rt.build(job)
	}
	for _, name := range job.importNames() {
		rt.start(job.Imports[name].Job.ID)
	}
	j := rt.build(job)
	j.runOrStop(j.followParallelism)
	j.runOrStop(j.loadImports)
	return j
}

// Apply processes one log record: first its rows, and then the watermarks that follow from it. It may reorder rec.Rows.
// Any error comes from Sink or Log, and after one the runtime can only be closed.
func (rt *Runtime) Apply(rec *LogRecord) error {
	rt.applying = rec
	defer func() { rt.applying = nil }()
	rt.outbox.beginRecord()
	rt.resetSteps()
	for _, j := range rt.running {
		j.runOrStop(j.followParallelism)
	}
	for _, id := range rec.Start {
		rt.start(id)
	}
	for _, m := range rec.Messages {
		rt.receive(m)
	}
	rt.applyReaderTimes(rec.ReaderTimes)
	sources := rt.startSources(rec)
	rt.applyRows(rec, admitRows(rec, sources), sources)
	applyProgress(rec, sources)
	rt.release(rec, maxReleasedRows)
	for _, stale := range rec.Stale {
		if j := rt.runningByID[stale.Job]; j != nil {
			j.runOrStop(func() { j.republish(stale) })
		}
	}
	for _, j := range rt.running {
		j.runOrStop(j.compactIfShrunk)
		j.runOrStop(j.checkStateSize)
	}
	return rt.sinkErr
}

func (rt *Runtime) pace() {
	if rt.Pace != nil {
		rt.Pace()
	}
}

// resetSteps gives every job its full limit of work again.
func (rt *Runtime) resetSteps() {
	for _, j := range rt.running {
		j.steps = 0
		j.allowStepsFor(j)
	}
}

// sourceRef is a source operator that a log record names.
type sourceRef struct {
	job  *runningJob // nil if the job no longer exists
	node *node       // nil in that case too, and if the job had stopped before the record
}

// startSources returns the source operators of a record, in the order of rec.Taps. It starts their jobs if need be.
func (rt *Runtime) startSources(rec *LogRecord) []sourceRef {
	sources := make([]sourceRef, len(rec.Taps))
	for i, id := range rec.Taps {
		j := rt.start(id.Job)
		if j == nil {
			continue
		}
		sources[i].job = j
		j.runOrStop(func() { sources[i].node = j.nodes[id.Step] })
	}
	return sources
}

// applyRows passes each run of consecutive rows to its source operator.
func (rt *Runtime) applyRows(rec *LogRecord, rows []SourceRow, sources []sourceRef) {
	// The rows come in the order of their alerts, so those of different jobs are interleaved.
	// That order matters only if one job reads another. Otherwise it is quicker to give each job all its rows together.
	if len(sources) > 1 && !rt.hasImports() {
		slices.SortStableFunc(rows, func(a, b SourceRow) int { return strings.Compare(rec.Taps[a.Tap].Job, rec.Taps[b.Tap].Job) })
	}
	for len(rows) > 0 {
		count := 1
		for count < len(rows) && rows[count].Tap == rows[0].Tap {
			count++
		}
		source := sources[rows[0].Tap]
		if source.job != nil {
			source.job.ingest(source.node, rec.Places, rows[:count])
		}
		rows = rows[count:]
	}
}

// hasImports reports whether any running job reads another.
func (rt *Runtime) hasImports() bool {
	return slices.ContainsFunc(rt.running, func(j *runningJob) bool { return len(j.Imports) > 0 })
}

// applyProgress tells the source operators how far their partitions have been read, and then advances their watermarks.
func applyProgress(rec *LogRecord, sources []sourceRef) {
	progressed := make([]bool, len(sources))
	for _, progress := range rec.Marks {
		n := sources[progress.Tap].node
		if n == nil {
			continue
		}
		op := n.op.(*sourceOperator)
		if !progressed[progress.Tap] {
			op.updatePartitions(n, rec.Roster, rec.At)
			progressed[progress.Tap] = true
		}
		op.recordProgress(n, rec.Places[progress.Place], progress, rec.At)
	}
	for i, source := range sources {
		if progressed[i] {
			n := source.node
			n.job.runOrStop(func() { n.op.(*sourceOperator).advanceWatermark(n) })
		}
	}
}

// End says that a stream has no more rows, which closes the windows over it. Any error comes from Sink or Log.
func (rt *Runtime) End(stream string) error {
	for _, j := range rt.running {
		j.steps = 0
		j.allowStepsFor(j)
		for _, f := range j.Sources {
			if f.Source.Stream == stream {
				j.runOrStop(func() {
					n := j.nodes[f.Source.Node]
					n.op.(*sourceOperator).end(n)
				})
			}
		}
	}
	rt.release(nil, math.MaxInt)
	return rt.sinkErr
}

// Flush gives Sink the results that have gathered, and the size of each job's state if that has changed.
// A stopped job is reported again at every Flush, until the caller reacts by muting it.
func (rt *Runtime) Flush() error {
	for _, j := range rt.running {
		if j.isStopped() && !j.Muted && !j.IsChangelog() && !rt.opts.Files {
			j.reportStopped(nil)
		}
		if !j.isHome() {
			j.reportSizeToHome()
			continue
		}
		size, held, windows := j.stateBytes()+j.shardBytes(), j.heldRows(), j.windows()
		if (size != j.reportedBytes || held != j.reportedHeld || windows != j.reportedWindows) && j.reports() {
			j.reportedBytes, j.reportedHeld, j.reportedWindows = size, held, windows
			rt.pending.States = append(rt.pending.States, engine.State{Filter: j.Filter, Bytes: size, HeldRows: held, Windows: windows})
		}
	}
	rt.deliver()
	return rt.sinkErr
}

// deliver passes the pending outcome to Sink, and begins a new one.
func (rt *Runtime) deliver() {
	if rt.Sink != nil && rt.sinkErr == nil {
		rt.sinkErr = rt.Sink(rt.pending)
	}
	rt.pending = &engine.Outcome{}
	rt.pendingBytes = 0
}

// TakeWrittenKeys returns the keys of views for which results were made since the last call.
// A worker that finds it has been replaced may have published old rows over those of its successor.
// It sends these keys to the successor in LogRecord.Stale.
func (rt *Runtime) TakeWrittenKeys() []StaleKeys {
	keys := rt.writtenKeys
	rt.writtenKeys = nil
	return keys
}
