package worker

import (
	"cmp"
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/store/source"
)

// To resume a stopped job, its owner goes back to a checkpoint from before the stop, and applies the log again.
// The job then gives the results that it would have given had it never stopped. The owner's other jobs go back with it,
// because it may read them, but they give no results until they are where they were.
//
// The steps are in an order that a crash cannot upset:
//
//  1. The stop is marked with Until, the offset at which the owner turns back. loadStops undoes that unless step 2 followed.
//  2. The owner's earlier position is committed, with the same Until.
//  3. The checkpoints from after the stop, in which the job has no state, are deleted. restore does this, so a successor does too.
//  4. When the position has passed Until, the stop is forgotten.

// answeredUpTo returns the offset before which a job's results had been published when the state was restored.
func (o *ownerTask) answeredUpTo(job string) int64 {
	if s := o.stops.catchingUp(job); s != nil {
		return max(o.restoredAt.Next, s.From)
	}
	return max(o.restoredAt.Next, o.restoredAt.Until)
}

// rewindIfResumed is called before the record at an offset is applied. If it turns back, it returns errRestore.
func (o *ownerTask) rewindIfResumed(offset int64, jobs *source.OwnerJobs) error {
	if offset <= o.restoredAt.Until {
		return nil // one catching up must end before the next begins
	}
	var resumed []*jobStop
	at, from := offset, offset
	for _, s := range o.stops.Stops {
		if job := jobs.Job(s.Job); job != nil && s.Kept && s.wasResumed(jobs.Record(job)) {
			resumed = append(resumed, s)
			at, from = min(at, s.At), min(from, s.From)
		}
	}
	if resumed == nil {
		return nil
	}
	o.saver.saving.Wait()
	// The later checkpoints are about to be deleted, so the other jobs must be sure of this one.
	loaded, err := o.loadCheckpoint(at)
	if err != nil {
		return err
	}
	if !loaded.whole || loaded.offset > at {
		o.stops.giveUp("its kept state cannot be read", func(s *jobStop) bool { return slices.Contains(resumed, s) })
		return cmp.Or(o.saveStopsOrWait(), errRestore)
	}
	o.log.Info("resuming stopped queries from their kept state", "queries", len(resumed), "from", from, "until", offset)
	o.stops.remove(func(s *jobStop) bool { return s.Until > 0 })
	for _, s := range resumed {
		s.Until = offset
	}
	o.stops.unsaved = true
	if err := o.queue.waitForCommit(); err != nil {
		return err
	}
	if err := o.saveStopsOrWait(); err != nil {
		return err
	}
	o.queue.rewind(from, offset)
	return cmp.Or(o.queue.waitForCommit(), errRestore)
}

// dropCheckpointsWithoutResumedJobs is step 3. It does nothing once the resumed jobs have begun to catch up.
func (o *ownerTask) dropCheckpointsWithoutResumedJobs() error {
	at, from := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, s := range o.stops.Stops {
		if s.Until > 0 {
			at, from = min(at, s.At), min(from, s.From)
		}
	}
	if o.restoredAt.Until == 0 || o.restoredAt.Next > from {
		return nil
	}
	checkpoints, err := o.ownCheckpoints()
	if err != nil {
		return err
	}
	_, err = checkpoints.Prune(o.ctx, func(offset int64, _ []int64) bool { return offset > at })
	return err
}

// noteAnswered notes the alerts of a record that resumed jobs have now answered. They were counted as missed when they first came.
func (o *ownerTask) noteAnswered(offset int64, record *stateful.LogRecord, out *output) {
	for _, s := range o.stops.Stops {
		job := o.given.Job(s.Job)
		if job == nil || offset < s.From || offset >= s.Until || o.stops.stopped(s.Job) != nil {
			continue
		}
		var alerts []*batch.Alert
		for _, origin := range record.Origins(s.Job) {
			alerts = append(alerts, &batch.Alert{Origin: origin})
		}
		if alerts != nil {
			out.addAnswered(job.Filter.UID, batch.RangesOf(alerts))
		}
	}
}
