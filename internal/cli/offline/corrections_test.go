package offline_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/cli/offline"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// This file says how a query may differ from what the release made of it. docs/upgrading.md must list each of these corrections.

// corrections match the user's text, or the text that the compiler writes for SQLite.
var corrections = []*regexp.Regexp{
	regexp.MustCompile(`"(as_number|as_number_or_text)"\(`),                          // a value from JSON that is compared with a number
	regexp.MustCompile(`"(if_number|if_begins_with_number|cast_boolean|as_time)"\(`), // a text that is cast to a number, or compared with a time
	regexp.MustCompile(`"decimal_\w+"\(`),                                            // DECIMAL is exact
	regexp.MustCompile(`([-~]|\|\|)\s*\w+\[|pos\['`),                                 // a subscript after an operator, or of a STRUCT
	regexp.MustCompile(`(pos.*FROM sightings|FROM sightings.*pos).*FROM readings`),   // two streams that each have a STRUCT of one name
	regexp.MustCompile(`'\)* \+ | \+ \(*'`),                                          // a text that is added to
	regexp.MustCompile(`EXTRACT\(DOW`),                                               // a unit of time on which every row failed
	regexp.MustCompile(`SELECT v IS TRUE.* OVER `),                                   // IS TRUE beside an aggregate or OVER
}

// hasCorrectedForm reports whether a query has a form whose rows may differ.
func hasCorrectedForm(q question, job *offline.Job) bool {
	texts := q.SQL
	for _, plan := range job.Plans() {
		if plan.Query != nil {
			texts += "\n" + plan.Source.SQL
		}
	}
	for _, op := range operatorsOf(job) {
		switch op := op.(type) {
		case *dataflow.Source:
			texts += "\n" + op.Query.Source.SQL
		case *dataflow.Map:
			texts += "\n" + op.Query.Source.SQL
		case *dataflow.Join:
			if op.On != nil {
				texts += "\n" + op.On.Source.SQL
			}
		case *dataflow.Aggregate:
			isExtreme := func(c dataflow.Call) bool { return c.Function == dataflow.Least || c.Function == dataflow.Greatest }
			if op.Retracts && slices.ContainsFunc(op.Calls, isExtreme) { // The release could make the integer 18 of 18.0.
				return true
			}
		}
	}
	return hasCorrectedPlan(job) || slices.ContainsFunc(corrections, func(form *regexp.Regexp) bool { return form.MatchString(texts) })
}

// hasCorrectedPlan reports whether a query has a form whose graph may differ: a ranking, a temporal join, or a join of a window's results.
func hasCorrectedPlan(job *offline.Job) bool {
	hasWindow := false
	for _, op := range operatorsOf(job) {
		switch op := op.(type) {
		case *dataflow.TopN:
			return true
		case *dataflow.Aggregate:
			hasWindow = hasWindow || op.Window != nil
		case *dataflow.Join:
			if op.Versioned || hasWindow {
				return true
			}
		}
	}
	return false
}

func operatorsOf(job *offline.Job) (operators []dataflow.Operator) {
	for _, plan := range job.Plans() {
		if plan.Graph == nil {
			continue
		}
		for _, node := range plan.Graph.Nodes {
			operators = append(operators, node.Operator)
		}
	}
	return operators
}

// difference describes how two lists of results differ, or returns "". It ignores their order, which depends on how streams are interleaved.
func difference(released, now []string) string {
	now = slices.Clone(now)
	for _, result := range released {
		i := slices.Index(now, result)
		if i < 0 {
			i = slices.IndexFunc(now, func(other string) bool { return isRewritten(result, other) })
		}
		if i < 0 {
			others := slices.DeleteFunc(now, func(other string) bool { return slices.Contains(released, other) })
			return fmt.Sprintf("only the release gives %s\nonly this code gives   %s", result, strings.Join(others[:min(len(others), 1)], ""))
		}
		now = slices.Delete(now, i, i+1)
	}
	if len(now) > 0 {
		return "only this code gives " + now[0]
	}
	return ""
}

// isRewritten reports whether two results have the same values, of which the release wrote some without knowing their types.
// It then wrote JSON as a string, a FLOAT with the digits of a DOUBLE or the reverse, and a BOOLEAN as a number.
func isRewritten(released, now string) bool {
	before, after := gjson.Get(released, "row"), gjson.Get(now, "row")
	if before.Raw == after.Raw || before.Get("@keys").Raw != after.Get("@keys").Raw || gjson.Get(released, "op").Raw != gjson.Get(now, "op").Raw {
		return false
	}
	return slices.EqualFunc(before.Get("@values").Array(), after.Get("@values").Array(), func(x, y gjson.Result) bool {
		switch {
		case x.Type == gjson.String && json.Valid([]byte(x.Str)):
			return x.Str == y.Raw || x.Raw == y.Raw
		case x.Type == gjson.Number && y.IsBool():
			return x.Num == y.Float()
		}
		isWidened := func(wide, narrow gjson.Result) bool {
			return wide.Num == float64(float32(narrow.Num)) && len(narrow.Raw) < len(wide.Raw)
		}
		return x.Raw == y.Raw || x.Type == gjson.Number && y.Type == gjson.Number && (isWidened(x, y) || isWidened(y, x))
	})
}
