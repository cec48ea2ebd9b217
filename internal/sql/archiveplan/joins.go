package archiveplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file has the part of checkWithinObject that looks at the items of a FROM.

// checkOuterJoins refuses a join that would give the same rows once for each object.
func (c *cutter) checkOuterJoins() {
	afterObject := false
	for _, t := range c.arm.From {
		isObjects := dependsOnObject(t)
		if t.Join.KeepsLeft() && isObjects && !afterObject || t.Join.KeepsRight() && !isObjects {
			c.refuse(t.Span, "this join asks which rows match no object at all")
		}
		afterObject = afterObject || isObjects
	}
}

// checkPairs looks at the joins of a SELECT that do not compare ids. A plain list of different tables passes,
// as in "FROM objects, sherlock_classifications": nobody means to pair all of their rows.
func (c *cutter) checkPairs(arm *tree.Select) {
	linked := c.linkedTables(arm)
	var earlier []*tree.Table
	for _, t := range tree.Flattened(arm.From) {
		if t.Nested != nil || !hasRowsOfObjects(t) {
			continue
		}
		isSecondUse := hasSameTable(earlier, t)
		if isSecondUse && isSingle(t) {
			c.refuse(t.Span, "a second use of "+t.Stored().Name+" pairs two objects")
		}
		isLinked := c.opts.JoinedOnID || slices.Contains(linked, t.Rows)
		comparesTables := t.On.Find(func(e *tree.Expr) bool { return e.Kind == tree.Column && e.Relation != t.Rows }) != nil
		isPlain := !isSecondUse && !isDerived(t) && !slices.ContainsFunc(earlier, isDerived) && !comparesTables
		if earlier != nil && !isLinked && !isPlain {
			c.doubt(t.Span, "this join pairs only the rows of one object, and not those of different objects")
		}
		earlier = append(earlier, t)
	}
}

// checkCollations warns of a collation that a subquery in FROM gives to a column. It does not pass to the scan's rows.
func (c *cutter) checkCollations() {
	for _, t := range c.arm.From {
		for _, part := range withInputs(t) {
			tree.Walk(part, func(n tree.Node) bool {
				sub, ok := n.(*tree.Select)
				if !ok {
					return true
				}
				if i := slices.IndexFunc(sub.Items, func(item tree.Item) bool { return isCollation(item.Expr) }); i >= 0 {
					c.warn(sub.Items[i].Expr.Errorf("outside this subquery, only ON and WHERE follow its COLLATE").
						WithHint("Repeat it where you sort or group."))
				}
				return true
			})
		}
	}
}

// namedTable returns the survey's table that an item of a FROM names. It returns nil for a call or a subquery.
func namedTable(t *tree.Table) *catalog.Table {
	if stored := t.Stored(); stored != nil && stored.Call == nil {
		return stored
	}
	return nil
}

// hasRowsOfObjects reports whether plain SQL would see the rows of all objects in an item of a FROM. A table function has no such meaning.
func hasRowsOfObjects(t *tree.Table) bool {
	isCall := isStored(t) || t.Rows != nil && t.Rows.Function != ""
	return namedTable(t) != nil || !isCall && dependsOnObject(t)
}

// isDerived reports whether an item that hasRowsOfObjects is a subquery or a WITH table.
func isDerived(t *tree.Table) bool { return namedTable(t) == nil }

// hasSameTable reports whether some items of a FROM name the survey's table that another item does.
func hasSameTable(from []*tree.Table, t *tree.Table) bool {
	return namedTable(t) != nil && slices.ContainsFunc(from, func(other *tree.Table) bool { return other.Stored() == t.Stored() })
}

// isSingle reports whether an item of a FROM is a table in which an object has at most one row.
func isSingle(t *tree.Table) bool { return namedTable(t) != nil && t.Stored().Single }
