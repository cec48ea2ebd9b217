package statefulplan

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// This file warns of forms that are accepted, since stored queries may have them, but do not do what they seem to.

// warnOfCollations warns of a COLLATE on a value that the block groups, sorts or tells apart. Operators compare texts byte by byte.
func (b *block) warnOfCollations() {
	compared := slices.Clone(b.core.GroupBy)
	for _, selected := range b.core.Items {
		if b.core.Distinct {
			compared = append(compared, selected.Expr)
		}
		selected.Expr.Walk(func(e *tree.Expr) bool {
			if e.Aggregate != nil && (e.Aggregate.Distinct || e.Is(tree.Call, "min", "max")) {
				compared = append(compared, e.Args...)
			}
			if isOver(e) {
				compared = append(compared, e.Aggregate.Over.Partition...)
				for _, o := range e.Aggregate.Over.OrderBy {
					compared = append(compared, o.Expr)
				}
			}
			return true
		})
	}
	for _, e := range compared {
		b.warnOfCollation(e)
	}
}

// warnOfCollation warns if a value that an operator compares has a COLLATE.
func (c *compiler) warnOfCollation(e *tree.Expr) {
	if e.Is(tree.Operator, tree.OpCollate) && e.Args[1].Text != "binary" {
		c.warn(e.Errorf("COLLATE has no effect where the rows of a stream are grouped or ranked").WithHint("Use lower() or rtrim() in its place."))
	}
}

// warnOfOtherWindows warns of a call such as TUMBLE_START(...) whose arguments are not those of the window w that the block groups by.
func (b *block) warnOfOtherWindows(w *tree.TimeWindow) {
	anySelected(b.core, func(e *tree.Expr) bool {
		if !isWindowBound(e) || len(e.Args) < 2 {
			return false
		}
		lengths := slices.DeleteFunc([]*tree.Expr{w.Slide, w.Size, w.Offset}, func(length *tree.Expr) bool { return length == nil })
		if !strings.HasPrefix(e.Text, string(w.Kind)) || !slices.EqualFunc(e.Args[1:], lengths, tree.Equal) {
			b.warn(e.Errorf("this gives a bound of the window that the query groups by, though its arguments describe another").
				WithHint("Give it the same arguments as that window has."))
		}
		return false
	})
}
