package prune_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/prune"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/sqlrunner"
)

// The tables of the test stream.
const (
	alertsTable = iota // n, x, name, and the computed column inverse: one row for each alert
	pointsTable        // mag: any number of rows for each alert
	hitsTable          // list: looked up by the alert's name in the watchlists
)

// alert is the content of one test alert. A field that is nil is NULL.
type alert struct {
	n, x, name any
	mags       []any
}

// watchlists is the reference data. For each owner, it has the number of the list on which each name is.
type watchlists map[string]map[string]int64

// fixture is a pruner that has begun on a batch, and a SQLite database that can query the same batch.
type fixture struct {
	t      *testing.T
	stream *catalog.Stream
	batch  *batch.Batch
	pruner *prune.Pruner
	sqlite *sqlrunner.Runner

	// searches counts the look-ups in each owner's watchlists.
	searches map[string]int
}

// newFixture makes a batch of some alerts, in a stream that has the standard functions and the given ones.
func newFixture(t *testing.T, alerts []alert, functions ...*catalog.Function) *fixture {
	f := &fixture{t: t, pruner: prune.New(), searches: map[string]int{}}
	t.Cleanup(f.pruner.Close)
	f.stream = &catalog.Stream{Name: "s", Functions: slices.Concat(function.With(), functions), Tables: f.tables()}
	needs := catalog.Needs{}
	needs.AddNamed(f.stream, "alerts.n", "alerts.x", "alerts.name", "alerts.inverse", "points.mag", "hits.list")
	f.batch = batch.New(f.stream, needs)
	f.load(alerts)

	var err error
	f.sqlite, err = sqlrunner.New(f.stream)
	require.NoError(t, err)
	t.Cleanup(f.sqlite.Close)
	return f
}

func (f *fixture) tables() []*catalog.Table {
	alerts := &catalog.Table{Name: "alerts", Single: true, Columns: []catalog.Column{
		{Name: "n", Type: value.Integer}, {Name: "x", Type: value.Double}, {Name: "name", Type: value.Text},
	}}
	alerts.AddFeatures(&catalog.Feature{
		Columns: []catalog.Column{{Name: "inverse", Type: value.Integer}},
		Reads:   []string{"alerts.n"},
		// This panics if n is 0, as a feature with a bug might.
		Compute: func(a catalog.Alert, out []value.Value) { out[0] = value.Int(100 / a.Column("alerts.n").First().Int()) },
	})
	points := &catalog.Table{Name: "points", Columns: []catalog.Column{{Name: "mag", Type: value.Double}}}
	hits := &catalog.Table{Name: "hits", Columns: []catalog.Column{{Name: "list", Type: value.Integer}}, Lookup: &catalog.Lookup{
		Reads: []string{"alerts.name"},
		Owns:  func(reference any, owner string) bool { return reference.(watchlists)[owner] != nil },
		Find: func(a catalog.Alert, owner string, add func(...value.Value)) {
			f.searches[owner]++
			name := a.Column("alerts.name").First().Text()
			if list, ok := a.Reference().(watchlists)[owner][name]; ok {
				add(value.Int(list))
			}
		},
	}}
	return []*catalog.Table{alertsTable: alerts, pointsTable: points, hitsTable: hits}
}

// load replaces the batch's alerts, and has the pruner begin on them. Alert i arrives i seconds after 1970 began.
func (f *fixture) load(alerts []alert) {
	b := f.batch
	b.Reset()
	for i, a := range alerts {
		b.Alerts = append(b.Alerts, batch.Alert{Clock: time.Unix(int64(i), 0)})
		for column, v := range []any{a.n, a.x, a.name, nil} {
			b.Tables[alertsTable].Columns[column].Append(valueOf(v))
		}
		b.Tables[alertsTable].EndAlert(1)
		for _, mag := range a.mags {
			b.Tables[pointsTable].Columns[0].Append(valueOf(mag))
		}
		b.Tables[pointsTable].EndAlert(len(a.mags))
		b.Tables[hitsTable].EndAlert(0)
	}
	f.pruner.Begin(b)
}

func valueOf(v any) value.Value {
	switch v := v.(type) {
	case int:
		return value.Int(int64(v))
	case float64:
		return value.Real(v)
	case string:
		return value.String(v)
	}
	return value.Null
}

func constant(v any) *condition.Node { return condition.Constant(valueOf(v)) }

func constants(values ...any) []*condition.Node {
	var nodes []*condition.Node
	for _, v := range values {
		nodes = append(nodes, constant(v))
	}
	return nodes
}

// compare compares a node with a constant.
func compare(x *condition.Node, c condition.Comparison, y any) *condition.Node {
	return condition.Compare(c, x, constant(y))
}

func (f *fixture) column(name string) *condition.Node {
	return condition.Column(f.stream, f.stream.Ref("alerts."+name))
}

func (f *fixture) cell(name string) *condition.Node {
	return condition.Cell(f.stream, f.stream.Ref(name))
}

// kept returns the alerts that the pruner keeps for a user.
func (f *fixture) kept(user string, test *condition.Node) []int {
	f.t.Helper()
	require.NotNil(f.t, test, "the builders must understand the test")
	return f.candidates(user, condition.New(test), 1)
}

// candidates evaluates a condition, as one that so many queries have. It keeps what the batch's earlier conditions have computed.
func (f *fixture) candidates(user string, c condition.Condition, queries int) []int {
	prepared := f.pruner.Prepare(slices.Repeat([]condition.Condition{c}, queries))
	return append([]int{}, f.pruner.Candidates(&prepared[0], user)...)
}

// matched returns the alerts for which SQLite finds a WHERE clause true.
func (f *fixture) matched(user, where string) []int {
	f.t.Helper()
	q, err := f.sqlite.Prepare(&filterplan.Query{Source: diag.Whole("", "SELECT 1 FROM alerts WHERE "+where), Stream: f.stream, User: user})
	require.NoError(f.t, err, where)
	defer q.Close()
	matched := []int{}
	for part := range q.Run(f.batch, f.all(), time.Minute) {
		require.Empty(f.t, part.Failures, where)
		for _, row := range part.Rows {
			matched = append(matched, row.Alert)
		}
	}
	return matched
}

func (f *fixture) all() []int {
	all := make([]int, len(f.batch.Alerts))
	for i := range all {
		all[i] = i
	}
	return all
}

// expect checks that the pruner keeps just the wanted alerts, and that SQLite matches just those for the same test in SQL.
func (f *fixture) expect(where string, test *condition.Node, want ...int) {
	f.t.Helper()
	f.expectFor("", where, test, want...)
}

func (f *fixture) expectFor(user, where string, test *condition.Node, want ...int) {
	f.t.Helper()
	want = append([]int{}, want...)
	assert.Equal(f.t, want, f.kept(user, test), "the pruner, for user %q: %s", user, where)
	assert.Equal(f.t, want, f.matched(user, where), "SQLite, for user %q: %s", user, where)
}

// expectLeftToSQLite checks that the pruner keeps every alert, though SQLite matches only some.
func (f *fixture) expectLeftToSQLite(where string, test *condition.Node, matched ...int) {
	f.t.Helper()
	assert.Equal(f.t, f.all(), f.kept("", test), "the pruner: %s", where)
	assert.Equal(f.t, append([]int{}, matched...), f.matched("", where), "SQLite: %s", where)
}
