package archiveplan

import (
	"fmt"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// cutter cuts one SELECT in two.
type cutter struct {
	*planner
	arm *tree.Select
	// orderBy is nil if the SELECT is an arm of a UNION or the like, to which the ORDER BY then belongs.
	orderBy []tree.Order
	// aggregates has the calls that combine the SELECT's rows.
	aggregates []*tree.Expr

	// rows are the scan's rows, as the rest of the SELECT reads them. columns says what the filter selects for each of their columns.
	rows    *tree.Relation
	columns []column
	// combining is set if the scan has a Combine.
	combining bool
}

// column is a column of a scan's rows.
type column struct {
	expr *tree.Expr
	// typed is set if it has the affinity and the collation of its expression's type.
	typed bool
	// isKey is set if Combine groups by it. Otherwise merge is the aggregate with which Combine merges it, or "" for any value.
	isKey bool
	merge string
	// collation is the one with which Combine compares it, or "".
	collation string
}

// cut makes a scan of the FROM and the WHERE of one of a query's arms. It returns the rest of the arm, which reads the scan's rows.
// If that is the only arm, it also returns the query's new ORDER BY.
func (p *planner) cut(q *tree.Query, arm *tree.Select) (*tree.Select, []tree.Order) {
	if len(p.Scans) == maxScans {
		panic(arm.Errorf("a query can read the archive at most %d times", maxScans))
	}
	c := &cutter{planner: p, arm: arm, rows: &tree.Relation{}}
	if len(q.Arms) == 1 {
		c.orderBy = q.OrderBy
	}
	c.findAggregates()
	c.checkWithinObject()
	byObject := c.groupsByObject()
	c.combining = !byObject && c.canCombine()
	rowsHaveObjects := byObject || !c.isGrouped()
	breaksTies := len(c.orderBy) > 0 && rowsHaveObjects && !arm.Distinct
	scan := &Scan{WithObject: breaksTies || byObject, Ordered: !breaksTies && rowsHaveObjects}

	rest, orderBy := c.rewriteClauses(byObject)
	c.planFilter(scan)
	if scan.WithObject {
		c.rows.Columns = append(c.rows.Columns, catalog.Column{Name: "#object", Clustered: true})
		object := c.rows.Read(len(c.columns))
		if byObject {
			rest.GroupBy = []*tree.Expr{object}
		}
		if breaksTies { // Rows that tie are then in the same order each time, as paging needs.
			orderBy = append(orderBy, tree.Order{Expr: object})
		}
	}
	table := &catalog.Table{Name: fmt.Sprint("#scan", len(p.Scans)), Columns: c.rows.Columns, Loose: true, Streamed: true}
	rest.From = []*tree.Table{c.from(table, q == p.root)}
	if c.combining {
		scan.Combine = c.planCombine(table)
	}
	if breaksTies && !c.isGrouped() && q == p.root {
		scan.Top = c.top()
	}
	p.Scans = append(p.Scans, scan)
	p.across.Tables = append(p.across.Tables, table)
	return rest, orderBy
}

func (c *cutter) isGrouped() bool { return len(c.aggregates) > 0 || len(c.arm.GroupBy) > 0 }

// rewriteClauses returns the SELECT and its ORDER BY with expressions over the scan's rows. It leaves out FROM and WHERE,
// and also GROUP BY if the groups are objects.
func (c *cutter) rewriteClauses(byObject bool) (rest *tree.Select, orderBy []tree.Order) {
	rest = &tree.Select{Span: c.arm.Span, Operator: c.arm.Operator, Distinct: c.arm.Distinct}
	for _, item := range c.arm.Items {
		item.Expr = c.rewritten(item.Expr)
		rest.Items = append(rest.Items, item)
	}
	for _, term := range c.arm.GroupBy {
		if c.combining {
			rest.GroupBy = append(rest.GroupBy, c.partial(term, nil, column{isKey: true}))
		} else if !byObject {
			rest.GroupBy = append(rest.GroupBy, c.rewritten(term))
		}
	}
	rest.Having = c.rewritten(c.arm.Having)
	for _, term := range c.orderBy {
		term.Expr = c.rewritten(term.Expr)
		orderBy = append(orderBy, term)
	}
	return rest, orderBy
}

// add has the filter select a value, unless it does so already, and returns the expression that reads it from the scan.
func (c *cutter) add(e *tree.Expr, wanted column) *tree.Expr {
	i := slices.IndexFunc(c.columns, func(have column) bool {
		wanted.expr = have.expr
		return have == wanted && tree.Equal(have.expr, e)
	})
	if i < 0 {
		i = len(c.columns)
		wanted.expr = e
		c.columns = append(c.columns, wanted)
		c.rows.Columns = append(c.rows.Columns, catalog.Column{Name: fmt.Sprint("#", i)})
		if wanted.typed {
			c.rows.Columns[i].Type = e.Type.Base
		}
	}
	return c.rows.Read(i)
}

// planFilter sets the scan's Filter and Needs.
func (c *cutter) planFilter(scan *Scan) {
	if c.columns == nil {
		c.add(number(1), column{})
	}
	arm := &tree.Select{Span: c.arm.Span, From: c.arm.From, Where: c.arm.Where}
	for _, col := range c.columns {
		arm.Items = append(arm.Items, tree.Item{Expr: col.expr})
	}
	filter := tree.QueryOf(arm).Enclosed()
	if outer := tree.OuterColumn(filter); outer != nil {
		panic(outer.Errorf("this subquery reads the archive by itself, so it cannot use %s", outer.Typed()).
			WithHint("Move it into the SELECT that reads the objects, where it sees each object's own rows. Or join two subqueries on the id."))
	}
	scan.Filter = diag.Must(filterplan.Plan(&bind.Bound{Query: filter, Meaning: c.meaning}, c.opts.Streams))
	scan.Filter.Raw = true
	c.warn(scan.Filter.Warnings...)
	_, needs, err := c.opts.Describe(scan.Filter)
	scan.Needs = diag.Must(needs, err)
}

// from returns the item of a FROM that gives the rows of the scan's table.
func (c *cutter) from(table *catalog.Table, isOutermost bool) *tree.Table {
	if isOutermost || c.isGrouped() {
		c.rows.Stored, c.rows.Stream = table, c.across
		return &tree.Table{Rows: c.rows}
	}
	// SQLite does not flatten a subquery that has an OFFSET. So in a join it keeps the rows, and does not scan again for each.
	stored := tree.TableOf(c.across, table)
	all := &tree.Select{From: []*tree.Table{stored}}
	for i := range table.Columns {
		all.Items = append(all.Items, tree.Item{Expr: stored.Rows.Read(i)})
	}
	return &tree.Table{Rows: c.rows, Query: &tree.Query{Arms: []*tree.Select{all}, Limit: number(-1), Offset: number(0)}}
}

func number(n int) *tree.Expr { return tree.Constant(value.Int(int64(n))) }

// wholeNumber returns the value of a literal integer, or -1 for any other expression.
func wholeNumber(e *tree.Expr) int {
	if e.Kind == tree.Literal && e.Value.Kind() == value.KindInt {
		return int(e.Value.Int())
	}
	return -1
}
