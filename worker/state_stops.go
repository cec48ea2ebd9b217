package worker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/retry"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/usage"
)

// A job is stopped by a limit on time or memory, or because its query was suspended. A replay of the log could not be trusted
// to find either at the same record. So each stop is stored, before its record is committed, and a replay stops the job there.

// maxKeptLogBytes bounds the part of the state log that is kept so that one owner's suspended queries can be resumed.
// It also bounds the part that is kept for rows which are held back during a pause.
const maxKeptLogBytes = 1 << 30

// ownerStops lists an owner's stopped jobs. It is a status record, and its JSON is stored format.
type ownerStops struct {
	Stops []*jobStop `json:"stops,omitempty"`
	// KeptLogBytes is how much the partition has grown while a job could be resumed.
	KeptLogBytes int64 `json:"kept_log_bytes,omitempty"`
	// PausedLogBytes is how much it has grown while rows were held back during a pause.
	PausedLogBytes int64 `json:"paused_log_bytes,omitempty"`

	unsaved bool
	// reviewedAt is when the stops were last compared with the registry.
	reviewedAt time.Time
}

// jobStop says where in the log a job stopped.
type jobStop struct {
	Job    string    `json:"job"`
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
	// At is the record in which the job stopped. From is the first that it has not answered, which is later if it stopped in a replay.
	At   int64 `json:"at"`
	From int64 `json:"from"`
	// Results counts the rows that each of its sinks had been given.
	Results []int64 `json:"results,omitempty"`
	// Resumes is that of the query's record at the time. A greater one means that the query has been resumed since.
	Resumes int `json:"resumes,omitempty"`
	// Kept is set while a checkpoint from before At is kept, and the log from there on.
	Kept bool `json:"kept,omitempty"`
	// Until is set once the job has been resumed. It is the Until of the owner's position while the job catches up.
	Until int64 `json:"until,omitempty"`
	// Held spans the rows that the job held back, and Query is the UID of its query. Listed is set while those rows are listed as missed.
	Held   batch.Ranges `json:"held,omitempty"`
	Query  string       `json:"query,omitempty"`
	Listed bool         `json:"listed,omitempty"`
}

// stopped returns the stop that is in force for a job, or nil.
func (s *ownerStops) stopped(job string) *jobStop { return s.find(job, false) }

// catchingUp returns the stop from which a job is catching up, or nil.
func (s *ownerStops) catchingUp(job string) *jobStop { return s.find(job, true) }

func (s *ownerStops) find(job string, resumed bool) *jobStop {
	for _, stop := range s.Stops {
		if stop.Job == job && (stop.Until > 0) == resumed {
			return stop
		}
	}
	return nil
}

// firstKept returns the offset at or before which a checkpoint must be kept.
func (s *ownerStops) firstKept() int64 {
	first := int64(math.MaxInt64)
	for _, stop := range s.Stops {
		if stop.Kept {
			first = min(first, stop.At)
		}
	}
	return first
}

func (s *ownerStops) remove(obsolete func(*jobStop) bool) {
	count := len(s.Stops)
	s.Stops = slices.DeleteFunc(s.Stops, obsolete)
	s.unsaved = s.unsaved || len(s.Stops) != count
}

// giveUp frees what is kept for the stopped jobs that choose picks. Their queries can then only start afresh.
func (s *ownerStops) giveUp(why string, choose func(*jobStop) bool) {
	for _, stop := range s.Stops {
		if stop.Kept && stop.Until == 0 && choose(stop) {
			stop.Kept = false
			stop.Reason = fmt.Sprintf("%.280s; %s", stop.Reason, why)
			s.unsaved = true
		}
	}
}

// expire gives up what has been kept for too long, or has grown too large.
func (s *ownerStops) expire(now time.Time) {
	s.giveUp("its state was dropped after 3 days", func(stop *jobStop) bool { return now.Sub(stop.Time) > registry.StateKeptFor })
	if s.KeptLogBytes > maxKeptLogBytes {
		s.giveUp("its state was dropped when 1 GiB of the state log was kept for it", func(*jobStop) bool { return true })
	}
}

func (o *ownerTask) stopsKey() string { return "stops." + o.storedName() + "." + o.name }

// loadStops reads the owner's stops, and undoes whatever was stored for records that were then not committed.
func (o *ownerTask) loadStops() (err error) {
	ctx, cancel := context.WithTimeout(o.ctx, 10*time.Second)
	defer cancel()
	o.stops, err = registry.ReadStatus[ownerStops](ctx, o.registry, o.stopsKey())
	if err != nil {
		return fmt.Errorf("read the list of stopped queries: %w", err)
	}
	o.stops.remove(func(s *jobStop) bool { return s.Until > 0 && o.restoredAt.Next > s.Until })
	for _, s := range o.stops.Stops {
		if s.Until > 0 && s.Until != o.restoredAt.Until {
			s.Until = 0
			o.stops.unsaved = true
		}
	}
	uncommitted := map[*jobStop]bool{}
	for _, s := range o.stops.Stops {
		uncommitted[s] = s.Until == 0 && s.At >= o.answeredUpTo(s.Job) && s.Kept
	}
	o.stops.remove(func(s *jobStop) bool { return uncommitted[s] })
	return nil
}

// saveStopsOrWait stores the stops if they have changed. It gives up only when the partition is dropped.
func (o *ownerTask) saveStopsOrWait() error {
	if !o.stops.unsaved {
		return nil
	}
	for range retry.Every(time.Second).Attempts(o.ctx) {
		err := o.saveStops()
		o.problems.set(problemKey{o, stalled}, err)
		if err == nil {
			return nil
		}
	}
	return o.ctx.Err()
}

func (o *ownerTask) saveStops() error {
	ctx, cancel := context.WithTimeout(o.ctx, 5*time.Second)
	defer cancel()
	if err := registry.UpdateStatus(ctx, o.registry, o.stopsKey(), func(stored *ownerStops) { *stored = o.stops }); err != nil {
		return fmt.Errorf("store the list of stopped queries: %w", err)
	}
	o.stops.unsaved = false
	return nil
}

// stopJobs stops the jobs that must not be given the record at an offset: those that stopped there before, and those newly suspended.
func (o *ownerTask) stopJobs(offset int64) {
	for _, s := range o.stops.Stops {
		if s.Until == 0 && s.At <= offset {
			o.runtime.Stop(s.Job, s.Reason)
		}
	}
	for _, job := range o.ownJobs() {
		if job.Muted && o.stops.stopped(job.ID) == nil {
			o.runtime.Stop(job.ID, o.given.Record(job).Suspended.Reason)
		}
	}
}

// noteStops adds a stop for each job that has newly stopped. canResume is false if those jobs' earlier state is lost.
func (o *ownerTask) noteStops(offset int64, canResume bool) {
	for _, stopped := range o.runtime.Stopped() {
		job := stopped.Job
		if o.stops.stopped(job.ID) != nil {
			continue
		}
		s := &jobStop{
			Job: job.ID, Reason: stopped.Reason, Time: time.Now().UTC(),
			At: offset, From: max(offset, o.answeredUpTo(job.ID)), Results: stopped.Results,
		}
		if f := o.given.Record(job); f != nil {
			s.Query, s.Held = f.UID, stopped.Held
			s.Resumes = f.Resumes
			s.Kept = canResume && (f.Suspended == nil || f.Suspended.StateKept) && !o.readsLostJob(job)
		}
		if earlier := o.stops.catchingUp(job.ID); earlier != nil {
			for i := range min(len(s.Results), len(earlier.Results)) {
				s.Results[i] = max(s.Results[i], earlier.Results[i])
			}
		}
		o.stops.Stops = append(o.stops.Stops, s)
		o.stops.unsaved = true
		o.stops.reviewedAt = time.Time{}
	}
}

func (o *ownerTask) readsLostJob(job *stateful.Job) bool {
	for _, from := range job.Imports {
		if s := o.stops.stopped(from.Job.ID); s != nil && !s.Kept {
			return true
		}
	}
	return false
}

// reviewStops forgets the stops that are over, bounds what is kept for the others, and sees that their queries are suspended.
func (o *ownerTask) reviewStops() error {
	if time.Since(o.stops.reviewedAt) < upkeepEvery {
		return nil
	}
	position := o.queue.lockedPosition()
	o.stopLongPauses(position.Next)
	o.stops.reviewedAt = time.Now()
	o.listHeldRows()
	o.stops.remove(func(s *jobStop) bool {
		caughtUp := s.Until > 0 && position.Until == 0 && o.queue.waitForCommit() == nil
		return (caughtUp || o.given.Job(s.Job) == nil) && !s.needsListing()
	})
	o.stops.expire(time.Now())
	if err := o.saveStopsOrWait(); err != nil {
		return err
	}

	for _, s := range o.stops.Stops {
		jobs := o.currentJobs()
		job := jobs.Job(s.Job)
		if job == nil || s.Until > 0 {
			continue
		}
		if f := jobs.Record(job); f != nil && s.needsSuspending(f) {
			_ = o.suspendStateful(o.ctx, f, stateful.ErrStopped.Error()+": "+s.Reason, s.Kept) // the next review tries again
		}
	}
	return nil
}

// needsListing reports whether the job's held rows must be added to its query's missed offsets or, once it is resumed, taken off them.
func (s *jobStop) needsListing() bool { return len(s.Held) > 0 && s.Listed != (s.Until == 0) }

// listHeldRows does that for every stop. After a failure, the next review tries again.
func (o *ownerTask) listHeldRows() {
	for _, s := range o.stops.Stops {
		if !s.needsListing() {
			continue
		}
		if err := o.changeListing(s); err != nil {
			o.log.Warn("cannot update the missed offsets of a stopped query", "error", err)
			return
		}
		s.Listed = !s.Listed
		o.stops.unsaved = true
	}
}

func (o *ownerTask) changeListing(s *jobStop) error {
	if err := o.queue.waitForCommit(); err != nil { // a stop whose record is not committed may yet be undone
		return err
	}
	if !slices.ContainsFunc(o.registry.Snapshot().Filters(), func(f *registry.Filter) bool { return f.UID == s.Query }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(o.ctx, 5*time.Second)
	defer cancel()
	if s.Listed {
		return usage.ChangeMissed(ctx, o.registry, s.Query, s.Held, nil)
	}
	return usage.ChangeMissed(ctx, o.registry, s.Query, nil, s.Held)
}

// stopLongPauses stops the jobs whose held rows have kept too much of the log during a pause. next is the owner's next offset.
func (o *ownerTask) stopLongPauses(next int64) {
	if o.stops.PausedLogBytes <= maxKeptLogBytes {
		return
	}
	for id, rows := range o.runtime.HeldForPause() {
		o.runtime.Stop(id, fmt.Sprintf("it held back %d rows during a pause, and they were dropped when 1 GiB of the state log was kept for them", rows))
	}
	o.noteStops(next, false)
}

// needsSuspending reports whether a stopped query's record says something else than the stop does.
func (s *jobStop) needsSuspending(f *registry.Filter) bool {
	if f.Suspended != nil {
		return f.Suspended.StateKept && !s.Kept
	}
	return !s.wasResumed(f)
}

func (s *jobStop) wasResumed(f *registry.Filter) bool {
	return s.Kept && s.Until == 0 && f.Suspended == nil && f.Resumes > s.Resumes
}

// suspendStateful suspends a query from the state stage. kept says whether its state and its input are kept.
func (w *worker) suspendStateful(ctx context.Context, f *registry.Filter, reason string, kept bool) error {
	s := newSuspension(f, reason)
	s.Time = cmp.Or(f.Suspended, &s.Suspension).Time
	s.StateKept = kept
	s.InputKept = kept
	if err := s.store(ctx, w.registry); err != nil {
		return err
	}
	if f.Suspended == nil {
		w.log.Warn("suspending a query", "filter", f.Owner+"."+f.Name, "reason", reason)
		suspensionsTotal.Inc()
	}
	return nil
}
