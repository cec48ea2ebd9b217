package worker

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/fault"
)

// A round is what lies between two commits: one batch or, while there is a backlog, several. Those are fetched,
// filtered and published side by side. Committing each on its own would let no more overlap: a transaction takes in
// all that has been polled, and partitions can move only when nothing is in hand.

// roundFor is how long a round goes on taking batches.
const roundFor = 500 * time.Millisecond

// round filters records, publishes all that they give, and only then commits their offsets. With no batch it only writes up the ledger.
func (l *loop) round(ctx, finishing context.Context, first *engine.Load) (err error) {
	kept, started := false, time.Now()
	defer l.progress.begin(l.name)()
	defer func() {
		l.close(kept)
		// A round that needs longer than its transaction may last would be done over for ever.
		if took := time.Since(started); err != nil && took > l.transactionFor {
			l.transactionFor = min(2*l.transactionFor, 5*time.Minute)
		} else if kept && first != nil && took < l.cfg.SessionTimeout/2 {
			l.transactionFor = max(l.cfg.SessionTimeout, shortestTransaction) // from the next run on
		}
	}()
	if l.transaction, err = l.consumer.Begin(); err != nil {
		return err
	}
	if l.publishing = 0; first != nil {
		if err := l.filter(ctx, finishing, first); err != nil {
			return err
		}
	}
	filtered, gaps := time.Now(), l.consumer.Gaps()
	l.book.AddGaps(gaps)
	if err := l.producer.Record(finishing, l.transaction, l.book.Pages(first == nil || ctx.Err() != nil)); err != nil {
		return err
	}
	if first != nil {
		fault.Point(fault.Published)
	}
	if kept, err = l.consumer.Commit(finishing); kept && first != nil {
		fault.Point(fault.Committed)
		l.observe(filtered.Sub(started)-l.publishing, l.publishing, time.Since(filtered), gaps)
	}
	return err
}

// close ends a round, whose results either stand or will be made again.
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

func (l *loop) filter(ctx, finishing context.Context, first *engine.Load) error {
	l.filters.storeSuspensions(ctx, l.registry, l.log)
	defer l.filters.storeSuspensions(ctx, l.registry, l.log)
	var redeclared error
	err := l.pool.Run(ctx, func(ctx context.Context) iter.Seq[*engine.Load] {
		return func(yield func(*engine.Load) bool) { redeclared = l.feed(ctx, first, yield) }
	}, func(o *engine.Outcome) error { return l.deliver(finishing, o) })
	return errors.Join(err, redeclared)
}

// feed gives each batch the filters as they are once it has been read. It goes on for as long as batches are full.
func (l *loop) feed(ctx context.Context, load *engine.Load, yield func(*engine.Load) bool) error {
	for started := time.Now(); load != nil; {
		if fault.CommitEarly() && l.transaction == nil {
			_, _ = l.consumer.Commit(context.WithoutCancel(ctx)) // a plain consumer's cannot fail
		}
		fault.Point(fault.Polled)
		now, full := l.registry.Snapshot(), load.Room(l.src.Engine.Limits) == 0
		if !l.filters.current(now) {
			return errRedeclared
		}
		if load.Filters = l.filters.at(now); !yield(load) || !full || time.Since(started) > roundFor {
			break
		}
		load = l.gather(ctx)
	}
	return nil
}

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
