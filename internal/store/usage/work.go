package usage

import (
	"time"

	"github.com/skysieve/skysieve/internal/exec/engine"
)

// work is the part of a filter's totals that every batch adds to.
type work struct{ seen, nanoseconds int64 }

func (w *work) add(more work) {
	w.seen += more.seen
	w.nanoseconds += more.nanoseconds
}

func (w *work) totals() Totals { return Totals{Seen: w.seen, Nanoseconds: w.nanoseconds} }

// workOf returns what a run adds to its query's totals. A query that reads a stream twice still sees each alert once.
func workOf(run engine.Run) work {
	if source := run.Filter.Source; source != nil && source.Rereads {
		return work{nanoseconds: int64(run.Time)}
	}
	return work{int64(run.Alerts), int64(run.Time)}
}

// filterWork is one filter's work that has not been written.
type filterWork struct {
	round, earlier     work // of the current round, and of earlier ones
	inRound, isPending bool // whether each of those has had a run
}

// workCounts holds the unwritten work of all filters.
//
// Every batch has a run for each of thousands of filters, nearly always in the same order.
// So a filter is found by its place in the last batch, and a round needs neither look-ups nor garbage.
type workCounts struct {
	byUID  map[string]*filterWork
	places []place
	ran    []*filterWork // those that have had a run in the current round

	// pending is how many filters have work left from earlier rounds.
	pending      int
	pendingSince time.Time
}

type place struct {
	filter *engine.Filter
	work   *filterWork
}

// add counts a batch's runs in the current round.
func (c *workCounts) add(runs []engine.Run) {
	if missing := len(runs) - len(c.places); missing > 0 {
		c.places = append(c.places, make([]place, missing)...)
	}
	for i, run := range runs {
		if c.places[i].filter != run.Filter {
			c.places[i] = place{run.Filter, c.of(run.Filter.UID)}
		}
		w := c.places[i].work
		w.round.add(workOf(run))
		if !w.inRound {
			w.inRound = true
			c.ran = append(c.ran, w)
		}
	}
}

func (c *workCounts) of(uid string) *filterWork {
	if c.byUID == nil {
		c.byUID = map[string]*filterWork{}
	}
	w := c.byUID[uid]
	if w == nil {
		w = &filterWork{}
		c.byUID[uid] = w
	}
	return w
}

// takeRound returns a filter's work in the current round as totals, and forgets it.
func (c *workCounts) takeRound(uid string) Totals {
	w := c.byUID[uid]
	if w == nil {
		return Totals{}
	}
	taken := w.round.totals()
	w.round, w.inRound = work{}, false
	return taken
}

// endRound makes what is left of the round's work pending, or drops it if the round was not kept.
func (c *workCounts) endRound(kept bool) {
	if c.pending == 0 {
		c.pendingSince = time.Now()
	}
	for _, w := range c.ran {
		if kept && w.inRound {
			w.earlier.add(w.round)
			if !w.isPending {
				w.isPending = true
				c.pending++
			}
		}
		w.round, w.inRound = work{}, false
	}
	c.ran = c.ran[:0]
}
