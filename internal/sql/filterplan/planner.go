package filterplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/sqlite"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// maxCalledTables bounds the different calls of table functions in one query.
const maxCalledTables = 16

// Plan plans a bound query as a filter. An error is a *diag.Diagnostic.
func Plan(b *bind.Bound, streams bind.Streams) (_ *Query, err error) {
	defer diag.Catch(&err)
	p := newPlanner(b, streams)
	p.checkPerAlert()
	p.planLookupJoins()
	p.Flat = p.isFlat()
	p.Condition = condition.New(p.deriveCondition())
	return p.finish()
}

// PlanWhole plans a query that sees all the rows that there are, as the tables of one alert.
// Unlike a filter, it may therefore group, sort and limit them. An error is a *diag.Diagnostic.
func PlanWhole(b *bind.Bound, streams bind.Streams) (_ *Query, err error) {
	defer diag.Catch(&err)
	p := newPlanner(b, streams)
	p.Raw = true
	p.Whole = true
	return p.finish()
}

// Select parses and binds one native SELECT, and gives it to [Plan].
func Select(source diag.Source, streams bind.Streams) (*Query, error) {
	parsed, err := parse.Select(source, catalog.Native)
	if err != nil {
		return nil, err
	}
	b, err := bind.Query(parsed, bind.Scope{Streams: streams})
	if err != nil {
		return nil, err
	}
	return Plan(b, streams)
}

// planner holds a Query while it is being planned. It gives up by panicking with a diagnostic.
type planner struct {
	*Query
	streams bind.Streams
}

// newPlanner finds the one stream that a query reads, and what the query needs of it.
func newPlanner(b *bind.Bound, streams bind.Streams) *planner {
	q := &Query{Meaning: b.Meaning, User: streams.User, Outputs: b.Query.Columns(), Warnings: slices.Clip(b.Warnings)}
	q.Tree = withLookupTables(b.Query.Enclosed())
	p := &planner{Query: q, streams: streams}
	for _, t := range tree.Tables(p.Tree) {
		if t.Stored() != nil {
			p.addTable(t)
		}
	}
	switch {
	case p.Stream == nil && streams.Archive:
		panic(p.Tree.Errorf("the query reads no table of a survey").WithHint("Write SELECT ... FROM objects WHERE ..."))
	case p.Stream == nil:
		panic(p.Tree.Errorf("the query reads no table of a stream").
			WithHint("A filter is asked about each alert, as in SELECT ... FROM alerts WHERE ..."))
	}
	tree.Walk(p.Tree, func(n tree.Node) bool {
		switch n := n.(type) {
		case *tree.Select:
			p.addLookups(n)
		case *tree.Expr:
			p.addUse(n)
			p.addJSONKey(n)
			if n.Kind == tree.Call && !slices.Contains(p.Calls, n.Text) {
				p.Calls = append(p.Calls, n.Text)
			}
		}
		return true
	})
	return p
}

// addTable notes a table that the query names or calls.
func (p *planner) addTable(t *tree.Table) {
	switch stream := t.Rows.Stream; {
	case p.Stream == nil:
		p.Stream = stream
	case stream != p.Stream && p.streams.Archive:
		panic(t.Errorf("the query reads both %s and %s, and a query of the archive reads one survey", p.Stream.Name, stream.Name))
	case stream != p.Stream:
		panic(t.Errorf("the query reads both %s and %s, and a subquery cannot reach another stream", p.Stream.Name, stream.Name).
			WithHint("Join them in FROM, within a bound of time."))
	}
	table := t.Stored()
	if slices.ContainsFunc(p.Tables, func(known *catalog.Table) bool { return known.ID() == table.ID() }) {
		return
	}
	p.Tables = append(p.Tables, table)
	if table.Call == nil {
		return
	}
	if len(p.Called()) == maxCalledTables {
		panic(t.Errorf("a query can make at most %d different calls of table functions", maxCalledTables))
	}
	p.extended = p.Extended().With(table)
}

// addUse notes the reference data that a call reads. Only the alerts of a stream come with such data.
// A runtime has none, since a replay of its log must give the same results even if the data has changed.
func (p *planner) addUse(e *tree.Expr) {
	f := e.Function(p.Stream)
	if f == nil || f.Uses == "" {
		return
	}
	readsResults := !slices.ContainsFunc(p.Stream.Tables, func(t *catalog.Table) bool { return !t.Loose })
	if readsResults {
		panic(e.Errorf("%s() reads the %s, so it works only on a stream's own rows, and not on those of a view, a join or an aggregate", f.Name, f.Uses).
			WithHint("Select it where the stream is first read, as in CREATE STREAM s AS SELECT *, %s(%s) AS x FROM alerts, and read x from s.", f.Name, f.Params))
	}
	p.Uses = append(p.Uses, f.Uses)
}

// finish checks the names of the result columns, and writes SQLite's text.
func (p *planner) finish() (_ *Query, err error) {
	seen := map[string]bool{}
	for _, item := range p.Tree.Arms[0].Items {
		name := item.Name.Text
		if seen[name] && name != "" {
			return nil, item.Expr.Errorf("two selected columns are named %s, and a result can hold only one", name).
				WithHint("Name the columns that you want, and rename one with AS.")
		}
		seen[name] = true
	}
	p.Source, err = sqlite.Write(p.withoutDirect(p.Tree))
	if err != nil {
		return nil, err
	}
	return p.Query, nil
}

// dateFunctions can read the time, through 'now'. SQLite reads it only once for each execution.
var dateFunctions = []string{
	"date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff", "current_date", "current_time", "current_timestamp",
}

// isFlat reports whether one execution of the query can pass over many alerts. See [Query.Flat].
func (p *planner) isFlat() bool {
	q := p.Tree
	isPlain := len(q.Arms) == 1 && len(q.OrderBy) == 0 && q.Limit == nil && !p.streams.PerObject
	return isPlain && tree.Find[tree.Node](q.Arms[0], outlivesRow) == nil
}

// outlivesRow reports whether SQLite may carry something over from one row to the next on account of a node.
func outlivesRow(n tree.Node) bool {
	switch n := n.(type) {
	case *tree.Select:
		return n.Distinct || n.GroupBy != nil || n.From == nil
	case *tree.Table:
		return n.Stored() == nil || n.Join.KeepsRight()
	case *tree.Expr:
		return n.Query != nil || n.Aggregate != nil || n.Is(tree.Call, dateFunctions...)
	}
	return false
}
