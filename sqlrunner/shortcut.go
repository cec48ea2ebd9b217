package sqlrunner

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/shortcut"
)

// The source operator of a stateful query often selects every alert, and only picks its columns and tests its thresholds.
// Package shortcut does that without SQLite. From the first alert on which it gives up, SQLite does the rest of the batch.

// alertsPerTimeCheck is how often a shortcut that calls functions looks at its deadline.
const alertsPerTimeCheck = 64

// runShortcut adds to out the answers for the scan's alerts from the position next on, for as long as it can.
// It returns the position at which SQLite must go on. So only SQLite reports an error or a limit.
func (q *Query) runShortcut(next int, out *answer) int {
	r := q.runner
	s := &r.scan
	table := s.batch.Tables[q.shortcut.TableIndex]
	isMissing := func(column int) bool {
		return column >= 0 && column < len(table.Columns) && table.Columns[column] == nil
	}
	if slices.ContainsFunc(q.shortcut.Slots, isMissing) { // SQLite never reads x in x AND 0, so the batch need not have it
		return next
	}
	values := make([]value.Value, len(q.shortcut.Slots))
	for ; next < len(s.alerts) && out.bytes <= partBytes; next++ {
		if q.shortcut.HasCalls && (next+1)%alertsPerTimeCheck == 0 && s.overdue() {
			break
		}
		alert := s.alerts[next]
		row, end := table.Rows(alert, s.user)
		if row == end {
			continue
		}
		if end-row > 1 {
			break
		}
		q.loadSlots(values, table, alert, row)
		isMet, ok := q.shortcut.Test(values)
		if ok && isMet {
			r.row, ok = q.appendItems(r.row[:0], values, table, row)
		}
		if !ok {
			break
		}
		if isMet {
			out.keepRow(alert, q)
		}
	}
	return next
}

// loadSlots fills in the values that the shortcuts read from a row.
func (q *Query) loadSlots(values []value.Value, table *batch.Table, alert, row int) {
	for slot, column := range q.shortcut.Slots {
		switch {
		case column == shortcut.Rowtime:
			values[slot] = value.Int(q.runner.scan.batch.Alerts[alert].Time.UnixMilli())
		case column >= len(table.Columns):
			values[slot] = table.Member(row, column)
		default:
			values[slot] = table.Columns[column].At(row)
		}
	}
}

// appendItems appends the encoded result of a row. It reports false if SQLite must decide.
func (q *Query) appendItems(dst []byte, values []value.Value, table *batch.Table, row int) ([]byte, bool) {
	for _, item := range q.shortcut.Items {
		if item.Shortcut == nil {
			dst = value.Encode(dst, table.Columns[item.Column].At(row))
		} else if v, ok := item.Shortcut(values); ok {
			dst = value.Encode(dst, v)
		} else {
			return dst, false
		}
		if len(dst) > maxRowBytes {
			return dst, false
		}
	}
	return dst, true
}
