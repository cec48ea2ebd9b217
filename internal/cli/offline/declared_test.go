package offline_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// overRecords runs a script whose only stream, s, has some JSON records.
func overRecords(t *testing.T, sql string, records ...string) request {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(records, "\n")), 0o600))
	return request{sql: sql, inputs: []string{"s=" + path}}
}

// fastavro wrote logical.avro from Python's own dates, times, UUIDs and decimals. Its inner record has the field x twice.
func TestAvrosLogicalTypes(t *testing.T) {
	const (
		id    = `"123e4567-e89b-12d3-a456-426614174000"`
		times = `{"d":"2026-03-01","tm":"12:30:00.25","tu":"01:02:03.000004","ts":`
	)
	for columns, want := range map[string]string{
		"d DATE, tm TIME, tu TIME, ts TIMESTAMP":    times + `"2026-03-01 04:05:06.789"}`,
		"d STRING, tm STRING, tu STRING, ts STRING": times + `"2026-03-01 04:05:06.789"}`,
		"d INT, tm INT, ts DATE":                    `{"d":20513,"tm":45000250,"ts":"2026-03-01"}`,
		"d TIMESTAMP":                               `{"d":"2026-03-01 00:00:00.000"}`,
		"us STRING, uf STRING":                      `{"us":` + id + `,"uf":` + id + `}`,
		"n DECIMAL(30, 2)":                          `{"n":1234567890123456789012345.67}`,
		"n DECIMAL(30, 1)":                          `{"n":1234567890123456789012345.7}`,
		"`inner` JSON":                              `{"inner":{"d":"1969-12-31","x__2":7,"x":7}}`,
	} {
		sql := "CREATE STREAM s (" + columns + ") WITH (value_format='AVRO'); SELECT * FROM s"
		assert.Equal(t, []string{want}, request{sql: sql, inputs: []string{"s=testdata/logical.avro"}}.mustRun(t), columns)
	}
}

func TestDeclaredDecimalsAndDates(t *testing.T) {
	out := overRecords(t, "CREATE STREAM s (n DECIMAL(20, 2), d DATE, t TIME) WITH (value_format='JSON'); SELECT * FROM s",
		`{"n": 313637921267122191.005, "d": 20513, "t": 45000000}`,
		`{"n": "-0.125", "d": "2026/03/01", "t": "2026-03-01T12:30:00Z"}`,
		`{"n": 1e18}`,
		`{"d": "1 March"}`,
	).run(t)
	assert.Equal(t, []string{`{"n":313637921267122191.01,"d":"2026-03-01","t":"12:30:00"}`, `{"n":-0.13,"d":"2026-03-01","t":"12:30:00"}`}, out.rows)
	require.Len(t, out.problems, 2)
	assert.Contains(t, out.problems[0], "line 3: field n: 1000000000000000000 does not fit in a DECIMAL(20, 2)")
	assert.Contains(t, out.problems[1], `line 4: field d: "1 March" is not a value of type DATE`)
}

func TestEveryKindOfEventTime(t *testing.T) {
	// MJD 61100 began on 1 March 2026, at 1,772,323,200 seconds since 1970.
	records := []string{
		`{"mjd": 61100.25, "jd": 2461100.75, "unix": 1772344800, "e": {"at": "2026-03-01T06:00:00Z", "mjd": 61100.25}}`,
		`{"mjd": 61100.26, "jd": 2461100.76, "unix": 1772345664, "e": {"at": "2026-03-01T06:14:24Z", "mjd": 61100.26}}`,
		`{"mjd": 61100.5, "jd": 2461101, "unix": 1772366400, "e": {"at": "2026-03-01T12:00:00Z", "mjd": 61100.5}}`,
	}
	want := []string{`{"hour":"2026-03-01 06:00:00.000","n":2}`, `{"hour":"2026-03-01 12:00:00.000","n":1}`}
	for _, c := range []struct{ columns, options, time string }{
		{"mjd DOUBLE", ", timestamp='mjd', timestamp_format='mjd'", "ROWTIME"},
		{"mjd DOUBLE, WATERMARK FOR mjd AS mjd", ", timestamp_format='mjd'", "mjd"},
		{"jd DOUBLE", ", timestamp='jd', timestamp_format='jd'", "ROWTIME"},
		{"unix BIGINT", ", timestamp='unix', timestamp_format='seconds'", "ROWTIME"},
		{"e STRUCT<at STRING>", ", timestamp='e->at'", "ROWTIME"},
		{"e ROW<mjd DOUBLE>", ", timestamp='e.mjd', timestamp_format='mjd'", "ROWTIME"},
		{"e ROW<at TIMESTAMP(3)>, ts AS e.at, WATERMARK FOR ts AS ts", "", "ts"},
		{"mjd DOUBLE, ts AS TO_TIMESTAMP_LTZ(round((mjd - 40587) * 86400000), 3), WATERMARK FOR ts AS ts", "", "ts"},
	} {
		sql := "CREATE TABLE s (" + c.columns + ") WITH (format='json'" + c.options + ");" +
			strings.ReplaceAll("SELECT TUMBLE_START(?, INTERVAL '1' HOUR) AS hour, count(*) AS n FROM s GROUP BY TUMBLE(?, INTERVAL '1' HOUR)", "?", c.time)
		assert.Equal(t, want, overRecords(t, sql, records...).mustRun(t), sql)
	}
}

func TestComputedColumns(t *testing.T) {
	const with = ") WITH (format='json'); SELECT * FROM s"
	out := overRecords(t, "CREATE TABLE s (g DOUBLE, r DOUBLE, colour AS g - r, doc STRING, kind AS upper(json_extract(doc, '$.kind'))"+with,
		`{"g": 19.5, "r": 19, "doc": "{\"kind\": \"sn\"}"}`, `{"doc": "{"}`, `{"colour": 3}`).run(t)
	assert.Equal(t, []string{
		`{"g":19.5,"r":19,"colour":0.5,"doc":"{\"kind\": \"sn\"}","kind":"SN"}`,
		`{"g":null,"r":null,"colour":null,"doc":null,"kind":null}`,
	}, out.rows)
	require.Len(t, out.problems, 1)
	assert.Contains(t, out.problems[0], "line 2: a computed column: malformed JSON")

	for columns, want := range map[string]string{
		"a INT, b AS a + 1, c AS b + 1":                 "a computed column cannot read another one",
		"a INT, b AS aa + 1":                            "no such column: aa",
		"a STRING, b AS a || 'x', WATERMARK FOR b AS b": "the event time must be a TIMESTAMP",
	} {
		assert.ErrorContains(t, overRecords(t, "CREATE TABLE s ("+columns+with).run(t).err, want)
	}
}

func TestFinalPrintsOnlyWhatIsLeft(t *testing.T) {
	r := overRecords(t, "CREATE STREAM s (k STRING, v INT) WITH (format='json'); SELECT k, sum(v) AS total FROM s GROUP BY k HAVING total < 10",
		`{"k": "b", "v": 1}`, `{"k": "gone", "v": 1}`, `{"k": "a", "v": 2}`, `{"k": "b", "v": 3}`, `{"k": "gone", "v": 9}`)
	assert.Len(t, r.run(t).rows, 4)

	r.final = true
	out := r.run(t)
	assert.Equal(t, []string{`{"k":"b","total":4}`, `{"k":"a","total":2}`}, out.rows)
	assert.Empty(t, out.remarks)
}

func TestAPullQueryMayBeRecursive(t *testing.T) {
	rows := overRecords(t, `CREATE STREAM s (k STRING) WITH (format='json');
		CREATE MATERIALIZED VIEW v AS SELECT k, count(*) AS n FROM s GROUP BY k;
		WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE x < 4) SELECT sum(x * n) AS total FROM v, c`,
		`{"k": "a"}`, `{"k": "a"}`).mustRun(t)
	assert.Contains(t, rows[len(rows)-1], `{"total":20}`)
}

func TestAKeyThatNoRowHasIsWarnedOf(t *testing.T) {
	const declare = "CREATE STREAM s (doc JSON, m MAP<STRING, INT>) WITH (format='json'); SELECT "
	records := []string{`{"doc": {"score": 1, "fit": {"peak": 2}}, "m": {"g": 1}}`, `{}`, `{"doc": {"rare": null}}`}
	for selected, want := range map[string]string{
		"doc->>'scroe'":                      "the key scroe in s.doc, so it has always been NULL. Did you mean score?",
		"doc->'Score'":                       "the key Score in s.doc",
		"json_extract(doc, '$.fit.paek')":    "the key fit.paek in s.doc, so it has always been NULL. Did you mean fit.peak?",
		"doc->colour":                        "the key colour in s.doc, so it has always been NULL. Its keys include fit, ",
		"m['infrared']":                      "the key infrared in s.m",
		"doc->Score":                         "",
		"doc->>'rare'":                       "",
		"json_extract(doc, '$.fit.peak[0]')": "",
	} {
		for _, batch := range []int{1, 1000} {
			r := overRecords(t, declare+selected+" AS x FROM s", records...)
			r.batch = batch
			out := r.run(t)
			require.NoError(t, out.err)
			if want == "" {
				assert.Empty(t, out.remarks, selected)
			} else if assert.Len(t, out.remarks, 1, selected) {
				assert.Contains(t, out.remarks[0], want)
			}
		}
	}
}

func TestSecondsThatAreReadAsMillisecondsAreWarnedOf(t *testing.T) {
	const count = "; SELECT count(*) AS n FROM s WINDOW TUMBLING (SIZE 1 MINUTE)"
	for declared, warnings := range map[string]int{
		"(at BIGINT) WITH (format='json', timestamp='at')":                             1,
		"(at TIMESTAMP) WITH (format='json', timestamp='at')":                          1,
		"(at BIGINT) WITH (format='json', timestamp='at', timestamp_format='seconds')": 0,
	} {
		out := overRecords(t, "CREATE STREAM s "+declared+count, `{"at": 1772366400}`).run(t)
		require.Len(t, out.remarks, warnings, declared)
		for _, warning := range out.remarks {
			assert.Contains(t, warning, "As seconds, that one is 2026-03-01 12:00:00.000.")
		}
	}
}
