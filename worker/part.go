package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/fault"
	"github.com/skysieve/skysieve/internal/flow"
	"github.com/skysieve/skysieve/internal/kafka"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
)

// A snapshot is due when replaying the log since the last would be a good part of the work of loading one.
const (
	leastBetweenSnapshots = 4 << 20
	recordOverhead        = 2 << 10
)

// part is the state that one partition of the state topic has built, up to before the offset next.
type part struct {
	*worker
	partition int32
	log       *slog.Logger

	machines map[string]*machine // by owner; nil until some state has been loaded
	next     int64
	states   *registry.States
	unsaved  int // bytes of the log since the last snapshot
}

type machine struct {
	*flow.Machine
	owned *source.Owned
}

func (p *part) close() {
	for _, m := range p.machines {
		m.Close()
	}
	p.machines = nil
}

// machine returns an owner's, with the jobs of a registry that is at least of some revision.
func (p *part) machine(ctx context.Context, owner string, revision uint64) (*machine, error) {
	now, err := p.registry.Reach(ctx, revision)
	if err != nil {
		return nil, err
	}
	m := p.machines[owner]
	if m == nil {
		m = &machine{Machine: flow.NewMachine(p.sources.Flow)}
		p.machines[owner] = m
	}
	if owned := p.jobs.At(now)[owner]; owned == nil {
		m.SetJobs(nil)
		m.owned = nil
	} else if owned != m.owned {
		m.SetJobs(owned.Jobs)
		m.owned = owned
	}
	return m, nil
}

// apply takes in the next record. With no sink, as in a replay, it gives no results.
func (p *part) apply(ctx context.Context, r *kgo.Record, sink func(*engine.Outcome) error) error {
	if p.next = r.Offset + 1; r.Attrs.IsControl() {
		return nil
	}
	p.unsaved += len(r.Value) + recordOverhead
	e, err := flow.Unmarshal(r.Value)
	if errors.Is(err, flow.ErrNewerFormat) {
		return err
	} else if err != nil {
		p.log.Error("passing over a record that is not for state", "offset", r.Offset, "error", err)
		return nil
	}
	m, err := p.machine(ctx, e.Owner, e.Revision)
	if err != nil {
		return err
	}
	m.Sink = sink
	if err := m.Apply(e); err != nil {
		return err
	}
	return m.Flush()
}

// reach makes the state that of just before an offset: from what is in memory, or else from a snapshot, and then from the log.
func (p *part) reach(ctx context.Context, offset int64) error {
	if p.machines != nil && p.next == offset {
		return nil
	}
	started := time.Now()
	held, err := kafka.Held(ctx, p.admin, kafka.StateTopic)
	if err != nil {
		return err
	}
	first := offset
	if i := slices.IndexFunc(held, func(r batch.Range) bool { return r.Partition == p.partition }); i >= 0 {
		first = held[i].First
	}
	// Aborted records leave short gaps. A long one is another worker's time as the owner.
	const shortGap = 1000
	if p.machines == nil || p.next > offset || p.next < first || offset-p.next > shortGap {
		if err := p.load(ctx, offset); err != nil {
			return err
		}
	}
	if p.next < first {
		p.log.Error("the log of state begins after its snapshot ends, so windows and views may lack rows", "snapshot", p.next, "log", first)
	}
	missing := batch.Ranges{{Topic: kafka.StateTopic, Partition: p.partition, First: max(p.next, first), Last: offset - 1}}
	if missing[0].First < offset {
		err = p.cluster.Reread(ctx, missing, 100, func(_ batch.Ranges, records []*kgo.Record) (err error) {
			for i := 0; i < len(records) && err == nil; i++ {
				err = p.apply(ctx, records[i], nil)
			}
			return err
		})
	}
	if size := p.size(); err == nil && size > 1<<20 {
		p.log.Info("took over state", "bytes", size, "seconds", time.Since(started).Seconds())
	}
	return err
}

// load starts from the latest snapshot that is not past an offset, or from nothing.
func (p *part) load(ctx context.Context, offset int64) error {
	p.close()
	p.machines, p.next, p.unsaved = map[string]*machine{}, 0, 0
	if offset == 0 {
		return nil // so that a new query need not wait for NATS
	}
	if err := p.openStates(ctx); err != nil {
		return err
	}
	offsets, err := p.states.Offsets(ctx)
	if offsets = slices.DeleteFunc(offsets, func(o int64) bool { return o > offset }); len(offsets) == 0 {
		return err
	}
	p.next = offsets[len(offsets)-1]
	data, err := p.states.Get(ctx, p.next)
	if err != nil {
		return fmt.Errorf("get snapshot: %w", err)
	}
	snapshot, err := flow.ReadSnapshot(data)
	if err != nil {
		return err
	}
	for owner := range snapshot.Owners {
		m, err := p.machine(ctx, owner, snapshot.Revision)
		if err != nil {
			return err
		}
		snapshot.Restore(owner, m.Machine)
	}
	return nil
}

// openStates names the log by its topic's id, so that a topic which is made anew does not find the old one's snapshots.
func (p *part) openStates(ctx context.Context) error {
	topics, err := kadm.NewClient(p.admin).ListTopics(ctx, kafka.StateTopic)
	if err = errors.Join(err, topics.Error()); err == nil {
		id := topics[kafka.StateTopic].ID
		p.states, err = p.registry.States(ctx, fmt.Sprintf("%x.%d", id[:], p.partition))
	}
	return err
}

func (p *part) size() (bytes int) {
	for _, m := range p.machines {
		bytes += m.Size()
	}
	return bytes
}

// saveIfDue must be called only when all that has been applied is committed. A snapshot only shortens a replay, so one that fails can wait.
func (p *part) saveIfDue(ctx context.Context) {
	if p.unsaved < max(fault.SnapshotEvery(leastBetweenSnapshots), p.size()/2) {
		return
	}
	p.unsaved = 0
	snapshot := &flow.Snapshot{Revision: p.registry.Snapshot().Revision()}
	for owner, m := range p.machines {
		snapshot.Add(owner, m.Machine)
	}
	opening, cancel := context.WithTimeout(ctx, time.Second)
	err := p.openStates(opening)
	cancel()
	var needed int64
	if err == nil {
		needed, err = p.states.Put(ctx, p.next, snapshot.Marshal())
	}
	if err == nil && needed > 0 {
		var before kadm.Offsets
		before.AddOffset(kafka.StateTopic, p.partition, needed, -1)
		_, err = kadm.NewClient(p.admin).DeleteRecords(ctx, before)
	}
	if err != nil && ctx.Err() == nil {
		p.log.Warn("cannot save a snapshot of state, so its log grows", "error", err)
	}
}

// written returns envelopes that would have the views' keys given out again which have been given out since the last call.
// A worker that was frozen may have written old rows over its successor's, and finds that out only when it cannot commit.
func (p *part) written() (envelopes []*flow.Envelope) {
	for owner, m := range p.machines {
		if stale := m.Written(); stale != nil {
			envelopes = append(envelopes, &flow.Envelope{Owner: owner, Stale: stale})
		}
	}
	return envelopes
}
