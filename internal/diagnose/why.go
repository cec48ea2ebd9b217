package diagnose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/plan"
)

// Verdict is what a filter made of one alert.
type Verdict struct {
	Alert  string       `json:"alert,omitempty" doc:"The survey's id for it."`
	Time   time.Time    `json:"time" doc:"Its event time."`
	Stream string       `json:"stream"`
	Source batch.Origin `json:"source"`
	Passes bool         `json:"passes"`
	Cause  string       `json:"cause,omitempty" doc:"Why it did not pass or, if it did, why there may have been no result."`
	Steps  []Step       `json:"steps"`

	// Arrived is when a worker would have been asked.
	Arrived time.Time `json:"-"`
}

// Step is a join or a condition.
type Step struct {
	Branch string  `json:"branch,omitempty"`
	Kind   string  `json:"kind" enum:"join,condition"`
	Text   string  `json:"text" doc:"As it was written."`
	Truth  string  `json:"truth" enum:"true,false,null"`
	Cause  string  `json:"cause,omitempty" doc:"A NULL, a missing row or a missing JSON key, if that is why."`
	Values []Value `json:"values,omitempty"`
}

// Value is something that a condition saw. It is text, so that a 64-bit id is safe in any reader.
type Value struct {
	Text  string `json:"text"`
	Value string `json:"value" doc:"As JSON, and perhaps cut short."`
}

// MostVerdicts is how many of an object's latest alerts are explained.
const MostVerdicts = 20

// Why explains a query's answers for one object.
type Why struct {
	// Filters are to be run, by the names of their streams.
	Filters map[string][]*engine.Filter
	// Alerts counts all of the object's.
	Alerts int

	object   string
	outlines []*plan.Outline
	whole    *engine.Filter
	// values has each outline's filter that selects what it sees, and present those that ask whether its joins have rows.
	values  []*engine.Filter
	present [][]*engine.Filter
	asked   map[*engine.Filter]string // with their streams
	answers map[*batch.Alert]*answers
}

// answers are those of all filters for one alert.
type answers struct {
	stream   string
	rows     map[*engine.Filter][]json.RawMessage
	failures map[*engine.Filter]error
}

// NewWhy asks about an object. whole is the query itself, or nil if it keeps state.
func NewWhy(object string, whole *plan.Query, outlines []*plan.Outline) (*Why, error) {
	w := &Why{Filters: map[string][]*engine.Filter{}, object: object, outlines: outlines, asked: map[*engine.Filter]string{}, answers: map[*batch.Alert]*answers{}}
	var err error
	ask := func(q *plan.Query, failure error) *engine.Filter {
		if err = cmp.Or(err, failure); failure != nil {
			return nil
		}
		f := engine.Unstored("why", q)
		f.Object, w.asked[f], w.Filters[q.Stream.Name] = object, q.Stream.Name, append(w.Filters[q.Stream.Name], f)
		return f
	}
	if whole != nil {
		bare := *whole
		bare.Payload = nil
		w.whole = ask(&bare, nil)
	}
	for _, o := range outlines {
		o.Terms = o.Terms[:min(len(o.Terms), mostSteps)]
		values, present := []string{"1"}, make([]*engine.Filter, len(o.Joins))
		for _, t := range o.Terms {
			values = append(values, "NOT NOT ("+t.SQL+")")
			for _, operand := range t.Operands {
				values = append(values, operand.SQL, "("+cmp.Or(operand.Absent, "0")+")")
			}
		}
		for i, j := range o.Joins {
			if j.Required || j.Optional {
				present[i] = ask(o.Regardless([]string{"1"}, i))
			}
		}
		w.values, w.present = append(w.values, ask(o.Regardless(values, -1))), append(w.present, present)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot take the query apart: %w", err)
	}
	return w, nil
}

// Add takes its own rows and failures out of an outcome.
func (w *Why) Add(o *engine.Outcome) {
	of := func(alert *batch.Alert, f *engine.Filter) *answers {
		if w.answers[alert] == nil {
			w.Alerts++
			w.answers[alert] = &answers{w.asked[f], map[*engine.Filter][]json.RawMessage{}, map[*engine.Filter]error{}}
		}
		return w.answers[alert]
	}
	o.Results = slices.DeleteFunc(o.Results, func(r engine.Result) bool {
		if w.asked[r.Filter] != "" {
			a := of(r.Alert, r.Filter)
			a.rows[r.Filter] = append(a.rows[r.Filter], slices.Clone(r.Row))
		}
		return w.asked[r.Filter] != ""
	})
	o.Failures = slices.DeleteFunc(o.Failures, func(f engine.Failure) bool {
		for _, alert := range f.Alerts {
			if w.asked[f.Filter] != "" && alert.Key == w.object {
				of(alert, f.Filter).failures[f.Filter] = f.Err
			}
		}
		return w.asked[f.Filter] != ""
	})
	for _, alert := range w.latest()[min(len(w.answers), MostVerdicts):] {
		delete(w.answers, alert)
	}
}

func (w *Why) latest() []*batch.Alert {
	return slices.SortedFunc(maps.Keys(w.answers), func(a, b *batch.Alert) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Origin.Offset, a.Origin.Offset), cmp.Compare(b.Origin.Topic, a.Origin.Topic), b.Index-a.Index)
	})
}

// Verdicts returns those on the object's latest alerts, newest first.
func (w *Why) Verdicts() []Verdict {
	verdicts := []Verdict{}
	for _, alert := range w.latest() {
		verdicts = append(verdicts, w.verdict(alert, w.answers[alert]))
	}
	return verdicts
}

func (w *Why) verdict(alert *batch.Alert, a *answers) Verdict {
	v := Verdict{Alert: alert.ID, Time: alert.Time.UTC(), Arrived: alert.Clock, Stream: a.stream, Source: alert.Origin, Steps: []Step{}}
	reached := false
	for i, o := range w.outlines {
		if o.Stream().Name != a.stream {
			continue
		}
		steps, cause := w.steps(i, a)
		v.Steps, v.Cause, reached = append(v.Steps, steps...), cmp.Or(v.Cause, cause), reached || cause == ""
	}
	switch v.Passes = len(a.rows[w.whole]) > 0; {
	case v.Passes:
		v.Cause = ""
	case a.failures[w.whole] != nil:
		v.Cause = "the query failed on it: " + a.failures[w.whole].Error()
	case reached && w.whole == nil:
		v.Passes, v.Cause = true, "it reaches the part of the query that keeps state, whose answer depends on other rows too"
	case reached:
		v.Cause = "it passes each step shown, and so the rest of the query, such as HAVING, rules it out"
	}
	return v
}

// steps returns those of one outline, and what the first that failed comes to.
func (w *Why) steps(outline int, a *answers) (steps []Step, cause string) {
	o, missing := w.outlines[outline], []plan.Joined{}
	for i, j := range o.Joins {
		step := Step{Branch: branch(w.outlines, outline), Kind: join, Text: oneLine(j.Text), Truth: "true"}
		if f := w.present[outline][i]; f == nil {
			continue
		} else if len(a.rows[f]) == 0 && j.Optional {
			step.Cause, missing = "it has no row for this alert, so its columns are NULL", append(missing, j)
		} else if len(a.rows[f]) == 0 {
			step.Truth, step.Cause, missing = "false", "it has no row for this alert", append(missing, j)
			cause = cmp.Or(cause, "the join to "+step.Text+" has no row for this alert")
		}
		steps = append(steps, step)
	}
	rows := a.rows[w.values[outline]]
	if err := a.failures[w.values[outline]]; err != nil {
		return steps, cmp.Or(cause, "a condition failed on it: "+err.Error())
	}
	// A join may give several rows. The one that came nearest to passing is shown.
	var best []Step
	for _, row := range rows {
		if candidate := conditions(o, row, missing); best == nil || distance(candidate) < distance(best) {
			best = candidate
		}
	}
	for _, step := range best {
		if step.Branch = branch(w.outlines, outline); step.Truth != "true" && cause == "" {
			if cause = cmp.Or(step.Cause, step.Text+" is false"); len(rows) > 1 {
				cause += fmt.Sprintf(", in the nearest of its %d rows", len(rows))
			}
		}
		steps = append(steps, step)
	}
	return steps, cause
}

// distance is how far a row is from passing: by how many steps fail, and then by how early.
func distance(steps []Step) (d int) {
	for i, step := range steps {
		if step.Truth != "true" {
			d += mostSteps*mostSteps - i
		}
	}
	return d
}

// conditions reads a row of the values that NewWhy selects. missing are the tables that have no row.
func conditions(o *plan.Outline, row []byte, missing []plan.Joined) (steps []Step) {
	var cells []gjson.Result
	gjson.ParseBytes(row).ForEach(func(_, cell gjson.Result) bool { cells = append(cells, cell); return true })
	next := func() gjson.Result { cells = cells[1:]; return cells[0] } // the first is only a filler
	for _, t := range o.Terms {
		truth := next()
		step, null, absent := Step{Kind: condition, Text: oneLine(t.Text), Truth: fmt.Sprint(truth.Bool())}, "", ""
		for _, operand := range t.Operands {
			seen, text := next(), oneLine(operand.Text)
			if step.Values = append(step.Values, Value{text, brief(seen.Raw)}); next().Bool() {
				absent = text
			} else if seen.Type == gjson.Null {
				null = text + " is NULL" // an operand comes after those that it is part of, so the last is the root of it
				if i := slices.IndexFunc(missing, func(j plan.Joined) bool { return j.Holds(operand) }); i >= 0 {
					null += ", as " + oneLine(missing[i].Text) + " has no row for this alert"
				}
			}
		}
		switch {
		case absent != "" && !truth.Bool():
			step.Cause = "the JSON has no such key as " + absent + " asks for"
		case null != "" && !truth.Bool():
			step.Cause = null
		case truth.Type == gjson.Null:
			step.Cause = step.Text + " comes to NULL, which does not pass"
		}
		if truth.Type == gjson.Null {
			step.Truth = "null"
		}
		steps = append(steps, step)
	}
	return steps
}

func brief(text string) string {
	if short := fmt.Sprintf("%.300s", text); short != text {
		return short + "..."
	}
	return text
}
