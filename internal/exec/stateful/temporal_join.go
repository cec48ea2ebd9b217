package stateful

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// versionBuffer makes a latestJoin a temporal join by event time. It holds the rows of both inputs until the watermark has passed them,
// and then gives them to the join in order of time. Each row of the stream thus meets the view as it was at that row's time.
// The names of the exported fields are stored format.
type versionBuffer struct {
	// Waiting has the rows of each side that the watermark has not passed. A delete has no data.
	Waiting [2]timeQueue[storedRow]
	// Bytes estimates the memory that they take.
	Bytes int
	// Versions has, for each key of the view, the time of its latest version so far.
	Versions keyedState[viewVersion]

	// computed is set if the view is computed, as an aggregate is. Each of its rows then takes in all that came before it,
	// and so follows them even if it was caused by an earlier event.
	computed bool
}

// viewVersion is what a versionBuffer knows of one key of the view. Its field names are stored format.
type viewVersion struct {
	// Latest is the latest time of any version, and Applied is that of the version that the join has now.
	Latest, Applied int64
}

func (b *versionBuffer) bytes() int { return b.Bytes + b.Versions.bytes() }

// isComputed reports whether the rows of a node of a job's graph come from an operator that combines many rows into one that changes.
func isComputed(job *Job, spec *dataflow.Node) bool {
	switch op := spec.Operator.(type) {
	case *dataflow.Import:
		from := job.Imports[op.Name]
		return isComputed(from.Job, from.Job.Graph.Sinks[from.Sink].Node)
	case *dataflow.Aggregate:
		return op.Window == nil
	case *dataflow.Best:
		return op.Column >= 0 || !op.Descending
	case *dataflow.Map, *dataflow.Table, *dataflow.Copies, *dataflow.Rekey, *dataflow.Retime:
		return isComputed(job, spec.Inputs[0])
	case *dataflow.Source:
		return false
	}
	return true
}

// waitForViewAgain mends the restored watermarks of a temporal join. Earlier releases ran it as a join to the latest row,
// and so stored a watermark for the view that never holds the stream back.
func (n *node) waitForViewAgain() {
	join, ok := n.spec.Operator.(*dataflow.Join)
	if ok && join.Versioned && n.inputWatermarks[rightSide] == maxTime {
		n.inputWatermarks[rightSide] = n.watermark
	}
}

// hold keeps rows until the watermark has passed them. timeColumn is where a row of the view has the time of its version.
func (b *versionBuffer) hold(n *node, side int, rows []row, timeColumn int) {
	for i := range rows {
		r := &rows[i]
		stored := storeRow(r)
		stored.Key, stored.Origin = r.key, r.origin
		if side == rightSide {
			stored.Time = b.versionTime(r, timeColumn)
			if r.deleted {
				stored.Data = ""
			}
		} else if r.time < n.watermarkFor(r) {
			n.reportLate(r)
			continue
		}
		b.Waiting[side].push(stored.Time, stored)
		b.Bytes += stored.bytes()
		n.settle()
	}
}

// versionTime returns the time from which a row of the view holds.
func (b *versionBuffer) versionTime(r *row, timeColumn int) int64 {
	e := b.Versions.get(r.key)
	if e == nil {
		e = b.Versions.insert(r.key, 0, 0)
		e.Value = viewVersion{Latest: minTime, Applied: minTime}
	}
	time := r.time
	if !r.deleted {
		if stated, ok := decodeColumn(r.data, timeColumn).Millis(); ok {
			time = stated
		}
	}
	// The row that a view has when the query starts has no id. Its own time may be unknown, and must not hide later versions.
	if r.id == "" && !r.deleted && time == r.time {
		time = minTime
	}
	if b.computed {
		time = max(time, e.Value.Latest)
	}
	e.Value.Latest = max(e.Value.Latest, time)
	return time
}

// release gives the join the rows that the watermark has passed. A version comes before the rows of the stream that have its time.
func (b *versionBuffer) release(n *node, watermark int64, join func(n *node, side int, rows []row)) {
	for {
		var rows []row
		limit := watermark
		if next, ok := b.Waiting[rightSide].firstTime(); ok {
			limit = min(limit, next)
		}
		for _, stored := range b.Waiting[leftSide].drainBefore(limit) {
			b.Bytes -= stored.bytes()
			rows = append(rows, stored.row())
			if len(rows) == chunkRows {
				join(n, leftSide, rows)
				rows = slices.Delete(rows, 0, len(rows))
			}
		}
		join(n, leftSide, rows)

		version, ok := b.Waiting[rightSide].popBefore(watermark)
		if !ok {
			return
		}
		b.Bytes -= version.Item.bytes()
		if r, isNewer := b.apply(&version.Item); isNewer {
			join(n, rightSide, []row{r})
		}
		n.settle()
	}
}

// apply returns a version as a row for the join. It returns false for one that came so late that the join has a newer one.
func (b *versionBuffer) apply(version *storedRow) (r row, isNewer bool) {
	r = version.row()
	r.deleted = version.Data == ""
	e := b.Versions.get(r.key)
	switch {
	case e == nil: // it was deleted by a version of the same time
		e = b.Versions.insert(r.key, 0, 0)
		e.Value.Latest = r.time
	case r.time < e.Value.Applied:
		return r, false
	}
	e.Value.Applied = r.time
	if r.deleted && r.time == e.Value.Latest {
		b.Versions.remove(r.key)
	}
	return r, true
}
