package stateful

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/sqlrunner"
)

// Only SQLite holds a query to its time limit. So it is given the remaining rows of a query whose calls turn out to be slow.
// Its results are the same, so the clock decides nothing here.
const (
	maxDirectTime    = 50 * time.Millisecond
	rowsPerTimeCheck = 16
)

// evaluator runs a query on rows with SQLite. It presents each row to the query as one alert of a batch.
type evaluator struct {
	// direct is set if the query is so simple that most rows need no SQLite.
	direct *directQuery
	runner *sqlrunner.Runner
	query  *sqlrunner.Query
	batch  *batch.Batch
	// rowIndexes has, for each alert of the batch, the index of the input row that it was made from.
	rowIndexes []int
	// batchBytes estimates the memory that the batch holds on to.
	batchBytes int
	// values is a buffer that addToBatch reuses.
	values []value.Value
}

// newEvaluator prepares a query. The evaluator must be closed.
func newEvaluator(p *filterplan.Query) (*evaluator, error) {
	runner, err := sqlrunner.New(p.Stream)
	if err != nil {
		return nil, err
	}
	forSQLite := *p
	forSQLite.Tree = nil // so that the runner does not try the same shortcuts again
	query, err := runner.Prepare(&forSQLite)
	if err != nil {
		runner.Close()
		return nil, err
	}
	return &evaluator{direct: newDirectQuery(p), runner: runner, query: query, batch: batch.New(p.Stream, query.Reads())}, nil
}

func (e *evaluator) close() { e.runner.Close() }

// run evaluates the query and calls emit for each result, in order, with the index of its input row. It skips deletes.
// A row on which the query fails is reported as a failure of the job, and has no results. A query that overruns stops the job.
func (e *evaluator) run(j *runningJob, rows []row, emit func(i int, data string)) {
	j.runtime.pace()
	if done := e.runDirect(rows, emit); done < len(rows) {
		e.runInSQLite(j, rows, done, emit)
	}
}

// runDirect is run for the rows before the first that needs SQLite. It returns their number.
func (e *evaluator) runDirect(rows []row, emit func(i int, data string)) int {
	if e.direct == nil {
		return 0
	}
	var began time.Time
	for i := range rows {
		if e.direct.HasCalls && i%rowsPerTimeCheck == rowsPerTimeCheck-1 {
			if began.IsZero() {
				began = time.Now()
			} else if time.Since(began) > maxDirectTime {
				return i
			}
		}
		if rows[i].deleted {
			continue
		}
		result, ok := e.direct.answer(&rows[i])
		if !ok {
			return i
		}
		if result != "" {
			emit(i, result)
		}
	}
	return len(rows)
}

// runInSQLite is run for the rows from the index first on.
func (e *evaluator) runInSQLite(j *runningJob, rows []row, first int, emit func(i int, data string)) {
	e.batch.Reset()
	e.rowIndexes = e.rowIndexes[:0]
	const alertBytes = 200
	size := 0
	for i := first; i < len(rows); i++ {
		if !rows[i].deleted {
			e.addToBatch(&rows[i])
			size += alertBytes + len(rows[i].data)
			e.rowIndexes = append(e.rowIndexes, i)
		}
	}
	e.batchBytes = max(e.batchBytes, size)
	alerts := make([]int, len(e.rowIndexes))
	for i := range alerts {
		alerts[i] = i
	}
	limit := j.runtime.opts.TimeLimit
	if j.runtime.Sink == nil {
		limit *= 10 // a replay on a busy computer must not stop a query that once ran in time
	}
	for answer := range e.query.Run(e.batch, alerts, limit) {
		for _, failure := range answer.Failures {
			if failure.Overran {
				panic(stopError{failure.Err})
			}
			for _, alert := range failure.Alerts {
				j.reportFailure(&rows[e.rowIndexes[alert]], failure.Err)
			}
		}
		for _, result := range answer.Rows {
			emit(e.rowIndexes[result.Alert], string(result.JSON))
		}
	}
}

// addToBatch adds a row as one alert. The batch's tables take the row's values one after another.
func (e *evaluator) addToBatch(r *row) {
	e.values = value.Decode(e.values[:0], r.data)
	rest := e.values
	for _, t := range e.batch.Tables {
		for i, vector := range t.Columns {
			if vector != nil {
				vector.Append(rest[i])
			}
		}
		rest = rest[len(t.Columns):]
		t.EndAlert(1)
	}
	e.batch.Alerts = append(e.batch.Alerts, batch.Alert{Clock: time.UnixMilli(r.clock), Time: time.UnixMilli(r.time)})
}
