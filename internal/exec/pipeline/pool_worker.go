package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// poolWorker filters one batch at a time, and keeps its filters compiled from one batch to the next.
//
// A filter that has the full history sees other rows in the same tables, so it cannot share a decoded batch with one that has not.
// Each kind therefore has an engine of its own, and a batch that has both kinds is decoded twice.
type poolWorker struct {
	opts         engine.Options
	filters      []*engine.Filter
	packet, full streamEngine
	lastUsed     time.Time
}

// streamEngine runs the filters of one variant of the stream.
type streamEngine struct {
	stream *catalog.Stream
	// wanted has the filters to run, and compiled those that the engine has.
	wanted, compiled []*engine.Filter
	engine           *engine.Engine              // nil until it is first needed
	emit             func(*engine.Outcome) error // for the current batch
}

func newPoolWorker(stream *catalog.Stream, opts engine.Options) *poolWorker {
	return &poolWorker{opts: opts, packet: streamEngine{stream: stream}}
}

func (w *poolWorker) close() {
	for _, e := range []*engine.Engine{w.packet.engine, w.full.engine} {
		if e != nil {
			e.Close()
		}
	}
}

// filter runs an input's filters over its messages. However many engines that takes, the outcomes count each message once.
func (w *poolWorker) filter(ctx context.Context, input *Input, emit func(*engine.Outcome) error) error {
	if !slices.Equal(w.filters, input.Filters) {
		w.setFilters(input.Filters)
	}
	switch {
	case !w.full.hasWork(input.Schedule):
		return w.packet.run(ctx, w.opts, input, emit)
	case !w.packet.hasWork(input.Schedule):
		return w.full.run(ctx, w.opts, input, emit)
	}
	again := &Input{messages: slices.Clone(input.messages), Schedule: input.Schedule}
	if err := w.packet.run(ctx, w.opts, input, emit); err != nil {
		return err
	}
	return w.full.run(ctx, w.opts, again, func(o *engine.Outcome) error {
		o.Alerts, o.Unreadable = 0, nil
		return emit(o)
	})
}

// setFilters gives each filter to the engine of the variant against which it was planned.
func (w *poolWorker) setFilters(filters []*engine.Filter) {
	w.filters = filters
	w.packet.wanted, w.full.wanted = nil, nil
	for _, f := range filters {
		e := &w.packet
		if plan, err := f.Plan(); err == nil && plan.Stream.FullHistory {
			e = &w.full
			e.stream = plan.Stream
		}
		e.wanted = append(e.wanted, f)
	}
}

// hasWork reports whether any of the engine's filters is to run under a schedule.
func (e *streamEngine) hasWork(s engine.Schedule) bool {
	return slices.ContainsFunc(e.wanted, s.Includes)
}

// run filters an input's messages, and takes them out of the input so that their bytes can be freed meanwhile.
func (e *streamEngine) run(ctx context.Context, opts engine.Options, input *Input, emit func(*engine.Outcome) error) error {
	if e.engine == nil {
		var err error
		e.engine, err = engine.New(e.stream, opts, func(o *engine.Outcome) error { return e.emit(o) })
		if err != nil {
			return err
		}
	}
	e.emit = emit
	if !slices.Equal(e.compiled, e.wanted) {
		e.compiled = e.wanted
		_ = e.engine.SetFilters(e.compiled) // a filter that does not compile is reported as a failure on each batch
	}
	e.engine.SetSchedule(input.Schedule)
	e.engine.AddUnreadable(input.unreadable...)
	for i, m := range input.messages {
		if err := e.engine.Add(ctx, m); err != nil {
			return err
		}
		input.messages[i] = batch.Message{}
	}
	return e.engine.Flush()
}
