package engine

import (
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// maxRemembered bounds the answers that a Predicate keeps.
const maxRemembered = 1 << 15

// Predicate is a condition in SQL on one row of a table. SQLite evaluates it, and its answers are remembered.
// It is safe for concurrent use, also while a filter is running, and need not be closed.
type Predicate struct {
	// Warnings are about the condition's text.
	Warnings []*diag.Diagnostic

	mu      sync.RWMutex
	answers map[string]bool // by the encoded values of the columns that it reads
	query   *rowQuery
}

// NewPredicate compiles a condition on a table's columns. If the condition is at fault, the error is a *diag.Diagnostic.
func NewPredicate(table *catalog.Table, functions []*catalog.Function, condition string) (*Predicate, error) {
	stream := &catalog.Stream{Name: table.Name, Tables: []*catalog.Table{table}, Functions: functions}
	test, err := parse.Expression(diag.Whole("", condition))
	if err != nil {
		return nil, err
	}
	streams := bind.Streams{All: []*catalog.Stream{stream}, Default: stream.Name}
	bound, err := bind.Query(tree.QueryOf(&tree.Select{
		Span:  test.Span,
		Items: []tree.Item{{Expr: tree.Constant(value.Int(1))}},
		From:  []*tree.Table{{Path: []tree.Ident{tree.Named(table.Name)}}},
		Where: test,
	}), bind.Scope{Streams: streams})
	if err != nil {
		return nil, err
	}
	plan, err := filterplan.PlanWhole(bound, streams)
	if err != nil {
		return nil, err
	}
	if len(plan.Uses) > 0 {
		return nil, test.Errorf("it cannot use the %s", plan.Uses[0])
	}
	query, err := newRowQuery(plan)
	if err != nil {
		return nil, err
	}
	return &Predicate{Warnings: plan.Warnings, answers: map[string]bool{}, query: query}, nil
}

// Columns returns the indexes of the columns that the condition reads.
func (p *Predicate) Columns() []int { return p.query.reads }

// Holds reports whether the condition is true of a row, which is given by its value in each column.
func (p *Predicate) Holds(valueOf func(column int) value.Value) (bool, error) {
	var room [128]byte
	key := room[:0]
	for _, column := range p.query.reads {
		key = value.Encode(key, valueOf(column))
	}
	p.mu.RLock()
	holds, isKnown := p.answers[string(key)]
	p.mu.RUnlock()
	if isKnown {
		return holds, nil
	}
	return p.evaluate(string(key))
}

// evaluate asks SQLite about a row, which has the encoded values of the columns that are read.
func (p *Predicate) evaluate(row string) (holds bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	selected, err := p.query.run(time.Time{}, value.Decode(nil, row), nil)
	if err != nil {
		return false, err
	}
	holds = len(selected) > 0
	if len(p.answers) >= maxRemembered {
		clear(p.answers)
	}
	p.answers[row] = holds
	return holds, nil
}
