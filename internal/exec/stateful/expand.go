package stateful

import "github.com/skysieve/skysieve/internal/data/value"

// expandOperator runs a SELECT that may give several rows for each row of an upsert stream, as UNNEST does.
type expandOperator struct {
	ignoreWatermarks
	query *evaluator

	// Counts has the number of results that each key of the input has now. The name is stored format.
	Counts keyedState[int64]
}

func (o *expandOperator) stateBytes() int { return o.Counts.bytes() }

func (o *expandOperator) processRows(n *node, _ int, rows []row) {
	next := 0         // the first input row that is not finished
	count := int64(0) // its results so far
	finishBefore := func(end int) {
		for ; next < end; next, count = next+1, 0 {
			o.deleteSurplus(n, rows[next], count)
		}
	}
	o.query.run(n.job, rows, func(i int, data string) {
		finishBefore(i)
		n.job.countSteps(int(min(count, 1)))
		count++
		n.emit(numberedResult(rows[i], count, data))
	})
	finishBefore(len(rows))
}

// numberedResult returns one of the results of a row. With no data, it is a delete.
func numberedResult(r row, number int64, data string) row {
	suffix := encode(value.Int(number))
	r.key += suffix
	r.id += suffix
	r.data, r.deleted = data, data == ""
	return r
}

// deleteSurplus notes how many results a row has had, and deletes any further ones that the previous row of its key had.
func (o *expandOperator) deleteSurplus(n *node, r row, count int64) {
	e := o.Counts.get(r.key)
	if e == nil {
		e = o.Counts.insert(r.key, 0, 0)
	}
	for number := count + 1; number <= e.Value; number++ {
		n.emit(numberedResult(r, number, ""))
	}
	e.Value = count
	if count == 0 {
		o.Counts.remove(r.key)
	}
	n.settleIfFull()
}
