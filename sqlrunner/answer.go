package sqlrunner

import "github.com/skysieve/skysieve/internal/data/batch"

// partBytes is the size from which the rows so far are handed to the caller, as one part of the answer.
// A part ends only between two alerts.
const partBytes = 16 << 20

// answer builds one part of a query's answer, and enforces the limits on its size.
type answer struct {
	batch.Answer
	// bytes estimates the memory of all the rows.
	bytes int
	// alertRows and alertBytes measure the rows of the last alert that has any.
	alertRows, alertBytes int
}

// endsWith reports whether the last row belongs to an alert.
func (a *answer) endsWith(alert int) bool {
	return len(a.Rows) > 0 && a.Rows[len(a.Rows)-1].Alert == alert
}

// addRow adds the query's current row. It returns errPartFull instead if the row begins an alert that must go in the next part.
func (a *answer) addRow(alert int, q *Query) error {
	if !a.endsWith(alert) {
		if a.bytes > partBytes {
			return errPartFull
		}
		a.alertRows = 0
		a.alertBytes = 0
	}
	r := q.runner
	row, err := q.appendRow(r.row[:0])
	r.row = row
	if err != nil {
		return err
	}
	a.keepRow(alert, q)
	a.alertRows++
	a.alertBytes += len(row)
	switch {
	case q.whole && a.bytes > maxAnswerBytes:
		return errAnswerTooLarge
	case !q.whole && (a.alertRows > maxRowsPerAlert || a.alertBytes > maxAlertBytes):
		return errTooManyRows
	}
	return nil
}

// keepRow adds a copy of the row that is in the runner's buffer.
func (a *answer) keepRow(alert int, q *Query) {
	r := q.runner
	if a.Rows == nil {
		a.Rows = make([]batch.Row, 0, min(q.lastRows+q.lastRows/8+1, len(r.scan.alerts)))
	}
	a.Rows = append(a.Rows, batch.Row{Alert: alert, JSON: r.rowBlock.clone(r.row)})
	a.bytes += len(r.row) + batch.RowOverhead
}

// discardRows removes the rows of the alert that was being evaluated, which are the last.
func (a *answer) discardRows(alert int) {
	for a.endsWith(alert) {
		last := len(a.Rows) - 1
		a.bytes -= len(a.Rows[last].JSON) + batch.RowOverhead
		a.Rows[last] = batch.Row{} // lets the garbage collector free its JSON
		a.Rows = a.Rows[:last]
	}
}

// fail records that some alerts have no answer. They join the previous failure if that has the same message.
func (a *answer) fail(alerts []int, why batch.Failure) {
	repeats := len(a.Failures) > 0 && a.Failures[len(a.Failures)-1].Err.Error() == why.Err.Error()
	if !repeats {
		a.Failures = append(a.Failures, why)
	}
	failure := &a.Failures[len(a.Failures)-1]
	failure.Alerts = append(failure.Alerts, alerts...)
}
