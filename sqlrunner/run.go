package sqlrunner

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"time"

	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// These end an execution early. A user never sees them.
var (
	errPartFull = errors.New("part full")
	errOverdue  = errors.New("overdue")
)

// Run evaluates the query for some alerts of a batch, which are given by their indexes, in order.
// It yields the answer in one part or, if that is large, in several, so that memory does not grow with the answer.
// The limit is in processor time. The time that the caller spends between parts does not count against it.
//
// An error, such as malformed JSON, fails only the alert on which it arose, as it would in a batch of one.
// When the time limit is reached, all the alerts that have no answer yet fail.
func (q *Query) Run(b *batch.Batch, alerts []int, limit time.Duration) iter.Seq[batch.Answer] {
	return func(yield func(batch.Answer) bool) {
		timeLeft := limit
		for next := 0; next < len(alerts); {
			part := &answer{}
			b.CPU.Start()
			began := b.Charged()
			next = q.runPart(b, alerts, next, began+timeLeft, limit, part)
			timeLeft -= b.Charged() - began
			b.CPU.Stop()
			q.lastRows = len(part.Rows)
			if !yield(part.Answer) {
				return
			}
		}
	}
}

// runPart adds to out the answers for alerts[next:], until out is full. It returns the position in alerts at which to go on.
func (q *Query) runPart(b *batch.Batch, alerts []int, next int, deadline, limit time.Duration, out *answer) int {
	r := q.runner
	r.scan = scan{batch: b, stream: q.stream, alerts: alerts, user: q.user, deadline: deadline}
	defer func() { r.scan = scan{} }()

	if q.shortcut != nil {
		next = q.runShortcut(next, out)
	}
	for next < len(alerts) {
		end := next + 1
		if q.flat {
			end = len(alerts)
		}
		err := q.execute(next, end, out, false)
		if errors.Is(err, errOutOfMemory) && !q.whole {
			// Another query may have been using the memory, so try that one alert again while no other query runs.
			end = r.scan.pos + 1
			err = q.execute(r.scan.pos, end, out, true)
		}
		switch {
		case err == nil:
			next = end
		case errors.Is(err, errPartFull):
			return r.scan.pos
		case errors.Is(err, errOverdue):
			err = fmt.Errorf("the query reached its time limit of %s for one batch", limit)
			out.fail(alerts[r.scan.pos:], batch.Failure{Err: err, Overran: true, OutOfTime: true})
			return len(alerts)
		default:
			next = r.scan.pos + 1
			out.fail(alerts[r.scan.pos:next], batch.Failure{Err: err, Overran: errors.Is(err, errOutOfMemory)})
		}
	}
	return next
}

// execute runs the statement once, over the scan's alerts from the position start to just before end.
// If exclusive is set, no other query in the process runs meanwhile.
// After an error, the scan's position is that of the alert concerned, and out has no rows of that alert.
func (q *Query) execute(start, end int, out *answer, exclusive bool) error {
	if q.whole {
		return q.executeWhole(out)
	}
	r := q.runner
	r.scan.moveTo(start)
	r.scan.end = end
	r.scan.leader = 0
	lock := heapLock.RLocker()
	if exclusive {
		lock = &heapLock
	}
	lock.Lock()
	defer lock.Unlock()
	defer sqlite.Xsqlite3_reset(r.tls, q.stmt)

	if err := q.step(func() error { return out.addRow(r.scan.alert, q) }); err != nil {
		out.discardRows(r.scan.alert)
		return err
	}
	return nil
}

// step runs the statement to its end, and calls onRow at each row.
func (q *Query) step(onRow func() error) error {
	r := q.runner
	r.scan.failure = nil
	for {
		code := sqlite.Xsqlite3_step(r.tls, q.stmt)
		switch code {
		case sqlite.SQLITE_ROW:
			if err := onRow(); err != nil {
				return err
			}
		case sqlite.SQLITE_DONE:
			return nil
		case sqlite.SQLITE_INTERRUPT:
			return errOverdue
		case sqlite.SQLITE_NOMEM:
			return errOutOfMemory
		case sqlite.SQLITE_TOOBIG:
			return errValueTooLong
		default:
			return cmp.Or(r.scan.failure, r.check(code))
		}
	}
}
