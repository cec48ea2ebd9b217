package stateful

import "github.com/skysieve/skysieve/internal/sql/dataflow"

// mapOperator runs a SELECT on each row, which gives any number of rows for it. It is what Flink calls a Calc.
type mapOperator struct {
	ignoreWatermarks
	query *evaluator
	// updating is set if the input is an upsert stream. A row that the query does not select then deletes its key,
	// because an earlier row of that key may have been selected.
	updating bool
}

func newMapOperator(j *runningJob, spec *dataflow.Map) (mapOperator, error) {
	query, err := j.newEvaluator(spec.Query)
	return mapOperator{query: query, updating: spec.Updating}, err
}

func (o mapOperator) processRows(n *node, _ int, rows []row) {
	if o.changesNone(rows) {
		n.pass(rows)
		return
	}
	next := 0           // the first input row that has not been dealt with
	ordinal := int64(0) // numbers the results of one input row
	o.query.run(n.job, rows, func(i int, data string) {
		if i >= next {
			o.dropRows(n, rows[next:i])
			next = i + 1
			ordinal = 0
			n.emitWithData(&rows[i], data)
			return
		}
		// This is a further result of the same input row, so it needs an id of its own.
		n.job.countSteps(1)
		ordinal++
		r := rows[i]
		r.id = withNumber(r.id, ordinal)
		n.emitWithData(&r, data)
	})
	o.dropRows(n, rows[next:])
}

// changesNone reports whether the rows are their own results, as they are if the query only gives their columns other names.
func (o mapOperator) changesNone(rows []row) bool {
	if o.query.direct == nil {
		return false
	}
	for i := range rows {
		if rows[i].deleted || !o.query.direct.keeps(&rows[i]) {
			return false
		}
	}
	return true
}

// dropRows deals with input rows that gave no result.
func (o mapOperator) dropRows(n *node, rows []row) {
	if !o.updating {
		return
	}
	for _, r := range rows {
		r.deleted = true
		r.data = ""
		n.emit(r)
	}
}
