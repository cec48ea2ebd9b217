package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/store/archive"
	"github.com/skysieve/skysieve/internal/store/source"
)

// The units that wait for the same archivers are usually at the same place, so they share one cursor in each partition.
// Its Queries list them. Their slices are read, decoded and looked up once, and keep to the owners' shares as the task's own batches do.
//
// A member leaves with a cursor of its own if it is too slow, or if it is edited or paused. It may join again once it is level with the rest.
// A crash may leave a unit both listed and with a cursor of its own. Its own then counts.

// sharedUnit returns the name under which the units that wait for some surveys share a cursor. It has no owner, unlike any real unit.
func sharedUnit(surveys []*source.Source) engine.Unit {
	var names []string
	for _, survey := range surveys {
		names = append(names, survey.Stream.Name)
	}
	return engine.Unit{UID: "archive:" + strings.Join(names, "+")}
}

// cursorOf returns the cursor that a unit has or shares in the partition, or nil.
func (p *inputPartition) cursorOf(unit engine.Unit) *cursor {
	if own := p.cursors[unit]; own != nil {
		return own
	}
	for _, c := range p.cursors {
		if c.IsShared() && c.hasMember(unit) {
			return c
		}
	}
	return nil
}

func (c *cursor) hasMember(unit engine.Unit) bool {
	_, found := slices.BinarySearch(c.Queries, unit.UID)
	return found
}

// addMember adds a unit, which the given revision of the registry has, to a shared cursor.
func (c *cursor) addMember(unit engine.Unit, revision uint64) {
	at, _ := slices.BinarySearch(c.Queries, unit.UID)
	c.Queries = slices.Insert(c.Queries, at, unit.UID)
	c.Revision = max(c.Revision, revision)
	c.unsaved = true
}

// splitOff takes a member out of a shared cursor, and returns the cursor of its own that it is given at some position.
func (c *cursor) splitOff(unit engine.Unit, next engine.Position) *cursor {
	c.dropMember(unit.UID)
	c.in.fallBehind(unit, next, c.Time, c.Revision)
	own := c.in.cursors[unit]
	own.reported = c.reported
	return own
}

func (c *cursor) dropMember(uid string) {
	c.Queries = slices.DeleteFunc(c.Queries, func(member string) bool { return member == uid })
	c.unsaved = true
}

// checkMembers takes out of the partition's shared cursors the units that no longer belong there.
func (p *inputPartition) checkMembers(filters *filterList) {
	if p.checked == filters {
		return
	}
	p.checked = filters
	for _, c := range slices.Collect(maps.Values(p.cursors)) {
		if !c.IsShared() {
			continue
		}
		for _, uid := range slices.Clone(c.Queries) {
			unit, exists := filters.unitOf(uid)
			switch {
			case !exists && filters.snapshot.Revision() < c.Revision: // this worker may just not know it yet
			case !exists, p.cursors[unit] != nil:
				c.dropMember(uid)
			case filters.sharedBy[unit] != c.Unit:
				c.splitOff(unit, c.Next).pace.excess = 0
			}
		}
	}
}

func (s *cursorSet) checkMembers(filters *filterList) {
	for _, p := range s.partitions {
		p.checkMembers(filters)
	}
}

// deferUnits makes sure that each unit which reads the archive has a cursor, before the task goes on without it.
// The task had read up to the offset from, and first is the next alert, which arrived at the given time.
func (p *inputPartition) deferUnits(filters *filterList, from int64, first engine.Position, arrived time.Time) {
	p.checkMembers(filters)
	if p.deferred == filters {
		return
	}
	p.deferred = filters
	revision := filters.snapshot.Revision()
	for unit, name := range filters.sharedBy {
		if shared := p.cursors[name]; p.cursors[unit] != nil || shared != nil && shared.hasMember(unit) {
			continue
		}
		p.fallBehind(name, first, arrived, revision)
		if shared := p.cursors[name]; !shared.busy && shared.Next.Offset >= from {
			shared.addMember(unit, revision)
			continue
		}
		// The others have yet to answer alerts from before the unit's time.
		p.fallBehind(unit, first, arrived, revision)
		p.cursors[unit].pace.excess = 0
	}
}

// shareCursors has the cheap units that read the archive give up their own cursors, if they are level with the shared one.
func (u *catchUp) shareCursors(filters *filterList) {
	for _, c := range slices.Collect(u.cursors.all()) {
		name, readsArchive := filters.sharedBy[c.Unit]
		if !readsArchive || c.busy || c.stalls > 0 || !c.pace.isCheap() || c.Next.Index > 0 || c.in.end == unknownOffset {
			continue
		}
		if c.Start != nil && (c.lag() > rejoinRecords || !u.mayFinish(c)) {
			continue // the others would follow it back
		}
		if c.in.cursors[name] == nil {
			c.in.fallBehind(name, c.Next, c.Time, c.Revision)
		}
		if shared := c.in.cursors[name]; !shared.busy && !shared.Done && shared.Next == c.Next && !shared.hasMember(c.Unit) {
			shared.addMember(c.Unit, filters.snapshot.Revision())
			c.finish()
		}
	}
}

// sharedSlice is what a slice has besides, if it is that of a shared cursor.
type sharedSlice struct {
	members map[engine.Unit]bool
	shares  *engine.Shares
	// stops has the members that were stopped.
	stops map[engine.Unit]memberStop
}

func newSharedSlice(members []*engine.Filter, shares *engine.Shares) *sharedSlice {
	s := &sharedSlice{members: map[engine.Unit]bool{}, shares: shares, stops: map[engine.Unit]memberStop{}}
	for _, f := range members {
		s.members[f.Unit()] = true
	}
	return s
}

// memberStop is the first alert that a member has not answered. waiting is nil unless that was for lack of data.
type memberStop struct {
	at      engine.Position
	waiting error
}

// filterShared runs the members of a shared cursor over the slice's messages, and keeps the outcomes.
// If the archive fails, it keeps nothing, so that the members stay together.
func (s *slice) filterShared(ctx context.Context, p *pipeline.Pipeline) error {
	schedule := engine.Schedule{Shares: s.shared.shares, Only: s.shared.members, Patience: batchPatience}
	err := s.run(ctx, p, schedule, func(o *engine.Outcome) {
		s.outcomes = append(s.outcomes, o)
		s.shared.noteStops(o)
	})
	for _, stop := range s.shared.stops {
		if errors.Is(stop.waiting, archive.ErrUnavailable) {
			s.outcomes, s.shared.stops, s.next, s.waiting = nil, nil, s.From, stop.waiting
		}
	}
	for _, o := range s.outcomes {
		s.alerts += o.Alerts
		if len(o.Batch) > 0 {
			s.reached = o.Batch[len(o.Batch)-1].Clock
		}
		o.Alerts, o.Unreadable = 0, nil // those were accounted for when the stream was first read
	}
	return err
}

func (s *sharedSlice) noteStops(o *engine.Outcome) {
	for unit, index := range o.Stopped {
		at := engine.PositionAfter(&o.Batch[len(o.Batch)-1])
		if index < len(o.Batch) {
			at = engine.PositionOf(&o.Batch[index])
		}
		if earlier, stopped := s.stops[unit]; !stopped || at.Before(earlier.at) {
			s.stops[unit] = memberStop{at, o.Waiting[unit]}
		}
	}
}

// splitOffStopped gives each member that a shared slice has stopped a cursor of its own. It leaves in the slice's outcomes nothing
// of such a member from there on, and nothing at all of one that has left while the slice ran.
func (s *slice) splitOffStopped() {
	ends := map[engine.Unit]engine.Position{}
	for unit := range s.shared.members {
		if stop, stopped := s.shared.stops[unit]; !s.cursor.hasMember(unit) {
			ends[unit] = s.From
		} else if stopped {
			ends[unit] = stop.at
			s.cursor.splitOff(unit, stop.at).waitedFor = stop.waiting
		}
	}
	var narrowed []*engine.Outcome
	for _, o := range s.outcomes {
		parts := map[engine.Unit][]int{}
		for unit, end := range ends {
			parts[unit] = nil
			for i := 0; i < len(o.Batch) && engine.PositionOf(&o.Batch[i]).Before(end); i++ {
				parts[unit] = append(parts[unit], i)
			}
		}
		narrowed = append(narrowed, o.Narrow(parts)...)
	}
	s.outcomes = narrowed
}
