// Package pipeline is the one place where reading, filtering and delivering are wired together.
//
//	Source -> decode and filter (engine) -> results ---------------> Sink.Results
//	                                     '-> rows for stateful queries -> Sink.State
//
// Workers, replays, previews, live queries and `skysieve run` all run a [Pipeline], and differ only in its [Source] and [Sink].
// So they cannot disagree about what a query gives. A worker's sink writes to Kafka. The others keep the state of
// their queries in the same process, in a [LocalState].
package pipeline

import (
	"context"
	"math"
	"runtime"
	"sync"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// maxCores bounds memory on a large machine, where one source and one sink could not keep more cores busy.
const maxCores = 16

// Inline, in place of a number of cores, has a pipeline do all its work on the goroutine that calls Run.
// It suits work for one request, which must not use more than that request's core, and whose panic must end only that request.
const Inline = 0

// AllCores returns how many batches a pipeline that has the machine to itself should filter at once.
func AllCores() int { return min(runtime.GOMAXPROCS(0), maxCores) }

// Pipeline filters the batches of one stream, several at once, and delivers their outcomes in the order of the input.
type Pipeline struct {
	pool *pool
	// busy has an item for each batch that is being filtered.
	busy chan struct{}
}

// New returns a pipeline that filters as many batches at once as it is given cores, or one that is [Inline].
func New(stream *catalog.Stream, opts engine.Options, cores int) *Pipeline {
	opts.Limits.Bytes = math.MaxInt // the source has cut the batches already
	return &Pipeline{pool: &pool{stream: stream, opts: opts}, busy: make(chan struct{}, cores)}
}

// Close frees the pipeline's databases.
func (p *Pipeline) Close() { p.pool.close() }

// task is one batch on its way through the pipeline. err is set by the time that outcomes is closed.
type task struct {
	outcomes chan *engine.Outcome
	err      error
}

// Run filters the source's batches until it ends or something fails. It calls the sink on the caller's goroutine.
// It may be called again with another source, except that after an error the pipeline can only be closed.
//
// The end of ctx ends only the waits for input and for schemas. What has been read is still filtered and delivered.
func (p *Pipeline) Run(ctx context.Context, source Source, sink Sink) error {
	if cap(p.busy) != Inline {
		return p.runConcurrently(ctx, source, sink)
	}
	for input := range source(ctx) {
		if err := p.pool.filter(ctx, input, sink.Deliver); err != nil {
			return err
		}
	}
	return nil
}

// runConcurrently reads the source on one goroutine, and filters each batch on another.
func (p *Pipeline) runConcurrently(ctx context.Context, source Source, sink Sink) error {
	ctx, cancel := context.WithCancel(ctx)
	tasks := make(chan *task, cap(p.busy))
	stopped := make(chan struct{})
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	defer cancel()
	defer close(stopped)

	goroutines.Go(func() {
		defer close(tasks)
		for input := range source(ctx) {
			// Tasks are given cores in order, so the task that the sink is waiting for always has one.
			t := &task{outcomes: make(chan *engine.Outcome, 1)}
			if !send(tasks, t, stopped) || !send(p.busy, struct{}{}, stopped) {
				return
			}
			goroutines.Go(func() {
				t.err = p.pool.filter(ctx, input, func(o *engine.Outcome) error {
					if !send(t.outcomes, o, stopped) {
						return context.Canceled
					}
					return nil
				})
				<-p.busy
				close(t.outcomes)
			})
		}
	})

	return receiveAll(tasks, sink, func(t *task) error {
		if err := receiveAll(t.outcomes, sink, sink.Deliver); err != nil {
			return err
		}
		return t.err
	})
}

// receiveAll handles each item until the channel is closed. While it waits, it flushes the sink when that is due.
func receiveAll[T any](from <-chan T, sink Sink, handle func(T) error) (err error) {
	for err == nil {
		select {
		case item, isOpen := <-from:
			if !isOpen {
				return nil
			}
			err = handle(item)
		case <-sink.FlushTimer:
			err = sink.Flush()
		}
	}
	return err
}

// send reports whether the item was sent before stopped was closed.
func send[T any](to chan<- T, item T, stopped <-chan struct{}) bool {
	select {
	case to <- item:
		return true
	case <-stopped:
		return false
	}
}
