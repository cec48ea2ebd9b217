package worker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/retry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// upkeepEvery is how often an owner looks after its suspensions and checkpoints while no record comes.
const upkeepEvery = time.Second

// ownerTask applies one owner's records to that owner's runtime, in a goroutine of its own.
// Whatever it waits for, such as a slow query or a checkpoint that it cannot load, delays no other owner.
type ownerTask struct {
	*statePartition
	// name is the key of the owner's records. It stands for a user, or for one of that user's shards.
	name  string
	user  string
	shard int
	log   *slog.Logger
	queue *ownerQueue

	// runtime is nil until the state has been restored. given has the jobs that it was last given.
	runtime *stateful.Runtime
	given   *source.OwnerJobs
	held    heldLog
	stops   ownerStops
	saver   checkpointSaver
	// restoredAt is the owner's position when its state was restored. All results before that have been published.
	restoredAt ownerPosition
	pacer      pacer
}

func newOwnerTask(p *statePartition, name string) *ownerTask {
	o := &ownerTask{statePartition: p, name: name, log: p.log.With("owner", name)}
	o.user, o.shard = splitOwnerName(name)
	o.queue = &ownerQueue{p: p, owner: name, changed: newSignal(), output: &output{}}
	// An owner's state takes turns apart from their filters that are behind, so that neither can keep a core from the other.
	o.pacer = pacer{cores: spareCores, name: "state of " + o.user}
	o.held.queue = o.queue
	o.held.beforeWait = o.pacer.release
	o.saver.needs = map[int64]int64{}
	o.saver.logBytesAt = p.logBytes
	return o
}

// run works until the partition is dropped. After a failure it restores the state again, and goes on from its position.
func (o *ownerTask) run() {
	defer o.problems.clear(o)
	defer o.queue.release()
	for range retry.Every(time.Second).Attempts(o.ctx) {
		err := errRestore
		for errors.Is(err, errRestore) {
			err = o.work()
		}
		if o.cfg.Delivery == exactlyOnce && o.queue.isInRecord() {
			o.close() // which aborts the transaction that has a part of the record's results
		}
		if o.ctx.Err() == nil {
			o.problems.set(problemKey{o, stalled}, err)
		}
	}
}

func (o *ownerTask) work() error {
	defer o.saver.saving.Wait()
	defer o.closeRuntime()
	if err := o.restore(); err != nil {
		return fmt.Errorf("restore state: %w", err)
	}
	for o.ctx.Err() == nil {
		o.problems.set(problemKey{o, stalled}, nil)
		if item, ok := o.queue.next(upkeepEvery); ok {
			if err := o.applyInput(item); err != nil {
				return err
			}
		}
		if err := o.reviewStops(); err != nil {
			return err
		}
		if err := o.checkpointIfDue(); err != nil {
			return err
		}
	}
	return o.ctx.Err()
}

// newRuntime replaces the runtime with one that has no state.
func (o *ownerTask) newRuntime() {
	o.closeRuntime()
	o.runtime = stateful.NewRuntime(o.sources.Stateful)
	o.runtime.Budget = o.memory.budget(o)
	o.runtime.DiskBudget = o.disk.budget(o)
	o.runtime.Log = &o.held
	o.connectShards()
}

func (o *ownerTask) closeRuntime() {
	if o.runtime != nil {
		o.runtime.Close()
	}
	o.runtime = nil
	o.given = nil
}

// currentJobs returns the user's jobs as the registry has them now. A shard gets them all, and starts only those that it is sent work for.
// It may have the state of a job that is not among its ownJobs, if a backup from before that job was split has been restored.
func (o *ownerTask) currentJobs() *source.OwnerJobs {
	return cmp.Or(o.jobs.At(o.registry.Snapshot())[o.user], noJobs)
}

// ownJobs returns those of the given jobs that the owner is meant to run.
func (o *ownerTask) ownJobs() []*stateful.Job {
	switch {
	case o.shard == stateful.Home:
		return o.given.Jobs
	case o.shard <= len(o.given.Shards):
		return o.given.Shards[o.shard-1]
	}
	return nil
}

// hasJobs reports whether the owner has anything to put in a checkpoint.
func (o *ownerTask) hasJobs() bool { return len(o.ownJobs()) > 0 || o.runtime.SplitJobs() > 0 }

var noJobs = &source.OwnerJobs{}

// giveJobs gives the runtime a set of jobs, unless it has that set.
func (o *ownerTask) giveJobs(jobs *source.OwnerJobs) {
	if jobs != o.given {
		o.given = jobs
		o.runtime.SetJobs(jobs.Jobs)
	}
}

// jobsAt waits until the registry has reached a revision, and returns the owner's jobs.
func (o *ownerTask) jobsAt(revision uint64) (*source.OwnerJobs, error) {
	if _, err := o.registry.WaitForRevision(o.ctx, revision); err != nil {
		return nil, err
	}
	return o.currentJobs(), nil
}

// applyInput applies a record, or the first records of a range, and hands their output to the state task.
func (o *ownerTask) applyInput(item queuedInput) error {
	if item.value != nil {
		return o.answer(item)
	}
	records, next, err := o.queue.reread(item.first, item.end)
	if err != nil {
		return err
	}
	for _, r := range records {
		if err := o.answer(r); err != nil {
			return err
		}
	}
	o.queue.finish(&output{}, next)
	return nil
}

// answer applies a record whose results are to be published.
func (o *ownerTask) answer(r queuedInput) error {
	if err := o.queue.waitForRoom(); err != nil {
		return err
	}
	record, jobs, err := o.readRecord(r)
	if err != nil {
		return err
	}
	out := &output{}
	if record != nil {
		if err := o.rewindIfResumed(r.first, jobs); err != nil {
			return err
		}
		err := o.collect(out, func() error { return o.apply(r.first, record, jobs) })
		if err != nil {
			return err
		}
		o.noteAnswered(r.first, record, out)
		if times := o.runtime.TakeReaderTimes(); times != nil {
			out.addRecords(&stateful.LogRecord{Owner: o.name, ReaderTimes: times})
		}
	}
	if err := o.saveStopsOrWait(); err != nil {
		return err
	}
	o.queue.finish(out, r.end)
	return nil
}

// collect runs work, and leaves what the runtime makes in out. If there is much of that, all but the last part is handed over at once.
func (o *ownerTask) collect(out *output, work func() error) error {
	takeKeys := func() {
		if keys := o.runtime.TakeWrittenKeys(); keys != nil {
			// The user's home knows which shard has those keys by then.
			out.rewrites = append(out.rewrites, &stateful.LogRecord{Owner: o.user, Stale: keys})
		}
	}
	o.runtime.Sink = func(outcome *engine.Outcome) error {
		o.pacer.release() // what follows may wait for Kafka
		if out.bytes > maxOutputBytes {
			takeKeys()
			if err := o.queue.handOverPart(out); err != nil {
				return err
			}
			*out = output{}
		}
		out.addOutcome(outcome)
		out.addRecords(o.runtime.TakeSent()...)
		return o.queue.waitForRoom()
	}
	defer func() { o.runtime.Sink = nil }()
	defer takeKeys()
	return work()
}

// readRecord decodes a record, and returns it with jobs that are at least as new. It returns no record for a stray one.
func (o *ownerTask) readRecord(r queuedInput) (*stateful.LogRecord, *source.OwnerJobs, error) {
	o.saver.ownBytes += len(r.value) + recordOverhead
	record, err := stateful.ReadLogRecord(r.value)
	if errors.Is(err, stateful.ErrNewerFormat) {
		return nil, nil, err
	}
	if err != nil {
		o.log.Error("passing over a record that is not for state", "offset", r.first, "error", err)
		return nil, nil, nil
	}
	jobs, err := o.jobsAt(record.Revision)
	return record, jobs, err
}

// apply applies the record at an offset, whether for the first time or in a replay.
func (o *ownerTask) apply(offset int64, record *stateful.LogRecord, jobs *source.OwnerJobs) error {
	o.pacer.begin()
	defer o.pacer.end()
	o.runtime.Pace = o.pace
	defer func() { o.runtime.Pace = nil }()

	o.runtime.Answered = func(id string) bool { return offset < o.answeredUpTo(id) }
	o.giveJobs(jobs)
	o.stopJobs(offset)
	o.held.applying = offset
	splitJobs := o.runtime.SplitJobs()
	if err := o.runtime.Apply(record); err != nil {
		return err
	}
	if o.shard == stateful.Home && o.runtime.SplitJobs() < splitJobs {
		o.saver.urgent = true // a release that has no shards can go on only from a checkpoint of the whole job
	}
	if _, holdsRows := o.runtime.OldestHeld(); !holdsRows {
		o.held.forget()
	}
	o.noteStops(offset, true)
	return o.runtime.Flush()
}

// pace has a slow record take turns on the spare cores.
// One that has a part of its results in an open transaction does not wait, since all the partition's owners wait for that transaction.
func (o *ownerTask) pace() {
	if o.pacer.isDue() && (o.cfg.Delivery != exactlyOnce || !o.queue.isInRecord()) {
		o.pacer.takeTurn(o.ctx)
	}
}
