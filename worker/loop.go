package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/kafka"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
	"github.com/skysieve/skysieve/publish"
)

// finishFor is how long a batch in hand may take once the worker is told to stop.
const finishFor = 10 * time.Second

// loop filters one stream. Each has its own consumer group, so that a stream which has
// to wait, as for a schema registry, holds up no other.
type loop struct {
	*worker
	log      *slog.Logger
	consumer *kafka.Consumer
	engine   *engine.Engine
	filters  *filterSet
}

// runLoop filters a stream until ctx is done. declared is nil for a built-in stream.
func (w *worker) runLoop(ctx context.Context, src *source.Source, declared *registry.Stream) (err error) {
	name, group := src.Stream.Name, src.Stream.Name
	if declared != nil {
		name, group = declared.Owner+"."+declared.Name, "stream-"+declared.UID
	}
	l := &loop{worker: w, log: w.log.With("stream", name), filters: &filterSet{stream: src.Stream, declared: declared}}
	finishing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(finishFor, giveUp) })()

	producer := publish.NewProducer(w.cluster, l.log)
	defer producer.Close()
	opts := src.Engine
	opts.Reference = w.library.Source(ctx)
	l.engine, err = engine.New(src.Stream, opts, func(outcome *engine.Outcome) error {
		err := producer.Publish(finishing, name, outcome)
		if err == nil {
			w.reports.note(name, outcome)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer l.engine.Close()
	if l.consumer, err = w.cluster.Consumer(group, src.Topics, kgo.ConsumeExcludeTopics(kafka.OwnTopics)); err != nil {
		return err
	}
	defer l.consumer.Close()

	for ctx.Err() == nil && err == nil {
		if records := l.gather(ctx); len(records) > 0 {
			if err := l.process(ctx, records); err != nil {
				return fmt.Errorf("leaving a batch to be read again: %w", err)
			}
			l.consumer.Commit(finishing, records)
		}
		err = l.consumer.Release()
	}
	return err
}

// gather waits for a record, and then briefly for more.
func (l *loop) gather(ctx context.Context) []*kgo.Record {
	records := l.consumer.Poll(ctx, l.cfg.BatchSize)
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

var errRedeclared = errors.New("the stream was changed or dropped")

// process returns nil once all that the records gave is acknowledged.
func (l *loop) process(ctx context.Context, records []*kgo.Record) error {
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
	return l.engine.Flush()
}
