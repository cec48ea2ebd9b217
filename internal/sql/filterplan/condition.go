package filterplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// The pruning condition of a filter must hold for every alert that the filter matches. It may hold for others too, since
// SQLite has the last word. So whatever is not understood here becomes a nil node, which rules nothing out.

const (
	// maxNodes bounds a condition, because testing it cannot be interrupted. What is past the bound is left to SQLite.
	maxNodes = 2400
	// rowWeight is what a node counts for in addition, if it is tested on each row of a table.
	rowWeight = 7
)

// deriver derives the pruning condition of one query.
type deriver struct {
	*planner
	// required has the stream's tables of which every result has a row.
	required []*tree.Relation
	// selected has what the columns of a subquery in FROM or of a WITH table stand for. An entry is nil if that is not known.
	selected map[*tree.Relation][]*tree.Expr
	// withs has the query of each WITH table, except for those that are being looked into.
	withs map[*tree.Relation]*tree.With
	// rows is the table whose rows are being tested one by one, if any. inSubquery is set if it is a subquery's, and not a joined one.
	rows       *tree.Relation
	inSubquery bool
	// group is the subquery whose selected value is being derived, if any. It has the rows of the aggregates there.
	group *tree.Select
	// exact is set while a test must be nil rather than leave anything out.
	exact bool
	// nodes counts toward maxNodes.
	nodes int
}

// overRows derives a node in which the columns of a table's rows can be read.
func (d *deriver) overRows(rows *tree.Relation, inSubquery bool, derive func() *condition.Node) *condition.Node {
	outerRows, wasInSubquery, outerGroup := d.rows, d.inSubquery, d.group
	d.rows, d.inSubquery, d.group = rows, inSubquery, nil
	defer func() { d.rows, d.inSubquery, d.group = outerRows, wasInSubquery, outerGroup }()
	return derive()
}

// exactly derives a test that holds just where SQLite finds it true, or else returns nil.
func (d *deriver) exactly(derive func() *condition.Node) *condition.Node {
	wasExact := d.exact
	d.exact = true
	defer func() { d.exact = wasExact }()
	return derive()
}

// isFull counts one more node, and reports whether the condition is now too large.
func (d *deriver) isFull() bool {
	d.nodes++
	if d.rows != nil {
		d.nodes += rowWeight
	}
	return d.nodes > maxNodes
}

var comparisons = map[string]condition.Comparison{
	"=": condition.Equal, "<>": condition.Unequal, "<": condition.Less, "<=": condition.AtMost, ">": condition.Greater, ">=": condition.AtLeast,
}

func (d *deriver) predicates(terms []*tree.Expr, not bool) []*condition.Node {
	conditions := make([]*condition.Node, len(terms))
	for i, term := range terms {
		conditions[i] = d.predicate(term, not)
	}
	return conditions
}

// predicate returns a condition that holds wherever e is true or, if not is set, wherever e is false. NULL is neither.
func (d *deriver) predicate(e *tree.Expr, not bool) *condition.Node {
	if e == nil || d.isFull() {
		return nil
	}
	e = d.resolve(e)
	switch {
	case !isTest(e): // Any other value is true unless it is zero.
		return d.compare(condition.Unequal, e, tree.Constant(value.Int(0)), not)
	case e.IsComparison():
		return d.compare(comparisons[e.Text], e.Args[0], e.Args[1], not)
	}
	switch e.Text {
	case tree.OpNot:
		return d.predicate(e.Args[0], !not)
	case tree.OpAnd, tree.OpOr:
		all := (e.Text == tree.OpAnd) != not // Negation exchanges AND and OR.
		return d.junction(all, d.predicates(e.Args, not)...)
	case tree.OpBetween:
		return d.junction(!not, d.compare(condition.AtLeast, e.Args[0], e.Args[1], not), d.compare(condition.AtMost, e.Args[0], e.Args[2], not))
	case tree.OpIn:
		return d.in(e.Args[0], e.Args[1:], not)
	case tree.OpLike:
		return condition.Like(d.value(e.Args[0]), e.Args[1].Value.Text(), not)
	case tree.OpIs:
		return condition.Null(d.value(e.Args[0]), not)
	default:
		return d.exists(e.Query, not)
	}
}

// isTest reports whether an expression has one of the forms of a test that may be understood.
func isTest(e *tree.Expr) bool {
	return e.IsComparison() ||
		e.Is(tree.Operator, tree.OpNot, tree.OpAnd, tree.OpOr, tree.OpBetween, tree.OpIn) ||
		e.Is(tree.Operator, tree.OpLike) && len(e.Args) == 2 && isText(e.Args[1]) ||
		e.Is(tree.Operator, tree.OpIs) && e.Args[1].IsNull() ||
		e.Is(tree.Subquery, tree.OpExists)
}

func isText(e *tree.Expr) bool { return exactValue(e).Kind() == value.KindText }

// junction returns the condition that all of some conditions hold, or else that any of them does.
func (d *deriver) junction(all bool, conditions ...*condition.Node) *condition.Node {
	switch {
	case !all:
		return condition.Or(conditions...)
	case d.exact && slices.Contains(conditions, nil):
		return nil
	}
	return condition.And(conditions...)
}

func (d *deriver) compare(c condition.Comparison, x, y *tree.Expr, not bool) *condition.Node {
	if not {
		c = c.Opposite()
	}
	if folded := withoutNoCase(y); folded != y && isText(folded) && c == condition.Equal {
		return condition.EqualFold(d.value(x), folded.Value.Text())
	}
	x, y = d.resolve(x), d.resolve(y)
	switch {
	case x.Is(tree.Subquery, ""):
		return d.compareSubquery(c, x.Query, y)
	case y.Is(tree.Subquery, ""):
		return d.compareSubquery(c.Reversed(), y.Query, x)
	case d.isTimeColumn(x) && isText(y):
		return condition.CompareTime(c, d.Stream, x.Index, exactValue(y))
	case d.isTimeColumn(y) && isText(x):
		return condition.CompareTime(c.Reversed(), d.Stream, y.Index, exactValue(x))
	}
	left, right := d.value(x), d.value(y)
	// In a join, such a comparison is nearly always that of the object's id with itself, which rules nothing out.
	if columns := condition.CompareColumns(c, left, right); columns != nil && d.inSubquery {
		return columns
	}
	return condition.Compare(c, left, right)
}

// isTimeColumn reports whether an expression is a TIMESTAMP or a DATE in the stream's main table, of which every result has a row.
func (d *deriver) isTimeColumn(e *tree.Expr) bool {
	isOwn := e.Kind == tree.Column && slices.Contains(d.required, e.Relation) && e.Relation.Stored == d.Stream.Tables[0]
	return isOwn && e.Index < len(e.Relation.Stored.Columns) && (e.Column().Type == value.Timestamp || e.Column().Type == value.Date)
}

// in tests for a member of a set of constants if it can, and otherwise compares with each item in turn.
func (d *deriver) in(x *tree.Expr, list []*tree.Expr, not bool) *condition.Node {
	// SQLite takes a lone subquery for a set of values, however many brackets are around it.
	if len(list) == 1 && list[0].Kind == tree.Subquery {
		return nil
	}
	items := make([]*condition.Node, len(list))
	for i, item := range list {
		items[i] = condition.Constant(exactValue(item))
	}
	if set := condition.In(d.value(x), items, not); set != nil {
		return set
	}
	for i, item := range list {
		items[i] = d.compare(condition.Equal, x, item, not)
	}
	return d.junction(not, items...)
}
