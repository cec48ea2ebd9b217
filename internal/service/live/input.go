package live

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/service/budget"
	"github.com/skysieve/skysieve/internal/store/source"
	"github.com/skysieve/skysieve/publish"
)

// input is the topics of one stream or view that a query reads.
type input struct {
	*kafka.Follower
	filters  []*engine.Filter
	pipeline *pipeline.Pipeline // nil for a mirror, whose records need no decoding or filtering
	process  func(context.Context, []*kgo.Record) error
}

// followStream adds an input that runs filters over a stream.
func (q *Query) followStream(ctx context.Context, src *source.Source, filters []*engine.Filter, from kafka.Point) (*input, error) {
	if src.Topics == "" {
		return nil, fmt.Errorf("%w: the stream %s has no topics here", source.ErrDefinition, src.Stream.Name)
	}
	if err := budget.Take(ctx, kafka.ReaderBytes); err != nil {
		return nil, err
	}
	follower, err := q.opts.Cluster.Of(src.Cluster).Follow(ctx, src.Stream.Topic, src.Reads, from)
	if err != nil {
		return nil, err
	}
	opts := src.Engine
	opts.Reference = q.opts.Reference
	in := &input{Follower: follower, filters: filters, pipeline: pipeline.New(src.Stream, opts, pipeline.Inline)}
	in.process = func(ctx context.Context, records []*kgo.Record) error {
		return in.pipeline.Run(ctx, pipeline.FromSlice(kafka.Messages(records), filters, opts.Limits), q.sink(ctx, follower))
	}
	q.inputs = append(q.inputs, in)
	return in, nil
}

// followMirror adds an input that feeds a mirror with the results of the stored query that it stands for.
func (q *Query) followMirror(ctx context.Context, mirror *stateful.Mirror) (*input, error) {
	if err := budget.Take(ctx, kafka.ReaderBytes); err != nil {
		return nil, err
	}
	from := q.opts.From
	if mirror.FromStart {
		from = kafka.Point{Earliest: true}
	}
	follower, err := q.opts.Cluster.Follow(ctx, mirror.Topic, func(string) bool { return true }, from)
	if err != nil {
		return nil, err
	}
	in := &input{Follower: follower, filters: mirror.Sources}
	in.process = func(ctx context.Context, records []*kgo.Record) error {
		o := &engine.Outcome{}
		for _, r := range records {
			if err := kafka.Refusal(r); err != nil {
				return fmt.Errorf("read %s at offset %d: %w", r.Topic, r.Offset, err)
			}
			mirror.Add(o, kafka.Message(r), publish.ReadChange(r))
		}
		return q.sink(ctx, follower).Deliver(o)
	}
	q.inputs = append(q.inputs, in)
	return in, nil
}

func (q *Query) sink(ctx context.Context, follower *kafka.Follower) pipeline.Sink {
	return pipeline.Sink{
		Results: q.opts.Sink,
		State: func(records []*stateful.LogRecord) error {
			return cmp.Or(q.state.Process(records), q.stateMemory.Set(ctx, q.state.Size()))
		},
		Partitions: func(*engine.Outcome) ([]batch.Partition, error) { return follower.Partitions(), nil },
	}
}

// catchUp processes the input up to the present end of its topic.
func (in *input) catchUp(ctx context.Context, batchSize int) error {
	behind, err := in.Behind(ctx)
	if err != nil {
		return err
	}
	for behind() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := in.process(ctx, in.Poll(ctx, batchSize, time.Second)); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) close() {
	in.Close()
	if in.pipeline != nil {
		in.pipeline.Close()
	}
}
