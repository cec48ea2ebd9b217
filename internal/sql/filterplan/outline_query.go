package filterplan

import (
	"cmp"
	"strconv"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file plans the queries that test the parts of an outline.

// Surviving plans a query that gives rows for the alerts which pass the first so many joins and the first so many terms.
func (o *Outline) Surviving(joins, terms int) (*Query, error) {
	arm := selecting(tree.Constant(value.Int(1)))
	for _, j := range o.Joins[:joins] {
		arm.From = append(arm.From, j.joinedBy(cmp.Or(j.table.Join, tree.Comma)))
	}
	var tests []*tree.Expr
	for _, t := range o.Terms[:terms] {
		tests = append(tests, t.Test)
	}
	arm.Where = tree.And(tests...)
	return o.plan(tree.QueryOf(arm))
}

// Regardless plans a query that selects some values even if the joined tables have no rows. Only the join whose index is
// required must have a row; -1 stands for none. The columns are named #0, #1 and so on.
func (o *Outline) Regardless(values []*tree.Expr, required int) (*Query, error) {
	arm := selecting(values...)
	for i, j := range o.Joins {
		join := tree.Left
		if i == required {
			join = tree.Inner
		}
		arm.From = append(arm.From, j.joinedBy(join))
	}
	return o.plan(tree.QueryOf(arm))
}

// selecting returns a SELECT of some values from a table that has one row, to which others can be joined.
func selecting(values ...*tree.Expr) *tree.Select {
	oneRow := tree.QueryOf(&tree.Select{Items: []tree.Item{{Expr: tree.Constant(value.Int(1))}}})
	arm := &tree.Select{From: []*tree.Table{{Query: oneRow, Rows: &tree.Relation{}}}}
	for i, e := range values {
		arm.Items = append(arm.Items, tree.Item{Expr: e, Name: tree.Named("#" + strconv.Itoa(i))})
	}
	return arm
}

func (j *Joined) joinedBy(join tree.Join) *tree.Table {
	table := j.table
	table.Join = join
	return &table
}

// SetOutput notes that a stateful query makes results of the outline's rows without using its state.
// output selects those results from an alert.
func (o *Outline) SetOutput(output *tree.Query) { o.output = output }

// Output plans the query that was given to SetOutput. It returns nil if there was none.
func (o *Outline) Output() (*Query, error) {
	if o.output == nil {
		return nil, nil
	}
	return o.plan(o.output)
}

func (o *Outline) plan(q *tree.Query) (*Query, error) {
	return Plan(&bind.Bound{Query: q, Meaning: o.query.Meaning}, bind.Streams{User: o.query.User})
}
