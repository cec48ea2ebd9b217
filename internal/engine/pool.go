package engine

import (
	"context"
	"errors"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/catalog"
)

const (
	// mostLanes is about where one reader of files can no longer keep the lanes busy.
	mostLanes = 4
	// mostStatements bounds the filters times the lanes, since each lane compiles them all into SQLite's one heap.
	mostStatements = 20_000
)

// Pool runs filters over batches on several cores, and gives the outcomes in the order of the input.
type Pool struct {
	lanes  []*lane
	limits batch.Limits
}

type lane struct {
	engine *Engine
	sink   func(*Outcome) error
}

// load is the messages of one batch, and the way back for what they give.
type load struct {
	messages []batch.Message
	unread   []Unreadable
	outcomes chan *Outcome
}

// NewPool returns a pool with its filters set.
func NewPool(stream *catalog.Stream, opts Options, filters []*Filter) (*Pool, error) {
	p := &Pool{limits: opts.Limits}
	for range max(min(runtime.GOMAXPROCS(0), mostLanes, mostStatements/max(len(filters), 1)), 1) {
		l := &lane{}
		var err error
		if l.engine, err = New(stream, opts, func(o *Outcome) error { return l.sink(o) }); err == nil {
			p.lanes = append(p.lanes, l)
			err = l.engine.SetFilters(filters)
		}
		if err != nil {
			p.Close()
			return nil, err
		}
	}
	return p, nil
}

// Close frees the pool's engines.
func (p *Pool) Close() {
	for _, l := range p.lanes {
		l.engine.Close()
	}
}

// Run filters messages, and hands each outcome to sink, one at a time. A message that comes with an error is unreadable for that reason.
func (p *Pool) Run(ctx context.Context, messages iter.Seq2[batch.Message, error], sink func(*Outcome) error) error {
	tasks, ctx := errgroup.WithContext(ctx)
	// Each load goes down both: to whichever lane is free, and to the sink in its turn.
	todo, inOrder := make(chan *load), make(chan *load, len(p.lanes))
	tasks.Go(func() error {
		defer close(todo)
		defer close(inOrder)
		for next := range p.loads(messages) {
			if err := errors.Join(send(ctx, inOrder, next), send(ctx, todo, next)); err != nil {
				return err
			}
		}
		return nil
	})
	for _, l := range p.lanes {
		tasks.Go(func() error {
			for next := range todo {
				if err := l.filter(ctx, next); err != nil {
					return err
				}
			}
			return nil
		})
	}
	tasks.Go(func() error {
		for next := range inOrder {
			if err := next.drain(ctx, sink); err != nil {
				return err
			}
		}
		return nil
	})
	return tasks.Wait()
}

// loads cuts at a quarter of a batch's bytes, since several loads are in memory at once.
func (p *Pool) loads(messages iter.Seq2[batch.Message, error]) iter.Seq[*load] {
	return func(yield func(*load) bool) {
		next, bytes := &load{outcomes: make(chan *Outcome, 1)}, 0
		for m, err := range messages {
			if bytes += len(m.Value); err != nil {
				next.unread = append(next.unread, Unreadable{m, err})
			} else {
				next.messages = append(next.messages, m)
			}
			if len(next.messages)+len(next.unread) >= p.limits.Alerts || bytes >= p.limits.Bytes/4 {
				if !yield(next) {
					return
				}
				next, bytes = &load{outcomes: make(chan *Outcome, 1)}, 0
			}
		}
		yield(next)
	}
}

func send[T any](ctx context.Context, to chan<- T, item T) error {
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lane) filter(ctx context.Context, next *load) error {
	defer close(next.outcomes)
	l.sink = func(o *Outcome) error { return send(ctx, next.outcomes, o) }
	l.engine.unreadable = next.unread
	for i, m := range next.messages {
		if err := l.engine.Add(ctx, m); err != nil {
			return err
		}
		next.messages[i] = batch.Message{}
	}
	return l.engine.Flush()
}

func (l *load) drain(ctx context.Context, sink func(*Outcome) error) error {
	for {
		select {
		case o, more := <-l.outcomes:
			if !more {
				return nil
			} else if err := sink(o); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
