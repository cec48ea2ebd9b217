package worker

import (
	"context"
	"iter"
	"log/slog"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/retry"
)

const (
	// A slice is given as many records as should take sliceTime. If that was misjudged, it is stopped at sliceLimit.
	sliceTime  = 100 * time.Millisecond
	sliceLimit = 3 * sliceTime

	// sliceOverhead is about what a slice costs however cheap its unit is.
	sliceOverhead = 200 * time.Microsecond

	firstSliceRecords = 16
	maxSliceRecords   = 4000
)

// slice is one step of a unit's catching up: a run over the next few records of one partition.
type slice struct {
	engine.Slice
	// cursor belongs to the task, and must not be used while the slice runs.
	cursor *cursor
	// The slice takes at most so many records of a partition, from before the offset end.
	in      *inputPartition
	end     int64
	records int
	filters []*engine.Filter
	// readsArchive is set if the unit does.
	readsArchive bool
	// shared is nil unless the cursor is shared.
	shared *sharedSlice

	messages []batch.Message
	outcomes []*engine.Outcome
	// next is the first alert that is left for a later slice.
	next engine.Position
	// alerts counts those that were answered, and reached is when the last of them arrived.
	alerts  int
	reached time.Time
	// took is how long the filtering lasted.
	took time.Duration
	// expired is set if Kafka no longer holds the records before next.
	expired bool
	// waiting is set if the slice has ended early because some data is unavailable.
	waiting error
	err     error
}

// newSlice returns the slice that begins at a cursor. It is empty if the unit cannot go on yet.
func newSlice(c *cursor, filters *filterList) *slice {
	s := &slice{
		Slice:   engine.Slice{Unit: filters.enclosing(c.Unit), From: c.Next, Limit: sliceLimit, Persist: true},
		cursor:  c,
		in:      c.in,
		end:     c.in.end,
		records: c.pace.records,
		// The engine is given all the filters of the unit's kind, so that it decodes a message just as it does for the others.
		filters: filters.immediate,
	}
	s.Without = map[*engine.Filter]bool{}
	for _, f := range filters.byUnit[s.Unit] {
		s.Without[f] = f.OwnUnit() != c.Unit && (s.Unit != c.Unit || c.in.isApart(filters, f))
	}
	if surveys := filters.waitsFor[c.Unit]; surveys != nil || c.IsShared() {
		s.readsArchive = true
		s.filters = filters.deferred
		s.end = c.in.archivedEnd(surveys)
		s.records = max(s.records, minArchiveRecords)
	}
	if c.IsShared() && filters.snapshot.Revision() < c.Revision {
		s.end = c.Next.Offset // this worker does not know all the members yet
	}
	if c.isOutdated(filters) {
		s.end = c.Next.Offset
	}
	return s
}

// sliceQueue names the slices that take turns with each other. Those that read the archive hold up no others of their owner's.
type sliceQueue struct {
	owner        string
	readsArchive bool
}

func (s *slice) queue() sliceQueue { return sliceQueue{s.Unit.Owner, s.readsArchive} }

// slicer runs slices in the background. It is safe for concurrent use.
type slicer struct {
	// archivePipeline runs the filters that read the archive, and pipeline the others.
	pipeline, archivePipeline *pipeline.Pipeline
	reader                    *rereader
	log                       *slog.Logger
}

// run reads a slice's records, waits for a spare core, and filters them. After an error, the task starts the slice again.
func (r *slicer) run(ctx context.Context, s *slice, consumer *kafka.Consumer) {
	s.err = r.reader.fill(ctx, s, consumer)
	cores, p := spareCores, r.pipeline
	if s.readsArchive {
		cores, p = archiveCores, r.archivePipeline
	}
	filter := s.filter
	if s.shared != nil {
		filter = s.filterShared
	}
	if s.err == nil && !s.expired {
		s.err = cores.use(ctx, s.Unit.Owner, func() error { return filter(ctx, p) })
	}
	if s.err != nil && ctx.Err() == nil {
		r.log.Warn("a filter that is behind cannot catch up just now", "owner", s.Unit.Owner, "error", s.err)
		retry.Sleep(ctx, time.Second)
	}
}

// filter runs the slice's unit over its messages, and keeps the outcomes.
func (s *slice) filter(ctx context.Context, p *pipeline.Pipeline) error {
	var all []*engine.Outcome
	stopped := false
	collect := func(o *engine.Outcome) {
		if stopped && o.Alerts > 0 { // a further batch, cut from the same messages
			return
		}
		all = append(all, o)
		if stop, ok := o.Stopped[s.Unit]; ok {
			stopped = true
			s.waiting = o.Waiting[s.Unit]
			if at := engine.PositionOf(&o.Batch[stop]); at.Before(s.next) {
				s.next = at
			}
		}
	}
	if err := s.run(ctx, p, engine.Schedule{Slice: &s.Slice, Patience: s.Limit}, collect); err != nil {
		return err
	}
	for _, o := range all {
		s.keep(o)
	}
	return nil
}

// run passes the slice's messages through a pipeline, and calls collect with each outcome.
func (s *slice) run(ctx context.Context, p *pipeline.Pipeline, schedule engine.Schedule, collect func(*engine.Outcome)) error {
	input := &pipeline.Input{Filters: s.filters, Schedule: schedule}
	for _, m := range s.messages {
		input.Add(m, nil)
	}
	s.messages = nil
	source := func(context.Context) iter.Seq[*pipeline.Input] {
		return func(yield func(*pipeline.Input) bool) { yield(input) }
	}
	started := time.Now()
	defer func() { s.took = time.Since(started) }()
	return p.Run(ctx, source, pipeline.Sink{Narrow: func(o *engine.Outcome) []*engine.Outcome {
		collect(o)
		return nil
	}})
}

// keep adds the part of an outcome that is between the slice's start and its end.
func (s *slice) keep(o *engine.Outcome) {
	var part []int
	for i := range o.Batch {
		if at := engine.PositionOf(&o.Batch[i]); !at.Before(s.From) && at.Before(s.next) {
			part = append(part, i)
		}
	}
	if len(part) == 0 {
		return
	}
	if o.Alerts > 0 {
		s.alerts += len(part)
	}
	s.reached = o.Batch[part[len(part)-1]].Clock
	o.Alerts, o.Unreadable = 0, nil // those were accounted for when the stream was first read
	s.outcomes = append(s.outcomes, o.Narrow(map[engine.Unit][]int{s.Unit: part})...)
}

// pace is what a unit has lately cost in one partition.
type pace struct {
	// records is the size of the next slice.
	records int
	// cost is the time for one alert in the latest slice.
	cost time.Duration
	// excess is how far the unit is over half its owner's share, up to engine.Burst.
	excess time.Duration
}

func newPace() pace { return pace{records: firstSliceRecords, excess: engine.Burst} }

// isCheap reports whether the unit has stayed well within its owner's share for long enough.
func (p *pace) isCheap() bool { return p.excess == 0 }

// add takes note of a finished slice. With no share, every unit counts as cheap.
func (p *pace) add(s *slice, share time.Duration) {
	alerts := time.Duration(s.alerts)
	took := s.Used + s.Waited // a unit that keeps waiting for data would hold up the other filters, as a slow one would
	p.excess = min(max(p.excess+took-sliceOverhead-alerts*share/2, 0), engine.Burst)
	if share == 0 {
		p.excess = 0
	}
	if s.waiting != nil && (alerts == 0 || s.readsArchive) {
		p.records = min(p.records, firstSliceRecords)
	}
	if alerts > 0 {
		p.cost = s.Used / alerts
		offsets := max(s.next.Offset-s.From.Offset, 1)
		if s.readsArchive {
			took = s.took // most of which counts against no filter
		}
		fitting := int(offsets * int64(sliceTime) / int64(max(took, 1)))
		p.records = max(min(fitting, 4*p.records, maxSliceRecords), 1)
	}
}
