package worker

import (
	"errors"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// restore makes the state what it was at the owner's position. It loads a checkpoint, and replays the log from there.
func (o *ownerTask) restore() error {
	started := time.Now()
	o.restoredAt = o.queue.lockedPosition()
	if o.restoredAt == (ownerPosition{}) {
		o.newRuntime() // nothing has happened yet, so a new query need not wait for NATS
		o.giveJobs(o.currentJobs())
		return nil
	}
	if err := o.loadStops(); err != nil {
		return err
	}
	if err := o.dropCheckpointsWithoutResumedJobs(); err != nil {
		return err
	}
	loaded, err := o.loadCheckpoint(o.restoredAt.Next)
	if err != nil {
		return err
	}
	if loaded.offset > o.restoredAt.Next { // as when the group's offsets were lost. A checkpoint holds only what was published.
		o.queue.finish(&output{}, loaded.offset)
		o.restoredAt.Next = loaded.offset
	}
	if loaded.lost != "" {
		o.log.Error("stopping a user's stateful queries, since carrying on would give wrong answers", "reason", loaded.lost)
		o.stops.giveUp(loaded.lost, func(*jobStop) bool { return true })
		for _, job := range o.ownJobs() {
			o.runtime.Stop(job.ID, loaded.lost)
		}
	}
	o.noteStops(loaded.offset, false)
	for _, s := range o.stops.Stops {
		if s.Until > 0 {
			o.runtime.SkipResults(s.Job, s.Results)
		}
	}
	o.saver.restart(loaded, o.firstNeeded(loaded.offset))
	if err := o.replay(loaded.offset, o.restoredAt.Next); err != nil {
		return err
	}
	if size := o.runtime.Size(); size > 1<<20 {
		o.log.Info("took over state", "bytes", size, "seconds", time.Since(started).Seconds())
	}
	return o.saveStopsOrWait()
}

// replay applies the owner's records from one offset to just before another. Their results have been published already.
func (o *ownerTask) replay(from, to int64) error {
	for from < to {
		records, next, err := o.queue.reread(from, to)
		if err != nil {
			return err
		}
		for _, r := range records {
			record, jobs, err := o.readRecord(r)
			if err == nil && record != nil {
				err = o.apply(r.first, record, jobs)
			}
			if err != nil {
				return err
			}
		}
		from = next
	}
	return nil
}

// loadedState describes what loadCheckpoint has put in the runtime.
type loadedState struct {
	// offset is where the log must be applied from.
	offset int64
	// whole is set if every job has its state.
	whole bool
	// lost says why no job has, or is empty.
	lost string
	// partBytes is the size of the checkpoint's parts.
	partBytes int
}

// loadCheckpoint replaces the runtime with one that has the best checkpoint from which the log can still be read.
// That is the latest one that is whole and not past an offset. Failing that, it is one in which only some jobs cannot be read.
func (o *ownerTask) loadCheckpoint(offset int64) (loadedState, error) {
	logStart, err := o.logStart(offset)
	if err != nil {
		return loadedState{}, err
	}
	own, err := o.ownCheckpoints()
	if err != nil {
		return loadedState{}, err
	}
	offsets, err := own.Offsets(o.ctx)
	if err != nil {
		return loadedState{}, err
	}
	offsets = slices.DeleteFunc(offsets, func(at int64) bool { return at < logStart })
	notPast, _ := slices.BinarySearch(offsets, offset+1)
	slices.Reverse(offsets[:notPast])
	var attempts []func() (loadedState, error)
	for _, at := range offsets {
		attempts = append(attempts, func() (loadedState, error) { return o.loadOwn(own, at) })
	}
	attempts = slices.Insert(attempts, notPast, func() (loadedState, error) { return o.loadFromIndex(logStart, offset) })

	var partial func() (loadedState, error)
	for _, attempt := range attempts {
		loaded, err := attempt()
		if err != nil || loaded.whole {
			return loaded, err
		}
		if partial == nil && loaded.lost == "" {
			partial = attempt
		}
	}
	if partial != nil {
		return partial()
	}
	lost := "its state was lost, as when NATS is restored without its checkpoints"
	if len(offsets) > 0 {
		lost = "its checkpoints cannot be read"
	}
	o.newRuntime()
	o.giveJobs(o.currentJobs())
	return loadedState{offset: max(offset, logStart), lost: lost}, nil
}

// unusable is the result of an attempt that found nothing to load.
var unusable = loadedState{lost: "the checkpoint cannot be used"}

func (o *ownerTask) loadOwn(checkpoints *registry.Checkpoints, offset int64) (loadedState, error) {
	o.closeRuntime()
	if err := o.loaders.Acquire(o.ctx, 1); err != nil {
		return unusable, err
	}
	defer o.loaders.Release(1)
	data, err := checkpoints.Get(o.ctx, offset)
	if errors.Is(err, registry.ErrCheckpointUnreadable) {
		o.log.Error("passing over a checkpoint", "offset", offset, "error", err)
		return unusable, nil
	}
	if err != nil {
		return unusable, err
	}
	partBytes := 0
	loaded, err := o.load(data, offset, partReader(o.ctx, checkpoints, offset, &partBytes))
	loaded.partBytes = partBytes
	return loaded, err
}

// load replaces the runtime with one that has the owner's state from an encoded checkpoint.
func (o *ownerTask) load(data []byte, offset int64, parts stateful.GetPart) (loadedState, error) {
	checkpoint, err := stateful.ReadCheckpoint(data)
	if errors.Is(err, stateful.ErrNewerFormat) {
		return unusable, err
	}
	if err != nil {
		o.log.Error("passing over a checkpoint", "offset", offset, "error", err)
		return unusable, nil
	}
	jobs, err := o.jobsAt(checkpoint.Revision)
	if err != nil {
		return unusable, err
	}
	o.newRuntime()
	o.giveJobs(jobs)
	whole, err := checkpoint.Restore(o.name, o.runtime, parts)
	return loadedState{offset: offset, whole: whole}, err
}

// loadFromIndex does without the owner's own checkpoints. That is possible if the log still has all of the owner's records,
// or if the partition has a checkpoint that all its owners share.
func (o *ownerTask) loadFromIndex(logStart, limit int64) (loadedState, error) {
	o.newRuntime()
	o.giveJobs(o.currentJobs())
	empty := loadedState{offset: logStart, whole: true}
	o.indexMu.Lock()
	defer o.indexMu.Unlock()
	index, err := o.readIndex(logStart, limit)
	switch {
	case err != nil:
		return unusable, err
	case index.shared != nil:
		loaded, err := o.load(index.shared, index.offset, nil) // such a checkpoint has no parts
		if err != nil || loaded.whole || logStart > 0 {
			return loaded, err
		}
		o.newRuntime()
		o.giveJobs(o.currentJobs())
		return empty, nil
	case logStart > 0 && slices.Contains(index.Owners, o.name):
		return unusable, nil
	}
	return empty, nil
}
