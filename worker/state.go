package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/store/source"
)

// stateTask runs the stateful queries. It reads the state log, to which the stream tasks write the rows of their source operators.
//
//	state log -> stateTask -> statePartition -> a queue and a goroutine for each owner (ownerTask) -> stateTask publishes and commits
//
// The task itself applies no record, so it never waits for a slow query. Each owner has a position of its own in the log.
// Those positions are committed with the results: see logPosition.
//
// All of one owner's records are in one partition of the log. A user whose queries are split also has shards,
// and each of those is an owner in its own right: see state_shards.go.
type stateTask struct {
	*member
	shared *stateResources

	// These last for one call of run.
	partitions  map[int32]*statePartition
	announced   map[string]*source.OwnerJobs
	inspectedAt time.Time
}

// runStatefulQueries runs a state task until ctx is done.
func (w *worker) runStatefulQueries(ctx context.Context) {
	t := &stateTask{member: w.newMember(kafka.StateGroup, kafka.StateGroup), shared: newStateResources(w)}
	defer t.shared.goroutines.Wait()
	keepRunning(ctx, t.log, t.run)
}

func (t *stateTask) run(ctx context.Context) error {
	if err := kafka.EnsureStateTopics(ctx, t.admin, t.cluster.StateTopic()); err != nil {
		t.log.Warn("cannot create the topics for state; they must exist already", "error", err)
	}
	t.partitions = map[int32]*statePartition{}
	t.announced = nil
	defer t.dropPartitions(func(*statePartition) bool { return true })
	topics := []kgo.Opt{kgo.ConsumeTopics(t.cluster.StateTopic()), kgo.KeepControlRecords()}
	return t.consume(ctx, t.cluster, topics, func() error { return t.turn(ctx) })
}

// dropPartitions frees the state of the partitions that it is told to.
func (t *stateTask) dropPartitions(drop func(*statePartition) bool) {
	for id, p := range t.partitions {
		if drop(p) {
			p.close()
			delete(t.partitions, id)
		}
	}
}

// wasRevoked reports whether another worker may have had a partition since this one took it over.
func (t *stateTask) wasRevoked(p *statePartition) bool {
	return t.consumer.Assignment(p.id.Topic, p.id.Partition) != p.assignment
}

// turn hands new records to their owners, and publishes and commits what the owners have finished.
func (t *stateTask) turn(ctx context.Context) error {
	if err := t.announceJobs(); err != nil {
		return err
	}
	if err := t.inspectOwners(); err != nil {
		return err
	}
	records := t.poll(ctx)
	t.dropPartitions(t.wasRevoked)
	if len(records) > 0 && ctx.Err() == nil {
		t.faultPoint(fault.Polled)
		if err := t.dispatch(ctx, records); err != nil {
			return err
		}
	}
	return t.publishFinished(ctx)
}

// inspectOwners notes, about once a second, who is behind and how much memory all take.
// Limits are checked when a record is applied, so it sends one to an owner who must give up some state.
func (t *stateTask) inspectOwners() error {
	if time.Since(t.inspectedAt) < upkeepEvery {
		return nil
	}
	t.inspectedAt = time.Now()
	for _, p := range t.partitions {
		p.noteWhoIsBehind()
	}
	stateBytesGauge.Set(float64(t.shared.memory.total.Load()))
	stateDiskBytesGauge.Set(float64(t.shared.disk.total.Load()))
	o := cmp.Or(t.shared.memory.overLimit(), t.shared.disk.overLimit())
	if o == nil {
		return nil
	}
	return t.publisher.WriteStateLog(t.graceful, nil, t.registry.Revision(), []*stateful.LogRecord{{Owner: o.name}})
}

// poll waits briefly for records, but not if an owner has something to publish.
func (t *stateTask) poll(ctx context.Context) []*kgo.Record {
	const limit = 500
	var watcher sync.WaitGroup
	defer watcher.Wait()
	wait, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	watcher.Go(func() {
		select {
		case <-t.shared.finished:
			cancel()
		case <-wait.Done():
		}
	})
	if records := t.consumer.Poll(wait, limit); len(records) > 0 {
		return records
	}
	return t.consumer.Fetched(limit) // so that owners who always have something to publish cannot keep records from the others
}

// dispatch queues each record for its owner. It first takes over any partition that is new to this worker.
func (t *stateTask) dispatch(ctx context.Context, records []*kgo.Record) error {
	for _, r := range records {
		if t.partitions[r.Partition] == nil {
			if err := t.takeOver(ctx, r); err != nil {
				err = fmt.Errorf("take over partition %d of the state log: %w", r.Partition, err)
				t.problems.set(problemKey{kind: stalled}, err)
				return err
			}
			t.problems.set(problemKey{kind: stalled}, nil)
		}
		if p := t.partitions[r.Partition]; p != nil {
			p.dispatch(r)
		}
	}
	return nil
}

// takeOver begins work on a partition from its committed position. first is the first record that was polled from it.
func (t *stateTask) takeOver(ctx context.Context, first *kgo.Record) error {
	defer t.progress.begin(t.name)()
	assignment := t.consumer.Assignment(first.Topic, first.Partition)
	if assignment == 0 {
		return nil // it has gone again
	}
	p, err := newStatePartition(ctx, t.shared, first.Partition, assignment)
	if err != nil {
		return err
	}
	t.partitions[first.Partition] = p
	commit, err := t.consumer.Committed(ctx, p.id)
	if err != nil {
		return err
	}
	position, err := readLogPosition(commit, p.reread)
	if err != nil {
		return err
	}
	return p.begin(position, first.Offset)
}

// announceJobs writes a record to the log of each owner whose jobs have changed. That record is where a job with no source operator
// of its own begins, and where the state of deleted jobs is freed. Every worker writes one, and the first counts.
func (t *stateTask) announceJobs() error {
	snapshot := t.registry.Snapshot()
	owners := t.jobs.At(snapshot)
	var records []*stateful.LogRecord
	for owner, owned := range owners {
		if before := t.announced[owner]; before != nil && slices.Equal(owned.Jobs, before.Jobs) {
			continue
		}
		record := &stateful.LogRecord{Owner: owner}
		for _, job := range owned.Jobs {
			record.Start = append(record.Start, job.ID)
		}
		records = append(records, record)
		records = append(records, wakeShards(owner, owned, t.announced[owner])...)
	}
	for owner, before := range t.announced {
		if owners[owner] == nil {
			records = append(records, &stateful.LogRecord{Owner: owner})
			records = append(records, wakeShards(owner, before)...)
		}
	}
	t.announced = owners
	addParallelism(records, owners)
	return t.publisher.WriteStateLog(t.graceful, nil, snapshot.Revision(), records)
}

// errRestore ends an owner's work so that it starts again from a checkpoint. It is not a failure.
var errRestore = errors.New("the state must be restored")
