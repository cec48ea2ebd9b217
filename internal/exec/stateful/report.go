package stateful

import (
	"fmt"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// No row may vanish. One that an operator cannot process is reported in the outcome, as late or as failed.

// reports is false while the job's results and failures are not wanted, because they have been published before.
// It is also false once Sink has failed, since nothing would take them out of memory.
func (j *runningJob) reports() bool {
	rt := j.runtime
	return rt.Sink != nil && rt.sinkErr == nil && (rt.Answered == nil || !rt.Answered(j.ID))
}

// reportLate reports an input row that the operator drops because the watermark has passed it.
func (n *node) reportLate(r *row) {
	rt := n.job.runtime
	if !n.job.reports() || n.job.Muted {
		return
	}
	columns := n.spec.Inputs[n.currentPort].Columns()
	rt.pending.Late = append(rt.pending.Late, engine.Late{
		Filter:    n.job.Filter,
		Origin:    r.origin,
		Key:       keyText(r.key),
		Time:      time.UnixMilli(r.time),
		Watermark: time.UnixMilli(n.watermarkFor(r)),
		Row:       AppendObject(nil, columns, value.Decode(nil, r.data)),
	})
}

// reportStopped reports that the job has stopped. If r is not nil, it is a row that went unprocessed for that reason.
func (j *runningJob) reportStopped(r *row) {
	if j.reports() {
		j.reportFailure(r, fmt.Errorf("%w: %s", ErrStopped, j.Stopped))
	}
}

// reportFailure reports an error of the job. If r is not nil, it is the row that failed.
// Consecutive rows that fail with the same message are gathered in one failure.
func (j *runningJob) reportFailure(r *row, err error) {
	if !j.reports() {
		return
	}
	out := j.runtime.pending
	last := len(out.Failures) - 1
	isSame := last >= 0 && out.Failures[last].Filter == j.Filter && out.Failures[last].Err.Error() == err.Error()
	if !isSame {
		out.Failures = append(out.Failures, engine.Failure{Filter: j.Filter, Err: err})
		last++
	}
	if r != nil {
		out.Failures[last].Alerts = append(out.Failures[last].Alerts, &batch.Alert{Origin: r.origin})
	}
}
