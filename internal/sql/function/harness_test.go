package function_test

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

const (
	flinkData = "../../../testdata/flink/"
	arrow     = "  -->  "
)

// example is a line of a file of expressions.
type example struct {
	heading, sql, want string
	// ours is set if an indented line says that our answer differs.
	ours string
	zone *time.Location
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func readExamples(t *testing.T, path string) (examples []example) {
	for _, section := range strings.Split(readFile(t, path), "\n== ")[1:] {
		lines := strings.Split(strings.TrimSpace(section), "\n")
		zone := time.UTC
		if _, name, ok := strings.Cut(lines[0], ", in "); ok {
			zone, _ = timetext.Zone(name)
		}
		for _, line := range lines[1:] {
			if ours, isIndented := strings.CutPrefix(line, "    "); isIndented {
				examples[len(examples)-1].ours, _, _ = strings.Cut(ours, "  --  ")
				continue
			}
			sql, want, ok := strings.Cut(line, arrow)
			require.True(t, ok, "%s has no answer", line)
			examples = append(examples, example{heading: lines[0], sql: sql, want: want, zone: zone})
		}
	}
	return examples
}

// sample evaluates expressions over the one row of the table sample.
type sample struct {
	stream  *catalog.Stream
	record  []byte
	engine  *engine.Engine
	outcome *engine.Outcome
}

func openSample(t *testing.T) *sample {
	statements, err := parse.Script(readFile(t, flinkData+"sample.sql"))
	require.NoError(t, err)
	s := &sample{stream: statements[0].Declaration.Stream(function.With()), record: []byte(readFile(t, flinkData+"sample.jsonl"))}
	opts := engine.Options{Limits: batch.Limits{Alerts: 10, Bytes: 1 << 20}, TimeLimit: time.Minute}
	s.engine, err = engine.New(s.stream, opts, func(o *engine.Outcome) error {
		s.outcome = o
		return nil
	})
	require.NoError(t, err)
	t.Cleanup(s.engine.Close)
	return s
}

// answer is what came of an expression. Its text is JSON, or else REFUSED or ERROR and a message.
type answer struct {
	text, warnings string
	calls          []string
}

func (s *sample) evaluate(t *testing.T, e example, m catalog.Meaning) answer {
	q, err := s.compile(e, m)
	if err == nil {
		err = s.engine.SetFilters([]*engine.Filter{engine.AdHocFilter(e.sql, q)})
	}
	if err != nil {
		return answer{text: "REFUSED " + err.Error()}
	}
	a := answer{calls: q.Calls}
	for _, w := range q.Warnings {
		a.warnings += w.Error()
	}
	arrival := time.Date(2024, 3, 1, 12, 30, 45, 678_000_000, time.UTC)
	require.NoError(t, s.engine.Add(t.Context(), batch.Message{Value: s.record, Time: arrival}))
	require.NoError(t, s.engine.Flush())
	if len(s.outcome.Failures) > 0 {
		a.text = "ERROR " + s.outcome.Failures[0].Err.Error()
		return a
	}
	require.Len(t, s.outcome.Results, 1, e.sql)
	a.text = strings.TrimSuffix(strings.TrimPrefix(string(s.outcome.Results[0].Row), `{"result":`), "}")
	return a
}

func (s *sample) compile(e example, m catalog.Meaning) (*filterplan.Query, error) {
	parsed, err := parse.Select(diag.Whole("", "SELECT "+e.sql+" AS result FROM sample"), catalog.Native)
	if err != nil {
		return nil, err
	}
	streams := bind.Streams{All: []*catalog.Stream{s.stream}}
	bound, err := bind.Query(parsed, bind.Scope{Streams: streams, Options: bind.Options{Meaning: &m, Booleans: true, Zone: e.zone}})
	if err != nil {
		return nil, err
	}
	return filterplan.Plan(bound, streams)
}

// is reports whether the answer is the wanted one. A bare ERROR stands for any failure or refusal.
func (a answer) is(want string) bool {
	kind, message, _ := strings.Cut(want, " ")
	switch {
	case want == "ERROR":
		return strings.HasPrefix(a.text, "ERROR") || strings.HasPrefix(a.text, "REFUSED")
	case kind == "WARNING":
		return strings.Contains(a.warnings, message)
	case kind == "ERROR" || kind == "REFUSED":
		return strings.HasPrefix(a.text, kind) && strings.Contains(a.text, message)
	}
	return json.Valid([]byte(a.text)) && sameJSON(decode(a.text), decode(want))
}

func decode(text string) (v any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&v)
	return v
}

func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case json.Number:
		b, ok := b.(json.Number)
		return ok && sameNumber(decimal.RequireFromString(string(a)), decimal.RequireFromString(string(b)))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameJSON)
	}
	return reflect.DeepEqual(a, b)
}

// sameNumber compares exactly, but lets two small reals differ in their last digit, as two libraries' sines may.
func sameNumber(a, b decimal.Decimal) bool {
	x, y := a.InexactFloat64(), b.InexactFloat64()
	areReals := max(a.NumDigits(), b.NumDigits()) <= 17 && math.Abs(y) < 1e12
	return a.Equal(b) || areReals && math.Abs(x-y) <= 1e-15*math.Abs(y)
}
