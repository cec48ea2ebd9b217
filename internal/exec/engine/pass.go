package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/prune"
)

const (
	// ownerShare is how many filters' time limits one owner has for a batch.
	// Otherwise many filters, each just within its own limit, could stall everyone.
	ownerShare = 3
	// maxOutcomeBytes is the size at which an outcome is delivered early, so that memory does not grow with the number of filters.
	maxOutcomeBytes = 16 << 20
)

// pass is one run of all filters over a batch.
type pass struct {
	*Engine
	batch    *batch.Batch
	alerts   []batch.Alert // a copy, which outlasts the batch
	out      *Outcome
	payloads payloads
	visible  visibility
	spent    []spending     // by owner
	stopped  map[Unit]int   // becomes the outcome's Stopped
	waiting  map[Unit]error // becomes the outcome's Waiting

	// burstUsed is how much of batchBurst the filters have used so far.
	burstUsed time.Duration

	// partitions lists those of the batch. It is nil until it is needed.
	partitions []batch.Partition

	// These become the outcome's Times and Timed.
	times map[string][]int64
	timed []*Filter

	// untimed counts the last of the outcome's Runs, which have no Time yet. See skip.
	untimed int
	// charged is the reading of the batch's clock up to which filters have been charged.
	charged time.Duration
	// shared is the batch's Uncharged time when the last filter ended. That work serves all filters, so it counts against no owner.
	shared time.Duration
}

func (e *Engine) pass(b *batch.Batch, out *Outcome) error {
	e.pruner.Begin(b)
	out.Runs = make([]Run, 0, len(e.filters))
	p := &pass{
		Engine:   e,
		batch:    b,
		alerts:   slices.Clone(b.Alerts),
		out:      out,
		payloads: payloads{batch: b},
		spent:    make([]spending, len(e.owners)),
		shared:   b.Uncharged,
	}
	p.visible = newVisibility(p.alerts, e.opts.Restriction)
	p.stopSliceIfSpent()
	b.Patience = e.schedule.Patience
	if err := p.runAll(); err != nil {
		return err
	}
	if slice := e.schedule.Slice; slice != nil {
		slice.Waited += b.Waited
	}
	if shares := e.schedule.Shares; shares != nil {
		shares.settle(e.owners, p.spent, len(p.alerts))
	}
	p.out.Timed = p.timed
	return p.deliver()
}

// runAll runs each filter in turn, with the batch's clock running.
func (p *pass) runAll() error {
	filters := p.filtersToRun()
	p.startClock()
	defer p.batch.CPU.Stop()
	maySkip := len(unreadableParts(p.batch.Reference)) == 0
	for _, c := range filters {
		if maySkip && c.isPlain && p.pruner.RulesOutAll(&c.pruning) {
			p.skip(c)
			continue
		}
		p.timeSkipped()
		if p.opts.BeforeFilter != nil {
			if err := p.opts.BeforeFilter(); err != nil {
				return err
			}
		}
		if c.Source != nil {
			p.recordEventTimes(c.Filter)
			p.doubtEventTime(c)
		}
		if err := p.run(c); err != nil {
			return err
		}
	}
	p.timeSkipped()
	return nil
}

// skip records the run of a filter for which the indexes leave no alert. In a small batch that is nearly every filter,
// and to read the clock would be most of its cost.
func (p *pass) skip(c *compiled) {
	if !p.isBehindEverywhere(c) {
		p.out.Runs = append(p.out.Runs, Run{Filter: c.Filter, Alerts: p.visible.turnTo(c.Filter)})
		p.untimed++
	}
}

// timeSkipped divides the time since the clock was last read equally among the filters that have been skipped since.
func (p *pass) timeSkipped() {
	if p.untimed == 0 {
		return
	}
	took := p.batch.CPU.Now() - p.charged
	each := took / time.Duration(p.untimed)
	for i := len(p.out.Runs) - p.untimed; i < len(p.out.Runs); i++ {
		p.out.Runs[i].Time = each
	}
	p.charged += took
	p.untimed = 0
}

func (p *pass) startClock() {
	p.batch.CPU.Start()
	p.charged = p.batch.CPU.Now()
}

// run runs one filter over the batch.
func (p *pass) run(c *compiled) error {
	seen := p.visible.turnTo(c.Filter)
	if seen == 0 {
		return p.record(c, 0, batch.Answer{})
	}
	if p.isBehindEverywhere(c) {
		return nil
	}
	if c.err != nil {
		return p.failAll(c, batch.Failure{Err: c.err})
	}
	if err := p.lacksReference(c, p.batch.Reference); err != nil {
		return p.failAll(c, batch.Failure{Err: err})
	}
	ownerLimit := ownerShare * p.opts.TimeLimit
	if c.owner != 0 && p.spent[c.owner].total > ownerLimit && !p.isScheduled(c) {
		err := fmt.Errorf("its owner's filters together reached their time limit of %s for one batch", ownerLimit)
		return p.failAll(c, batch.Failure{Err: err, Overran: true})
	}
	p.searchForKeys(c)
	candidates := p.due(c, p.visible.keep(p.pruner.Candidates(&c.pruning, c.user)))
	if c.Object != "" {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !p.alerts[i].HasName(c.Object) })
	}
	if (len(c.fetches) > 0 || c.Ready != nil) && len(candidates) > 0 {
		var failures []batch.Failure
		candidates, failures = p.fetchFor(c, candidates)
		if len(failures) > 0 {
			if err := p.record(c, seen, batch.Answer{Failures: failures}); err != nil {
				return err
			}
			seen = 0
		}
	}
	if len(candidates) == 0 {
		return p.record(c, seen, batch.Answer{})
	}
	if p.isScheduled(c) {
		return p.askOnSchedule(c, seen, candidates)
	}
	return p.askSQLite(c, seen, candidates)
}

// failAll records that a filter gave no answer for any alert of the batch that it may see.
func (p *pass) failAll(c *compiled, failure batch.Failure) error {
	failure.Alerts = p.visible.keep(p.pruner.Candidates(&prune.Prepared{}, ""))
	return p.record(c, len(failure.Alerts), batch.Answer{Failures: []batch.Failure{failure}})
}

// askSQLite runs a filter's query on the alerts that pruning has left. A large answer comes in parts.
func (p *pass) askSQLite(c *compiled, seen int, candidates []int) error {
	for part := range c.query.Run(p.batch, candidates, p.opts.TimeLimit) {
		if err := p.record(c, seen, part); err != nil {
			return err
		}
		seen = 0
	}
	return nil
}

// record adds a filter's answer, or a part of it, to the outcome. It charges the filter for the time since the last call.
func (p *pass) record(c *compiled, seen int, answer batch.Answer) error {
	p.out.add(c, p.alerts, p.payloads.attach(c.payload, answer))
	took := p.batch.CPU.Now() - p.charged
	if last := len(p.out.Runs) - 1; last >= 0 && p.out.Runs[last].Filter == c.Filter {
		p.out.Runs[last].Time += took
	} else {
		p.out.Runs = append(p.out.Runs, Run{Filter: c.Filter, Alerts: seen, Time: took})
	}
	p.charge(c, took-(p.batch.Uncharged-p.shared))
	p.charged += took
	p.shared = p.batch.Uncharged
	if p.out.bytes < maxOutcomeBytes {
		return nil
	}
	p.batch.CPU.Stop() // no filter pays for the time that the sink takes
	defer p.startClock()
	err := p.deliver()
	p.out = &Outcome{}
	p.payloads.rendered = nil
	return err
}

func (p *pass) deliver() error {
	p.out.Results = sortByAlert(p.out.Results, len(p.alerts))
	p.out.Batch = p.alerts
	p.out.Stopped = maps.Clone(p.stopped)
	p.out.Waiting = maps.Clone(p.waiting)
	p.out.visible = visibility{alerts: p.alerts, restricted: p.visible.restricted}
	p.out.Times = maps.Clone(p.times)
	return p.sink(p.out)
}

// sortByAlert puts results in the order of the input, so that their order too is the same at any batch size.
// It is a counting sort, which is stable and takes linear time.
func sortByAlert(results []Result, alerts int) []Result {
	if slices.IsSortedFunc(results, func(a, b Result) int { return a.Place - b.Place }) { // as those of one filter are
		return results
	}
	next := make([]int, alerts+1) // where each alert's next result goes
	for i := range results {
		next[results[i].Place+1]++
	}
	for i := range alerts {
		next[i+1] += next[i]
	}
	sorted := make([]Result, len(results))
	for _, r := range results {
		sorted[next[r.Place]] = r
		next[r.Place]++
	}
	return sorted
}
