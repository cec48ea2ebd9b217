package sqlrunner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/sqlrunner"
)

// curves is a batch of a stream whose alerts have any number of points, with a runner for it.
type curves struct {
	*testing.T
	stream *catalog.Stream
	batch  *batch.Batch
	runner *sqlrunner.Runner
	alerts []int
	// calls counts those of seen(), which is true.
	calls int
}

func newCurves(t *testing.T) *curves {
	c := &curves{T: t}
	seen := &catalog.Function{Name: "seen", Arity: 1, Call: func([]value.Value) (value.Value, error) { c.calls++; return value.Int(1), nil }}
	c.stream = &catalog.Stream{Name: "s", Functions: append([]*catalog.Function{seen}, stream.Functions...), Tables: []*catalog.Table{{
		Name: "points", Columns: []catalog.Column{{Name: "n", Type: value.Integer}, {Name: "x", Type: value.Double}, {Name: "band", Type: value.Text}},
	}}}
	needs := catalog.Needs{}
	needs.AddNamed(c.stream, "points.n", "points.x", "points.band")
	c.batch = batch.New(c.stream, needs)
	var err error
	c.runner, err = sqlrunner.New(c.stream)
	require.NoError(t, err)
	t.Cleanup(c.runner.Close)
	return c
}

func (c *curves) addAlert(points ...[3]value.Value) {
	c.alerts = append(c.alerts, len(c.alerts))
	c.batch.Alerts = append(c.batch.Alerts, batch.Alert{})
	for _, point := range points {
		for column, v := range point {
			c.batch.Tables[0].Columns[column].Append(v)
		}
	}
	c.batch.Tables[0].EndAlert(len(points))
}

func (c *curves) rows(sql string, flat bool) (rows []string) {
	plan := unplanned(c.stream, sql, "x")
	plan.Flat = flat
	q, err := c.runner.Prepare(plan)
	require.NoError(c, err, sql)
	defer q.Close()
	for part := range q.Run(c.batch, c.alerts, time.Minute) {
		require.Empty(c, part.Failures, sql)
		for _, row := range part.Rows {
			rows = append(rows, fmt.Sprint(row.Alert, " ", string(row.JSON)))
		}
	}
	return rows
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestSkippingRowsChangesNoResult(t *testing.T) {
	const long = "a text that is longer than a cursor holds"
	random, c := rand.New(rand.NewPCG(1, 2)), newCurves(t)
	for range 12 {
		points := make([][3]value.Value, random.IntN(7))
		for i := range points {
			points[i] = [3]value.Value{
				oneOf(random, value.Null, value.Int(0), value.Int(2), value.Int(-1), value.Int(1<<53), value.Int(1<<53+1)),
				oneOf(random, value.Null, value.Real(0.5), value.Real(2), value.Real(1<<53), value.Real(math.Inf(-1))),
				oneOf(random, value.Null, value.String(oneOf(random, "g", "G", "g ", "", "2", "g\x00", long))),
			}
		}
		c.addAlert(points...)
	}
	results := 0
	for range 600 {
		form := oneOf(random,
			"points a WHERE ?", "points a WHERE ? AND ?", "points a WHERE ? AND ? AND ? AND ?", "points a WHERE ? OR ?",
			"points a, points b WHERE ? AND ?", "points a LEFT JOIN points b ON ? WHERE ?", "points a LEFT JOIN points b ON ? AND ?",
			"points a RIGHT JOIN points b ON ? WHERE ?", "points a FULL JOIN points b ON ? WHERE ?",
		)
		tables, selected := []string{"a."}, "a.rowid"
		if strings.Contains(form, "points b") {
			tables, selected = []string{"a.", "b."}, "json_array(a.rowid, b.rowid)"
		}
		// SQLite offers a table no constraint for a test that is inside a CASE.
		skipping, plain := form, form
		for strings.Contains(skipping, "?") {
			column := oneOf(random, tables...) + oneOf(random, "n", "x", "band", "rowid")
			operator := oneOf(random, " = ", " = ", " < ", " <= ", " > ", " >= ", " <> ", " IS ")
			constant := oneOf(random, "0", "2", "2.0", "-1", "0.5", "9007199254740992", "9007199254740993", "NULL", "'2'", "'g'", "''", "'"+long+"'",
				"'g' COLLATE NOCASE", "'g' COLLATE RTRIM", "CAST('2' AS INTEGER)", "CAST(2 AS TEXT)", "x'67'")
			test := oneOf(random, column+operator+constant, constant+operator+column, column+" IN ("+constant+", 0)")
			skipping = strings.Replace(skipping, "?", test, 1)
			plain = strings.Replace(plain, "?", "CASE WHEN "+test+" THEN 1 END", 1)
		}
		// SQLite may itself change the order of a join's loops, for a test that it can see.
		flat := !strings.Contains(form, "points b") && !strings.Contains(form, "OR")
		head, tail := "SELECT "+selected+" FROM ", " ORDER BY 1"
		if flat {
			tail = ""
		}
		want := c.rows(head+plain+tail, flat)
		require.Equal(t, want, c.rows(head+skipping+tail, flat), skipping)
		results += len(want)
	}
	require.Greater(t, results, 3000)
}

func TestSQLiteIsNotShownTheRowsThatMustFail(t *testing.T) {
	c := newCurves(t)
	point := func(n int64, x float64, band string) [3]value.Value {
		return [3]value.Value{value.Int(n), value.Real(x), value.String(band)}
	}
	c.addAlert(point(1, 1, "r"), point(1, 9, "g"), point(1, 1, "g"), point(2, 1, "g"))
	require.Equal(t, []string{`0 {"x":3}`}, c.rows("SELECT rowid FROM points WHERE seen(x) AND band = 'g' AND x < 5 AND n = 1", false))
	require.Equal(t, 1, c.calls)
}
