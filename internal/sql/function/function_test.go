package function_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/function"
)

var strictFlink = catalog.Meaning{Dialect: catalog.Flink, Strict: true}

func TestStrictQueriesGiveFlinksAnswers(t *testing.T) {
	s := openSample(t)
	examples := readExamples(t, flinkData+"expressions.txt")
	require.Greater(t, len(examples), 600)
	for _, e := range examples {
		if got, want := s.evaluate(t, e, strictFlink), cmp.Or(e.ours, e.want); !got.is(want) {
			t.Errorf("%s gives %s, and not %s", e.sql, got.text, want)
		}
	}
}

func TestOtherQueriesGiveFlinksAnswersOrAWarning(t *testing.T) {
	s := openSample(t)
	for _, e := range readExamples(t, flinkData+"expressions.txt") {
		got := s.evaluate(t, e, catalog.Meaning{Dialect: catalog.Flink})
		if e.ours == "" && e.want != "ERROR" && got.warnings == "" && !got.is(e.want) {
			t.Errorf("%s gives %s with no warning, and not %s", e.sql, got.text, e.want)
		}
	}
}

// meaningOf reads the dialect with which a heading of cases.txt begins.
func meaningOf(e example) catalog.Meaning {
	name, _, _ := strings.Cut(e.heading, ":")
	return map[string]catalog.Meaning{"flink": strictFlink, "ksqldb": {Dialect: catalog.KSQL, Strict: true}}[name]
}

func TestCases(t *testing.T) {
	s := openSample(t)
	for _, e := range readExamples(t, "testdata/cases.txt") {
		if got := s.evaluate(t, e, meaningOf(e)); !got.is(e.want) {
			t.Errorf("%s gives %s %s, and not %s", e.sql, got.text, got.warnings, e.want)
		}
	}
}

func TestEveryFunctionHasACase(t *testing.T) {
	s := openSample(t)
	called := map[string]bool{"rowtime": true} // It is not a call once it is bound.
	note := func(e example, m catalog.Meaning) {
		if q, err := s.compile(e, m); err == nil {
			for _, name := range q.Calls {
				called[name] = true
			}
		}
	}
	for _, e := range readExamples(t, flinkData+"expressions.txt") {
		note(e, strictFlink)
	}
	for _, e := range readExamples(t, "testdata/cases.txt") {
		note(e, meaningOf(e))
	}
	for name, f := range function.Implementations() {
		if !called[name] && !f.IsBuiltIn() {
			t.Errorf("add a call of %s to testdata/cases.txt", name)
		}
	}
}

// A second function of the same name would hide the first. The surveys' list includes all the general functions.
func TestNamesAreUniqueAndInLowerCase(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range survey.Functions() {
		assert.Equal(t, strings.ToLower(f.Name), f.Name)
		assert.False(t, seen[f.Name], "there are two functions named %s", f.Name)
		seen[f.Name] = true
	}
}
