package filterplan

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/sqlite"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// LookupJoin is a join to a table that is kept elsewhere, such as in a database.
//
// To SQLite it is one more table of the alert. Before the query runs, a smaller one selects each alert's keys. The rows of those keys
// are fetched for the whole batch at once, and become the alert's rows. SQLite still tests all of ON, so it decides what is equal.
type LookupJoin struct {
	// Of is the declared table. Table stands for it in this query, and is among those of [Query.Called].
	Of    *catalog.Stream
	Table *catalog.Table
	// Columns has the indexes of the columns that are compared. Keys selects a value for each, as raw rows.
	Columns []int
	Keys    *Query
}

// lookupTables numbers the tables of look-up joins. An alert's rows there depend on the query's keys, so no two plans may share one.
var lookupTables atomic.Int64

// withLookupTables returns a query in which each table that is looked up is a table of the stream that the query reads.
func withLookupTables(q *tree.Query) *tree.Query {
	tables := tree.Tables(q)
	first := slices.IndexFunc(tables, func(t *tree.Table) bool { return t.Stored() != nil && t.Rows.LookedUp == nil })
	replaced := map[*tree.Relation]*tree.Relation{}
	for _, t := range tables {
		of := t.Rows.LookedUp
		if of == nil {
			continue
		}
		if first < 0 || tables[first].Stored().Loose {
			panic(t.Errorf("%s can be looked up only for a stream's own rows, and not for those of a view, a join or an aggregate", of.Name).
				WithHint("Look it up where the stream is first read, in a subquery or a WITH table, and select the columns that you need there."))
		}
		rows := *t.Rows
		rows.Stream = tables[first].Rows.Stream
		rows.Stored = &catalog.Table{
			Name:    of.Name,
			Columns: of.Tables[0].Columns,
			Lookup:  &catalog.Lookup{Fetch: fetchWithoutKeys},
			Call:    &catalog.Call{Key: "lookup#" + strconv.FormatInt(lookupTables.Add(1), 10)},
		}
		replaced[t.Rows] = &rows
	}
	if len(replaced) == 0 {
		return q
	}
	return tree.Rewriter{
		Expr: func(e *tree.Expr) *tree.Expr {
			if replaced[e.Relation] == nil {
				return nil
			}
			moved := *e
			moved.Relation = replaced[e.Relation]
			return &moved
		},
		Table: func(t *tree.Table) {
			if rows := replaced[t.Rows]; rows != nil {
				t.Rows = rows
			}
		},
	}.OfQuery(q)
}

// fetchWithoutKeys marks a table as one that is fetched. The engine, which has the keys, puts its own Fetch in its place.
func fetchWithoutKeys(context.Context, catalog.Request) error {
	return errors.New("a look-up join cannot be run here")
}

// planLookupJoins fills in the query's LookupJoins.
func (p *planner) planLookupJoins() {
	tree.Walk(p.Tree, func(n tree.Node) bool {
		if s, ok := n.(*tree.Select); ok {
			p.planLookupJoinsIn(s.From, s.Where)
		}
		if t, ok := n.(*tree.Table); ok {
			p.planLookupJoinsIn(t.Nested, nil)
		}
		return true
	})
}

func (p *planner) planLookupJoinsIn(from []*tree.Table, where *tree.Expr) {
	if tree.KeepsRight(from) { // WHERE then also sees rows in which the earlier tables are NULL
		where = nil
	}
	for i, t := range from {
		isPlanned := func(j *LookupJoin) bool { return j.Table == t.Stored() }
		if t.Rows != nil && t.Rows.LookedUp != nil && !slices.ContainsFunc(p.LookupJoins, isPlanned) {
			p.LookupJoins = append(p.LookupJoins, p.planLookupJoin(from[:i], t, where))
		}
	}
}

// planLookupJoin plans the look-up of a table, which follows some others.
func (p *planner) planLookupJoin(before []*tree.Table, t *tree.Table, where *tree.Expr) *LookupJoin {
	j := &LookupJoin{Of: t.Rows.LookedUp, Table: t.Stored()}
	keys := &tree.Select{Span: t.Span, From: before}
	// isKnown reports whether an expression can be computed from the tables before the join.
	isKnown := func(e *tree.Expr) bool { return tree.OuterColumn(&tree.Select{From: before, Where: e}) == nil }
	if outer := tree.OuterColumn(&tree.Select{From: append(slices.Clip(before), t)}); outer != nil {
		panic(outer.Errorf("the look-up of %s can use only the tables before it, and only those of one stream", j.Of.Name).
			WithHint("Join it straight after the stream that has its key, in the same FROM."))
	}
	for _, term := range tree.Conjuncts(t.On) {
		if column, key := equated(term, t.Rows); key != nil && isKnown(key) && !slices.Contains(j.Columns, column.Index) {
			checkKeyType(column, key)
			j.Columns = append(j.Columns, column.Index)
			keys.Items = append(keys.Items, tree.Item{Expr: key})
		}
	}
	if j.Columns == nil {
		panic(t.Errorf("a look-up join needs a key, so ON must say that a column of %s equals a value of the stream", j.Of.Name).
			WithHint("Write ON %s.column = ..., with the column by itself, and a value of its type.\n"+
				"For any other condition, leave out FOR SYSTEM_TIME AS OF. The table is then read once, whole.", t.Rows.Name))
	}
	// A row that fails these terms needs no look-up. A subquery is left out, since it may cost more than it saves.
	keys.Where = tree.And(slices.DeleteFunc(slices.Concat(tree.Conjuncts(where), tree.Conjuncts(t.On)), func(term *tree.Expr) bool {
		return !isKnown(term) || term.Find(func(e *tree.Expr) bool { return e.Query != nil }) != nil
	})...)
	j.Keys = p.planKeys(tree.QueryOf(keys))
	return j
}

// equated returns the two sides of a term that equates a column of a table, which is not computed, with a value. Otherwise it returns nil.
func equated(term *tree.Expr, rows *tree.Relation) (column, key *tree.Expr) {
	if !term.Is(tree.Operator, "=") || term.Find(func(e *tree.Expr) bool { return e.Is(tree.Operator, tree.OpCollate) }) != nil {
		return nil, nil
	}
	for i, side := range term.Args {
		if side.Kind == tree.Column && side.Relation == rows && side.Index < len(rows.Stored.Columns) && side.Column().Carried() {
			return side, term.Args[1-i]
		}
	}
	return nil, nil
}

// checkKeyType refuses a number as the key of a text. SQLite would take '007' for 7, but no look-up of 7 could find it.
func checkKeyType(column, key *tree.Expr) {
	if column.Type.Base == value.Text && slices.Contains([]value.Type{value.Integer, value.Float, value.Double, value.Decimal}, key.Type.Base) {
		panic(key.Errorf("this key is a number, but the column %s is text", column.Column().Name).WithHint("Write CAST(... AS STRING)."))
	}
}

// planKeys plans the query that selects a join's keys. It knows the tables by the same indexes as the whole query.
func (p *planner) planKeys(q *tree.Query) *Query {
	defined := p.definedWiths()
	for _, with := range tree.WithsRead(q) {
		q.With = append(q.With, defined[with.Rows])
	}
	keys := &planner{Query: &Query{Tree: q, Stream: p.Stream, User: p.User, Outputs: q.Columns(), Calls: p.Calls, Raw: true, extended: p.extended}}
	keys.Flat = keys.isFlat()
	var err error
	if keys.Source, err = sqlite.Write(q); err != nil {
		panic(err)
	}
	return keys.Lean()
}

// definedWiths returns the query's WITH tables, by their Rows. A relation's own With leads to the table as it was bound,
// which is before any look-up in it had its table.
func (p *planner) definedWiths() map[*tree.Relation]*tree.With {
	defined := map[*tree.Relation]*tree.With{}
	tree.Walk(p.Tree, func(n tree.Node) bool {
		if query, ok := n.(*tree.Query); ok {
			for _, with := range query.With {
				defined[with.Rows] = with
			}
		}
		return true
	})
	return defined
}
