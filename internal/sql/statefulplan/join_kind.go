package statefulplan

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// joinKind says which rows a join pairs, and so what it must remember.
type joinKind int

const (
	// intervalJoin pairs the rows of two streams that are near each other in time.
	intervalJoin joinKind = iota
	// regularJoin pairs any rows, and revises its results when they change.
	regularJoin
	// latestJoin looks up, for each row of a stream, the rows that a view has at that moment.
	latestJoin
	// temporalJoin looks up the rows that a view had at the event time of the stream's row.
	temporalJoin
)

func (k joinKind) looksUp() bool { return k == latestJoin || k == temporalJoin }

// chooseKind returns the kind of the join. One of two streams starts as an intervalJoin, but stays so only if it has bounds.
func (j *joining) chooseKind() joinKind {
	left, right := j.inputs[leftSide], j.inputs[rightSide]
	canLookUp := right.keyed && isView(right.node) && !left.updating && !j.outer[rightSide]
	revises := j.isStrictFlink() // Flink looks rows up only if it is told to.
	switch {
	case j.right.AsOf != nil && (canLookUp || right.updating):
		return j.kindAsOf()
	case j.right.AsOf != nil:
		j.warn(j.right.AsOf.Errorf("FOR SYSTEM_TIME AS OF has no effect, since these rows have no key and so no versions").
			WithHint("Declare the table with a PRIMARY KEY."))
	case slices.Contains(j.subqueries, j.right) && readsStream(right.node):
		return regularJoin
	case canLookUp && !j.matchesWindows() && !revises:
		if j.isFlink() {
			j.warn(j.right.Errorf("each row is joined to the latest rows of %s, and unlike in Flink a later change does not revise the result", j.name(rightSide)).
				WithHint("For Flink's meaning, give the query the option 'dialect' = 'flink'. To keep this one, write FOR SYSTEM_TIME AS OF PROCTIME()."))
		}
		return latestJoin
	}
	if left.updating || right.updating {
		return regularJoin
	}
	return intervalJoin
}

// isView reports whether a node's rows come from a view or a changelog, and not from a stream that merely has a key.
func isView(node *dataflow.Node) bool {
	switch op := node.Operator.(type) {
	case *dataflow.Table, *dataflow.Import, *dataflow.Best:
		return true
	case *dataflow.Aggregate:
		return op.Window == nil
	case *dataflow.Map, *dataflow.Expand:
		return isView(node.Inputs[0])
	}
	return false
}

// readsStream reports whether a node's first input leads back to a stream, and not to a stored view or a changelog.
func readsStream(node *dataflow.Node) bool {
	for node.Inputs != nil {
		node = node.Inputs[0]
	}
	_, isSource := node.Operator.(*dataflow.Source)
	return isSource
}

// matchesWindows reports whether the join equates the end of the left rows' window with a value on the right.
// The right row of that window may then come just after the left one, so looking it up would miss it.
func (j *joining) matchesWindows() bool {
	endsLeftWindow := func(e *tree.Expr) bool {
		t := j.inputs[leftSide].timing(unwrapped(e))
		return t != nil && t.endsWindow
	}
	return slices.ContainsFunc(slices.Concat(tree.Conjuncts(j.right.On), j.terms), func(term *tree.Expr) bool {
		return term.Is(tree.Operator, "=") && j.sideOf(term) == bothSides && slices.ContainsFunc(term.Args, endsLeftWindow)
	})
}

// kindAsOf returns the kind of a join to a view that has FOR SYSTEM_TIME AS OF.
func (j *joining) kindAsOf() joinKind {
	asOf, left := j.right.AsOf, j.inputs[leftSide]
	if left.updating || j.outer[rightSide] {
		panic(asOf.Errorf("FOR SYSTEM_TIME AS OF joins a stream to a view or changelog, with JOIN or LEFT JOIN"))
	}
	var t *timing
	if j.sideOf(asOf) == leftSide || isRowtime(asOf) {
		t = left.timing(asOf)
	}
	switch version := j.versionTime(); {
	case t != nil && t.arrival && isRowtime(asOf):
		j.warn(asOf.Errorf("ROWTIME is the time at which these rows arrive, so each is joined to the latest row").
			WithHint("Declare which column is the stream's event time."))
	case t != nil && t.arrival || asOf.Is(tree.Call, "proctime"):
	case t == nil:
		j.warn(asOf.Errorf("%.100s is not the time of these rows, so each is joined to the latest row", spelling(asOf)).
			WithHint("Use the column that the stream declares as its event time."))
	case version == nil:
		j.warn(asOf.Errorf("%s has no event time, so each row is joined to its latest row", j.name(rightSide)).
			WithHint("Declare it with a WATERMARK. A view must select the event time of its stream."))
	default:
		j.times = [2]*tree.Expr{asOf, version}
		return temporalJoin
	}
	return latestJoin
}

// versionTime returns an expression for the time from which each row of the right side holds, or nil if they have no such time.
func (j *joining) versionTime() *tree.Expr {
	for _, c := range j.inputs[rightSide].columns() {
		switch t := c.time; {
		case t == nil || t.arrival || t.isOrdinaryColumn():
		case t.opaque:
			return eventTime()
		default:
			return c.read
		}
	}
	// The rows of a changelog carry their event time even if no column is marked as that, as one that counts seconds is not.
	if changelog := j.scope.Find(j.right.Rows.Derived); changelog != nil && changelog.Time != nil {
		return eventTime()
	}
	return nil
}

// dropBounds turns a join of two streams that lacks a lower or an upper bound in time into a regular one.
func (j *joining) dropBounds() {
	j.kind = regularJoin
	for _, term := range j.bounds {
		j.addPairTerm(term)
	}
	if j.settings.Retention > 0 || j.Meaning.Strict {
		return
	}
	const hint = "Give the query a retention, or bound the join on both sides, as in\n" +
		"  ON ... AND %[2]s.ROWTIME BETWEEN %[1]s.ROWTIME - INTERVAL '1' HOUR AND %[1]s.ROWTIME + INTERVAL '1' HOUR\n" +
		"An alert's own light curve is in detections."
	j.warn(j.right.Errorf("this join has no bound in time, so it remembers both streams for ever").
		WithHint(hint, j.name(leftSide), j.name(rightSide)))
}

// name returns what the query calls one side.
func (j *joining) name(side int) string {
	t := [...]*tree.Table{j.core.From[0], j.right}[side]
	return cmp.Or(t.Rows.Name, "the subquery")
}
