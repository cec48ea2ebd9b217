package engine

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// Unit is what can fall behind by itself: one plain filter, or all of one owner's source operators on a stream.
// Those stay together, because the results of a join or a view can depend on the order in which their rows are interleaved.
// A source operator that is Alone counts as a plain filter.
type Unit struct {
	Owner string `json:"owner"`
	// UID is the plain filter's. It is empty for source operators.
	UID string `json:"uid,omitempty"`
}

// Unit returns the unit to which the filter belongs. An edit does not change it.
func (f *Filter) Unit() Unit {
	if f.Source != nil && !f.Source.Alone {
		return Unit{Owner: f.Owner}
	}
	return f.OwnUnit()
}

// OwnUnit returns the unit of the filter's query alone. The source operators of a new query are that unit until they have caught up
// with their owner's others.
func (f *Filter) OwnUnit() Unit { return Unit{Owner: f.Owner, UID: f.UID} }

// unitAmong returns the filter's own unit if parts has that, and otherwise its usual one.
func (f *Filter) unitAmong(parts map[Unit][]int) Unit {
	if _, isApart := parts[f.OwnUnit()]; isApart {
		return f.OwnUnit()
	}
	return f.Unit()
}

// Position is the place of an alert in its partition: the offset of its message, and its index among that message's alerts.
type Position struct {
	Offset int64 `json:"offset"`
	Index  int   `json:"index,omitempty"`
}

// PositionOf returns the position of an alert.
func PositionOf(a *batch.Alert) Position { return Position{a.Origin.Offset, a.Index} }

// PositionAfter returns the first position that comes after an alert.
func PositionAfter(a *batch.Alert) Position { return Position{a.Origin.Offset, a.Index + 1} }

// Before reports whether p comes before another position of the same partition.
func (p Position) Before(other Position) bool {
	return cmp.Or(cmp.Compare(p.Offset, other.Offset), cmp.Compare(p.Index, other.Index)) < 0
}

// Narrow makes it as if some units had been run over only a part of the batch. parts has, for each such unit,
// the indexes of the alerts that count, in order. It returns the outcomes to deliver in place of o, of which o is the last.
// A filter goes by the part of its [Filter.OwnUnit], if that has one.
//
// A stateful query learns how far it has read from an outcome's Batch. So source operators that have a part of the batch
// get an outcome of their own, whose Batch is that part.
func (o *Outcome) Narrow(parts map[Unit][]int) []*Outcome {
	o.narrowRuns(parts)
	o.narrowFailures(parts)
	var outcomes []*Outcome
	for unit, part := range parts {
		if len(part) > 0 && o.FeedsState() && o.hasSourcesOf(unit, parts) {
			outcomes = append(outcomes, o.sourcesOver(unit, parts))
		}
	}
	o.Results = slices.DeleteFunc(o.Results, func(r Result) bool {
		part, narrowed := parts[r.Filter.unitAmong(parts)]
		_, counts := slices.BinarySearch(part, r.Place)
		return narrowed && (!counts || r.Filter.Source != nil)
	})
	o.Timed = slices.DeleteFunc(slices.Clone(o.Timed), func(f *Filter) bool {
		_, narrowed := parts[f.unitAmong(parts)]
		return narrowed
	})
	return append(outcomes, o)
}

// hasSourcesOf reports whether a unit is made of source operators, as far as the outcome has anything to say of it.
func (o *Outcome) hasSourcesOf(unit Unit, parts map[Unit][]int) bool {
	isOwn := func(f *Filter) bool { return f.Source != nil && f.unitAmong(parts) == unit }
	return unit.UID == "" || slices.ContainsFunc(o.Timed, isOwn) || slices.ContainsFunc(o.Runs, func(r Run) bool { return isOwn(r.Filter) })
}

// narrowRuns corrects how many alerts each filter has seen.
func (o *Outcome) narrowRuns(parts map[Unit][]int) {
	kept := o.Runs[:0]
	for _, run := range o.Runs {
		part, narrowed := parts[run.Filter.unitAmong(parts)]
		if narrowed && len(part) == 0 {
			continue
		}
		if narrowed && run.Alerts > 0 {
			o.visible.turnTo(run.Filter)
			run.Alerts = len(o.visible.keep(part))
		}
		kept = append(kept, run)
	}
	o.Runs = kept
}

func (o *Outcome) narrowFailures(parts map[Unit][]int) {
	kept := o.Failures[:0]
	for _, f := range o.Failures {
		if part, narrowed := parts[f.Filter.unitAmong(parts)]; narrowed {
			counts := make(map[*batch.Alert]bool, len(part))
			for _, i := range part {
				counts[&o.Batch[i]] = true
			}
			f.Alerts = slices.DeleteFunc(f.Alerts, func(a *batch.Alert) bool { return !counts[a] })
			if len(f.Alerts) == 0 {
				continue
			}
		}
		kept = append(kept, f)
	}
	o.Failures = kept
}

// sourcesOver returns an outcome that has only a unit's source operators, and only its part of the alerts.
func (o *Outcome) sourcesOver(unit Unit, parts map[Unit][]int) *Outcome {
	part := parts[unit]
	own := &Outcome{Batch: pick(o.Batch, part), Times: map[string][]int64{}}
	for column, times := range o.Times {
		own.Times[column] = pick(times, part)
	}
	for _, f := range o.Timed {
		if f.unitAmong(parts) == unit {
			own.Timed = append(own.Timed, f)
		}
	}
	for _, r := range o.Results {
		if r.Filter.unitAmong(parts) != unit {
			continue
		}
		if place, counts := slices.BinarySearch(part, r.Place); counts {
			r.Place = place
			r.Alert = &own.Batch[place]
			own.Results = append(own.Results, r)
		}
	}
	return own
}

func pick[T any](items []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = items[index]
	}
	return picked
}
