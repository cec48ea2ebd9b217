package worker

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/store/usage"
)

// waitForBatch returns the next batch, or nil if none comes before it is time to write usage counts or to look for idle partitions.
// It also stops waiting when a filter that is behind has results to publish.
func (t *streamTask) waitForBatch(ctx context.Context) *pipeline.Input {
	if input := t.waitingBatch(ctx); input != nil {
		return input
	}
	wait, cancel := context.WithTimeout(ctx, min(usage.FlushEvery, t.cfg.IdleTimeout/2))
	defer cancel()
	t.catchUp.wakeWith(cancel)
	records := t.consumer.Poll(wait, 1)
	if len(records) == 0 {
		return nil
	}
	return t.fillBatch(ctx, records, t.cfg.BatchWait)
}

// waitingBatch returns a batch of the records that have arrived since the last one was closed, or nil if there are none.
//
// The time that they have waited already counts towards the batch's wait. A little of that always remains,
// because the client has made only one fetch meanwhile, and the later records are still at the broker.
func (t *streamTask) waitingBatch(ctx context.Context) *pipeline.Input {
	if ctx.Err() != nil {
		return nil
	}
	records := t.consumer.Fetched(1)
	if len(records) == 0 {
		return nil
	}
	return t.fillBatch(ctx, records, max(t.cfg.BatchWait-time.Since(t.batchClosedAt), t.cfg.BatchWait/4))
}

// fillBatch makes a batch of some records and of what has been fetched since, and waits so long for more.
// It returns nil if there is nothing. The batch owns its records, and releases them once it has been filtered.
func (t *streamTask) fillBatch(ctx context.Context, records []*kgo.Record, wait time.Duration) *pipeline.Input {
	const recordsPerPoll = 32 // so that a batch of large records does not go far over its bytes
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var owned []*kgo.Record
	input := &pipeline.Input{Release: func() { kafka.Release(owned) }}
	for {
		for _, record := range records {
			if !record.Attrs.IsControl() {
				input.Add(kafka.Message(record), nil)
				owned = append(owned, record)
			}
		}
		room := min(input.Room(t.src.Engine.Limits), recordsPerPoll)
		if room == 0 {
			break
		}
		records = t.consumer.Fetched(room)
		if len(records) > 0 {
			continue
		}
		if ctx.Err() != nil {
			break
		}
		records = t.consumer.Poll(ctx, room)
	}
	if input.Len() == 0 {
		return nil
	}
	t.batchClosedAt = time.Now()
	return input
}

var errRedeclared = errors.New("the stream was changed or dropped")

// yieldBatches yields a batch, and then more for as long as there is a backlog, up to the time that it has to gather them.
// However short that is, each core gets a batch, since those are filtered side by side. But with no time at all, only a full batch
// is followed by another. A hiccup is over sooner than a second engine could compile the filters.
//
// Each batch gets the filters as they are once it has been read.
func (t *streamTask) yieldBatches(ctx context.Context, input *pipeline.Input, gather time.Duration, yield func(*pipeline.Input) bool) error {
	started := time.Now()
	for count := 1; input != nil; count++ {
		if fault.CommitEarly() && t.cfg.Delivery != exactlyOnce {
			t.consumer.CommitOffsets(t.graceful)
		}
		fault.Point(fault.Polled)
		snapshot := t.registry.Snapshot()
		if t.filters.streamChanged(snapshot) {
			return errRedeclared
		}
		if err := t.catchUp.schedule(input, snapshot); err != nil {
			return err
		}
		isHiccup := gather == 0 && input.Room(t.src.Engine.Limits) > 0
		if !yield(input) || isHiccup || !t.consumer.HasBacklog() || ctx.Err() != nil {
			break
		}
		if count >= pipeline.AllCores() && time.Since(started) >= gather {
			break
		}
		input = t.fillBatch(ctx, nil, t.cfg.BatchWait)
	}
	return nil
}
