package worker

import (
	"context"
	"errors"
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
	name     string
	log      *slog.Logger
	consumer *kgo.Client
	producer *publish.Producer
	engine   *engine.Engine
	filters  *filterSet
}

// runLoop filters a stream until ctx is done. declared is nil for a built-in stream.
func (w *worker) runLoop(ctx context.Context, src *source.Source, declared *registry.Stream) (err error) {
	name, group := src.Stream.Name, src.Stream.Name
	if declared != nil {
		name, group = declared.Owner+"."+declared.Name, "stream-"+declared.UID
	}
	l := &loop{worker: w, name: name, log: w.log.With("stream", name), filters: &filterSet{stream: src.Stream, declared: declared}}
	if l.engine, err = engine.New(src.Stream, src.Engine); err != nil {
		return err
	}
	defer l.engine.Close()
	if l.producer, err = publish.NewProducer(w.cluster, l.log); err != nil {
		return err
	}
	defer l.producer.Close()
	if l.consumer, err = w.cluster.Consumer(group, src.Topics, kgo.ConsumeExcludeTopics(kafka.OwnTopics)); err != nil {
		return err
	}
	defer l.consumer.CloseAllowingRebalance()

	finishing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(finishFor, giveUp) })()

	// Partitions cannot move between a poll and AllowRebalance, so the offsets committed
	// are ours to commit, and they are committed only after every result before them.
	for ctx.Err() == nil {
		if records := l.gather(ctx); len(records) > 0 {
			if err := l.process(ctx, finishing, records); err != nil {
				l.log.Info("stopping in the middle of a batch, which will be read again", "cause", err)
				return nil
			}
			kafka.Commit(finishing, l.consumer, records, l.log)
		}
		l.consumer.AllowRebalance()
	}
	return nil
}

// gather waits for a record, and then briefly for more.
func (l *loop) gather(ctx context.Context) []*kgo.Record {
	records := kafka.Poll(ctx, l.consumer, l.cfg.BatchSize, l.log)
	ctx, cancel := context.WithTimeout(ctx, l.cfg.BatchWait)
	defer cancel()
	for counted, bytes := 0, 0; len(records) > 0 && len(records) < l.cfg.BatchSize && ctx.Err() == nil; {
		for ; counted < len(records); counted++ {
			bytes += len(records[counted].Value)
		}
		if bytes >= l.cfg.BatchBytes {
			break
		}
		records = append(records, kafka.Poll(ctx, l.consumer, l.cfg.BatchSize-len(records), l.log)...)
	}
	return records
}

var errRedeclared = errors.New("the stream was changed or dropped")

// process returns nil once all that the records gave is acknowledged.
func (l *loop) process(ctx, finishing context.Context, records []*kgo.Record) error {
	now := l.registry.Snapshot()
	if !l.filters.current(now) {
		return errRedeclared
	}
	if filters, changed := l.filters.update(now); changed {
		// A filter that does not compile is reported as a failure on each batch.
		_ = l.engine.SetFilters(filters)
	}
	for i, record := range records {
		due, err := l.engine.Add(ctx, kafka.Message(record))
		if err != nil {
			return err
		}
		if !due && i < len(records)-1 {
			continue
		}
		outcome := l.engine.Flush()
		if err := l.producer.Publish(finishing, l.name, outcome); err != nil {
			return err
		}
		l.reports.note(l.name, outcome)
	}
	return nil
}
