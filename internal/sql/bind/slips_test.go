package bind_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

func TestNumbersThatAreTimes(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"date(ROWTIME) = date(CAST(ROWTIME AS TIMESTAMP))", "1", ""},
		{"CAST(ROWTIME AS DATE) = date(CAST(ROWTIME AS TIMESTAMP))", "1", ""},
		{"CAST(julianday(ts) AS TIMESTAMP)", `"2026-03-01 04:00:00.000"`, ""},
		{"CAST(word AS TIMESTAMP)", "error: a time is a TIMESTAMP", ""},
		{"round(ts)", "2026", "sees only its year"},
		{"(SELECT avg(datetime(ts, value || ' days')) FROM json_each(a))", "2026", "sees only its year"},
		{"(SELECT max(iif(value, ts, NULL)) FROM json_each(a))", `"2026-03-01 04:00:00.000"`, ""},
		{"date(61100, 'unixepoch')", `"1970-01-01"`, ""},
		{"ts > 1772340000000", "1", "to_timestamp_ltz"},
		{"ts - ts", "0", "TIMESTAMPDIFF"},
		{"x > '12:30:00'", "0", "degrees"},
		{"split_index('a,3', ',', 1) > 18", "1", "AS REAL"},
	})
}

func TestNullifComparesAsEqualsDoes(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"nullif(n, '3')", "null", ""},
		{"nullif(n + 1, '3')", "4", ""},
		{"nullif(ts, '2026-03-01T04:00:00Z')", "null", ""},
		{"nullif(j->>'text', 0.25)", "null", ""},
		{"nullif(j->>'text', 1)", `"0.25"`, ""},
		{"(SELECT nullif(row_number() OVER (), '1') FROM json_each(a))", "null", ""},
		{"nullif(n, '')", "3", ""},
	})
}

func TestCallsThatWereWrittenForAnotherSystem(t *testing.T) {
	check(t, ksql, bind.Options{}, []example{
		{`regexp_extract(name, '\d+')`, "null", "the other way round"},
		{`regexp_extract('\d+', name)`, `"2026"`, ""},
		{"regexp_extract(name, word)", "null", "in Flink the text comes first"},
		{"from_unixtime(1772340000)", `"1970-01-21 12:19:00.000"`, "seems to be seconds"},
		{"from_unixtime(1772340000000)", `"2026-03-01 04:40:00.000"`, ""},
		{"from_unixtime(big)", `"1970-01-01 00:00:00.004"`, "in Flink it takes seconds"},
		{"from_unixtime(big * 1000)", `"1970-01-01 00:00:04.000"`, ""},
		{"(SELECT stddev_samp(value * 0) FROM json_each(a))", "0", "its native meaning"},
	})
	check(t, native, bind.Options{}, []example{
		{`regexp_extract('\d+', name)`, "null", "the other way round"},
		{`regexp_extract(name, '\d+')`, `"2026"`, ""},
		{"date_format(ts, '%Y-%m-%d')", `"%2026-%0-%1"`, "Write 'yyyy-MM-dd'."},
		{"date_format(ts, 'YYYY-MM-DD')", `"2026-03-60"`, "Write 'yyyy-MM-dd'."},
		{"date_format(ts, 'yyyy-mm-dd HH:MM:SS')", `"2026-00-01 04:03:00"`, "Write 'yyyy-MM-dd HH:mm:ss'."},
		{"date_format(ts, 'yyyy-MM-dd HH:mm:ss.SSS')", `"2026-03-01 04:00:00.000"`, ""},
		{"date_format(ts, 'YYYY-ww yyyy-DDD')", `"2026-10 2026-060"`, ""},
	})
}

func TestDaysInADeclaredStream(t *testing.T) {
	statements, err := parse.Script(`CREATE STREAM s (t DOUBLE, jd DOUBLE, peakMjd DOUBLE, delta_jd DOUBLE, jd_obs DECIMAL(16, 7))
		WITH (kafka_topic = 's', value_format = 'JSON', timestamp = 't', timestamp_format = 'mjd')`)
	require.NoError(t, err)
	scope := bind.Scope{Streams: bind.Streams{All: []*catalog.Stream{statements[0].Declaration.Stream(function.With())}}}
	for where, warning := range map[string]string{
		"jd > 61000":                           "seems to be an MJD",
		"jd_obs - 1 > 61000":                   "seems to be an MJD",
		"jd_obs - 2400000.5 > 61000":           "",
		"peakMjd > jd":                         "peakMjd is an MJD",
		"t > 2461000":                          "t is an MJD",
		"t + delta_jd > peakMjd":               "",
		"ROWTIME > 2461200.5":                  "milliseconds since 1970 are compared",
		"ROWTIME > jd":                         "milliseconds since 1970 are compared",
		"ROWTIME > 1772340000000":              "",
		"to_timestamp_ltz(jd) > '2026-03-01'":  "counts from 1970",
		"date(61100) > '2026-03-01'":           "not a modified one",
		"CAST(t AS TIMESTAMP) > '2026-03-01'":  "",
		"CAST(delta_jd AS TIMESTAMP) IS NULL":  "fails for every row",
		"CAST(peakMjd AS DATE) > '2026-03-01'": "",
	} {
		bound, err := bindText("SELECT 1 FROM s WHERE "+where, scope)
		require.NoError(t, err, where)
		assertWarning(t, where, warning, bound.Warnings)
	}
}

func TestErrorsNameNoInternalFunction(t *testing.T) {
	stream := sampleStream(t, native)
	for name, want := range map[string]string{"time_text": "", "ksql_regexp_extract": "regexp_extract: ", "lpad": "lpad: "} {
		assert.EqualError(t, function.Blame(stream.Function(name), assert.AnError), want+assert.AnError.Error())
	}
}
