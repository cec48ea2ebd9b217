package function_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

type example struct{ sql, want string }

// examples has at least one call of each function in general.go. want is the result as JSON, or "error: " and a part
// of the message. The calls are made on a record that arrived at 2024-03-01 12:30:45.678 UTC.
var examples = []example{
	{`regexp('^ZTF\d\d', 'ZTF24abc')`, `1`},
	{`'LSST' REGEXP '^ZTF'`, `0`},
	{`regexp('a', NULL)`, `null`},
	{`regexp('(', 'a')`, `error: missing closing )`},
	{`regexp(printf('%.1001c', 'a'), 'a')`, `error: at most 1000 bytes`},
	{`regexp('a{1000}', printf('%.20000c', 'b'))`, `error: too long to search`},

	{`now() = TIMESTAMP '2024-03-01 12:30:45.678'`, `1`},
	{`proctime() = now()`, `1`},
	{`unix_timestamp()`, `1709296245`},
	{`rowtime()`, `1709296245678`},

	{`timestampdiff(HOUR, '2024-03-01 00:00:00', '2024-03-02 01:59:59')`, `25`},
	{`timestampdiff(HOUR, NULL, now())`, `null`},
	{`timestampdiff(HOUR, 'yesterday', now())`, `error: a time is a TIMESTAMP`},
	{`timestampadd(DAY, -1, now()) = TIMESTAMP '2024-02-29 12:30:45.678'`, `1`},
	{`step(now() BY INTERVAL '20' MINUTE) = TIMESTAMP '2024-03-01 12:20:00'`, `1`},
	{`extract(DOY FROM now())`, `61`},
	{`extract(MONTH FROM now())`, `3`},
	{`extract(EON FROM now())`, `error: EXTRACT(EON ...) is not supported`},
	{`date_format(now(), 'dd MMM yy ''at'' HH:mm:ss.SSS')`, `"01 Mar 24 at 12:30:45.678"`},
	{`date_format(now(), 'b')`, `error: b has no meaning`},
	{`timestamptostring(0, 'yyyy-MM-dd')`, `"1970-01-01"`},
	{`to_timestamp_ltz(86400, 0) = TIMESTAMP '1970-01-02 00:00:00'`, `1`},
}

func TestExamples(t *testing.T) {
	for _, example := range examples {
		t.Run(example.sql, func(t *testing.T) {
			outcome := run(t, "SELECT "+example.sql+" AS result FROM s")
			if message, fails := strings.CutPrefix(example.want, "error: "); fails {
				require.Len(t, outcome.Failures, 1)
				require.ErrorContains(t, outcome.Failures[0].Err, message)
				return
			}
			require.Empty(t, outcome.Failures)
			require.Len(t, outcome.Results, 1)
			require.JSONEq(t, `{"result":`+example.want+`}`, string(outcome.Results[0].Row))
		})
	}
}

func TestEveryFunctionHasHelpAndAnExample(t *testing.T) {
	for _, f := range function.With() {
		if f.Hidden {
			continue
		}
		require.NotEmpty(t, f.Doc, "%s has no Doc", f.Name)
		if f.Call == nil && f.Clock == nil {
			continue // SQLite implements it.
		}
		call := regexp.MustCompile(`(?i)\b` + f.Name + `\(`)
		found := slices.ContainsFunc(examples, func(e example) bool { return call.MatchString(e.sql) })
		require.True(t, found, "add an example of %s to the table in this file", f.Name)
	}
}

// A second function of the same name would hide the first. The surveys' list includes all the general functions.
func TestNamesAreUniqueAndInLowerCase(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range survey.Functions() {
		require.Equal(t, strings.ToLower(f.Name), f.Name)
		require.False(t, seen[f.Name], "there are two functions named %s", f.Name)
		seen[f.Name] = true
	}
}

// run runs a filter on one record of the stream s.
func run(t *testing.T, sql string) (outcome *engine.Outcome) {
	statements, err := parse.Script("CREATE STREAM s (id INT) WITH ('format' = 'json')")
	require.NoError(t, err)
	stream := statements[0].Declaration.Stream(function.With())
	q, err := filterplan.Select(diag.Whole("", sql), bind.Streams{All: []*catalog.Stream{stream}})
	require.NoError(t, err)

	opts := engine.Options{Limits: batch.Limits{Alerts: 10, Bytes: 1 << 20}, TimeLimit: time.Minute}
	e, err := engine.New(stream, opts, func(o *engine.Outcome) error {
		outcome = o
		return nil
	})
	require.NoError(t, err)
	t.Cleanup(e.Close)
	require.NoError(t, e.SetFilters([]*engine.Filter{engine.AdHocFilter("example", q)}))
	arrival := time.Date(2024, 3, 1, 12, 30, 45, 678_000_000, time.UTC)
	require.NoError(t, e.Add(t.Context(), batch.Message{Value: []byte(`{"id": 1}`), Time: arrival}))
	require.NoError(t, e.Flush())
	return outcome
}
