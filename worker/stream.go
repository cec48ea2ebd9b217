package worker

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// maxRoundTime is how long a round goes on while records keep coming. A commit covers all that has been polled, and partitions
// can move only when nothing is being processed. So to commit each batch by itself would keep the next one waiting.
const maxRoundTime = 500 * time.Millisecond

// streamTask runs the filters of one stream. It is a pipeline whose source is a consumer group, and whose sink is Kafka.
type streamTask struct {
	*member
	src     *source.Source
	filters *filterSet

	// These last for one call of run.
	pipeline   *pipeline.Pipeline
	partitions streamPartitions
	catchUp    *catchUp

	// backlogSince is when the present backlog began. It is zero if there is none.
	backlogSince time.Time
}

// newStreamTask returns the task of a stream. declared is nil for a built-in stream.
func (w *worker) newStreamTask(src *source.Source, declared *registry.Stream) *streamTask {
	name, group := src.Stream.Name, src.Stream.Name
	if declared != nil {
		name = declared.Owner + "." + declared.Name
		group = kafka.StreamGroup(declared.UID)
	}
	return &streamTask{member: w.newMember(name, group), src: src, filters: newFilterSet(src.Stream, declared, w.jobs)}
}

// filtersAt returns the stream's filters, with those that must wait for the archiver set apart.
func (t *streamTask) filtersAt(snapshot *registry.Snapshot) *filterList {
	return t.filters.listAt(snapshot, t.surveysRead)
}

// run filters the stream from its committed offsets, until ctx is done or it must start again.
func (t *streamTask) run(ctx context.Context) error {
	if !t.waitForInput(ctx) {
		return nil
	}
	opts := t.src.Engine
	opts.Reference = t.reference.Source(ctx)
	t.pipeline = pipeline.New(t.src.Stream, opts, pipeline.AllCores())
	defer t.pipeline.Close()
	t.partitions = streamPartitions{}
	t.backlogSince = time.Time{}
	t.catchUp = t.newCatchUp(ctx, opts)
	defer t.catchUp.close()
	return t.consume(ctx, t.cluster.Of(t.src.Cluster), kafka.Matching(t.src.Topics), func() error { return t.turn(ctx) })
}

// turn waits for a batch, and runs a round if there is anything to do.
func (t *streamTask) turn(ctx context.Context) error {
	first := t.waitForBatch(ctx)
	if first == nil {
		t.backlogSince = time.Time{}
	}
	if err := t.catchUp.follow(); err != nil {
		return err
	}
	if first == nil && !t.counters.Pending() && !t.idleCheckIsDue() && !t.catchUp.isDue() {
		return nil
	}
	started := time.Now()
	kept, err := t.round(ctx, first != nil, func() error {
		if first != nil {
			if err := t.filter(ctx, first); err != nil {
				return err
			}
		}
		if err := t.catchUp.publish(ctx, time.Since(started)); err != nil {
			return err
		}
		return t.reportIdlePartitions(ctx)
	})
	if err != nil {
		return fmt.Errorf("leaving a batch to be read again: %w", err)
	}
	t.catchUp.endRound(ctx, kept)
	return nil
}

// filter publishes the results of a batch, and of those that follow it without a pause, until the round has to end.
func (t *streamTask) filter(ctx context.Context, input *pipeline.Input) error {
	t.filters.storeSuspensions(ctx, t.registry, t.log)
	started := time.Now()
	for input != nil {
		err := t.filterBacklog(ctx, input)
		t.filters.storeSuspensions(ctx, t.registry, t.log)
		if err != nil || time.Since(started) > maxRoundTime || t.awaitsCommit() {
			return err
		}
		waitedFrom := time.Now()
		input = t.waitingBatch(ctx)
		t.inputTime += time.Since(waitedFrom)
	}
	return nil
}

// awaitsCommit reports whether some results have to wait for the end of the round.
// Those in a transaction do, and so do those of filters that are catching up.
func (t *streamTask) awaitsCommit() bool {
	return t.cfg.Delivery == exactlyOnce && t.backlogSince.IsZero() || !t.catchUp.cursors.isEmpty()
}

// filterBacklog runs the pipeline over a batch and some of the backlog behind it, and publishes their outcomes together.
func (t *streamTask) filterBacklog(ctx context.Context, first *pipeline.Input) error {
	if t.backlogSince.IsZero() {
		t.backlogSince = time.Now()
	}
	gather := t.gatherTime()
	var sourceErr error
	batches := func(ctx context.Context) iter.Seq[*pipeline.Input] {
		return func(yield func(*pipeline.Input) bool) { sourceErr = t.yieldBatches(ctx, first, gather, yield) }
	}
	hold := 2 * gather // the last batches have yet to be filtered when reading ends
	held := &heldOutcomes{deliver: t.deliver, until: time.Now().Add(hold)}
	sink := t.sink()
	sink.Narrow = t.catchUp.narrow
	sink.Results, sink.Flush, sink.FlushTimer = held.add, held.flush, time.After(hold)
	if err := t.pipeline.Run(ctx, batches, sink); err != nil {
		return errors.Join(err, sourceErr)
	}
	if !t.consumer.HasBacklog() {
		t.backlogSince = time.Time{}
	}
	return errors.Join(held.flush(), sourceErr)
}

func (t *streamTask) sink() pipeline.Sink {
	results := func(o *engine.Outcome) error { return t.deliver(o) }
	return pipeline.Sink{Results: results, State: t.publishState, StateFirst: true, Partitions: t.partitionsFor}
}

// deliver publishes some outcomes, and suspends the filters that have failed too often.
func (t *streamTask) deliver(outcomes ...*engine.Outcome) error {
	if err := t.publish(outcomes...); err != nil {
		return err
	}
	for _, o := range outcomes {
		for _, suspended := range t.filters.checkHealth(o, t.log) {
			suspensionsTotal.Inc()
			t.publisher.Forget(suspended.Topic)
		}
	}
	return nil
}
