package bind_test

import (
	"encoding/json"
	"slices"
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
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/sqlrunner"
)

// sample has the name, the type and the value of each column of the stream t, which has one row.
var sample = [][3]string{
	{"n", "INT", "3"},
	{"big", "BIGINT", "4"},
	{"f", "FLOAT", "0.35"},
	{"x", "DOUBLE", "18.4371"},
	{"ok", "BOOLEAN", "true"},
	{"name", "STRING", "2026a"},
	{"word", "STRING", "n/a"},
	{"price", "DECIMAL(10, 2)", "5"},
	{"id", "DECIMAL(20, 0)", "99999999999999999999"},
	{"ts", "TIMESTAMP", "2026-03-01 04:00:00"},
	{"at", "TIMESTAMP_LTZ", "2026-03-01 02:00:00"},
	{"day", "DATE", "2026-03-01"},
	{"clock", "TIME", "23:30:00"},
	{"j", "JSON", `{"score": 0.2, "text": "0.25", "class": "SN", "flag": true, "path": "$.score", "list": [5, "0.1"]}`},
	{"a", "ARRAY<INT>", "[4, 5]"},
	{"bands", "ARRAY<STRING>", `["g", "r", null]`},
	{"flags", "MAP<STRING, STRING>", `{"seen": false, "Seen": "x", "a.b": 7}`},
	{"events", "ARRAY<STRUCT<dt DOUBLE, pos STRUCT<ra DOUBLE>, good BOOLEAN>>", `[{"DT": 1.5, "pos": {"RA": 17.5}, "good": true}, {"dt": 2}]`},
	{"event", "STRUCT<skymap BYTES, cost DECIMAL(4, 1), inner STRUCT<n INT>>", `{"skymap": "U0lNUExFICA9", "cost": 1.25, "inner": {"n": 7}}`},
}

func sampleStream(t *testing.T, meaning catalog.Meaning) *catalog.Stream {
	var columns []string
	for _, c := range sample {
		columns = append(columns, c[0]+" "+c[1])
	}
	statements, err := parse.Script("CREATE STREAM t (" + strings.Join(columns, ", ") + ") WITH (kafka_topic = 't', value_format = 'JSON')")
	require.NoError(t, err)
	stream := statements[0].Declaration.Stream(function.With())
	stream.Meaning = meaning
	return stream
}

func bindText(sql string, scope bind.Scope) (*bind.Bound, error) {
	parsed, err := parse.Select(diag.Whole("", sql), catalog.Native)
	if err != nil {
		return nil, err
	}
	return bind.Query(parsed, scope)
}

// example is a query over t, and what it must give. Anything that does not begin with SELECT is a value to select.
type example struct {
	sql string
	// want has the JSON of the value, or of each row. If it begins with "error: ", the rest is part of the error.
	want string
	// warning is part of the only warning, or is empty if there must be none.
	warning string
}

var (
	native      = catalog.Meaning{}
	flink       = catalog.Meaning{Dialect: catalog.Flink}
	ksql        = catalog.Meaning{Dialect: catalog.KSQL}
	strictFlink = catalog.Meaning{Dialect: catalog.Flink, Strict: true}
)

// check runs each example in SQLite, as a filter is run.
func check(t *testing.T, meaning catalog.Meaning, options bind.Options, examples []example) {
	t.Helper()
	stream := sampleStream(t, meaning)
	runner, err := sqlrunner.New(stream)
	require.NoError(t, err)
	t.Cleanup(runner.Close)
	scope := bind.Scope{Streams: bind.Streams{All: []*catalog.Stream{stream}}, Options: options}
	for _, e := range examples {
		sql, isValue := e.sql, !strings.HasPrefix(e.sql, "SELECT")
		if isValue {
			sql = "SELECT " + sql + " AS v FROM t"
		}
		rows, warnings, err := run(t, runner, sql, scope)
		if cause, fails := strings.CutPrefix(e.want, "error: "); fails {
			assert.ErrorContains(t, err, cause, e.sql)
			continue
		}
		if !assert.NoError(t, err, e.sql) {
			continue
		}
		if isValue {
			var row struct{ V json.RawMessage }
			require.NoError(t, json.Unmarshal([]byte(rows), &row), e.sql)
			rows = string(row.V)
		}
		assert.Equal(t, e.want, rows, e.sql)
		assertWarning(t, e.sql, e.warning, warnings)
	}
}

func assertWarning(t *testing.T, sql, want string, warnings []*diag.Diagnostic) {
	t.Helper()
	if want == "" {
		assert.Empty(t, warnings, sql)
	} else if assert.Len(t, warnings, 1, sql) {
		assert.Contains(t, warnings[0].Message+" "+warnings[0].Hint, want, sql)
	}
}

// run returns the rows of a query over t, with spaces between them.
func run(t *testing.T, runner *sqlrunner.Runner, sql string, scope bind.Scope) (string, []*diag.Diagnostic, error) {
	bound, err := bindText(sql, scope)
	if err != nil {
		return "", nil, err
	}
	plan, err := filterplan.Plan(bound, scope.Streams)
	if err != nil {
		return "", nil, err
	}
	q, err := runner.Prepare(plan)
	if err != nil {
		return "", nil, err
	}
	defer q.Close()
	b := batch.New(plan.Stream, q.Reads())
	b.Alerts = append(b.Alerts, batch.Alert{})
	for i, c := range sample {
		if vector := b.Tables[0].Columns[i]; vector != nil {
			v, err := plan.Stream.Tables[0].Columns[i].Type.Convert(value.String(c[2]))
			require.NoError(t, err)
			vector.Append(v)
		}
	}
	b.Tables[0].EndAlert(1)
	var rows []string
	for _, answer := range slices.Collect(q.Run(b, []int{0}, time.Minute)) {
		if answer.Failures != nil {
			return "", nil, answer.Failures[0].Err
		}
		for _, row := range answer.Rows {
			rows = append(rows, string(row.JSON))
		}
	}
	return strings.Join(rows, " "), bound.Warnings, nil
}
