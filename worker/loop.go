package worker

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/kafka"
	"github.com/skysieve/skysieve/internal/ledger"
	"github.com/skysieve/skysieve/internal/quota"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
	"github.com/skysieve/skysieve/publish"
)

const (
	// finishFor is how long a batch in hand may take once the worker is told to stop.
	finishFor           = 10 * time.Second
	shortestTransaction = 3 * time.Second
)

// loop filters one stream. Each has its own consumer group, so that a stream which has
// to wait, as for a schema registry, holds up no other.
type loop struct {
	*worker
	src         *source.Source
	name, group string
	log         *slog.Logger
	producer    *publish.Producer
	filters     *filterSet
	book        *ledger.Book
	// transactionFor is how long a transaction may last, and so how long readers wait if this process dies in one.
	transactionFor time.Duration

	// These last for one run.
	consumer    *kafka.Consumer
	pool        *engine.Pool
	transaction *kgo.Client // nil unless delivery is exactly-once
	publishing  time.Duration
	charges     []quota.Charge // of the round in hand
}

// newLoop returns the loop of a stream. declared is nil for a built-in one.
func (w *worker) newLoop(src *source.Source, declared *registry.Stream) *loop {
	l := &loop{worker: w, src: src, name: src.Stream.Name, group: src.Stream.Name, transactionFor: max(w.cfg.SessionTimeout, shortestTransaction)}
	if declared != nil {
		l.name, l.group = declared.Owner+"."+declared.Name, "stream-"+declared.UID
	}
	l.log = w.log.With("stream", l.name)
	l.producer, l.filters, l.book = publish.NewProducer(w.cluster, w.cfg.RefusalGrace, l.log), newFilterSet(src.Stream, declared), ledger.NewBook(l.name)
	return l
}

// run filters the stream, from its committed offsets, until ctx is done or something must be done over.
func (l *loop) run(ctx context.Context) (err error) {
	finishing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(finishFor, giveUp) })()
	defer l.producer.Close()

	opts := l.src.Engine
	opts.Reference = l.library.Source(ctx)
	l.pool = engine.NewPool(l.src.Stream, opts)
	defer l.pool.Close()
	if l.consumer, err = l.join(); err != nil {
		return err
	}
	defer l.consumer.Close()
	var watcher sync.WaitGroup
	watching, stopWatching := context.WithCancel(ctx)
	watcher.Go(func() { watchLag(watching, l.name, l.consumer) })
	defer watcher.Wait()
	defer stopWatching()

	for last := false; !last && err == nil; {
		first := l.await(ctx)
		if last = ctx.Err() != nil; first != nil || l.book.Carrying() {
			if err := l.round(ctx, finishing, first); err != nil {
				return fmt.Errorf("leaving a batch to be read again: %w", err)
			}
		}
		err = l.consumer.Release()
	}
	return err
}

func (l *loop) join() (*kafka.Consumer, error) {
	cluster, topics := l.cluster.Of(l.src.Stream), kafka.Matching(l.src.Topics)
	if l.cfg.Delivery == exactlyOnce {
		return cluster.Transactor(l.group, l.transactionFor, append(kafka.ProducerOptions(), topics...)...)
	}
	return cluster.Consumer(l.group, topics...)
}

// await returns the next batch, or nil if the ledger is owed a page first.
func (l *loop) await(ctx context.Context) *engine.Load {
	patience := ctx
	if l.book.Carrying() {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(ctx, ledger.CarryFor)
		defer cancel()
	}
	if records := l.consumer.Poll(patience, 1); len(records) > 0 {
		return l.gather(ctx, records...)
	}
	return nil
}

// gather fills a batch with what has been fetched, and waits briefly for more. It returns nil if there is nothing.
func (l *loop) gather(ctx context.Context, records ...*kgo.Record) *engine.Load {
	const atOnce = 32 // so that a batch of large records is not far over its bytes
	ctx, cancel := context.WithTimeout(ctx, l.cfg.BatchWait)
	defer cancel()
	for load := (&engine.Load{}); ; {
		for _, record := range records {
			load.Add(kafka.Message(record), nil)
		}
		room := min(load.Room(l.src.Engine.Limits), atOnce)
		if room == 0 {
			return load
		}
		if records = l.consumer.Fetched(room); len(records) > 0 {
			continue
		}
		switch {
		case ctx.Err() == nil:
			records = l.consumer.Poll(ctx, room)
		case load.Messages == nil:
			return nil
		default:
			return load
		}
	}
}
