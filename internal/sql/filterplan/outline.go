package filterplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Outline is one SELECT of a filter, taken apart so that each join and each condition can be tested on its own.
// That is how a user is told why an alert did not match, and how many alerts each condition lets through.
type Outline struct {
	Joins []Joined
	Terms []Term
	// Inner is set if a later outline reads the rows of this one.
	Inner bool
	// Onward says what a stateful query does with the rows of an outline that is not Inner.
	Onward Onward

	query *Query
	// output is set if the rows are results of a stateful query. It selects those results from an alert.
	output *tree.Query
}

// Term is one top-level condition of a filter.
type Term struct {
	// Text is the condition as its author wrote it.
	Text string
	Test *tree.Expr
	// Table, if set, is the table whose rows the condition chooses. The condition is then part of that join.
	Table    *tree.Relation
	Operands []Operand
}

// Joined is one table in a filter's FROM.
type Joined struct {
	// Text is the table as its author wrote it. It is empty if the planner added the table.
	Text string
	// Required is set if an alert may have no rows in the table, and then gives no result.
	Required bool
	// Optional is set for a LEFT JOIN.
	Optional bool
	// Outlined is set if the table's rows are those of the Inner outline that comes before this one.
	Outlined bool

	table tree.Table
}

// Holds reports whether an operand reads a column of the table.
func (j *Joined) Holds(o Operand) bool {
	return o.Value.Find(func(e *tree.Expr) bool { return e.Kind == tree.Column && e.Relation == j.table.Rows }) != nil
}

// Onward says what a stateful query does with the rows that pass an outline.
type Onward int

// If rows go several ways, the greatest of these values applies.
const (
	// Nowhere is for rows that go no further.
	Nowhere Onward = iota
	// Sifted rows stay separate, but whether one gives a result depends on other rows, as with OVER.
	Sifted
	// Mingled rows may be combined with other rows into one result, as in a window.
	Mingled
)

// Stream returns the stream that the outline reads.
func (o *Outline) Stream() *catalog.Stream { return o.query.Stream }

// Outlines returns an outline for each arm of the query's UNION ALL. Before each come the outlines of the SELECTs that it reads.
// If the query is in MariaDB's dialect, translated lists the conditions of each arm. Otherwise it is nil.
func (q *Query) Outlines(translated [][]Term) (outlines []*Outline) {
	for i, arm := range q.Tree.Arms {
		switch {
		case arm.From == nil: // The arm reads no alert.
		case translated == nil:
			outlines = append(outlines, q.nativeOutlines(arm)...)
		default:
			outlines = append(outlines, q.outline(arm.From, slices.Clone(translated[i]), nameOf))
		}
	}
	return outlines
}

// nativeOutlines returns the outline of a SELECT, after the outlines of any SELECTs from which it takes the alerts.
func (q *Query) nativeOutlines(arm *tree.Select) []*Outline {
	o := q.outline(arm.From, termsOf(arm), (*tree.Table).Typed)
	inner := alertsWithin(arm.From[0], 0)
	if inner == nil || tree.KeepsRight(arm.From) {
		return []*Outline{o}
	}
	o.Joins[0].Outlined = true
	outlines := q.nativeOutlines(inner)
	outlines[len(outlines)-1].Inner = true
	return append(outlines, o)
}

// alertsWithin returns the SELECT that a subquery or a WITH table stands for, if that is not compound and its first table
// is the alerts themselves or another such SELECT. Otherwise it returns nil.
func alertsWithin(t *tree.Table, depth int) *tree.Select {
	const maxDepth = 4
	q := t.Query
	if t.Rows != nil && t.Rows.With != nil {
		q = t.Rows.With.Query
	}
	if q == nil || len(q.Arms) > 1 || q.Arms[0].From == nil || depth == maxDepth {
		return nil
	}
	first := q.Arms[0].From[0]
	if isMain(first) || alertsWithin(first, depth+1) != nil {
		return q.Arms[0]
	}
	return nil
}

func isMain(t *tree.Table) bool { return t.Stored() != nil && t.Stored().Main }

// outline returns the outline of one SELECT. describe returns the text that is shown for a table.
func (q *Query) outline(from []*tree.Table, terms []Term, describe func(*tree.Table) string) *Outline {
	o := &Outline{query: q, Terms: terms}
	if tree.KeepsRight(from) {
		// A later table can bring back an alert that an earlier one has lost, so the tables can only be tested together.
		all := tree.Table{Span: from[0].Span, Nested: from}
		if last := from[len(from)-1]; last.Source == all.Source {
			all.To = max(all.To, last.To)
		}
		o.Joins = []Joined{{Text: all.Typed(), Required: true, table: all}}
		return o
	}
	for _, t := range from {
		j := Joined{Text: describe(t), Optional: t.Join.KeepsLeft(), table: *t}
		j.Required = (!isMain(t) || t.On != nil) && !j.Optional
		// A term that chooses this table's rows moves into the join.
		o.Terms = slices.DeleteFunc(o.Terms, func(term Term) bool {
			if term.Table == nil || term.Table != t.Rows {
				return false
			}
			j.Text = term.Text
			j.table.On = tree.And(append(tree.Conjuncts(j.table.On), term.Test)...)
			return true
		})
		o.Joins = append(o.Joins, j)
	}
	return o
}

// nameOf returns a table's name, without its alias or its join.
func nameOf(t *tree.Table) string {
	switch {
	case t.Stored() != nil:
		return t.Stored().Name
	case t.Rows != nil && t.Rows.With != nil:
		return t.Rows.With.Name.Text
	}
	return "a subquery"
}

// Then returns the outline of next, a filter over one table whose rows are those that pass o. rows selects those from an alert.
// Then also returns the query that selects the rows of next from an alert.
func (o *Outline) Then(rows *tree.Query, next *Query) (*Outline, *tree.Query) {
	subqueries := map[*tree.Relation]*tree.Relation{}
	for _, t := range tree.Tables(next.Tree) {
		if t.Stored() != nil {
			subqueries[t.Rows] = &tree.Relation{Columns: t.Rows.Columns}
		}
	}
	whole := tree.Rewriter{
		Expr: func(e *tree.Expr) *tree.Expr {
			if e.Kind != tree.Column || subqueries[e.Relation] == nil {
				return nil
			}
			moved := *e
			moved.Relation = subqueries[e.Relation]
			return &moved
		},
		Table: func(t *tree.Table) {
			if subqueries[t.Rows] != nil {
				t.Span, t.Query, t.Rows = tree.Span{}, rows, subqueries[t.Rows]
			}
		},
	}.OfQuery(next.Tree)
	arm := whole.Arms[0]
	outer := o.query.outline(arm.From, termsOf(arm), (*tree.Table).Typed)
	outer.Joins[0].Outlined = true
	return outer, whole
}
