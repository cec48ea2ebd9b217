package bind

import (
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// windowBounds are the names for the bounds of a window of time, with their types.
var windowBounds = map[string]value.Type{
	"window_start": value.Timestamp, "window_end": value.Timestamp, "window_time": value.Timestamp,
	"windowstart": value.Integer, "windowend": value.Integer,
}

// name binds a Name, which must stand for something.
func (b *binder) name(e *tree.Expr, in *scope) *tree.Expr {
	if found := b.findName(e, in); found != nil {
		return found
	}
	var aliases []string
	for _, item := range in.items {
		aliases = append(aliases, item.Name.Text)
	}
	const maxSearched = 32 // tables in which to look for a hint
	panic(UnknownColumn(e, b.relations[max(len(b.relations)-maxSearched, 0):], aliases, `"`))
}

// findName returns what a Name stands for, or nil. In each scope, from the innermost out, it looks for a column and then for an alias.
// The names that have a meaning of their own, such as TRUE, come last.
func (b *binder) findName(e *tree.Expr, in *scope) *tree.Expr {
	name := last(e.Path)
	for s := in; s != nil; s = s.outer {
		found := b.pathIn(s, e)
		if found != nil && s != in && len(e.Path) == 1 {
			b.outerColumnTrap(e, in)
		}
		if i := aliased(s.items, name); found == nil && i >= 0 && len(e.Path) == 1 && !name.Is("rowtime") {
			found = b.repeat(s.items[i].Expr, e.Span)
			if s != in {
				found = anchored(found, s)
			}
		}
		if found != nil {
			s.hits++
			return found
		}
	}
	word := strings.ToLower(name.Text)
	switch {
	case word == "rowtime" && len(e.Path) <= 2:
		return b.rowtime(e, in)
	case windowBounds[word] != value.Any && in.isWindowed:
		return tree.NewCall(windowBounds[word], word)
	case (word == "true" || word == "false") && len(e.Path) == 1 && name.Quote == 0:
		return typed(tree.Constant(value.Bool(word == "true")), truth)
	}
	return nil
}

// pathIn reads a name as a column of one scope. That may have its table before it, and fields after it. It returns nil if there is no such column.
func (b *binder) pathIn(s *scope, e *tree.Expr) *tree.Expr {
	path := e.Path
	if len(path) == 1 {
		return s.column(nil, path[0], e.Span)
	}
	// A STRUCT may have the name of its table, as bid does in SELECT bid.price FROM events AS bid.
	record, _ := findColumn(s.sources, nil, path[0].Text)
	if len(path) > 2 || record == nil || indexOf(record.Type.Fields, path[1].Text) < 0 {
		if column := s.column(&path[0], path[1], e.Span); column != nil && (len(path) == 2 || mayHaveFields(column)) {
			return b.fields(column.At(e.Span), path[2:])
		}
	}
	if record != nil && record.Type.Base == value.JSON {
		return b.fields(s.column(nil, path[0], e.Span).At(e.Span), path[1:])
	}
	if len(path) == 3 { // stream.table.column
		return s.column(&path[1], path[2], e.Span)
	}
	return nil
}

func mayHaveFields(e *tree.Expr) bool { return isOf(e, value.JSON, value.Any) }

// rowtime binds ROWTIME or table.ROWTIME.
func (b *binder) rowtime(e *tree.Expr, in *scope) *tree.Expr {
	millis := &tree.Expr{Span: e.Span, Kind: tree.Rowtime, Type: catalog.TypeOf(value.Integer)}
	if len(e.Path) == 2 {
		millis.Relation = relationCalled(e.Path[0], in)
		if millis.Relation == nil {
			b.warn(e.Span, "no table is called "+e.Path[0].Text+", so this is the time of the whole row", "Check the table's name or alias.")
		}
	}
	if b.isKinesis {
		return tree.NewCall(value.Timestamp, "time_text", millis)
	}
	return millis
}

// relationCalled returns the innermost relation that has a name, or nil.
func relationCalled(name tree.Ident, in *scope) *tree.Relation {
	for ; in != nil; in = in.outer {
		for _, s := range in.sources {
			if s.answersTo(&name) {
				in.hits++
				return s.rows
			}
		}
	}
	return nil
}

// anchored returns an item of an outer SELECT for use in a subquery. SQLite gives an aggregate to the innermost SELECT whose columns
// it reads, so count(*) would come to count the subquery's rows. Each aggregate is therefore made to read a column of its own SELECT.
func anchored(item *tree.Expr, own *scope) *tree.Expr {
	return tree.Rewrite(item, func(e *tree.Expr) *tree.Expr {
		if e.Kind == tree.Subquery {
			return e
		}
		if e.Aggregate == nil || e.Aggregate.Over != nil || own.sources == nil {
			return nil
		}
		column := own.sources[0].read(0)
		call, aggregate := *e, *e.Aggregate
		call.Aggregate = &aggregate
		aggregate.Filter = tree.And(append(tree.Conjuncts(aggregate.Filter), tree.NewOperator(tree.OpIs, column, column))...)
		return &tree.Expr{Span: e.Span, Kind: tree.Subquery, Type: e.Type, Query: tree.QueryOf(&tree.Select{Items: []tree.Item{{Expr: &call}}})}
	})
}
