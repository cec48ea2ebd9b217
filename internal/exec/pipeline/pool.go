package pipeline

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// idleTimeout is how long an engine outlasts the backlog for which it was added.
const idleTimeout = 5 * time.Minute

// pool holds the engines of a pipeline, one for each batch that is filtered at the same time.
//
// It adds an engine only when all are busy, and otherwise hands out the one that was used last.
// So a quiet stream compiles its filters once, however many cores there are.
type pool struct {
	stream *catalog.Stream
	opts   engine.Options

	mu   sync.Mutex
	idle []*poolWorker // the most recently used comes last
}

// filter decodes and filters one batch, and calls emit with each of its outcomes.
func (p *pool) filter(ctx context.Context, input *Input, emit func(*engine.Outcome) error) error {
	w := p.get()
	defer p.put(w)
	if input.Release == nil {
		return w.filter(ctx, input, emit)
	}
	defer input.Release()
	return w.filter(ctx, input, func(o *engine.Outcome) error {
		copyUnreadable(o)
		return emit(o)
	})
}

// copyUnreadable gives an outcome its own copy of its unreadable messages, which are the only part of the input that it refers to.
func copyUnreadable(o *engine.Outcome) {
	for i := range o.Unreadable {
		m := &o.Unreadable[i].Message
		m.Key, m.Value, m.Heading = bytes.Clone(m.Key), bytes.Clone(m.Value), bytes.Clone(m.Heading)
	}
}

func (p *pool) get() *poolWorker {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w
	}
	return newPoolWorker(p.stream, p.opts)
}

func (p *pool) put(w *poolWorker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.lastUsed = time.Now()
	p.idle = append(p.idle, w)
	if oldest := p.idle[0]; time.Since(oldest.lastUsed) > idleTimeout {
		oldest.close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

func (p *pool) close() {
	for _, w := range p.idle {
		w.close()
	}
}
