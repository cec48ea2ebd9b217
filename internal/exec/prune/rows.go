package prune

import (
	"math"

	"github.com/skysieve/skysieve/internal/sql/condition"
)

// This file evaluates the nodes that look at an alert's rows in a table, such as its light curve.

// maxCommonRows bounds the rows in all the commonRows of a batch.
const maxCommonRows = 1 << 20

// commonRows are the rows of all the batch's alerts that pass a test which many queries have, such as band = 'g'.
type commonRows struct {
	// asked counts the alerts for which the rows have been wanted. They are found for all once that is half of the batch.
	asked int
	rows  selection
	// starts has the index in rows at which each alert's begin, and then their number. It is nil until they have been found.
	starts []int32
	// guessed is set if some rows were kept because the test could not be computed for them.
	guessed bool
}

// filterSome keeps the alerts of which enough rows pass a test.
func (p *Pruner) filterSome(some *condition.Node, alerts selection) selection {
	p.testingRows = true
	rows := p.selectRows(some.Rows, alerts)
	p.testingRows = false

	kept := 0
	for _, c := range alerts {
		count := rows.countOf(c.alert)
		rows = rows[count:]
		alerts[kept] = c
		kept += bit(count >= int(some.MinRows))
	}
	p.scratchSelections.release(1)
	return alerts[:kept]
}

// aggregate fills out with an aggregate over the rows of each alert, and reports whether the results are exactly SQLite's.
func (p *Pruner) aggregate(n *condition.Node, alerts selection, out []float64) bool {
	if p.testingRows { // The value would have been shared, had there been room.
		return false
	}
	p.testingRows = true
	defer func() { p.testingRows = false }()
	guesses := p.guesses
	rows := p.selectRows(n.Rows, alerts)
	defer p.scratchSelections.release(1)
	if p.guesses != guesses {
		return false
	}

	var values []float64
	if n.Aggregate != condition.Count && len(rows) > 0 {
		values = p.numbersOf(n.Args[0], rows)
		if values == nil || !addsUpExactly(n, values) {
			return false
		}
	}
	start := 0
	for i, c := range alerts {
		count := rows[start:].countOf(c.alert)
		if n.Aggregate == condition.Count {
			out[i] = float64(count)
		} else {
			out[i] = combine(n.Aggregate, values[start:start+count])
		}
		start += count
	}
	return true
}

// selectRows returns, in scratch memory, the rows of some alerts that may pass a test.
func (p *Pruner) selectRows(r *condition.Rows, alerts selection) selection {
	common := p.commonRowsOf(r, len(alerts))
	if common == nil {
		return p.filter(r.Rest, p.filter(r.Common, p.rowsOf(r.Table, alerts)))
	}
	p.guesses += bit(common.guessed)
	rows := p.newSelection(len(common.rows))
	for _, c := range alerts {
		rows = append(rows, common.rows[common.starts[c.alert]:common.starts[c.alert+1]]...)
	}
	return p.filter(r.Rest, rows)
}

// commonRowsOf notes that some rows are wanted for so many alerts. It returns those of all alerts, or nil while that would not pay.
func (p *Pruner) commonRowsOf(r *condition.Rows, alerts int) *commonRows {
	if r.Common == nil {
		return nil
	}
	common := p.common[r.Key]
	if common == nil {
		common = &commonRows{}
		p.common[r.Key] = common
	}
	if common.starts != nil {
		return common
	}
	common.asked += alerts
	if 2*common.asked < len(p.allAlerts) || p.commonCount > maxCommonRows {
		return nil
	}

	guesses := p.guesses
	rows := p.filter(r.Common, p.rowsOf(r.Table, p.allAlerts))
	common.guessed = p.guesses != guesses
	p.commonMemory = append(p.commonMemory, rows...)
	common.rows = p.commonMemory[len(p.commonMemory)-len(rows):]
	p.scratchSelections.release(1)
	p.commonCount += len(rows) + len(p.allAlerts)
	common.starts = make([]int32, len(p.allAlerts)+1)
	for i, c := range p.allAlerts {
		start := common.starts[i]
		common.starts[i+1] = start + int32(common.rows[start:].countOf(c.alert))
	}
	return common
}

// rowsOf returns, in scratch memory, the rows of a table that the user sees for some alerts.
func (p *Pruner) rowsOf(tableIndex int, alerts selection) selection {
	table := p.batch.Tables[tableIndex]
	rows := p.newSelection(len(alerts))
	for _, c := range alerts {
		start, end := table.Rows(int(c.alert), p.user)
		for row := start; row < end; row++ {
			rows = append(rows, candidate{alert: c.alert, row: int32(row)})
		}
	}
	p.scratchSelections.replaceLast(rows) // it may have grown
	return rows
}

// addsUpExactly reports whether a float64 can stand in for the int64 in which SQLite adds up integers.
func addsUpExactly(n *condition.Node, values []float64) bool {
	if n.Args[0].Kind == condition.KindReal || n.Aggregate == condition.Least || n.Aggregate == condition.Greatest {
		return true
	}
	magnitude := 0.0
	for _, x := range values {
		magnitude += math.Abs(coalesce(x, 0))
	}
	// Mixed values are added as integers up to the first real, and then as reals. Both ways agree while the integers are small.
	return magnitude < condition.ExactLimit/2
}

// combine computes an aggregate, other than a count, of those of some values that are not NULL.
func combine(aggregate condition.Aggregate, values []float64) float64 {
	switch aggregate {
	case condition.Least:
		return extreme(values, -1)
	case condition.Greatest:
		return extreme(values, +1)
	}
	total, count := sum(values)
	switch {
	case aggregate == condition.Total:
		return total
	case count == 0:
		return math.NaN()
	case aggregate == condition.Average:
		return total / float64(count)
	}
	return total
}

// extreme returns the first of the values that are furthest in the direction of a sign.
func extreme(values []float64, sign float64) float64 {
	best := math.NaN()
	for _, x := range values {
		if sign*x > sign*best || math.IsNaN(best) {
			best = x
		}
	}
	return best
}

// sum adds numbers up by the same steps as SQLite, which are those of Kahan, Babuška and Neumaier. So it agrees to the last bit.
func sum(values []float64) (total float64, count int) {
	lost := 0.0 // what rounding has taken from total
	for _, x := range values {
		if math.IsNaN(x) {
			continue
		}
		count++
		next := total + x
		if math.Abs(total) > math.Abs(x) {
			lost += (total - next) + x
		} else {
			lost += (x - next) + total
		}
		total = next
	}
	if math.IsNaN(lost) || math.IsInf(lost, 0) {
		return total, count
	}
	return total + lost, count
}
