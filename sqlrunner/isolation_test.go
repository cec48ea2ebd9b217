package sqlrunner_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/sqlrunner"
)

// answerOf runs a query over so many alerts, whose n counts from 0. watch may be nil.
func answerOf(t *testing.T, p *filterplan.Query, alerts int, watch func(working, answer int) error) batch.Answer {
	r, err := sqlrunner.New(p.Stream)
	require.NoError(t, err)
	defer r.Close()
	q, err := r.Prepare(p)
	require.NoError(t, err)
	q.Watch(watch)
	b := batch.New(p.Stream, q.Reads())
	var all []int
	for n := range alerts {
		all = append(all, n)
		b.Alerts = append(b.Alerts, batch.Alert{})
		b.Tables[0].Columns[0].Append(value.Int(int64(n)))
		for _, table := range b.Tables[1:] {
			table.EndAlert(0)
		}
		b.Tables[0].EndAlert(1)
	}
	parts := slices.Collect(q.Run(b, all, time.Minute))
	require.Len(t, parts, 1)
	return parts[0]
}

func TestALookUpThatPanicsFailsOnlyItsAlert(t *testing.T) {
	near := &catalog.Table{Name: "near", Columns: []catalog.Column{{Name: "m", Type: value.Integer}}, Lookup: &catalog.Lookup{
		Reads: []string{"t.n"},
		Find: func(a catalog.Alert, _ string, add func(...value.Value)) {
			n := a.Column("t.n").At(0)
			add(n)
			if n.Int() == 1 {
				panic("a bug")
			}
		},
	}}
	s := &catalog.Stream{Name: "s", Functions: stream.Functions, Tables: []*catalog.Table{stream.Tables[0], near}}
	for _, flat := range []bool{false, true} {
		for _, sql := range []string{"SELECT m FROM near", "SELECT m FROM t CROSS JOIN near"} {
			q := unplanned(s, sql, "m")
			q.Flat = flat
			answer := answerOf(t, q, 3, nil)
			require.Len(t, answer.Rows, 2, sql)
			assert.JSONEq(t, `{"m":0}`, string(answer.Rows[0].JSON))
			assert.JSONEq(t, `{"m":2}`, string(answer.Rows[1].JSON))
			require.Len(t, answer.Failures, 1)
			assert.Equal(t, []int{1}, answer.Failures[0].Alerts)
			assert.EqualError(t, answer.Failures[0].Err, "internal error: a bug")
		}
	}
}

// hoard returns a query that makes SQLite hold about so many megabytes.
func hoard(megabytes string) *filterplan.Query {
	sql := "WITH RECURSIVE c(x, pad) AS MATERIALIZED (SELECT 0, '' UNION ALL SELECT x + 1, zeroblob(100000) FROM c WHERE x < 10 * " +
		megabytes + ") SELECT n, (SELECT count(DISTINCT pad) FROM c) AS pads FROM t"
	return unplanned(stream, sql, "n", "pads")
}

// The filters run while the pull query is held up, so they would wait for ever for a lock that it held.
func TestAPullQueryTakesNeitherALockNorMemoryFromFilters(t *testing.T) {
	enough := errors.New("enough")
	pull := hoard("1000")
	pull.Whole = true
	answer := answerOf(t, pull, 1, func(working, _ int) error {
		if working < 100<<20 {
			return nil
		}
		assert.Empty(t, answerOf(t, hoard("200"), 1, nil).Failures)
		tooMuch := answerOf(t, hoard("300"), 1, nil)
		require.Len(t, tooMuch.Failures, 1)
		assert.ErrorContains(t, tooMuch.Failures[0].Err, "more than 256 MiB")
		return enough
	})
	require.Len(t, answer.Failures, 1)
	assert.ErrorIs(t, answer.Failures[0].Err, enough)
}
