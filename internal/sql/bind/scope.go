package bind

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// scope is what the names in one SELECT can stand for.
type scope struct {
	// outer is the scope of the query around a subquery, or nil.
	outer   *scope
	sources []*source
	// joined is how many of the sources come up to the table whose ON is being bound, or else zero. Those are searched first.
	joined int
	// items is the select list, once that has been bound. Its aliases are names in all the other clauses.
	items   []tree.Item
	windows []*tree.Window
	// isWindowed is set if the rows are in windows of time, so that WINDOWSTART and the like are names.
	isWindowed bool
	// inMatch is set within MATCH_RECOGNIZE.
	inMatch bool
	// exploded is for the rows that EXPLODE adds. It is nil where that is not allowed, and empty until it is called.
	exploded *elements
	// hits counts the names that have been found here.
	hits int
}

// allHits returns the hits of the scope, which may be nil, and of those around it.
func (s *scope) allHits() (hits int) {
	for ; s != nil; s = s.outer {
		hits += s.hits
	}
	return hits
}

// source is a table as names see it.
type source struct {
	rows *tree.Relation
	// qualifiers are the names that may stand before its columns.
	qualifiers []string
	columns    []catalog.Column
	// values has the value of each column, if those are not simply the relation's own.
	values []*tree.Expr
	// hidden is how many of the last columns a star leaves out.
	hidden int
	// using has the columns, by index, that USING or NATURAL has merged with a column of an earlier table. It says by which join.
	using map[int]tree.Join
	// needsQualifier is set for a variable of a pattern.
	needsQualifier bool
}

func sourceOf(r *tree.Relation) *source {
	return &source{rows: r, qualifiers: []string{r.Name}, columns: r.Columns}
}

// answersTo reports whether a column with some qualifier, which may be nil, can be one of the source's.
func (s *source) answersTo(qualifier *tree.Ident) bool {
	if qualifier == nil {
		return !s.needsQualifier
	}
	return slices.ContainsFunc(s.qualifiers, qualifier.Is)
}

func (s *source) read(index int) *tree.Expr {
	if s.values != nil {
		return s.values[index]
	}
	return s.rows.Read(index)
}

// findColumn returns the first column that has a name among some sources, or nil. It also reports whether there are others.
// The columns that USING has merged count as one.
func findColumn(sources []*source, qualifier *tree.Ident, name string) (found *tree.Expr, isAmbiguous bool) {
	for _, s := range sources {
		i := -1
		if s.answersTo(qualifier) {
			i = indexOf(s.columns, name)
		}
		switch join := s.using[i]; {
		case i < 0:
		case found == nil || join == tree.Right:
			found = s.read(i)
		case join == "":
			isAmbiguous = true
		case join == tree.Full:
			either := []*tree.Expr{found, s.read(i)}
			found = &tree.Expr{Kind: tree.Call, Text: "coalesce", Args: either, Type: commonType(either)}
		}
	}
	return found, isAmbiguous
}

// column returns the column of the scope's own tables that has a name, or nil. at is the text that names it.
func (s *scope) column(qualifier *tree.Ident, name tree.Ident, at tree.Span) *tree.Expr {
	found, isAmbiguous := findColumn(s.sources[:s.joined], qualifier, name.Text)
	if found == nil {
		found, isAmbiguous = findColumn(s.sources[s.joined:], qualifier, name.Text)
	}
	switch {
	case isAmbiguous && qualifier != nil:
		panic(at.Errorf("ambiguous column name: %s.%s", qualifier.Text, name.Text).
			WithHint("Two tables are called %s: give each an alias.", qualifier.Text))
	case isAmbiguous:
		having := slices.IndexFunc(s.sources, func(s *source) bool { return indexOf(s.columns, name.Text) >= 0 })
		panic(at.Errorf("ambiguous column name: %s", name.Text).
			WithHint("Several tables have it: put the table's name or alias before it, as in %s.%s", cmp.Or(s.sources[having].rows.Name, "t"), name.Text))
	case found == nil && slices.ContainsFunc([]string{"rowid", "oid", "_rowid_"}, name.Is):
		return s.rowID(qualifier)
	}
	return found
}

// rowID returns SQLite's number for the row of the one table that a qualifier can mean, or nil.
// It adds that to the relation's columns, as the last.
func (s *scope) rowID(qualifier *tree.Ident) *tree.Expr {
	const name = "_rowid_"
	numbered := slices.DeleteFunc(slices.Clone(s.sources), func(s *source) bool {
		return !s.answersTo(qualifier) || s.rows.Stored == nil && s.rows.Function == "" && s.rows.Derived == ""
	})
	if len(numbered) != 1 {
		return nil
	}
	r := numbered[0].rows
	if indexOf(r.Columns, name) < 0 {
		r.Columns = append(slices.Clip(r.Columns), catalog.Column{Name: name, Type: value.Integer})
	}
	return r.Read(indexOf(r.Columns, name))
}

// aliased returns the index of the first item that has an alias, or -1. The name of a column that a star selects counts as one.
func aliased(items []tree.Item, alias tree.Ident) int {
	return slices.IndexFunc(items, func(item tree.Item) bool { return (item.Aliased || item.Starred) && alias.Is(item.Name.Text) })
}
