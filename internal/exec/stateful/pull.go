package stateful

import (
	"maps"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/statefulplan"
)

// Answer is the result of a pull query.
type Answer struct {
	Columns []catalog.Column
	Rows    [][]value.Value
}

// pullTimeLimit is how long a pull query may run.
const pullTimeLimit = 20 * time.Second

// Pull runs a pull query, which is an ordinary SELECT over the current rows of some views.
// The views must be in the order of p.Views. If the query is at fault, the error may be a *diag.Diagnostic.
func Pull(p *statefulplan.Pull, views []*View, now time.Time) (*Answer, error) {
	var copies []*View
	for _, view := range views {
		if view.file == nil {
			view = &View{rows: maps.Clone(view.rows)}
		}
		copies = append(copies, view)
	}
	columns, rows, err := pull(p, copies, now, nil)
	if err != nil {
		return nil, err
	}
	answer := &Answer{Columns: columns}
	for _, r := range rows {
		answer.Rows = append(answer.Rows, value.Decode(nil, string(r.JSON)))
	}
	return answer, nil
}

// PullJSON is like Pull, but returns each row as a JSON object. It calls watch often, with the memory that the query has
// beside its views. watch may block to let other work run, and its error ends the query.
// It may empty the views, so that their rows are never in memory twice.
func PullJSON(p *statefulplan.Pull, views []*View, now time.Time, watch func(bytes int) error) ([]catalog.Column, [][]byte, error) {
	var bytes int
	columns, rows, err := pull(p, views, now, func(working, answer int) error {
		bytes = answer
		return watch(working + answer)
	})
	if err != nil {
		return nil, nil, err
	}
	var objects [][]byte
	for i, r := range rows {
		object := AppendObject(nil, columns, value.Decode(nil, string(r.JSON)))
		objects = append(objects, object)
		rows[i].JSON = nil
		bytes += cap(object) - len(r.JSON)
		if err := watch(bytes); err != nil {
			return nil, nil, err
		}
	}
	return columns, objects, nil
}

// pull returns the rows of a pull query as encoded values, and empties the views unless one of them is on disk.
// watch, which may be nil, is as for sqlrunner's Query.Watch.
func pull(p *statefulplan.Pull, views []*View, now time.Time, watch func(working, answer int) error) ([]catalog.Column, []batch.Row, error) {
	if slices.ContainsFunc(views, func(v *View) bool { return v.file != nil }) {
		return pullStreamed(p, views, now, watch)
	}
	e, err := newEvaluator(p.Query)
	if err != nil {
		return nil, nil, err
	}
	defer e.close()
	// The batch has one alert, whose tables hold the whole views.
	for i, view := range views {
		view.moveTo(e.batch.Tables[i], p.Query.Stream.Tables[i].Columns)
	}
	e.batch.Alerts = []batch.Alert{{Clock: now, Time: now}}
	e.query.Watch(watch)
	var rows []batch.Row
	for part := range e.query.Run(e.batch, []int{0}, pullTimeLimit) {
		if part.Failures != nil {
			return nil, nil, part.Failures[0].Err
		}
		rows = part.Rows // one alert's answer comes in one part
	}
	return e.query.Columns(), rows, nil
}
