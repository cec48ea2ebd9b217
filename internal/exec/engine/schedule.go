package engine

import (
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// Schedule lets slow filters be late instead of failing. With one, a unit that uses up its time is stopped, and is listed in the
// outcome's Stopped. The caller must then run it over the remaining alerts later, in slices.
// With the zero Schedule, every filter runs over every alert, and fails if it reaches the time limit.
type Schedule struct {
	// Shares, if set, limits the time of each owner's filters.
	Shares *Shares
	// Behind has the partitions in which each unit is behind. It is not run over their alerts.
	// The outcome may still count those alerts as seen or failed: see [Outcome.Narrow].
	Behind map[Unit][]batch.Partition
	// Slice, if set, has only one unit run.
	Slice *Slice
	// Only, if set, has only some units run. Unlike a slice, they run as they would among all the others.
	Only map[Unit]bool
	// Patience, if set, is how long a batch may wait for data to be fetched. A unit whose data is unavailable is stopped too.
	// Without it, a batch waits for as long as the fetching takes, and such a unit fails for the alerts that need the data.
	Patience time.Duration
}

// Slice is a limited stretch of work for a unit that is catching up. Its messages are of one partition.
type Slice struct {
	Unit Unit
	// Without has those of the unit's filters that are not to run, because they are somewhere else in the partition.
	Without map[*Filter]bool
	// From is the first alert to be answered.
	From Position
	// Limit is the time after which a filter is stopped.
	Limit time.Duration
	// Persist has each filter answer its first alert, however long that takes within the engine's TimeLimit.
	// So a slow filter always makes progress, and an endless one fails.
	Persist bool

	// Used is the processor time that the unit has taken so far. Waited is how long it has waited for data to be fetched.
	Used, Waited time.Duration
}

// Includes reports whether a filter is to run at all.
func (s Schedule) Includes(f *Filter) bool {
	if s.Slice != nil {
		return f.Unit() == s.Slice.Unit && !s.Slice.Without[f]
	}
	return s.Only == nil || s.Only[f.Unit()]
}

// filtersToRun returns the filters that the schedule includes. A slice has none unless the batch has some alert for it.
func (p *pass) filtersToRun() (filters []*compiled) {
	slice := p.schedule.Slice
	if slice == nil && p.schedule.Only == nil {
		return p.filters
	}
	if slice != nil && PositionOf(&p.alerts[len(p.alerts)-1]).Before(slice.From) {
		return nil
	}
	for _, c := range p.filters {
		if p.schedule.Includes(c.Filter) {
			filters = append(filters, c)
		}
	}
	return filters
}

// isBehindEverywhere reports whether a filter is behind in all of the batch's partitions, so that it need not even be pruned.
func (p *pass) isBehindEverywhere(c *compiled) bool {
	if len(p.schedule.Behind) == 0 {
		return false
	}
	behind := p.schedule.Behind[c.Unit()]
	if behind == nil {
		return false
	}
	if p.partitions == nil {
		for i := range p.alerts {
			if in := p.alerts[i].Origin.In(); !slices.Contains(p.partitions, in) {
				p.partitions = append(p.partitions, in)
			}
		}
	}
	return !slices.ContainsFunc(p.partitions, func(in batch.Partition) bool { return !slices.Contains(behind, in) })
}

// stopSliceIfSpent ends a slice that has had its time in earlier batches, as one over a message of very many alerts may.
func (p *pass) stopSliceIfSpent() {
	if slice := p.schedule.Slice; slice != nil && slice.Used > slice.Limit {
		p.stop(slice.Unit, 0)
	}
}

// due returns those of some alerts, given by their indexes, over which a filter is to be run now.
func (p *pass) due(c *compiled, alerts []int) []int {
	if len(alerts) == 0 || p.schedule.Slice == nil && len(p.schedule.Behind) == 0 && len(p.stopped) == 0 {
		return alerts
	}
	unit := c.Unit()
	if end, stopped := p.stopped[unit]; stopped {
		before, _ := slices.BinarySearch(alerts, end)
		alerts = alerts[:before]
	}
	if slice := p.schedule.Slice; slice != nil {
		for len(alerts) > 0 && PositionOf(&p.alerts[alerts[0]]).Before(slice.From) {
			alerts = alerts[1:]
		}
	}
	if behind := p.schedule.Behind[unit]; behind != nil {
		alerts = slices.DeleteFunc(slices.Clone(alerts), func(i int) bool { return slices.Contains(behind, p.alerts[i].Origin.In()) })
	}
	return alerts
}

// stop records that a unit has given no answers from one of the batch's alerts on.
func (p *pass) stop(unit Unit, alert int) {
	if p.stopped == nil {
		p.stopped = map[Unit]int{}
	}
	if earlier, stopped := p.stopped[unit]; !stopped || alert < earlier {
		p.stopped[unit] = alert
	}
}

// isScheduled reports whether a filter is stopped, and not failed, when it runs out of time.
func (p *pass) isScheduled(c *compiled) bool {
	return p.schedule.Slice != nil || p.schedule.Shares != nil && c.owner != 0
}

// timeFor returns the time after which a scheduled filter is stopped.
//
// It may use all that is left of its owner's allowance. If that is gone, it still has an equal part of the allowance.
// So a slow filter does not put its owner's cheap ones behind, and the owner uses at most twice the allowance.
func (p *pass) timeFor(c *compiled) time.Duration {
	if slice := p.schedule.Slice; slice != nil {
		return min(slice.Limit, p.opts.TimeLimit)
	}
	o, spent := p.owners[c.owner], &p.spent[c.owner]
	if spent.allowance == 0 {
		spent.allowance = min(p.schedule.Shares.allowance(o.name, len(p.alerts)), ownerShare*p.opts.TimeLimit)
	}
	own := max(spent.allowance-spent.drawn, spent.allowance/time.Duration(o.filters))
	burst := min(filterBurst, max(batchBurst-p.burstUsed, freeTime))
	return min(own+freeTime, p.shareOf(len(p.alerts))+burst, p.opts.TimeLimit)
}

// shareOf returns an owner's share of time for so many alerts.
func (p *pass) shareOf(alerts int) time.Duration {
	return p.schedule.Shares.perAlert * time.Duration(alerts)
}

// charge adds the time that a filter has just used to its owner's spending.
func (p *pass) charge(c *compiled, used time.Duration) {
	spent := &p.spent[c.owner]
	spent.total += used
	if slice := p.schedule.Slice; slice != nil {
		slice.Used += used
		return
	}
	if used <= freeTime || !p.isScheduled(c) {
		return
	}
	// Pruning and payloads cannot be interrupted. A filter that overspends on those is behind from the next batch.
	if used > p.timeFor(c) {
		p.stop(c.Unit(), len(p.alerts))
	}
	spent.drawn += used - freeTime
	p.burstUsed += max(used-freeTime-p.shareOf(len(p.alerts)), 0)
}

// askOnSchedule is like askSQLite, but stops the filter's unit when its time is up.
func (p *pass) askOnSchedule(c *compiled, seen int, candidates []int) error {
	limit := p.timeFor(c)
	if p.schedule.Behind[c.Unit()] != nil {
		// It has proved slow in another partition. It must not hold up a batch to prove that again in each of the rest.
		limit = min(limit, freeTime+p.shareOf(len(candidates)))
	}
	if slice := p.schedule.Slice; slice != nil && slice.Persist {
		before := slice.Used
		if err := p.askSQLite(c, seen, candidates[:1]); err != nil {
			return err
		}
		limit -= slice.Used - before
		candidates, seen = candidates[1:], 0
		if len(candidates) > 0 && limit <= 0 {
			p.stop(c.Unit(), candidates[0])
			return nil
		}
	}
	for part := range c.query.Run(p.batch, candidates, limit) {
		if last := len(part.Failures) - 1; last >= 0 && part.Failures[last].OutOfTime {
			p.stop(c.Unit(), part.Failures[last].Alerts[0])
			part.Failures = part.Failures[:last]
		}
		if err := p.record(c, seen, part); err != nil {
			return err
		}
		seen = 0
	}
	return nil
}
