package bind

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/tree"
)

// As in SQLite, a WITH table is bound where it is read. It can name the other tables of its clause, whatever their order,
// and the columns of the queries around its reader. One that is never read is left out of the bound tree.

// withTable is a table of a WITH clause.
type withTable struct {
	parsed *tree.With
	// owner is the bound query that has the clause, and visible are the WITH tables that can be named there.
	owner   *tree.Query
	visible []*withTable
	// bound is set while the table is being bound. It stays set unless the table reads an outer query, since each reader then needs its own.
	bound *tree.With
}

// defineWiths makes the tables of a WITH clause known, until the returned func is called.
func (b *binder) defineWiths(clause []*tree.With, owner *tree.Query) (forget func()) {
	outer := b.withs
	b.withs = slices.Clip(outer)
	for _, with := range clause {
		if slices.ContainsFunc(b.withs[len(outer):], func(w *withTable) bool { return w.parsed.Name.Is(with.Name.Text) }) {
			panic(with.Name.Errorf("duplicate WITH table name: %s", with.Name.Text))
		}
		b.withs = append(b.withs, &withTable{parsed: with, owner: owner})
	}
	for _, w := range b.withs[len(outer):] {
		w.visible = b.withs
	}
	return func() { b.withs = outer }
}

// findWith returns the WITH table that a path names, or nil. outer is the scope around the SELECT that reads it.
func (b *binder) findWith(path []tree.Ident, outer *scope) *tree.With {
	for _, w := range slices.Backward(b.withs) {
		switch {
		case len(path) > 1 || !path[0].Is(w.parsed.Name.Text):
		case w.bound == nil:
			return b.bindWith(w, outer)
		case w.bound.Rows.Columns == nil:
			// This is the table's own first arm. As in Flink, the name is that of a table outside the clause.
		default:
			return w.bound
		}
	}
	return nil
}

func (b *binder) bindWith(w *withTable, outer *scope) *tree.With {
	readers := b.withs
	defer func() { b.withs = readers }()
	b.withs = w.visible

	parsed := w.parsed
	with := &tree.With{Name: parsed.Name, Names: parsed.Names, Hint: parsed.Hint, Rows: &tree.Relation{Name: parsed.Name.Text}}
	w.bound = with
	hits := outer.allHits()
	with.Query = b.query(parsed.Query, outer, func(first *tree.Query) {
		with.Rows.Columns = renamed(columnsOf(first), parsed.Name, parsed.Names) // The later arms may read the table.
	})
	with.Rows.Columns = renamed(columnsOf(with.Query), parsed.Name, parsed.Names)
	w.owner.With = append(w.owner.With, with)
	if outer.allHits() != hits {
		w.bound = nil
	}
	return with
}
