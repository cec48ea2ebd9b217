package sqlrunner_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/sqlrunner"
)

var stream = &catalog.Stream{
	Name: "t", Functions: function.With(),
	Tables: []*catalog.Table{{Name: "t", Single: true, Columns: []catalog.Column{{Name: "n", Type: value.Integer}, {Name: "unread", Type: value.Text}}}},
}

// unplanned goes around the planner, so that only the runner's own guards stand in the way.
func unplanned(s *catalog.Stream, sql string, columns ...string) *filterplan.Query {
	q := &filterplan.Query{Source: diag.Whole("", sql), Stream: s}
	for _, name := range columns {
		q.Outputs = append(q.Outputs, catalog.Column{Name: name})
	}
	return q
}

// prepare compiles a query whose one column is x.
func prepare(t *testing.T, sql string) (*sqlrunner.Query, error) {
	r, err := sqlrunner.New(stream)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r.Prepare(unplanned(stream, sql, "x"))
}

// run asks a query about three alerts, whose n is 0, 1 and 2.
func run(t *testing.T, sql string, limit time.Duration) batch.Answer {
	q, err := prepare(t, sql)
	require.NoError(t, err)
	b := batch.New(stream, q.Reads())
	require.Nil(t, b.Tables[0].Columns[1], "an unread column must not be asked for")
	for n := range int64(3) {
		b.Alerts = append(b.Alerts, batch.Alert{})
		b.Tables[0].Columns[0].Append(value.Int(n))
		b.Tables[0].EndAlert(1)
	}
	parts := slices.Collect(q.Run(b, []int{0, 1, 2}, limit))
	require.Len(t, parts, 1)
	return parts[0]
}

func TestOnlyReadingIsAllowed(t *testing.T) {
	for _, sql := range []string{
		"DELETE FROM t", "INSERT INTO t VALUES (1, '')", "UPDATE t SET n = 1", "CREATE TABLE x(a)", "CREATE TEMP TABLE x(a)",
		"ATTACH 'x.db' AS x", "PRAGMA temp_store = FILE", "BEGIN", "SELECT * FROM sqlite_master", "SELECT count(*) FROM sqlite_schema",
		"SELECT * FROM pragma_database_list", "SELECT count(*) FROM pragma_database_list", "SELECT * FROM dbstat", "SELECT * FROM sqlite_dbpage",
		"SELECT random()", "SELECT load_extension('x')", "SELECT sqlite_version()",
	} {
		_, err := prepare(t, sql)
		require.Error(t, err, sql)
		require.Regexp(t, "not authorized|prohibited|may not be modified|no such table", err.Error(), sql)
	}
}

func TestEveryListedFunctionExists(t *testing.T) {
	r, err := sqlrunner.New(stream)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	for _, f := range stream.Functions {
		q := unplanned(stream, `SELECT "`+f.Name+`"(1)`, "x")
		q.Calls = []string{f.Name}
		if _, err := r.Prepare(q); err != nil {
			require.NotContains(t, err.Error(), "no such function")
		}
	}
}

func TestTimeLimitStopsAQueryThatHangsAfterItsFirstRow(t *testing.T) {
	answer := run(t, `WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE (SELECT n FROM t) = 1)
		SELECT x FROM c WHERE x = 1`, 300*time.Millisecond)
	require.Equal(t, []batch.Row{{Alert: 0, JSON: []byte(`{"x":1}`)}}, answer.Rows, "the row before the hang is not an answer")
	require.Len(t, answer.Failures, 1)
	require.Equal(t, []int{1, 2}, answer.Failures[0].Alerts)
	require.ErrorContains(t, answer.Failures[0].Err, "time limit of 300ms")
}

func TestMemoryAndSingleCallsAreBounded(t *testing.T) {
	for sql, cause := range map[string]string{
		`SELECT length(hex(zeroblob(n % 2 * 900000))) AS x FROM t`:                                          "a text or blob is over the limit",
		`SELECT instr(printf('%.*c', n % 2 * 900000, 'a'), printf('%.*c', 400000, 'a') || 'b') AS x FROM t`: "too long to search",
		`WITH RECURSIVE c(x, pad) AS MATERIALIZED (SELECT 1, '' UNION ALL SELECT x + 1, zeroblob(900000) FROM c WHERE (SELECT n FROM t) = 1)
		SELECT count(DISTINCT pad) AS x FROM c`: "MiB of memory",
	} {
		answer := run(t, sql, 5*time.Minute)
		require.Len(t, answer.Rows, 2, sql)
		require.Len(t, answer.Failures, 1, sql)
		require.Equal(t, []int{1}, answer.Failures[0].Alerts, sql)
		require.ErrorContains(t, answer.Failures[0].Err, cause)
	}
}

// The expected values are those of SQLite's own functions, as Python's sqlite3 gives them.
func TestReplacedFunctionsAnswerAsSQLitesDo(t *testing.T) {
	answer := run(t, `SELECT json_array('Zé_a' LIKE 'z_!_%' ESCAPE '!', 'é' LIKE 'É', 12.0 LIKE '%.0', NULL LIKE '%', '' LIKE '', 'ab' GLOB '[a-c]B',
		instr('éab', 'b'), instr('a', ''), instr(x'c3a961', x'61'), instr('a', 'b'), replace('aXa', 'a', 1.0), replace('a', '', 'b'),
		replace('a', 'a', NULL), trim('éxaxé', 'xé'), ltrim(1001, 1), rtrim('ab', ''), trim(' a ')) AS x FROM t WHERE n = 0`, time.Minute)
	require.Empty(t, answer.Failures)
	require.JSONEq(t, `{"x":"[1,0,1,null,1,0,3,1,3,0,\"1.0X1.0\",\"a\",null,\"a\",\"001\",\"ab\",\"a\"]"}`, string(answer.Rows[0].JSON))
}
