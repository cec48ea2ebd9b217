package shortcut

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// sharedCalls evaluates each call once for a row, however often a query repeats it.
// Queries often do, since WHERE cannot name a selected value, and each arm of a CASE has its own test.
type sharedCalls struct {
	all []*sharedCall
	// row counts the rows, from 1.
	row uint64
}

// sharedCall is a call, with its last result and the number of the row which that is for.
type sharedCall struct {
	expr   *tree.Expr
	row    uint64
	result value.Value
	ok     bool
}

// beginRow outdates all the results.
func (s *sharedCalls) beginRow() { s.row++ }

// once returns a shortcut that evaluates a call only if no equal call has been evaluated for the row. s may be nil.
func (s *sharedCalls) once(e *tree.Expr, evaluate catalog.Shortcut) catalog.Shortcut {
	if s == nil {
		return evaluate
	}
	i := slices.IndexFunc(s.all, func(other *sharedCall) bool { return tree.Equal(other.expr, e) })
	if i < 0 {
		i, s.all = len(s.all), append(s.all, &sharedCall{expr: e})
	}
	call := s.all[i]
	return func(row []value.Value) (value.Value, bool) {
		if call.row != s.row {
			call.result, call.ok = evaluate(row)
			call.row = s.row
		}
		return call.result, call.ok
	}
}
