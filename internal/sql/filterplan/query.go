// Package filterplan plans filters: queries that look at one alert at a time.
//
// SQLite runs a filter over tables that show only the current alert, so there is no plan to choose. [Plan] instead checks
// that this gives the answer that the author would expect, and derives a condition with which most alerts can be ruled out
// before SQLite sees them. An [Outline] takes a planned filter apart, to find which of its conditions an alert failed.
//
// Package statefulplan plans the queries that reach across alerts. It cuts them into filters, which it plans here.
package filterplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// PayloadName is the member of a result that holds its payload.
const PayloadName = "alert"

// Query is a SELECT that is fit to run on a stream, as far as can be told without SQLite.
type Query struct {
	// Tree is the bound query, and Source is the text that SQLite is given for it.
	Tree    *tree.Query
	Source  diag.Source
	Meaning catalog.Meaning
	Stream  *catalog.Stream
	// User owns the query. It can read that user's reference data, and public reference data.
	User string
	// Flat is set if the query is plain loops over the stream's tables that carry nothing from
	// one row to the next. One execution can then pass over many alerts.
	Flat bool
	// Condition holds for every alert that the query matches, and for few others.
	Condition condition.Condition
	// Outputs are the columns of the results.
	Outputs []catalog.Column
	// Direct lists the outputs that are read from the batch. Source selects NULL in their places.
	Direct []Direct
	// Tables are the tables that the query names, or gets from table functions.
	Tables []*catalog.Table
	// LookupJoins are the joins to tables that are kept elsewhere.
	LookupJoins []*LookupJoin
	// Calls names the functions that the query calls.
	Calls []string
	// Uses names the reference data that the functions which the query calls read.
	Uses []string
	// JSONKeys are the constant keys that the query reads from JSON.
	JSONKeys []JSONKey
	// Payload, if set, computes what is sent with each row, under PayloadName.
	Payload  *catalog.Feature
	Warnings []*diag.Diagnostic
	// Raw asks for each row as encoded values, and not as JSON. The operators of a stateful query take such rows.
	Raw bool
	// Whole is set for a pull query. It is run on a single alert, whose tables hold all the rows of some views.
	Whole bool

	extended *catalog.Stream // nil if the query calls no table function
	lookups  []lookup
}

// Extended returns the query's stream, with the tables that the query gets from table functions. A plan knows tables by their indexes there.
func (q *Query) Extended() *catalog.Stream { return cmp.Or(q.extended, q.Stream) }

// Called returns the tables that the query gets from table functions. In Extended, they follow the stream's own.
func (q *Query) Called() []*catalog.Table { return q.Extended().Tables[len(q.Stream.Tables):] }

// indexOf returns the index of a table in Extended, or -1. Equal calls of a table function have one table there.
func (q *Query) indexOf(table *catalog.Table) int {
	return slices.IndexFunc(q.Extended().Tables, func(t *catalog.Table) bool { return t.ID() == table.ID() })
}

// Mentions reports whether the query reads a column of some name, in any letter case.
func (q *Query) Mentions(column string) bool {
	isIt := func(e *tree.Expr) bool { return e.Kind == tree.Column && strings.EqualFold(e.Column().Name, column) }
	return q.Tree != nil && tree.Find(q.Tree, isIt) != nil
}

// ReadsArchive reports whether the query has its stream's full history, or names a table that comes from the archive.
func (q *Query) ReadsArchive() bool {
	return q.Stream.FullHistory || slices.ContainsFunc(q.Tables, func(t *catalog.Table) bool { return t.Lookup != nil && t.Lookup.Archived })
}

// Lean returns a copy that runs in the same way, but lacks its tree and what serves only to explain mistakes.
// That is most of a query's memory.
func (q *Query) Lean() *Query {
	lean := *q
	lean.Tree = nil
	lean.Source = diag.Whole("", q.Source.SQL)
	lean.Warnings = nil
	return &lean
}
