package shortcut

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// Select is the shortcut for a whole query that selects from each row of one table. It is for one goroutine.
type Select struct {
	// Table is at TableIndex in the query's stream.
	Table      *catalog.Table
	TableIndex int
	// Slots says what the rows of the shortcuts must have: for each value, a column, a catalog.Member or the [Rowtime].
	Slots []int
	// Where is nil if the query selects every row.
	Where catalog.Shortcut
	Items []Item
	// HasCalls is set if the query calls functions, and so may be slow.
	HasCalls bool

	calls sharedCalls
}

// Item is a selected value: that of a shortcut or, if that is nil, the one in a column of the table.
type Item struct {
	Shortcut catalog.Shortcut
	Column   int
}

// NewSelect returns nil unless all of a query has shortcuts. It serves only the steps of stateful queries, whose plans are Raw.
func NewSelect(p *filterplan.Query) *Select {
	if !p.Raw || !p.Flat || p.Tree == nil {
		return nil
	}
	arm := p.Tree.Arms[0]
	table := arm.From[0].Stored()
	s := &Select{Table: table, TableIndex: slices.Index(p.Stream.Tables, table), HasCalls: len(p.Calls) > 0}
	if len(arm.From) != 1 || s.TableIndex < 0 || table.Lookup != nil || arm.Having != nil || propagatesConstant(arm.Where) {
		return nil
	}
	c := &Compiler{Stream: p.Stream, SlotOf: s.slotOf, HasRowtime: true, shared: &s.calls}
	if arm.Where != nil {
		s.Where = c.Compile(arm.Where)
	}
	for _, item := range arm.Items {
		if e := item.Expr; isStoredColumn(e) {
			s.Items = append(s.Items, Item{Column: e.Index})
		} else {
			s.Items = append(s.Items, Item{Shortcut: c.Compile(e)})
		}
	}
	if c.Refused() {
		return nil
	}
	return s
}

// Test begins a row, and reports whether it meets the query's condition. It must come before the shortcuts of the row's items.
func (s *Select) Test(row []value.Value) (isMet, ok bool) {
	s.calls.beginRow()
	if s.Where == nil {
		return true, true
	}
	v, ok := s.Where(row)
	return v.Int() != 0, ok && v.Kind() <= value.KindInt
}

// propagatesConstant reports whether one term of a condition equates a column with a constant, and another term reads that column.
// SQLite then puts the constant in the column's place. That can turn 7 into 7.0, or fail on a row that has another value.
func propagatesConstant(where *tree.Expr) bool {
	reads := map[int]int{} // by column
	where.Walk(func(e *tree.Expr) bool {
		if e.Kind == tree.Column {
			reads[e.Index]++
		}
		return true
	})
	isColumn := func(e *tree.Expr) bool { return e.Kind == tree.Column }
	isReplacedBy := func(column, other *tree.Expr) bool {
		return isColumn(column) && reads[column.Index] > 1 && other.Find(isColumn) == nil
	}
	return slices.ContainsFunc(tree.Conjuncts(where), func(term *tree.Expr) bool {
		return term.Is(tree.Operator, "=") && (isReplacedBy(term.Args[0], term.Args[1]) || isReplacedBy(term.Args[1], term.Args[0]))
	})
}

func (s *Select) slotOf(column int) int {
	if !slices.Contains(s.Slots, column) {
		s.Slots = append(s.Slots, column)
	}
	return slices.Index(s.Slots, column)
}
