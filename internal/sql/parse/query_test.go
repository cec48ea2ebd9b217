package parse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

func whole(text string) diag.Source { return diag.Whole("", text) }

// show writes an expression with each operator or function before its arguments.
func show(e *tree.Expr) string {
	if e == nil {
		return "-"
	}
	parts := []string{e.Text}
	switch e.Kind {
	case tree.Literal:
		if e.IsNull() {
			return "null"
		}
		return e.Value.Text()
	case tree.Name:
		parts = nil
		for _, name := range e.Path {
			parts = append(parts, name.Text)
		}
		return strings.Join(parts, ".")
	case tree.Word:
		return "<" + e.Text + ">"
	case tree.Cast:
		parts[0] = "cast:" + e.Text + ":" + e.Type.String()
	}
	for _, arg := range e.Args {
		parts = append(parts, show(arg))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func checkExpressions(t *testing.T, g *grammar, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if e, err := parseAll(whole(text), g, (*parser).expr); assert.NoError(t, err, text) {
			assert.Equal(t, want, show(e), text)
			assert.Equal(t, text, e.Typed())
		}
	}
}

func TestNativeExpressions(t *testing.T) {
	checkExpressions(t, native, map[string]string{
		"-a[1]":                   "(negate ([] a 1))",
		"-a->b || c->order":       "(|| (negate (-> a b)) (-> c order))",
		"a['k'].b[i + 1]":         "([] (. ([] a k) b) (+ i 1))",
		"x || j -> '$.a' ->> 0":   "(->> (-> (|| x j) $.a) 0)",
		"[a b] LIKE[c]":           "(like a b c)",
		"a AND b AND (c AND d)":   "(and a b (and c d))",
		"x IS NOT TRUE":           "(not (is true x))",
		"x IS JSON ARRAY":         "(is_json x <array>)",
		"ARRAY[1, 2][1]":          "([] (array 1 2) 1)",
		"map['k'] = MAP['k', 1]":  "(= ([] map k) (map k 1))",
		"STRUCT(Ra := 1, d := x)": "(struct <Ra> 1 <d> x)",
		"MAP('a' := 1, 'b' := 2)": "(map a 1 b 2)",

		"ts - INTERVAL '1:30' MINUTE TO SECOND": "(- ts (millisecond 90000))",
		"INTERVAL '-8' HOUR":                    "(millisecond -28800000)",
		"INTERVAL '2' YEAR":                     "(month 24)",
		"interval + date + timestamp":           "(+ (+ interval date) timestamp)",
		"DATE '2026-03-01'":                     "(cast:DATE:DATE 2026-03-01)",
		"FLOOR(ts TO Weeks)":                    "(floor ts <week>)",
		"EXTRACT(DOW FROM ts)":                  "(extract <dow> ts)",
		"TIMESTAMPDIFF('second', a, b)":         "(timestampdiff <second> a b)",
		"STEP(s.ROWTIME BY INTERVAL 1 SECOND)":  "(step s.ROWTIME (millisecond 1000))",

		"CAST(x AS DECIMAL(23, 3))":            "(cast:DECIMAL:DECIMAL(23, 3) x)",
		"TRY_CAST(x AS MAP<TEXT, ARRAY<INT>>)": "(try_cast (cast:MAP:MAP<TEXT, ARRAY<INTEGER>> x))",
		"CAST(x AS unsigned big int)":          "(cast:UNSIGNED BIG INT:ANY x)",
		"TRIM(LEADING 'x' FROM s)":             "(trim s x <leading>)",
		"trim(both, leading)":                  "(trim both leading)",
		"POSITION('a' IN s FROM 2)":            "(position a s 2)",
		"OVERLAY(s PLACING t FROM 1 FOR 2)":    "(overlay s t 1 2)",

		"JSON_VALUE(j, 'p' RETURNING INT DEFAULT 0 ON EMPTY ERROR ON ERROR)": "(json_value j p <returning int> <default on empty> 0 <error on error>)",
		"JSON_VALUE(j, 'p' RETURNING DOUBLE ERROR ON ERROR)":                 "(json_value j p <returning double> <error on error>)",
		"JSON_QUERY(j, 'p' WITH CONDITIONAL ARRAY WRAPPER)":                  "(json_query j p <with conditional array wrapper>)",
		"JSON_OBJECT(KEY 'a' VALUE 1, key VALUE value)":                      "(json_object a 1 key value <null on null>)",
		"json_object(key, value)":                                            "(json_object key value)",
	})
}

func TestMariaDBExpressions(t *testing.T) {
	checkExpressions(t, mariaDB, map[string]string{
		`a || "b" 'c\n'`:                "(or a bc\n)",
		"1--1":                          "(- 1 (negate 1))",
		"!a = b XOR NOT c = d":          "(xor (= (not a) b) (not (= c d)))",
		"2mass.1e3 DIV 2 ^ 3 MOD 4":     "(% (div 2mass.1e3 (^ 2 3)) 4)",
		"a >> 1 IS NOT UNKNOWN":         "(is not null (>> a 1))",
		"CONVERT(a, DECIMAL(5, 2))":     "(convert a <decimal> 5 2)",
		"GROUP_CONCAT(a SEPARATOR ';')": "(group_concat a (separator ;))",
		"now() - INTERVAL n + 1 DAY":    "(- (now) (day (+ n 1)))",
		"a NOT RLIKE LEFT(b, TRUE)":     "(not (regexp a (left b 1)))",
	})
}

func mustSelect(t *testing.T, sql string) *tree.Select {
	t.Helper()
	q, err := Select(whole(sql), catalog.Native)
	require.NoError(t, err)
	return q.Arms[0]
}

func TestStreamingSQLReservesNoWords(t *testing.T) {
	for word := range strings.FieldsSeq("emit partition windowed within over for with match_recognize fetch window lateral stream interval tumble") {
		s := mustSelect(t, strings.ReplaceAll("SELECT @, 1 @ FROM @ @ JOIN t @ ON @.@", "@", word))
		assert.Equal(t, []string{word, word, word}, []string{s.Items[1].Name.Text, s.From[0].Path[0].Text, s.From[1].Alias.Text})
	}
}

func TestWindowsOfEveryDialect(t *testing.T) {
	const minute, hour = "INTERVAL '1' MINUTE", "INTERVAL '1' HOUR"
	for from, want := range map[string]string{
		"TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), " + hour + ", " + minute + "))":                                  "tumble ts 3600000 - 60000 0",
		"TABLE(HOP(DATA => TABLE s, TIMECOL => DESCRIPTOR(ts), SIZE => " + hour + ", SLIDE => " + minute + "))": "hop ts 3600000 60000 - 0",
		"CUMULATE(TABLE (SELECT * FROM s), DESCRIPTOR(ts), " + minute + ", " + hour + ") w":                     "cumulate ts 3600000 60000 - 0",
		"TABLE(SESSION(TABLE s PARTITION BY a, b, DESCRIPTOR(ts), " + minute + "))":                             "session ts 60000 - - 2",
		"HOP(s, SIZE 1 HOUR, ADVANCE BY 1 MINUTE)":                                                              "hop - 3600000 60000 - 0",
		"s WINDOW HOPPING (SIZE 1 HOUR, ADVANCE BY 1 MINUTE, GRACE PERIOD 1 SECOND) WHERE a GROUP BY b":         "hop - 3600000 60000 - 0",
		"s WHERE a WINDOWED BY STAGGER (PARTITION BY FLOOR(ts TO MINUTE), k RANGE " + minute + ")":              "stagger - 60000 - - 2",
	} {
		s := mustSelect(t, "SELECT STREAM 1 FROM "+from)
		w := s.TimeWindow
		if w == nil {
			w = s.From[0].TimeWindow
		}
		got := fmt.Sprint(w.Kind, " ", show(w.Time), " ", show(w.Size), " ", show(w.Slide), " ", show(w.Offset), " ", len(w.Partition))
		assert.Equal(t, want, strings.NewReplacer("(millisecond ", "", ")", "").Replace(got), from)
	}
}

func TestClausesOfAJoin(t *testing.T) {
	from := mustSelect(t, `SELECT 1 FROM a OVER w LEFT OUTER JOIN b x WITHIN (1 SECOND, 2 SECONDS) ON p OR q
		JOIN c FOR SYSTEM_TIME AS OF a.ts AS y USING (k) CROSS JOIN UNNEST(a.l) WITH ORDINALITY AS u (e, n)`).From
	require.Len(t, from, 4)
	assert.Equal(t, "w", from[0].Over.Base.Text)
	assert.Equal(t, tree.Left, from[1].Join)
	assert.Equal(t, value.Int(2000), from[1].Within.After.Value)
	assert.Equal(t, "(or p q)", show(from[1].On))
	assert.Equal(t, "a.ts y", show(from[2].AsOf)+" "+from[2].Alias.Text)
	assert.True(t, from[3].Called && from[3].Ordinality && len(from[3].Names) == 2)
}

func TestPatterns(t *testing.T) {
	table := mustSelect(t, `SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES LAST(B.x) AS x ONE ROW PER MATCH
		AFTER MATCH SKIP TO B PATTERN (A B+? C{2,} D?? E{,3}) WITHIN INTERVAL '1' DAY DEFINE B AS x > PREV(x)) AS m`).From[0]
	var parts []string
	for _, part := range table.Match.Pattern.Parts {
		parts = append(parts, fmt.Sprint(part.Variable.Text, part.Least, part.Most, part.Reluctant))
	}
	assert.Equal(t, []string{"A1 1 false", "B1 -1 true", "C2 -1 false", "D0 1 true", "E0 3 false"}, parts)
	assert.Equal(t, tree.ToLast, table.Match.Skip)
	assert.Equal(t, "m", table.Alias.Text)
}

func TestMistakesInQueries(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a FROM t WHERE":                  "column 22: incomplete input",
		"SELECT a, FROM t":                       `column 11: near "FROM": syntax error`,
		"SELECT 'a":                              `column 8: unrecognized token: "'a"`,
		"SELECT 1a":                              `unrecognized token: "1a"`,
		"DELETE FROM t":                          "must be a SELECT",
		"WITH x AS (SELECT 1) DELETE FROM t":     "must be a SELECT",
		"SELECT TIMESTAMP 'noon'":                "column 18",
		"SELECT 1 FROM a OUTER JOIN b":           "unknown join type: OUTER JOIN",
		"SELECT 1 FROM a JOIN b WITHIN 1 DAY":    "expected ON",
		"SELECT 1 FROM HOP(s, SIZE 1 HOUR)":      "the windows are",
		"SELECT 1 FROM s WITH ('timestamp'='t')": "not supported in FROM",

		"SELECT 1 FROM s MATCH_RECOGNIZE (PATTERN (A{3,2}))": "no fewer than the least",
		"SELECT " + strings.Repeat("(", 100_000):             "nested more than",
		"SELECT 1" + strings.Repeat("+1", 100_000):           "nested more than",
		"SELECT a" + strings.Repeat("[1]", 50_000):           "nested more than",
		"SELECT 1" + strings.Repeat(" ", MaxQueryBytes):      "over the limit",
	} {
		_, err := Select(whole(sql), catalog.Native)
		assert.ErrorContains(t, err, want, "%.100s", sql)
	}
}
