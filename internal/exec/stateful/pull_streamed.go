package stateful

import (
	"bytes"
	"fmt"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/statefulplan"
	"github.com/skysieve/skysieve/sqlrunner"
)

// The limits on a pull query that reads a view from disk.
const (
	streamedPullTimeLimit = 2 * time.Minute
	maxStreamedAnswer     = 512 << 20
)

// pullStreamed is pull for views that are not all in memory. SQLite reads their rows one at a time.
func pullStreamed(p *statefulplan.Pull, views []*View, now time.Time, watch func(working, answer int) error) ([]catalog.Column, []batch.Row, error) {
	var tables []sqlrunner.Rows
	for i, view := range views {
		rows, err := view.streamed(p.Query.Stream.Tables[i].Columns)
		if err != nil {
			return nil, nil, err
		}
		tables = append(tables, rows)
	}
	e, err := newEvaluator(withStreamedTables(p.Query))
	if err != nil {
		return nil, nil, err
	}
	defer e.close()

	answerBytes := 0
	deadline := time.Now().Add(streamedPullTimeLimit)
	e.query.Watch(func(working, _ int) error {
		paused := time.Now()
		if paused.After(deadline) {
			return fmt.Errorf("the query reached its time limit of %s", streamedPullTimeLimit)
		}
		if watch == nil {
			return nil
		}
		err := watch(working, answerBytes)
		deadline = deadline.Add(time.Since(paused)) // it may have waited for a core
		return err
	})
	var rows []batch.Row
	for row, err := range e.query.Stream(tables, now) {
		if err != nil {
			return nil, nil, err
		}
		answerBytes += len(row) + batch.RowOverhead
		if answerBytes > maxStreamedAnswer {
			return nil, nil, fmt.Errorf("the answer is over the limit of %d MiB: select fewer rows", maxStreamedAnswer>>20)
		}
		rows = append(rows, batch.Row{JSON: bytes.Clone(row)})
	}
	return e.query.Columns(), rows, nil
}

// withStreamedTables returns a copy of a query, whose tables are Streamed.
func withStreamedTables(q *filterplan.Query) *filterplan.Query {
	stream := &catalog.Stream{Name: q.Stream.Name, Functions: q.Stream.Functions}
	for _, t := range q.Stream.Tables {
		stream.Tables = append(stream.Tables, &catalog.Table{Name: t.Name, Columns: t.Columns, Loose: true, Streamed: true})
	}
	streamed := *q
	streamed.Stream = stream
	return &streamed
}
