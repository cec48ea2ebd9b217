package archiveplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// As in a filter, the tables and the subqueries of a scan show the rows of one object at a time. That is also what plain SQL means
// if the query compares their ids. If it does not, it is refused where it plainly means another object, and else gets a warning.
// Package filterplan has refused some such forms already.

// checkWithinObject refuses, or warns of, a SELECT whose scan means something else than it does in plain SQL.
func (c *cutter) checkWithinObject() {
	c.checkPairs(c.arm)
	tested := map[*tree.Query]bool{} // the subqueries of EXISTS
	for _, part := range withInputs(&tree.Query{Arms: []*tree.Select{c.arm}, OrderBy: c.orderBy}) {
		tree.Walk(part, func(n tree.Node) bool {
			switch n := n.(type) {
			case *tree.Expr:
				c.checkSameObject(n)
				if n.Is(tree.Subquery, tree.OpExists) {
					tested[n.Query] = true
				}
			case *tree.Query:
				for _, sub := range n.Arms {
					if sub != c.arm {
						c.checkPairs(sub)
						c.checkSubquery(n, sub, tested[n])
					}
				}
			}
			return true
		})
	}
	c.checkOuterJoins()
	c.checkCollations()
	c.checkTotals()
}

func (c *cutter) refuse(at tree.Span, what string) {
	panic(at.Errorf("%s, and here the tables show one object at a time", what).WithHint("%s", filterplan.AcrossObjects(c.Stream)))
}

func (c *cutter) doubt(at tree.Span, message string) {
	c.warn(at.Errorf("%s", message).WithHint("If that is what you mean, you can say so by comparing the ids. %s", filterplan.AcrossObjects(c.Stream)))
}

// checkSameObject refuses a comparison that lets the ids of two tables differ.
func (c *cutter) checkSameObject(e *tree.Expr) {
	comparison := e
	switch {
	case e.Is(tree.Operator, tree.OpNot) && e.Args[0].Is(tree.Operator, "=", tree.OpIs):
		comparison = e.Args[0]
	case !e.IsComparison() || e.Text == "=":
		return
	}
	if c.isID(comparison.Args[0]) && c.isID(comparison.Args[1]) {
		c.refuse(e.Span, "this pairs two objects")
	}
}

// checkSubquery looks at an arm of a subquery that is not tied to the outer query's object. isTested says that it is that of an EXISTS.
func (c *cutter) checkSubquery(q *tree.Query, sub *tree.Select, isTested bool) {
	if !slices.ContainsFunc(sub.From, hasRowsOfObjects) || c.isCorrelated(sub) {
		return
	}
	selects := func(test func(tree.Item) bool) bool { return slices.ContainsFunc(sub.Items, test) }
	namesID := selects(func(item tree.Item) bool { return !item.Starred && c.isID(item.Expr) })
	givesIDs := !isTested && (namesID || selects(func(item tree.Item) bool { return item.Starred }))
	if givesIDs && q.Limit == nil && c.keepsObjectsApart(sub) {
		return // what matters is how it is joined
	}
	if namesID && q.Limit != nil {
		c.refuse(q.Limit.Span, "this LIMIT chooses among objects")
	}
	for _, term := range tree.Conjuncts(sub.Where) {
		if !givesIDs && c.choosesObject(term) {
			c.refuse(term.Span, "this subquery asks for another object")
		}
	}
	if len(sub.From) == 1 && isSingle(sub.From[0]) {
		table := sub.From[0].Stored()
		counts := len(sub.Items) == 1 && sub.Items[0].Expr.Find(isCount) != nil // a filter's test of whether there is a row
		combines := selects(func(item tree.Item) bool { return combinesRows(item.Expr) })
		if combines && !counts || sub.GroupBy != nil || q.OrderBy != nil && len(q.Arms) == 1 {
			c.refuse(sub.Span, "an object has only one row in "+table.Name+", so this subquery combines objects")
		}
		if sub.Where == nil && table.Column(c.Stream.Identity.Object[0]) < 0 {
			return // it has no id to compare, and the author chooses no other row
		}
	}
	sharesTable := slices.ContainsFunc(sub.From, func(t *tree.Table) bool { return hasSameTable(c.arm.From, t) })
	if !isTested || sharesTable { // nobody asks whether a whole table has any row
		c.doubt(sub.Span, "this subquery sees only each object's own rows, and not the whole archive's")
	}
}

// keepsObjectsApart reports whether what a SELECT gives for one object does not depend on the rows of others.
func (c *cutter) keepsObjectsApart(sub *tree.Select) bool {
	spansObjects := func(e *tree.Expr) bool {
		if isAggregate(e) {
			return !c.hasIDKey(sub)
		}
		return e.Aggregate != nil && !slices.ContainsFunc(e.Aggregate.Over.Partition, c.isID)
	}
	return (sub.GroupBy == nil || c.hasIDKey(sub)) &&
		!slices.ContainsFunc(sub.Items, func(item tree.Item) bool { return item.Expr.Find(spansObjects) != nil })
}

func isCount(e *tree.Expr) bool { return e.Is(tree.Call, "count") }

// choosesObject reports whether a condition requires the id to equal a constant, or to be in a list of them.
func (c *cutter) choosesObject(e *tree.Expr) bool {
	if !e.Is(tree.Operator, "=", tree.OpIn) || len(e.Args) < 2 {
		return false
	}
	x, y := e.Args[0], e.Args[1]
	return c.isID(x) && isConstant(y) || e.Text == "=" && c.isID(y) && isConstant(x)
}

func isConstant(e *tree.Expr) bool {
	return e.Find(func(part *tree.Expr) bool { return part.Kind == tree.Column || part.Query != nil }) == nil
}

// checkTotals refuses a subquery beside a total of several objects. It would show the rows of just one of them.
func (c *cutter) checkTotals() {
	if len(c.aggregates) == 0 || c.hasIDKey(c.arm) {
		return
	}
	for _, e := range c.laterExprs() {
		if c.arm.GroupBy != nil && !combinesRows(e) {
			continue // it may be a key
		}
		e.Walk(func(part *tree.Expr) bool {
			isKey := slices.ContainsFunc(c.arm.GroupBy, func(key *tree.Expr) bool { return tree.Equal(key, part) })
			if !isKey && part.Query != nil && dependsOnObject(part) {
				c.refuse(part.Span, "this subquery stands beside a total of several objects")
			}
			return !isAggregate(part) && !isKey
		})
	}
}
