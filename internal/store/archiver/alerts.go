package archiver

import (
	"context"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/store/source"
)

const (
	// maxRoundTime is how long a round goes on taking batches while there is a backlog. Its batches are decoded and stored side by side.
	maxRoundTime = time.Second
	// recordsPerPoll is small, so that a batch of large records does not go far over its bytes.
	recordsPerPoll = 32
)

// consumeAlerts stores a survey's alerts until ctx is done, or until it must start again.
func (a *Archiver) consumeAlerts(ctx context.Context, g *group, src *source.Source) error {
	if !g.cluster.IsOwn() {
		if err := g.cluster.CheckGroups(ctx, g.name); err != nil {
			return err
		}
	}
	// Storing an alert twice does no harm, so a group that has lost its offsets need not wait for the operator.
	neverRead := func(context.Context) (bool, error) { return false, nil }
	if err := g.cluster.SettleStart(ctx, g.name, src.Topics, neverRead); err != nil {
		return err
	}

	// Half of the cores are left to the filters, however long the archiver's backlog is.
	w := newWriter(a.Archive, src, a.Reference.Source(ctx), max(pipeline.AllCores()/2, 1), g.log)
	defer w.close()
	w.afterPut = a.AfterPut
	reread := func(ctx context.Context, offsets batch.Ranges, handle func([]batch.Message) error) error {
		return g.cluster.Reread(ctx, offsets, batchLimits.Alerts, func(_ batch.Ranges, records []*kgo.Record) error {
			return handle(kafka.Messages(records))
		})
	}
	return g.consume(ctx, kafka.Matching(src.Topics), func(ctx context.Context, consumer *kafka.Consumer, first *kgo.Record) ([]Incident, error) {
		return w.write(ctx, roundBatches(consumer, first, w.filters), reread)
	})
}

// roundBatches returns the batches of one round. It ends when the stream pauses, or when the round has lasted long enough.
func roundBatches(consumer *kafka.Consumer, first *kgo.Record, filters []*engine.Filter) pipeline.Source {
	return func(ctx context.Context) iter.Seq[*pipeline.Input] {
		return func(yield func(*pipeline.Input) bool) {
			started := time.Now()
			for records := []*kgo.Record{first}; len(records) > 0; {
				var owned []*kgo.Record
				input := &pipeline.Input{Filters: filters, Release: func() { kafka.Release(owned) }}
				for len(records) > 0 && input.Room(batchLimits) > 0 {
					for _, record := range records {
						if !record.Attrs.IsControl() {
							input.Add(kafka.Message(record), nil)
							owned = append(owned, record)
						}
					}
					records = pollAlerts(ctx, consumer, started)
				}
				if !yield(input) {
					return
				}
			}
		}
	}
}

// pollAlerts returns the next few records of a round, or none if it is to end.
func pollAlerts(ctx context.Context, consumer *kafka.Consumer, started time.Time) []*kgo.Record {
	now := time.Now()
	if now.Sub(started) > maxRoundTime {
		return nil
	}
	// During a backlog the next fetch is on its way, and is worth a short wait.
	return pollMore(ctx, consumer, recordsPerPoll, later(started.Add(linger), now.Add(linger/10)))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
