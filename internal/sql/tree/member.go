package tree

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Member returns the column index of the catalog.Member that a bound expression reads, or -1 if it reads none.
// The member is in the table of Args[0]. In a row where the member is not NULL, it is the value of the expression.
func (e *Expr) Member() int {
	typeName, isField := strings.CutPrefix(e.Text, "field_")
	if e.Kind != Call || !isField || len(e.Args) < 2 {
		return -1
	}
	row := e.Args[0]
	if row.Kind != Column || row.Relation.Stored == nil || row.Relation.LookedUp != nil {
		return -1
	}
	isName := func(arg *Expr, name string) bool { return arg.Kind == Literal && arg.Value == value.String(name) }
	table := row.Relation.Stored
	for i, m := range table.Members() {
		if m.Column == row.Index && strings.EqualFold(m.Type.String(), typeName) && slices.EqualFunc(e.Args[1:], m.Path, isName) {
			return len(table.Columns) + i
		}
	}
	return -1
}
