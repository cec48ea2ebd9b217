package statefulplan

import (
	"math"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// The results of sideOf. The first two are also indexes into the arrays of a joining.
const (
	noSide    = -1
	leftSide  = 0
	rightSide = 1
	bothSides = 2
)

func isOneSide(side int) bool { return side == leftSide || side == rightSide }

// joining compiles the join of two sides. It sorts each term of ON and WHERE into one of three kinds: a condition on one
// side alone, a bound on the two rows' times, or a condition on the pair.
type joining struct {
	*block
	// right is the item of FROM that has the join's clauses.
	right  *tree.Table
	kind   joinKind
	inputs [2]*relation
	// outer is set for a side whose rows are results even if they have no partner.
	outer [2]bool
	// own has, for each side, the terms that its rows must meet before they are joined.
	own [2][]*tree.Expr
	// keys has, for each side, the values that must equal those of the other side.
	keys [2][]item
	// times has, for each side, the time that the join goes by. It is nil for the event time.
	times [2]*tree.Expr
	// The right row's time minus the left row's must be from least to most. bounds are the terms that say so.
	least, most int64
	bounds      []*tree.Expr
	// on has the terms that SQLite tests on each pair.
	on []*tree.Expr
}

// join joins the next side to b.in, which has all the sides before it. later are the sides that follow.
func (b *block) join(next side, later []side) *relation {
	t := next.tables[0]
	// UNNEST and json_each may take a value of either side, so they come after the join.
	var after []*tree.Table
	if i := slices.IndexFunc(next.tables, func(t *tree.Table) bool { return t.Rows != nil && t.Rows.Function != "" }); i > 0 {
		next.tables, after = next.tables[:i], next.tables[i:]
	}
	j := &joining{
		block:  b,
		right:  t,
		inputs: [2]*relation{b.in, b.side(next, b.Meaning.Strict || b.in.hasWindowEnd())},
		outer:  [2]bool{leftSide: t.Join.KeepsLeft(), rightSide: t.Join.KeepsRight()},
		least:  math.MinInt64,
		most:   math.MaxInt64,
	}
	j.kind = j.chooseKind()
	j.takeWindows()
	for _, term := range tree.Conjuncts(t.On) {
		j.takeFromOn(term)
	}
	// A later right join brings back rows with NULL for both these sides, and WHERE must see those.
	mustWait := slices.ContainsFunc(later, func(s side) bool { return s.tables[0].Join.KeepsRight() })
	b.terms = slices.DeleteFunc(b.terms, func(term *tree.Expr) bool { return !mustWait && j.takeFromWhere(term) })
	if j.kind == intervalJoin && (j.least == math.MinInt64 || j.most == math.MaxInt64) {
		j.dropBounds()
	}
	return b.withItems(j.build(), after)
}

// takeFromOn applies a term of ON.
func (j *joining) takeFromOn(term *tree.Expr) {
	// A row of an outer side that fails ON is still a result, so it cannot be dropped beforehand.
	side := j.sideOf(term)
	if j.canFilter(side) && !j.outer[side] {
		j.own[side] = append(j.own[side], term)
		return
	}
	j.addPairTerm(term)
}

// takeFromWhere applies a term of WHERE in this join, if that gives the same results as applying it afterwards.
// It reports whether it has.
func (j *joining) takeFromWhere(term *tree.Expr) bool {
	side := j.sideOf(term)
	switch {
	case j.canFilter(side) && !j.outer[1-side]:
		j.own[side] = append(j.own[side], term)
	case side == bothSides && j.outer == [2]bool{}:
		j.addPairTerm(term)
	default:
		return false
	}
	return true
}

// canFilter reports whether side is a single one whose rows can be filtered before the join. Those that are looked up never are.
func (j *joining) canFilter(side int) bool {
	return side == leftSide || side == rightSide && !j.kind.looksUp()
}

// addPairTerm applies a term to pairs of rows.
func (j *joining) addPairTerm(term *tree.Expr) {
	if j.kind == intervalJoin && j.takeTimeBound(term) {
		return
	}
	j.addKey(term)
	j.on = append(j.on, term)
}

// addKey makes a key of a term that equates a value of each side. A key only narrows the search: SQLite still tests the term.
func (j *joining) addKey(term *tree.Expr) {
	if !term.Is(tree.Operator, "=") || term.Find(func(e *tree.Expr) bool { return e.Is(tree.Operator, tree.OpCollate, tree.OpRow) }) != nil {
		return
	}
	x, y := j.sideOf(term.Args[0]), j.sideOf(term.Args[1])
	if isOneSide(x) && isOneSide(y) && x != y {
		j.keys[x] = append(j.keys[x], j.inputs[x].item(term.Args[0]))
		j.keys[y] = append(j.keys[y], j.inputs[y].item(term.Args[1]))
	}
}

// sideOf returns the side whose columns an expression reads, or bothSides.
// It returns noSide if the expression reads no column, or reads one that neither side has.
func (j *joining) sideOf(e *tree.Expr) int {
	var uses [2]bool
	elsewhere, hasSubquery := false, false
	own := map[*tree.Relation]bool{} // the tables of its subqueries
	for _, t := range tree.Tables(e) {
		own[t.Rows] = true
	}
	tree.Walk(e, func(n tree.Node) bool {
		part, ok := n.(*tree.Expr)
		switch {
		case !ok || !needsRow(part) || own[part.Relation] || part.Is(tree.Call, "proctime"):
		case part.Kind == tree.Subquery:
			hasSubquery = true
		case j.inputs[leftSide].gives(part):
			uses[leftSide] = true
		case j.inputs[rightSide].gives(part):
			uses[rightSide] = true
		default:
			elsewhere = elsewhere || !hasSubquery || part.Relation != nil
		}
		return true
	})
	// A subquery that names no side is over the light curve of the side that reads a survey.
	survey := slices.IndexFunc(j.inputs[:], func(r *relation) bool { return r.stream != nil && r.stream.Identity != nil })
	if hasSubquery && survey >= 0 && uses == [2]bool{} {
		uses[survey] = true
	}
	switch {
	case elsewhere || staysAboveJoin(e, survey >= 0):
		return noSide
	case uses[leftSide] && uses[rightSide]:
		return bothSides
	case uses[leftSide]:
		return leftSide
	case uses[rightSide]:
		return rightSide
	}
	return noSide
}

// gives reports whether an expression is one of the relation's columns, or the ROWTIME of one of its tables.
func (r *relation) gives(e *tree.Expr) bool {
	return e.Relation != nil && r.has(e.Relation) || r.find(e) != nil
}

// build adds the join to the graph, once all its terms have been sorted.
func (j *joining) build() *relation {
	out := &relation{}
	left := j.addInput(out, leftSide)
	right := j.addInput(out, rightSide)
	keys, widths := len(j.keys[leftSide]), [2]int{len(left.columns()), len(right.columns())}
	var on *filterplan.Query
	if j.on != nil {
		on = j.planSelection(out, []item{one()}, j.on)
	}
	if j.kind == regularJoin {
		op := &dataflow.RegularJoin{Keys: keys, Widths: widths, On: on, Outer: j.outer, Retracts: [2]bool{left.updating, right.updating}}
		out.node = j.add(op, left.node, right.node)
		out.keyed, out.updating = op.Updates(), op.Updates()
		j.unordered[out.node] = true
	} else {
		out.node = j.add(&dataflow.Join{
			Keys: keys, Widths: widths, On: on, Outer: j.outer,
			Latest: j.kind.looksUp(), Versioned: j.kind == temporalJoin, Least: j.least, Most: j.most,
		}, left.node, right.node)
		j.unordered[out.node] = j.unordered[left.node]
	}
	out.node.Key = strings.Join(spellings(j.keys[leftSide]), ", ")
	return out
}

// addInput adds the node that selects what the join needs of one side: its keys, its time, and the columns that the block
// reads. It also appends the side's tables to out.
func (j *joining) addInput(out *relation, side int) *relation {
	input := j.inputs[side]
	timeItem := input.timeItem(j.times[side])
	lead := slices.Concat(j.keys[side], []item{timeItem})
	if j.kind == regularJoin {
		lead = j.keys[side]
		if lead == nil {
			lead = []item{one()}
		}
	}
	tables, items := j.kept(input, j.kind == regularJoin)
	rows := j.project(input, slices.Concat(lead, items), j.own[side])
	switch {
	case j.kind == temporalJoin && side == rightSide:
		j.chooseTime(timeItem.time, j.right.Span) // The operator reads each version's time from its column.
	case j.kind == temporalJoin || j.kind == intervalJoin:
		rows = j.timeBy(rows, len(lead)-1, timeItem)
	}
	for _, t := range tables {
		for i, c := range t.columns {
			t.columns[i].time = j.timingAfter(side, c.time)
		}
	}
	out.tables = slices.Concat(out.tables, []table{{rows: &tree.Relation{}, columns: make([]column, len(lead))}}, tables)
	return rows
}

// timingAfter returns the timing that a side's column has after the join. A pair that is bounded in time carries the later time
// of its two rows. A row that has looked something up keeps its own.
func (j *joining) timingAfter(side int, t *timing) *timing {
	switch {
	case j.kind.looksUp() && side == leftSide:
		return t
	case j.kind != intervalJoin || t == nil || t.opaque:
		return nil
	}
	return &timing{sources: t.sources, retime: true, endsWindow: t.endsWindow}
}
