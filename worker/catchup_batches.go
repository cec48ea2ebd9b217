package worker

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/catchup"
)

// read notes that some messages are about to be filtered, and returns the partitions among theirs in which each unit is behind.
// The units that read the archive are given cursors in all of them.
// assigned is asked only if a partition has been gained in the middle of a round.
func (s *cursorSet) read(
	ctx context.Context, messages []batch.Message, filters *filterList, assigned func() map[batch.Partition]int,
) (map[engine.Unit][]batch.Partition, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filters = filters
	var behind map[engine.Unit][]batch.Partition
	for run := range runsOfOnePartition(messages) {
		key := run[0].Origin.In()
		if s.partitions[key] == nil {
			all := assigned()
			all[key] = cmp.Or(all[key], -1) // it may have been lost again already
			if err := s.gain(ctx, all); err != nil {
				return nil, err
			}
		}
		p := s.partitions[key]
		p.identify(s.topicID(key))
		if first := run[0].Origin.Offset; p.end == unknownOffset || first < p.end {
			p.readFrom(first)
		}
		if filters.snapshot.Revision() < p.started.Revision {
			return nil, errOldRegistry
		}
		p.beginStarts(filters)
		from := p.end
		p.end = run[len(run)-1].Origin.Offset + 1
		p.deferUnits(filters, from, engine.Position{Offset: run[0].Origin.Offset}, run[0].Time)
		if len(p.cursors) == 0 {
			continue
		}
		keepRecent(p, from, run)
		if behind == nil {
			behind = map[engine.Unit][]batch.Partition{}
		}
		for unit := range p.cursors {
			if !slices.Contains(behind[unit], key) {
				behind[unit] = append(behind[unit], key)
			}
		}
	}
	return behind, nil
}

// runsOfOnePartition cuts messages wherever the partition changes.
func runsOfOnePartition(messages []batch.Message) iter.Seq[[]batch.Message] {
	return func(yield func([]batch.Message) bool) {
		for rest := messages; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Origin.In() == rest[0].Origin.In() {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// narrow gives a cursor to each unit that the engine has stopped, and returns the outcomes to deliver in place of o.
// They have nothing of a unit from its cursor on. The engine may have run it there, if it fell behind in a batch just before.
func (s *cursorSet) narrow(o *engine.Outcome, revision uint64) []*engine.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(o.Stopped) == 0 && s.isEmpty() {
		return []*engine.Outcome{o}
	}
	in := make([]*inputPartition, len(o.Batch)) // by alert
	alertsIn := map[*inputPartition][]int{}
	for i := range o.Batch {
		in[i] = s.partitions[o.Batch[i].Origin.In()]
		alertsIn[in[i]] = append(alertsIn[in[i]], i)
	}
	parts := map[engine.Unit][]int{}
	for p, alerts := range alertsIn {
		for unit, stop := range o.Stopped {
			p.stopAt(unit, o.Batch, alerts, stop, revision)
			if reason := o.Waiting[unit]; reason != nil {
				p.cursors[unit].waitedFor = reason
			}
		}
		for unit := range p.cursors {
			parts[unit] = nil
		}
	}
	for unit := range parts {
		for p, alerts := range alertsIn {
			c := cmp.Or(p.cursors[unit], p.cursors[s.filters.enclosing(unit)])
			parts[unit] = append(parts[unit], c.answered(o.Batch, alerts)...)
		}
		slices.Sort(parts[unit])
	}
	return o.Narrow(parts)
}

func (s *cursorSet) isEmpty() bool {
	for range s.all() {
		return false
	}
	return true
}

func (s *cursorSet) hasFormer() bool {
	for _, p := range s.partitions {
		if len(p.former) > 0 {
			return true
		}
	}
	return false
}

// stopAt puts a unit's cursor at the first alert that it has not answered, unless it is further behind.
// own has the indexes of the batch's alerts that are in this partition, and stop is the index at which the unit was stopped.
func (p *inputPartition) stopAt(unit engine.Unit, alerts []batch.Alert, own []int, stop int, revision uint64) {
	answered, _ := slices.BinarySearch(own, stop)
	alert := &alerts[own[min(answered, len(own)-1)]]
	next := engine.PositionOf(alert)
	if answered == len(own) {
		next = engine.PositionAfter(alert)
	}
	p.fallBehind(unit, next, alert.Clock, revision)
	p.checked = nil // an edit may have made the unit share a cursor, from a later batch on
}

// fallBehind puts a unit's cursor at an alert that arrived at some time, unless it is further behind or has yet to start.
func (p *inputPartition) fallBehind(unit engine.Unit, next engine.Position, arrived time.Time, revision uint64) {
	if c := p.cursors[unit]; c == nil || c.Start == nil && next.Before(c.Next) {
		p.add(catchup.Cursor{
			Unit: unit, Topic: p.Topic, TopicID: p.topicID, Partition: p.Partition.Partition,
			Next: next, Time: arrived, Revision: revision,
		})
	}
}

// answered returns those of a partition's alerts that its unit has answered in their batch. With no cursor, that is all of them.
func (c *cursor) answered(alerts []batch.Alert, own []int) []int {
	switch {
	case c == nil:
		return own
	case c.Start != nil:
		return nil
	}
	n := 0
	for n < len(own) && engine.PositionOf(&alerts[own[n]]).Before(c.Next) {
		n++
	}
	return own[:n]
}
