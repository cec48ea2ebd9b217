package source_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// Members and shortcuts save work that SQLite would do. These tests check that no result and no error depends on them.

const rowColumns = "n BIGINT, m BIGINT, s VARCHAR, ts TIMESTAMP, " +
	"r ROW<n BIGINT, x DOUBLE, f FLOAT, s VARCHAR, ts TIMESTAMP, b BOOLEAN, d DECIMAL(6, 2), deep ROW<n BIGINT, s VARCHAR>>"

// usualJSON has values for the fields of rowColumns, by their names.
var usualJSON = map[string][]string{
	"n":  {"0", "1", "2", "-7", "1772409540008", "9223372036854775807", "-9223372036854775808", `"2"`, "null"},
	"m":  {"0", "1", "-1", "3", "3037000500", "null"},
	"x":  {"1.5", "-0", "-0.0", "9007199254740993", "1e999", "NaN"},
	"f":  {"0.1", "1244.8927001953125", "16777217", "1e39"},
	"s":  {`"a"`, `"A"`, `"1"`, `""`, `"a\u0000\"b"`, `"2026-03-01 23:59:00"`, "1.50", `{"k": [1, NaN]}`, "null"},
	"ts": {`"2026-03-01 23:59:00.000"`, `"2026-03-01T23:59:00.5Z"`, "1772409540008", "null"},
	"b":  {"true", "false", "1"},
	"d":  {"1.005", "12345.6", `"2.5"`},
}

// randomObject writes some fields. A few are repeated, in capitals, or of the wrong type.
func randomObject(random *rand.Rand, names string) string {
	pick := func(choices []string) string { return choices[random.IntN(len(choices))] }
	var members []string
	for name := range strings.FieldsSeq(names) {
		for range []int{0, 1, 1, 1, 1, 1, 1, 2}[random.IntN(8)] {
			var text string
			switch {
			case random.IntN(25) == 0:
				text = pick([]string{`"oops"`, "[1]", "true", "2.5", "null"})
			case name == "r":
				text = randomObject(random, "n x f s ts b d deep")
			case name == "deep":
				text = randomObject(random, "n s")
			default:
				text = pick(usualJSON[name])
			}
			key := pick([]string{name, name, name, strings.ToUpper(name), strings.ReplaceAll(name, "s", "ſ")})
			members = append(members, `"`+key+`":`+pick([]string{"", "", "", "", " "})+text)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func declareRows(t *testing.T, computed string) *catalog.Stream {
	statement := parseStatement(t, "CREATE TABLE t ("+rowColumns+computed+") WITH ('connector' = 'kafka', 'topic' = 't', 'format' = 'json')")
	src, err := openSet(t).Declare(statement.Declaration)
	require.NoError(t, err)
	return src.Stream
}

// answers runs a query over the same random messages each time.
func answers(t *testing.T, stream *catalog.Stream, sql string) (lines []string, plan *filterplan.Query) {
	random := rand.New(rand.NewPCG(1, 2))
	messages := make([]string, 250)
	for i := range messages {
		messages[i] = randomObject(random, "n m s ts r")
	}
	return answersTo(t, stream, sql, messages...)
}

// answersTo runs a query over some messages. It returns a line for each row and for each error.
func answersTo(t *testing.T, stream *catalog.Stream, sql string, messages ...string) (lines []string, plan *filterplan.Query) {
	plan, err := filterplan.Select(diag.Whole("", sql), bind.Streams{All: []*catalog.Stream{stream}, Default: stream.Name})
	require.NoError(t, err, sql)
	opts := engine.Options{Limits: batch.Limits{Alerts: 7, Bytes: 1 << 20}, TimeLimit: time.Minute, Unpruned: true}
	e, err := engine.New(stream, opts, func(out *engine.Outcome) error {
		for _, r := range out.Results {
			lines = append(lines, fmt.Sprintf("%d: %s", r.Alert.Origin.Offset, r.Row))
		}
		for _, f := range out.Failures {
			for _, alert := range f.Alerts {
				lines = append(lines, fmt.Sprintf("%d: %v", alert.Origin.Offset, f.Err))
			}
		}
		for _, u := range out.Unreadable {
			lines = append(lines, fmt.Sprintf("%d: %v", u.Message.Origin.Offset, u.Err))
		}
		return nil
	})
	require.NoError(t, err)
	defer e.Close()
	require.NoError(t, e.SetFilters([]*engine.Filter{engine.AdHocFilter("q", plan)}))
	for offset, text := range messages {
		message := batch.Message{Origin: batch.Origin{Offset: int64(offset)}, Value: []byte(text)}
		require.NoError(t, e.Add(t.Context(), message))
	}
	require.NoError(t, e.Flush())
	return lines, plan
}

func readsMember(t *testing.T, plan *filterplan.Query) bool {
	needs, err := engine.Check(plan)
	require.NoError(t, err)
	for ref := range needs {
		if ref.Column >= len(plan.Stream.Tables[0].Columns) {
			return true
		}
	}
	return false
}

func TestMembersGiveWhatTheTextOfTheRowGives(t *testing.T) {
	stream := declareRows(t, "")
	for _, selected := range []string{
		"r.n", "r.x", "r.f", "r.s", "r.ts", "r.b", "r.d", "r.deep.n", "r.deep.s", "r.s = ts", "r.s = n", "r.n = s", "iif(n > 0, r.n, r.deep.n)",
	} {
		// The column of a subquery has no members.
		want, plain := answers(t, stream, "SELECT "+selected+" AS v, r FROM (SELECT * FROM t)")
		got, fast := answers(t, stream, "SELECT "+selected+" AS v, r FROM t")
		require.False(t, readsMember(t, plain), selected)
		require.True(t, readsMember(t, fast), selected)
		require.Equal(t, want, got, selected)
	}
}

func TestShortcutsGiveWhatSQLiteGives(t *testing.T) {
	for _, expression := range []string{
		"CASE WHEN n = 0 THEN r.ts WHEN n = 1 THEN ts ELSE r.deep.s END",
		"CASE WHEN n < m THEN 1 WHEN n >= m THEN 2 END", "CASE WHEN r.x THEN 1 ELSE 0 END",
		"n <> m", "n <= r.n", "r.x > r.f", "r.x > n", "s = 'a'", "s > r.s", "ts = r.ts", "r.s IS NULL",
		"n + m", "n - m", "n * m", "m * m", "n / m", "r.x * m",
		"coalesce(r.n, r.deep.n, m)", "r.d", "TO_TIMESTAMP_LTZ(r.n, 3)", "r.ts + INTERVAL '4' SECOND",
	} {
		fast := declareRows(t, ", c AS "+expression)
		got, _ := answers(t, fast, "SELECT c, typeof(c) AS kind FROM t")
		shortcuts := fast.Formula.Shortcuts(func(int) int { return 0 })
		require.Len(t, shortcuts, 1, expression)
		_, takesNulls := shortcuts[0]([]value.Value{value.Null})
		require.True(t, takesNulls, expression)

		plain := declareRows(t, ", c AS "+expression)
		plain.Formula.Shortcuts = func(func(int) int) []catalog.Shortcut { return nil }
		want, _ := answers(t, plain, "SELECT c, typeof(c) AS kind FROM t")
		require.Equal(t, want, got, expression)
	}
}

func TestATextOverSQLitesLimitFailsHoweverItIsRead(t *testing.T) {
	long := strings.Repeat("x", 1<<20+1)
	message := `{"s":"` + long + `","r":{"n":1,"s":"` + long + `"}}`
	for _, c := range []struct{ computed, sql string }{
		{"", "SELECT r.n FROM t"},
		{"", "SELECT n FROM t WHERE r.n = 1"},
		{", c AS r.n", "SELECT c FROM t"},
		{", c AS s IS NULL", "SELECT c FROM t"},
	} {
		lines, _ := answersTo(t, declareRows(t, c.computed), c.sql, message)
		require.Len(t, lines, 1, c)
		require.Contains(t, lines[0], "a text or blob is over the limit of 1 MiB", c)
	}
}
