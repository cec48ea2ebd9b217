package sqlrunner_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/shortcut"
	"github.com/skysieve/skysieve/sqlrunner"
)

// answerInThrees runs a query over random alerts, three at a time, since a shortcut leaves the rest of a run to SQLite once it gives up.
func answerInThrees(t *testing.T, plan *filterplan.Query) (lines []string) {
	r, err := sqlrunner.New(typedStream)
	require.NoError(t, err)
	defer r.Close()
	q, err := r.Prepare(plan)
	require.NoError(t, err)
	b := batch.New(typedStream, q.Reads())
	random := rand.New(rand.NewPCG(1, 0))
	const alerts = 300
	for alert := range alerts {
		rows := []int{0, 1, 1, 1, 1, 1, 1, 2}[random.IntN(8)]
		for column, vector := range b.Tables[0].Columns {
			for range rows {
				choices := append([]value.Value{value.Null}, samples[column]...)
				v := choices[random.IntN(len(choices))]
				if alert%150 == 0 && column == 2 {
					v = value.String(strings.Repeat("x", 1<<20+1))
				}
				if vector != nil {
					vector.Append(v)
				}
			}
		}
		b.Tables[0].EndAlert(rows)
		b.Alerts = append(b.Alerts, batch.Alert{Time: time.UnixMilli(int64(alert))})
	}
	for first := 0; first < alerts; first += 3 {
		for part := range q.Run(b, []int{first, first + 1, first + 2}, time.Minute) {
			for _, row := range part.Rows {
				lines = append(lines, fmt.Sprintf("%d %q", row.Alert, row.JSON))
			}
			for _, failure := range part.Failures {
				lines = append(lines, fmt.Sprint(failure.Alerts, failure.Err))
			}
		}
	}
	return lines
}

func TestShortcutsSelectWhatSQLiteWould(t *testing.T) {
	for sql, hasShortcut := range map[string]bool{
		"SELECT * FROM t": true,
		"SELECT i, 1 AS one, ROWTIME AS at FROM t WHERE s <> '12' OR d BETWEEN 0 AND 2":                                                        true,
		"SELECT r.n, CASE WHEN r.n < 6 AND i >= 1 THEN r.s END AS c FROM t":                                                                    true,
		"SELECT date_format(ts, 'yyyy-MM') AS m, i + 1 AS j, coalesce(i, r.n) AS x FROM t":                                                     true,
		"SELECT b FROM t WHERE i = 0 AND r.n = 5 OR NOT ts < '2026-03-15'":                                                                     true,
		"SELECT b FROM t WHERE (i = 1 AND 0) OR d > 0":                                                                                         true,
		"SELECT lcase(s) AS l, lcase(r.s) AS m, lpad(s, 3, 'a') AS a, lpad(s, 3, 'A') AS b FROM t WHERE lcase(s) IN ('12', '') OR i IN (0, 1)": true,
		"SELECT CASE WHEN i > 0 THEN lcase(s) END AS l, CASE WHEN i < 2 THEN lcase(s) END AS m, i IN (1, NULL) AS n FROM t":                    true,
		"SELECT rowid, i FROM t":                          false,
		"SELECT upper(s) AS u FROM t":                     false,
		"SELECT i, x.value FROM t, json_each('[1, 2]') x": false,
	} {
		plan, err := filterplan.Select(diag.Whole("", sql), bind.Streams{All: []*catalog.Stream{typedStream}, Default: "t"})
		require.NoError(t, err, sql)
		plan.Raw = true
		assert.Equal(t, hasShortcut, shortcut.NewSelect(plan) != nil, sql)
		want := answerInThrees(t, plan.Lean()) // which has no tree to compile
		require.NotEmpty(t, want, sql)
		require.Equal(t, want, answerInThrees(t, plan), sql)
	}
}
