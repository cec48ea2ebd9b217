package engine

import (
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// NewFormula returns a formula that computes what a query selects from one row. The caller says which columns it writes.
// The plan must be over whole tables. If it is at fault, the error is a *diag.Diagnostic.
func NewFormula(plan *filterplan.Query) (*catalog.Formula, error) {
	first, err := newRowQuery(plan)
	if err != nil {
		return nil, err
	}
	var idle sync.Pool // so that each core has a query of its own
	idle.Put(first)
	compute := func(clock time.Time, in, out []value.Value) (_ []value.Value, err error) {
		query, ok := idle.Get().(*rowQuery)
		if !ok {
			if query, err = newRowQuery(plan); err != nil {
				return nil, err
			}
		}
		defer idle.Put(query)
		return query.run(clock, in, out)
	}
	return &catalog.Formula{Reads: first.reads, Compute: compute}, nil
}
