package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/fault"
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
	engine      *engine.Engine
	transaction *kgo.Client // nil unless delivery is exactly-once
	publishing  time.Duration
	charges     []quota.Charge // of the batch in hand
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
	if l.engine, err = engine.New(l.src.Stream, opts, func(o *engine.Outcome) error { return l.deliver(finishing, o) }); err != nil {
		return err
	}
	defer l.engine.Close()
	l.filters.seen = nil // the engine is new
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
		records := l.gather(ctx)
		if last = ctx.Err() != nil; len(records) > 0 || l.book.Carrying() {
			if err := l.step(ctx, finishing, records); err != nil {
				return fmt.Errorf("leaving a batch to be read again: %w", err)
			}
		}
		err = l.consumer.Release()
	}
	return err
}

func (l *loop) join() (*kafka.Consumer, error) {
	cluster, inputsOnly := l.cluster.Of(l.src.Stream), kgo.ConsumeExcludeTopics(kafka.OwnTopics)
	if l.cfg.Delivery == exactlyOnce {
		return cluster.Transactor(l.group, l.src.Topics, l.transactionFor, append(kafka.ProducerOptions(), inputsOnly)...)
	}
	return cluster.Consumer(l.group, l.src.Topics, inputsOnly)
}

// gather waits for a record, and then briefly for more. It returns none if the ledger is owed a page.
func (l *loop) gather(ctx context.Context) []*kgo.Record {
	first := ctx
	if l.book.Carrying() {
		var cancel context.CancelFunc
		first, cancel = context.WithTimeout(ctx, ledger.CarryFor)
		defer cancel()
	}
	records := l.consumer.Poll(first, l.cfg.BatchSize)
	ctx, cancel := context.WithTimeout(ctx, l.cfg.BatchWait)
	defer cancel()
	for counted, bytes := 0, 0; len(records) > 0 && len(records) < l.cfg.BatchSize && ctx.Err() == nil; {
		for ; counted < len(records); counted++ {
			bytes += len(records[counted].Value)
		}
		if bytes >= l.cfg.BatchBytes {
			break
		}
		records = append(records, l.consumer.Poll(ctx, l.cfg.BatchSize-len(records))...)
	}
	return records
}

// step filters records, publishes all that they give, and only then commits their offsets.
func (l *loop) step(ctx, finishing context.Context, records []*kgo.Record) (err error) {
	kept, started := false, time.Now()
	defer l.progress.begin(l.name)()
	defer func() {
		l.close(kept)
		// A batch that needs longer than its transaction may last would be done over for ever.
		if took := time.Since(started); err != nil && took > l.transactionFor {
			l.transactionFor = min(2*l.transactionFor, 5*time.Minute)
		} else if kept && len(records) > 0 && took < l.cfg.SessionTimeout/2 {
			l.transactionFor = max(l.cfg.SessionTimeout, shortestTransaction) // from the next run on
		}
	}()
	if l.transaction, err = l.consumer.Begin(); err != nil {
		return err
	}
	l.publishing = 0
	if len(records) > 0 {
		if fault.CommitEarly() && l.transaction == nil {
			_, _ = l.consumer.Commit(finishing, records) // a plain consumer's cannot fail
		}
		fault.Point(fault.Polled)
		if err := l.filter(ctx, records); err != nil {
			return err
		}
	}
	filtered, gaps := time.Now(), l.consumer.Gaps()
	l.book.AddGaps(gaps)
	if err := l.producer.Record(finishing, l.transaction, l.book.Pages(len(records) == 0 || ctx.Err() != nil)); err != nil {
		return err
	}
	if len(records) > 0 {
		fault.Point(fault.Published)
	}
	if kept, err = l.consumer.Commit(finishing, records); kept && len(records) > 0 {
		fault.Point(fault.Committed)
		l.observe(filtered.Sub(started)-l.publishing, l.publishing, time.Since(filtered), gaps)
	}
	return err
}

// close ends a batch, whose results either stand or will be made again.
func (l *loop) close(kept bool) {
	l.book.Close(kept)
	if kept {
		l.producer.Settled()
	} else if l.transaction != nil {
		l.quotas.Refund(l.charges)
	}
	l.charges = l.charges[:0]
}

var errRedeclared = errors.New("the stream was changed or dropped")

func (l *loop) filter(ctx context.Context, records []*kgo.Record) error {
	l.filters.storeSuspensions(ctx, l.registry, l.log)
	now := l.registry.Snapshot()
	if !l.filters.current(now) {
		return errRedeclared
	}
	if filters, changed := l.filters.update(now); changed {
		// A filter that does not compile is reported as a failure on each batch.
		_ = l.engine.SetFilters(filters)
	}
	for _, record := range records {
		if err := l.engine.Add(ctx, kafka.Message(record)); err != nil {
			return err
		}
	}
	err := l.engine.Flush()
	l.filters.storeSuspensions(ctx, l.registry, l.log)
	return err
}

// deliver is the engine's sink.
func (l *loop) deliver(ctx context.Context, o *engine.Outcome) error {
	defer func(started time.Time) { l.publishing += time.Since(started) }(time.Now())
	fault.Point(fault.Filtered)
	l.charges = append(l.charges, l.quotas.Apply(ctx, o)...)
	if err := l.producer.Publish(ctx, l.transaction, l.name, o); err != nil {
		return err
	}
	l.book.Add(o)
	l.count(o)
	for _, suspended := range l.filters.judge(o, l.log) {
		suspensionsTotal.Inc()
		l.producer.Forget(suspended.Topic)
	}
	return nil
}
