package shortcut

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// MaxText bounds each value of a row that is given to a [Select], far below SQLite's own limit. Ask SQLite about a row with a longer one.
const MaxText = 64 << 10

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
	if len(arm.From) != 1 || s.TableIndex < 0 || table.Lookup != nil || arm.Having != nil {
		return nil
	}
	c := &Compiler{Stream: p.Stream, SlotOf: s.slotOf, HasRowtime: true}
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

func (s *Select) slotOf(column int) int {
	if !slices.Contains(s.Slots, column) {
		s.Slots = append(s.Slots, column)
	}
	return slices.Index(s.Slots, column)
}
