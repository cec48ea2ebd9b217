package archiveplan

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// top returns the Top of the outermost SELECT, which sorts its rows and does not group them.
// It returns nil unless the first term of ORDER BY is a column of the survey, perhaps shifted, with its greatest value first.
func (c *cutter) top() *Top {
	term := c.orderBy[0]
	hasWindow := slices.ContainsFunc(c.laterExprs(), combinesRows)
	rows, isKnown := c.rowsRead()
	if hasWindow || !isKnown || tree.KeepsRight(c.arm.From) {
		return nil
	}
	key := term.Expr
	if key.Kind == tree.Output {
		key = c.arm.Items[key.Index].Expr
	}
	key, isReversed := c.unshifted(key)
	t := c.storedColumn(key)
	nullsFirst := term.Nulls == "FIRST" || term.Nulls == "" && !term.Descending
	if t == nil || term.Descending == isReversed || nullsFirst && t.Join.KeepsLeft() {
		return nil
	}
	return &Top{
		Rows:   rows,
		Column: catalog.Ref{Table: c.Stream.Table(t.Stored().Name), Column: key.Index},
		Index:  slices.IndexFunc(c.columns, func(col column) bool { return tree.Equal(col.expr, key) }),
	}
}

// unshifted returns an expression without the constants that are added to it, and whether it falls as what is left rises.
// For jdnow() - jdmax, it returns jdmax and true.
func (c *cutter) unshifted(e *tree.Expr) (rest *tree.Expr, isReversed bool) {
	e = c.unfolded(e)
	isSum := e.Is(tree.Operator, "+", "-")
	switch {
	case e.Is(tree.Operator, tree.OpNegate):
		rest, isReversed = c.unshifted(e.Args[0])
		return rest, !isReversed
	case isSum && c.isShift(e.Args[1]):
		return c.unshifted(e.Args[0])
	case isSum && c.isShift(e.Args[0]):
		rest, isReversed = c.unshifted(e.Args[1])
		return rest, isReversed != (e.Text == "-")
	}
	return e, false
}

// isShift reports whether an expression is a constant of about the size of a Julian date, or less.
// A much larger one could round different times to the same sum.
func (c *cutter) isShift(e *tree.Expr) bool {
	const largest = 1e7
	if e.Is(tree.Operator, "+", "-") {
		return c.isShift(e.Args[0]) && c.isShift(e.Args[1])
	}
	if f := e.Function(c.Stream); f != nil {
		return f.Clock != nil && f.Returns == value.Double // today's date, in days
	}
	isNumber := e.Value.Kind() == value.KindInt || e.Value.Kind() == value.KindReal
	return e.Kind == tree.Literal && isNumber && math.Abs(e.Value.Real()) < largest
}

// rowsRead returns how many of the outermost SELECT's sorted rows are read, including those that its OFFSET skips.
func (c *cutter) rowsRead() (rows int, isKnown bool) {
	if c.root.Limit == nil {
		return c.opts.MaxRows, true
	}
	count, offset := wholeNumber(c.root.Limit), 0
	if c.root.Offset != nil {
		offset = wholeNumber(c.root.Offset)
	}
	rows = min(count, c.opts.MaxRows) + offset
	return rows, count >= 0 && offset >= 0 && rows > 0
}
