package stateful

import (
	"cmp"
	"slices"
)

// sortOperator holds rows until the watermark has passed them, and then emits them in order of event time.
// The names of its fields are stored format.
type sortOperator struct {
	// ties orders the rows that have the same time.
	ties rowOrder

	// Waiting has the rows that have not been emitted yet.
	Waiting timeQueue[storedRow]
	// Bytes estimates the memory that they take.
	Bytes int
}

func (o *sortOperator) stateBytes() int { return o.Bytes }

func (o *sortOperator) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		r := &rows[i]
		if r.time < n.watermarkFor(r) {
			n.reportLate(r)
			continue
		}
		stored := storeRow(r)
		stored.Key = r.key
		stored.Origin = r.origin
		o.Waiting.push(r.time, stored)
		o.Bytes += stored.bytes()
	}
}

// processWatermark flushes only between different times, because an OVER window needs all the rows of one time together.
func (o *sortOperator) processWatermark(n *node, watermark int64) {
	for time, stored := range o.Waiting.drainBefore(watermark) {
		last := len(n.buffer) - 1
		if last >= chunkRows && n.buffer[last].time != time {
			o.breakTies(n.buffer)
			n.flush()
		}
		n.settleIfFull()
		o.Bytes -= stored.bytes()
		n.buffer = append(n.buffer, stored.row())
	}
	o.breakTies(n.buffer)
}

// breakTies finishes sorting rows that are already in order of time.
func (o *sortOperator) breakTies(rows []row) {
	if len(o.ties) == 0 {
		return
	}
	sortKey := func(r *row) string { return o.ties.sortKey(r) }
	slices.SortStableFunc(rows, func(a, b row) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return o.ties.compare(sortKey(&a), sortKey(&b))
	})
}
