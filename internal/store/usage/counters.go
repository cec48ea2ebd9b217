package usage

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// FlushEvery is how long the counts of alerts seen and time spent may wait to be written.
// Every filter has those in every batch, so with thousands of filters they would be far more to write than the results.
const FlushEvery = time.Second

// With thousands of filters those counts wait longer, by flushPerFilter for each, up to maxFlushEvery.
const (
	flushPerFilter = 500 * time.Microsecond
	maxFlushEvery  = 5 * time.Second
)

// Counters counts what filters do on one stream, and turns the counts into usage records. It is not safe for concurrent use.
//
// It works in rounds, of which each is any number of calls to Add, then Records, and then EndRound.
type Counters struct {
	stream string

	// These are of the current round. A filter that only saw alerts has no entry, unless flushing is set.
	entries  map[string]*entry // by uid
	status   *StreamStatus
	flushing bool // the round's records include all that is pending

	work workCounts
	// filled names the tables that an earlier round has reported as filled.
	filled []string
}

// NewCounters returns the counters of a stream. A declared stream is named with its owner, as in "ann.readings".
func NewCounters(stream string) *Counters {
	return &Counters{stream: stream, entries: map[string]*entry{}}
}

func (c *Counters) entry(uid string) *entry {
	e := c.entries[uid]
	if e == nil {
		e = &entry{UID: uid}
		c.entries[uid] = e
	}
	return e
}

func (c *Counters) addStatus(update StreamStatus) {
	if c.status == nil {
		c.status = &StreamStatus{}
	}
	c.status.add(update)
}

// Add counts an outcome that has been published.
func (c *Counters) Add(o *engine.Outcome) {
	now := time.Now().UTC()
	c.work.add(o.Runs)
	for i := range o.Results {
		r := &o.Results[i]
		e := c.entry(r.Filter.UID)
		e.Matched++
		e.Delivered++
		e.Bytes += int64(r.Size())
		e.LastMatch = now
	}
	for _, f := range o.Failures {
		c.addFailure(f, now)
	}
	for _, late := range o.Late {
		c.entry(late.Filter.UID).add(Totals{Late: 1})
	}
	for _, ahead := range o.Ahead {
		c.entry(ahead.Filter.UID).add(Totals{Ahead: 1})
	}
	for _, d := range o.Doubts {
		c.entry(d.Filter.UID).addDoubts(&Doubts{d.Filter.Version, engine.Doubts{d.About: d.Message}})
	}
	for _, state := range o.States {
		c.entry(state.Filter.UID).add(Totals{StateBytes: new(int64(state.Bytes)), HeldRows: new(int64(state.HeldRows)), Windows: &state.Windows})
	}
	if slices.ContainsFunc(o.Filled, func(table string) bool { return !slices.Contains(c.filled, table) }) {
		c.addStatus(StreamStatus{Filled: o.Filled})
	}
	if len(o.Unreadable) > 0 {
		first := o.Unreadable[0]
		c.addStatus(StreamStatus{Unreadable: fmt.Sprintf("%s: %.500s", first.Message.Origin, first.Err.Error()), UnreadableAt: now})
	}
}

func (c *Counters) addFailure(f engine.Failure, now time.Time) {
	counts := Totals{
		LastFailure: &Failure{Version: f.Filter.Version, Time: now, Alerts: len(f.Alerts), Error: fmt.Sprintf("%.500s", f.Err.Error())},
	}
	if f.Withheld > 0 {
		counts.Matched = int64(f.Withheld)
		counts.Withheld = int64(f.Withheld)
		counts.LastMatch = now
	} else {
		counts.Failed = int64(len(f.Alerts))
	}
	e := c.entry(f.Filter.UID)
	e.add(counts)
	e.Missed = e.Missed.Union(batch.RangesOf(f.Alerts))
	if errors.Is(f.Err, engine.ErrQuota) {
		e.Quota = now
	}
}

// AddAnswered notes that a filter has answered some offsets that it had missed, as a resumed stateful query does.
func (c *Counters) AddAnswered(uid string, offsets batch.Ranges) {
	e := c.entry(uid)
	e.Answered = e.Answered.Union(offsets)
}

// AddGaps notes offsets that Kafka deleted before they could be read.
func (c *Counters) AddGaps(gaps batch.Ranges) {
	if len(gaps) > 0 {
		c.addStatus(StreamStatus{Gaps: gaps, GapAt: time.Now().UTC()})
	}
}

// TakeMissed returns the offsets that a filter has missed in this round, and leaves them out of the round's records.
func (c *Counters) TakeMissed(uid string) batch.Ranges {
	e := c.entries[uid]
	if e == nil {
		return nil
	}
	missed := e.Missed
	e.Missed = nil
	return missed
}

// Pending reports whether earlier rounds have left counts unwritten.
func (c *Counters) Pending() bool { return c.work.pending > 0 }

// Records returns the usage records of this round. They include the pending counts if those are due, or if all is set.
func (c *Counters) Records(all bool) [][]byte {
	wait := min(max(FlushEvery, time.Duration(c.work.pending)*flushPerFilter), maxFlushEvery)
	c.flushing = all || c.Pending() && time.Since(c.work.pendingSince) >= wait
	if c.flushing {
		for uid, w := range c.work.byUID {
			if w.inRound || w.isPending {
				c.entry(uid).add(w.earlier.totals())
			}
		}
	}
	for uid, e := range c.entries {
		e.add(c.work.takeRound(uid))
	}
	return marshalRecords(c.stream, c.status, slices.Collect(maps.Values(c.entries)))
}

// EndRound ends a round. If it was not kept, as when its transaction was aborted, its counts are dropped, since its input comes again.
func (c *Counters) EndRound(kept bool) {
	if kept && c.flushing {
		c.work = workCounts{}
	}
	c.work.endRound(kept)
	if kept && c.status != nil {
		c.filled = union(c.filled, c.status.Filled)
	}
	clear(c.entries)
	c.status = nil
}
