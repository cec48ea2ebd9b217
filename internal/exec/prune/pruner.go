// Package prune rules alerts out of a query before SQLite sees them.
//
// The planner gives each query a pruning condition, which every alert that the query matches must meet (see package
// condition). A [Pruner] evaluates such conditions over the columns of a batch, at about a nanosecond for each row, and
// SQLite is asked only about the alerts that remain. The pruner may keep an alert that does not match, but it never
// rules out one that does: whatever it cannot compute exactly as SQLite would, it keeps.
//
// A condition is evaluated in two passes. First, bitmap indexes answer the thresholds on values that many queries test,
// for 64 alerts at a time. Then the whole condition is evaluated, one node at a time, over the selection of alerts that
// is left. Columns, expressions, tests and aggregates that several queries have in common are computed once for each batch.
package prune

import (
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/sqlrunner"
)

// Pruner evaluates the conditions of many queries over one batch after another. It is not safe for concurrent use.
type Pruner struct {
	math *sqlrunner.Math

	batch     *batch.Batch
	allAlerts selection
	words     int // in a bitmap that has a bit for each alert

	// These describe the call of Candidates that is in progress.
	user        string
	testingRows bool // selections hold rows of a table, and not alerts
	// guesses counts the times that a test has kept candidates because it could not be computed. It is then not exact.
	guesses int
	result  []int

	// These hold what queries have in common, with an entry for each alert of the batch.
	numbers  columnCache[condition.Key, float64]
	values   columnCache[condition.Key, value.Value]
	hashes   columnCache[condition.Key, uint32]
	verdicts columnCache[verdictKey, verdict]
	indexes  []*index

	// common has the rows that queries have in common. They lie end to end in commonMemory, and commonCount measures them.
	common       map[condition.Key]*commonRows
	commonMemory selection
	commonCount  int

	// These hold intermediate results, so that evaluating a condition does not allocate them.
	scratchNumbers    scratch[float64]
	scratchSelections scratch[candidate]
}

// New returns a pruner that has no batch yet. The caller must close it.
func New() *Pruner {
	return &Pruner{math: sqlrunner.NewMath(), common: map[condition.Key]*commonRows{}}
}

// Close frees the pruner.
func (p *Pruner) Close() { p.math.Close() }

// Begin forgets the previous batch and starts on b, which must not change until the next call of Begin.
func (p *Pruner) Begin(b *batch.Batch) {
	p.batch = b
	p.allAlerts = p.allAlerts[:0]
	for i := range b.Alerts {
		p.allAlerts = append(p.allAlerts, candidate{alert: int32(i)})
	}
	p.numbers.reset()
	p.values.reset()
	p.hashes.reset()
	p.verdicts.reset()
	p.words = (len(b.Alerts) + 63) / 64
	for _, ix := range p.indexes {
		ix.below, ix.tried = ix.below[:0], false
	}
	clear(p.common)
	p.commonMemory = p.commonMemory[:0]
	p.commonCount = 0
}

// Candidates returns the indexes of the batch's alerts that may meet the condition of a user's query, in increasing order.
// It leaves the condition's stages to [Pruner.Narrow]. The slice is valid until the next call.
func (p *Pruner) Candidates(c *Prepared, user string) (alerts []int) {
	defer func() {
		// A feature that computes a column may panic. SQLite will meet the same panic, and fail only the alerts concerned.
		if recover() != nil {
			alerts = p.alertsOf(p.allAlerts)
		}
	}()
	p.turnTo(user)
	sel := p.selectByIndex(&c.bounds)
	sel = p.filter(c.root, sel)
	return p.alertsOf(sel)
}

// Narrow returns those of some alerts that may pass a test in a user's query. It may overwrite the result of an earlier call.
func (p *Pruner) Narrow(test *condition.Node, user string, alerts []int) (kept []int) {
	defer func() {
		if recover() != nil { // as in Candidates
			kept = alerts
		}
	}()
	p.turnTo(user)
	sel := p.newSelection(len(alerts))
	for _, alert := range alerts {
		sel = append(sel, candidate{alert: int32(alert)})
	}
	return p.alertsOf(p.filter(test, sel))
}

// turnTo gets ready to evaluate a test for a user.
func (p *Pruner) turnTo(user string) {
	p.user = user
	p.testingRows = false
	p.scratchNumbers.releaseTo(0)
	p.scratchSelections.releaseTo(0)
}

func (p *Pruner) alertsOf(sel selection) []int {
	p.result = p.result[:0]
	for _, c := range sel {
		p.result = append(p.result, int(c.alert))
	}
	return p.result
}
