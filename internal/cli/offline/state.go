package offline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/exec/stateful"
)

// lateRows counts the rows that came too late for one query.
type lateRows struct {
	first engine.Late
	count int
}

// aheadRecords counts the records that were dated too far ahead for one query.
type aheadRecords struct {
	first engine.Ahead
	count int
}

// newState returns the state of the run's stateful queries, and prepares to keep the views that its pull queries read.
func (r *run) newState() *pipeline.LocalState {
	for _, q := range r.job.queries {
		if q.pull == nil {
			continue
		}
		for _, view := range q.pull.Views {
			r.views[view.Name] = stateful.NewView(r.job.scope.StatefulOptions())
		}
	}
	opts := r.job.scope.StatefulOptions()
	opts.StateBytes = max(opts.StateBytes, r.job.SpareStateBytes/max(len(r.work.jobs), 1))
	opts.Files = true
	state := pipeline.NewLocalState(opts, r.work.jobs, r.writeStateful)
	state.Tables = r.tables.writers
	return state
}

func (r *run) closeViews() {
	for _, view := range r.views {
		view.Close()
	}
}

// writeStateful prints an outcome of the stateful queries, after noting its late rows and its changes to views.
func (r *run) writeStateful(o *engine.Outcome) error {
	for _, late := range o.Late {
		if r.late[late.Filter.Name] == nil {
			r.late[late.Filter.Name] = &lateRows{first: late}
		}
		r.late[late.Filter.Name].count++
	}
	for _, ahead := range o.Ahead {
		if r.ahead[ahead.Filter.Name] == nil {
			r.ahead[ahead.Filter.Name] = &aheadRecords{first: ahead}
		}
		r.ahead[ahead.Filter.Name].count++
	}
	if err := r.updateViews(o.Results); err != nil {
		return err
	}
	return r.write(o)
}

func (r *run) updateViews(results []engine.Result) error {
	if len(r.views) == 0 {
		return nil
	}
	for _, result := range results {
		view := r.views[strings.ToLower(result.Filter.Name)]
		if view == nil {
			continue
		}
		if err := view.Add(result.Alert.Key, *result.Change, result.Row); err != nil {
			return err
		}
	}
	return nil
}

// answerPulls runs the pull queries over the views, as the end of the input has left them.
func (r *run) answerPulls() error {
	for _, q := range r.job.queries {
		if q.pull == nil {
			continue
		}
		var views []*stateful.View
		for _, view := range q.pull.Views {
			views = append(views, r.views[view.Name])
		}
		answer, err := stateful.Pull(q.pull, views, cmp.Or(r.Now, r.started))
		if err != nil {
			return fmt.Errorf("%s: %w", q.record.Name, err)
		}
		o := &engine.Outcome{}
		filter := &engine.Filter{Name: q.record.Name}
		for i, row := range answer.Rows {
			o.Results = append(o.Results, engine.Result{Filter: filter, ID: fmt.Sprint(i + 1), Row: stateful.AppendObject(nil, answer.Columns, row)})
		}
		if err := r.write(o); err != nil {
			return err
		}
	}
	return nil
}
