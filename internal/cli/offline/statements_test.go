package offline_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// script runs statements that bring their own rows, and returns all that is printed.
func script(t *testing.T, sql string) string {
	t.Helper()
	out := request{sql: sql, inputs: []string{}}.run(t)
	if out.err != nil {
		return "error: " + out.err.Error()
	}
	require.Empty(t, out.problems)
	return envelopeID.ReplaceAllString(strings.Join(append(out.warnings, out.rows...), "\n"), "")
}

// Each example of the page is followed by what it prints.
func TestManualsStatements(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/statements.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("```sql\n([^`]*)```\n\n```json\n([^`]*)\n```").FindAllStringSubmatch(string(manual), -1)
	require.GreaterOrEqual(t, len(examples), 3)
	for _, example := range examples {
		assert.Equal(t, example[2], script(t, example[1]))
	}
}

func TestInsertedValuesGetTheirColumnsTypes(t *testing.T) {
	const declare = `CREATE STREAM s (k STRING KEY, n INT NOT NULL, d DECIMAL(20, 2), ok BOOLEAN, pos ROW<ra DOUBLE, l ARRAY<INT>>, m MAP<STRING, INT>,
		ts TIMESTAMP, twice AS n * 2) WITH (format = 'json');`
	for insert, want := range map[string]string{
		`VALUES ('it''s', '7', 123456789012345678.25, 1 < 2, ROW(1.5, ARRAY[1, 2]), MAP['a', 1], TIMESTAMP '2026-03-01 12:00:00' + INTERVAL '1' DAY)`: `{"k":"it's",` +
			`"n":7,"d":123456789012345678.25,"ok":true,"pos":{"ra":1.5,"l":[1,2]},"m":{"a":1},"ts":"2026-03-02 12:00:00.000","twice":14}`,
		"(N, pos) VALUES (1, STRUCT(ra := 2))": `{"k":null,"n":1,"d":null,"ok":null,"pos":{"ra":2},"m":null,"ts":null,"twice":2}`,
		"(n) VALUES (1), (2, 3)":               "s takes 1 columns, and this row has 2",
		"(n) VALUES (1.5)":                     "n: ",
		"(n, d) VALUES (1, 1e19)":              "does not fit in a DECIMAL(20, 2)",
		"(k) VALUES ('a')":                     "this row does not fit s: the record has no n",
		"(n, twice) VALUES (1, 2)":             "twice is computed",
		"(n, N) VALUES (1, 2)":                 "N is named twice",
		"(x) VALUES (1)":                       "s has no column x",
		"(n) VALUES (k)":                       "no such column: k",
		"(n) VALUES (ROWTIME)":                 "must be a constant",
	} {
		assert.Contains(t, script(t, declare+"INSERT INTO s "+insert+"; SELECT * FROM s"), want, insert)
	}
}

func TestManyInsertedRows(t *testing.T) {
	rows := strings.Repeat("(1, 'a', 2), ", 999) + "(5, 'b', 7)"
	got := script(t, "CREATE STREAM s (a INT, b STRING, c INT) WITH (format = 'json'); INSERT INTO s VALUES "+rows+
		"; CREATE TABLE v AS SELECT sum(a) AS a, max(b) AS b, sum(c) AS c FROM s; SELECT * FROM v")
	assert.True(t, strings.HasSuffix(got, `{"a":1004,"b":"b","c":2005}}`), got[max(0, len(got)-200):])
}

func TestAnOptionWithNoEffectGetsAWarning(t *testing.T) {
	const declare = "CREATE STREAM s (k INT, ts TIMESTAMP) WITH (format = 'json', timestamp = 'ts'); INSERT INTO s VALUES (1, '2026-03-01');"
	for sql, want := range map[string]string{
		"SET start = 'latest'; SELECT k FROM s":                                      "the start latest has no effect here",
		"SET parallelism = 2; SELECT k FROM s":                                       "the parallelism has no effect here",
		"CREATE VIEW v WITH (kafka_topic = 't') AS SELECT k FROM s; SELECT * FROM v": "kafka_topic has no effect",
		"CREATE TABLE v WITH (lateness = '1 h') AS SELECT count(*) AS n FROM s":      "the lateness has no effect",
		"CREATE STREAM v WITH (retention = '1 h') AS SELECT k FROM s PARTITION BY k": "the retention has no effect",

		"CREATE STREAM t (k INT) WITH (format = 'json', 'sink.partitioner' = 'fixed'); SELECT k FROM s": "sink.partitioner has no effect",
	} {
		assert.Contains(t, script(t, declare+sql), want, sql)
	}
	assert.Equal(t, `{"k":1}`, script(t, declare+"SET start = earliest; SET retention = '1 h'; SELECT k FROM s"))
	assert.Equal(t, `{"k":1}`, script(t, declare+"SET retention = '1 h'; SELECT k FROM s PARTITION BY k"))
}

func TestAPumpFillsADeclaredStreamOrThoseBeforeIt(t *testing.T) {
	const declare = "CREATE STREAM s (k INT) WITH (format = 'json'); INSERT INTO s VALUES (1), (2);"
	assert.Equal(t, `{"n":10}`+"\n"+`{"n":20}`, script(t, declare+
		"CREATE STREAM t (n INT) WITH (format = 'json'); CREATE PUMP p AS INSERT INTO t SELECT STREAM k * 10 FROM s"))
	assert.Equal(t, `{"n":2}`+"\n"+`{"n":-1}`, script(t, declare+`CREATE STREAM mid (n INT); CREATE STREAM "OUT" (n INT);
		CREATE PUMP a AS INSERT INTO mid SELECT STREAM k FROM s WHERE k = 1;
		CREATE PUMP b AS INSERT INTO mid SELECT STREAM -k FROM s WHERE k = 2;
		CREATE PUMP c AS INSERT INTO "OUT" SELECT STREAM n + 1 FROM mid`))
}
