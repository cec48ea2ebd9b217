package stateful

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// sessionAggregate is GROUP BY with a session window. A session holds rows that follow each other by no more than the gap.
// It ends one gap after its last row, and is emitted when the watermark has passed that end.
// The names of the exported fields are stored format.
type sessionAggregate struct {
	aggregator
	gap int64

	// Open has the open sessions of each group's key, in order of time.
	Open map[string][]*window
	// Closing has the timers: the key of a group, at each end that one of its sessions has had.
	// When a session is extended, the timer for its previous end stays, and does nothing when it fires.
	Closing timeQueue[string]
	// Bytes is the sum of the sessions' Bytes.
	Bytes int

	openOnDisk diskMap[[]*window]
}

func newSessionAggregate(spec *dataflow.Aggregate) *sessionAggregate {
	return &sessionAggregate{aggregator: newAggregator(spec), gap: spec.Window.Size}
}

func (o *sessionAggregate) open() stateMap[[]*window] {
	return stateMap[[]*window]{cache: &o.Open, disk: &o.openOnDisk, size: sessionsSize}
}

func sessionsSize(_ string, sessions []*window) int {
	bytes := 0
	for _, w := range sessions {
		bytes += w.Bytes
	}
	return bytes
}

func (o *sessionAggregate) containers() map[string]container {
	return map[string]container{"Open": o.open()}
}

func (o *sessionAggregate) stateBytes() int { return o.Bytes + o.Closing.len()*entryBytes/2 }

func (o *sessionAggregate) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		n.settleIfFull()
		o.processRow(n, &rows[i])
	}
}

// processRow adds a row to its session. The row may open a session, extend one, or merge several.
func (o *sessionAggregate) processRow(n *node, r *row) {
	key := string(o.loadRow(r.data))
	sessions, _ := o.open().get(key)
	watermark := n.watermarkFor(r)
	end := r.time + o.gap

	// The row belongs to sessions[from:to]. A session that the watermark of the row's partition has closed
	// may not have been emitted yet, and must not take the row.
	from, _ := slices.BinarySearchFunc(sessions, max(r.time, watermark), compareEnd)
	to := from
	for to < len(sessions) && sessions[to].Start <= end {
		to++
	}

	var w *window
	switch {
	case from < to:
		w = o.mergeSessions(sessions[from:to])
	case end < watermark:
		n.reportLate(r)
		return
	default:
		w = &window{Start: r.time, End: minTime, Folds: o.newAccumulators(), Bytes: entryBytes + len(key) + o.emptyGroupBytes()}
		o.Bytes += w.Bytes
	}

	grown := o.addLoadedRow(w.Folds, r.time, accumulate)
	w.Bytes += grown
	o.Bytes += grown
	w.Start = min(w.Start, r.time)
	if end > w.End {
		w.End = end
		o.Closing.push(end, key)
	}
	if to != from+1 {
		o.open().add(key, slices.Replace(sessions, from, to, w))
	}
}

func compareEnd(w *window, end int64) int { return cmp.Compare(w.End, end) }

// mergeSessions merges consecutive sessions into the first of them, and returns it.
func (o *sessionAggregate) mergeSessions(sessions []*window) *window {
	w := sessions[0]
	for _, later := range sessions[1:] {
		o.merge(w.Folds, later.Folds)
		w.End = later.End
		w.Bytes += later.Bytes
	}
	return w
}

func (o *sessionAggregate) processWatermark(n *node, watermark int64) {
	for end, key := range o.Closing.drainBefore(watermark) {
		n.settleIfFull()
		sessions, _ := o.open().get(key)
		if len(sessions) == 0 || sessions[0].End != end {
			continue // the session was extended or merged after this timer was set
		}
		if len(sessions) == 1 {
			o.open().remove(key)
		} else {
			o.open().add(key, sessions[1:])
		}
		o.Bytes -= sessions[0].Bytes
		o.emitWindow(n, key, sessions[0])
	}
}
