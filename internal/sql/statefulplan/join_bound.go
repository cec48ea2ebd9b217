package statefulplan

import (
	"math"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// A join of two streams can forget a row only once no partner can still come. This file finds the bounds in time that say when.

// bound narrows the range in which the right row's time minus the left row's must lie.
func (j *joining) bound(least, most int64) {
	j.least = max(j.least, least)
	j.most = min(j.most, most)
}

// takeWindows applies ksqlDB's WITHIN, and Kinesis's stream OVER (RANGE INTERVAL ... PRECEDING).
func (j *joining) takeWindows() {
	if within := j.right.Within; within != nil {
		if j.kind != intervalJoin {
			panic(within.Errorf("WITHIN is for a join of two streams"))
		}
		j.bound(-interval(within.Before), interval(within.After))
	}
	left, right := j.core.From[0].Over, j.right.Over
	if j.kind == intervalJoin && (left != nil || right != nil) {
		j.bound(-lookBack(right), lookBack(left))
	}
}

// lookBack returns the length of Kinesis's window on a stream, or zero if that is nil.
func lookBack(w *tree.Window) int64 {
	if w == nil {
		return 0
	}
	f := w.Frame
	if f == nil || f.Unit != "RANGE" || f.Start.Side != "PRECEDING" || f.Start.Distance == nil || w.Partition != nil {
		panic(w.Errorf("the window of a join is RANGE INTERVAL ... PRECEDING"))
	}
	return interval(f.Start.Distance)
}

// comparison is x op y, where op is one of =, <, <=, > and >=.
type comparison struct {
	x  *tree.Expr
	op string
	y  *tree.Expr
}

// mirrors gives, for each operator of a comparison, the one that means the same with the operands exchanged.
var mirrors = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (c comparison) mirrored() comparison { return comparison{c.y, mirrors[c.op], c.x} }

// comparisonsIn returns the comparisons that a term consists of: one, or two for BETWEEN. It returns nil for any other term.
func comparisonsIn(term *tree.Expr) []comparison {
	switch args := term.Args; {
	case term.Is(tree.Operator, tree.OpBetween):
		return []comparison{{args[0], ">=", args[1]}, {args[0], "<=", args[2]}}
	case term.Kind == tree.Operator && mirrors[term.Text] != "":
		return []comparison{{args[0], term.Text, args[1]}}
	}
	return nil
}

// takeTimeBound applies a term if it compares the two sides' times, and reports whether it does.
// The operator then tests the term on milliseconds, whatever form each time has.
func (j *joining) takeTimeBound(term *tree.Expr) bool {
	comparisons := comparisonsIn(term)
	if comparisons == nil {
		return false
	}
	// Nothing is changed in j until all the comparisons are known to be bounds.
	times := j.times
	least, most := int64(math.MinInt64), int64(math.MaxInt64)
	for _, c := range comparisons {
		x, xIsTime := j.moment(c.x)
		y, yIsTime := j.moment(c.y)
		if !xIsTime || !yIsTime || x.side == y.side || !j.comparesTimes(x, y, c.op) {
			return false
		}
		op := c.op
		if x.side == leftSide {
			x, y = y, x
			op = mirrors[op]
		}
		for _, m := range []moment{x, y} {
			if times[m.side] != nil && spelling(times[m.side]) != spelling(m.time) {
				return false // An earlier bound goes by another time of this side.
			}
			times[m.side] = m.time
		}
		// The comparison now reads: right time - left time op limit.
		limit := y.offset - x.offset
		switch op {
		case "=":
			least = max(least, limit)
			most = min(most, limit)
		case ">=":
			least = max(least, limit)
		case ">":
			least = max(least, limit+1)
		case "<=":
			most = min(most, limit)
		case "<":
			most = min(most, limit-1)
		}
	}
	j.times = times
	j.bounds = append(j.bounds, term)
	j.bound(least, most)
	return true
}

// comparesTimes keeps a comparison of two ids from passing for a bound, since an integer column may be either an id or a time.
// Such a column is taken for a time only in an inequality, and only if that has an offset or follows another bound.
func (j *joining) comparesTimes(x, y moment, op string) bool {
	mayBeID := func(m moment) bool {
		c := j.inputs[m.side].find(m.time)
		return c != nil && c.typ.Base == value.Integer && c.time != nil && c.time.isOrdinaryColumn()
	}
	if !mayBeID(x) && !mayBeID(y) {
		return true
	}
	return op != "=" && (x.offset != 0 || y.offset != 0 || j.times[x.side] != nil)
}

// moment is a time of one side, plus an offset in milliseconds.
type moment struct {
	side   int
	time   *tree.Expr
	offset int64
}

// moment reads an expression as one side's time, plus or minus any lengths of time. It returns false if e is not of that form.
func (j *joining) moment(e *tree.Expr) (moment, bool) {
	e = unwrapped(e)
	switch {
	case e.Is(tree.Operator, "+") || e.Is(tree.Call, "time_add"):
		return j.shifted(e.Args[0], e.Args[1], 1)
	case e.Is(tree.Operator, "-"):
		return j.shifted(e.Args[0], e.Args[1], -1)
	}
	side := j.sideOf(e)
	if !isOneSide(side) || j.unordered[j.inputs[side].node] {
		return moment{}, false
	}
	t := j.inputs[side].timing(e)
	if !j.impliesTime(t) {
		return moment{}, false
	}
	m := moment{side: side, time: e}
	if !t.retime {
		m.offset = t.lead
	}
	return m, true
}

// shifted returns the moment that is base + sign * length.
func (j *joining) shifted(base, length *tree.Expr, sign int64) (moment, bool) {
	m, ok := j.moment(base)
	if !ok {
		return moment{}, false
	}
	offset, ok := j.inputs[m.side].length(m.time, length)
	m.offset += sign * offset
	return m, ok
}
