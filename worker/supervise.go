package worker

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
)

// supervise keeps a loop running for each built-in stream, and for each declared stream that has a filter.
// A declared stream waits for its first filter so that the filter sees what is in the topic already.
func (w *worker) supervise(ctx context.Context) error {
	loops, ctx := errgroup.WithContext(ctx)
	for _, src := range w.sources.Builtin {
		if src.Topics != "" {
			loops.Go(func() error { return w.runLoop(ctx, src, nil) })
		}
	}
	running := map[registry.Stream]context.CancelFunc{} // by value: a changed stream is another stream
	for ctx.Err() == nil {
		now := w.registry.Snapshot()
		wanted := map[registry.Stream]bool{}
		for _, f := range now.Filters() {
			if stream := now.StreamOf(f); stream != nil {
				wanted[*stream] = true
			}
		}
		for stream, stop := range running {
			if !wanted[stream] {
				stop()
				delete(running, stream)
			}
		}
		for stream := range wanted {
			if running[stream] == nil {
				running[stream] = w.startDeclared(ctx, loops, &stream)
			}
		}
		select {
		case <-ctx.Done():
		case <-now.Stale():
		}
	}
	return loops.Wait()
}

func (w *worker) startDeclared(ctx context.Context, loops *errgroup.Group, stream *registry.Stream) context.CancelFunc {
	ctx, stop := context.WithCancel(ctx)
	loops.Go(func() error {
		declaration, err := source.Declaration(stream)
		if err == nil {
			err = w.runLoop(ctx, w.sources.Declare(declaration), stream)
		}
		if err != nil { // one user's stream must not stop the worker
			w.log.Error("cannot read a declared stream", "owner", stream.Owner, "stream", stream.Name, "error", err)
		}
		return nil
	})
	return stop
}
