package sqlrunner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/sqlite"
	"github.com/skysieve/skysieve/sqlrunner"
)

// samples has some values for each column of typedStream, besides NULL.
var samples = [][]value.Value{
	{value.Int(0), value.Int(1), value.Int(1<<53 + 1), value.Int(math.MinInt64)},
	{value.Real(2), value.Real(0.1), value.Real(math.Inf(1)), value.Real(math.Copysign(0, -1))},
	{value.String(""), value.String("12"), value.String("a\x00b"), value.String("\xff\"")},
	{value.Blob(""), value.Blob("\x00\xff")},
	{value.Int(3), value.Real(0.25), value.String("12345678901234567890.5")},
	{value.String("2026-03-15 04:00:00.000")},
	{value.String(`{"n":5}`), value.String(`{"N":"6","s":7}`), value.String(`{"n":"x"}`), value.String(`{}`)},
}

var typedStream = &catalog.Stream{Name: "t", Functions: function.With(), Tables: []*catalog.Table{{
	Name: "t", Main: true, From: []catalog.Source{{}},
	Columns: []catalog.Column{
		{Name: "i", Type: value.Integer}, {Name: "d", Type: value.Double}, {Name: "s", Type: value.Text}, {Name: "b", Type: value.Bytes},
		{Name: "e", Type: value.Decimal}, {Name: "ts", Type: value.Timestamp},
		{Name: "r", Type: value.JSON, Detail: catalog.Detail{Fields: []catalog.Column{{Name: "n", Type: value.Integer}, {Name: "s", Type: value.Text}}}},
	},
}}}

// answerOver runs a query over random alerts of up to two rows, which depend only on the seed. It leaves out every third alert.
func answerOver(t *testing.T, plan *filterplan.Query, seed uint64) (lines []string) {
	r, err := sqlrunner.New(typedStream)
	require.NoError(t, err)
	defer r.Close()
	q, err := r.Prepare(plan)
	require.NoError(t, err)
	b := batch.New(typedStream, q.Reads())
	random := rand.New(rand.NewPCG(seed, 0))
	var alerts []int
	for alert := range 60 {
		rows := random.IntN(3)
		for column, vector := range b.Tables[0].Columns {
			for range rows {
				choices := append([]value.Value{value.Null}, samples[column]...)
				v := choices[random.IntN(len(choices))]
				if alert == 7 && column == 2 {
					v = value.String(strings.Repeat("x", 1<<20+1))
				}
				if vector != nil {
					vector.Append(v)
				}
			}
		}
		b.Tables[0].EndAlert(rows)
		b.Alerts = append(b.Alerts, batch.Alert{})
		if alert%3 > 0 {
			alerts = append(alerts, alert)
		}
	}
	for _, part := range slices.Collect(q.Run(b, alerts, time.Minute)) {
		for _, row := range part.Rows {
			lines = append(lines, fmt.Sprintf("%d %q", row.Alert, row.JSON))
		}
		for _, failure := range part.Failures {
			lines = append(lines, fmt.Sprint(failure.Alerts, failure.Err))
		}
	}
	return lines
}

func TestDirectOutputsAreWhatSQLiteWouldSelect(t *testing.T) {
	for sql, direct := range map[string]int{
		"SELECT * FROM t": 7,
		"SELECT s, upper(s) AS u, i AS j, d FROM t WHERE d > 0 OR i = 1": 3,
		"SELECT r.n, r.s, e, e + 1 AS f FROM t WHERE i IS NOT NULL":      3,
		"SELECT rowid, i FROM t":                          1,
		"SELECT i, x.value FROM t, json_each('[1, 2]') x": 0,
	} {
		plan, err := filterplan.Select(diag.Whole("", sql), bind.Streams{All: []*catalog.Stream{typedStream}, Default: "t"})
		require.NoError(t, err, sql)
		require.Len(t, plan.Direct, direct, sql)
		plain := *plan
		plain.Direct, plain.Tree = nil, nil
		plain.Source, err = sqlite.Write(plan.Tree)
		require.NoError(t, err)
		for seed := range uint64(6) {
			plan.Raw, plain.Raw = seed%2 == 0, seed%2 == 0
			want := answerOver(t, &plain, seed)
			require.NotEmpty(t, want)
			require.Equal(t, want, answerOver(t, plan, seed), sql)
		}
	}
}
