package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// maxOutputBytes is how much an owner may have waiting to be published before it waits too, and how much is published at once.
const maxOutputBytes = 4 << 20

// output is what owners have made and the state task has yet to publish.
type output struct {
	engine.Outcome
	bytes int
	// rewrites ask for the keys of views that Results has to be written again. They are needed only if the commit fails.
	rewrites []*stateful.LogRecord
	// records are written to the log after the results. See [stateful.Runtime.TakeSent] and [stateful.Runtime.TakeReaderTimes].
	records []*stateful.LogRecord
	// answered has the offsets that resumed queries had missed and have now answered, by the query's uid.
	answered map[string]batch.Ranges
}

func (out *output) addOutcome(o *engine.Outcome) {
	const overhead = 300 // the memory of a result or a failure besides its text, in bytes
	out.Results = append(out.Results, o.Results...)
	out.Failures = append(out.Failures, o.Failures...)
	out.Late = append(out.Late, o.Late...)
	out.Ahead = append(out.Ahead, o.Ahead...)
	out.States = append(out.States, o.States...)
	for i := range o.Results {
		out.bytes += o.Results[i].Size() + overhead
	}
	for _, late := range o.Late {
		out.bytes += len(late.Row) + overhead
	}
	out.bytes += len(o.Ahead) * overhead
	for _, failure := range o.Failures {
		out.bytes += len(failure.Alerts) * overhead
	}
}

func (out *output) addRecords(records ...*stateful.LogRecord) {
	out.records = append(out.records, records...)
	for _, record := range records {
		out.bytes += record.SentBytes()
	}
}

func (out *output) addAnswered(uid string, offsets batch.Ranges) {
	if out.answered == nil {
		out.answered = map[string]batch.Ranges{}
	}
	out.answered[uid] = out.answered[uid].Union(offsets)
}

// mayBeRepeated reports whether the output has nothing that users read or count. The receiver of a log record drops any repeats.
func (out *output) mayBeRepeated() bool {
	return len(out.Results)+len(out.Failures)+len(out.Late)+len(out.Ahead)+len(out.answered) == 0
}

func (out *output) add(more *output) {
	out.addOutcome(&more.Outcome)
	out.rewrites = append(out.rewrites, more.rewrites...)
	out.addRecords(more.records...)
	for uid, offsets := range more.answered {
		out.addAnswered(uid, offsets)
	}
}

// publishFinished publishes what the owners have finished, and commits their positions with it.
func (t *stateTask) publishFinished(ctx context.Context) error {
	var due []*statePartition
	for _, p := range t.partitions {
		if p.commitIsDue() {
			due = append(due, p)
		}
	}
	if len(due) == 0 {
		return nil
	}
	var rewrites []*stateful.LogRecord
	kept, err := t.round(ctx, true, func() (err error) {
		rewrites, err = t.publishPartitions(ctx, due)
		return err
	})
	if !kept {
		// The state is now ahead of the committed offsets, so it must be restored again.
		t.dropPartitions(func(p *statePartition) bool { return slices.Contains(due, p) })
		return err
	}
	// This worker may have been frozen and replaced, and may just have written old rows of a view over its successor's.
	// It then asks, through the log, for the keys that it wrote to be written again.
	mayBeReplaced := t.cfg.Delivery != exactlyOnce && slices.ContainsFunc(due, t.wasRevoked)
	if t.consumer.CommitFailed() || mayBeReplaced {
		return t.publisher.WriteStateLog(t.graceful, nil, 0, rewrites)
	}
	for _, p := range due {
		p.confirmCommit()
	}
	return nil
}

// publishPartitions is the work of a round. It publishes the output of the partitions' owners together, unless that is large.
func (t *stateTask) publishPartitions(ctx context.Context, partitions []*statePartition) (rewrites []*stateful.LogRecord, err error) {
	merged := &output{}
	flush := func() error {
		out := merged
		merged = &output{}
		rewrites = append(rewrites, out.rewrites...)
		return t.publishOutput(ctx, out)
	}
	for _, p := range partitions {
		for outputs := range p.takeOutputs(t.cfg.Delivery == exactlyOnce) {
			for _, out := range outputs {
				merged.add(out)
				if merged.bytes <= maxOutputBytes {
					continue
				}
				if err := flush(); err != nil {
					return nil, err
				}
			}
		}
		if p.ctx.Err() != nil && p.tookPartOfRecord {
			return nil, p.ctx.Err() // the rest of the record will not come
		}
	}
	if err := flush(); err != nil {
		return nil, err
	}
	var commits []kafka.Commit
	for _, p := range partitions {
		// A transaction aborts if it has lost a partition. Without one, the commit would undo that of the partition's new owner.
		if t.cfg.Delivery != exactlyOnce && t.wasRevoked(p) {
			continue
		}
		commit, err := p.taken.commit(p.id, func(r *kgo.Record) error { return t.publisher.WritePosition(t.graceful, r) })
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	t.consumer.CommitInstead(commits)
	return rewrites, nil
}

func (t *stateTask) publishOutput(ctx context.Context, out *output) error {
	if err := t.publish(&out.Outcome); err != nil {
		return err
	}
	if err := t.publishState(stateful.Coalesce(out.records)); err != nil {
		return err
	}
	for uid, offsets := range out.answered {
		t.counters.AddAnswered(uid, offsets)
	}
	t.suspendUnwritable(ctx, out.Failures)
	return nil
}

// suspendUnwritable suspends each query whose topic refuses its results, so that its owner is told.
// If NATS is unreachable, the query's next failure leads to another try.
func (t *stateTask) suspendUnwritable(ctx context.Context, failures []engine.Failure) {
	for _, failure := range failures {
		if !errors.Is(failure.Err, engine.ErrUnwritable) {
			continue
		}
		for _, f := range t.registry.Snapshot().Filters() {
			if f.UID != failure.Filter.UID || f.Current.Number != failure.Filter.Version || f.Suspended != nil {
				continue
			}
			if t.suspendStateful(ctx, f, failure.Err.Error(), true) == nil {
				t.publisher.Forget(failure.Filter.Topic)
			}
		}
	}
}
