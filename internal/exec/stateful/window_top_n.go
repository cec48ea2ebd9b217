package stateful

import (
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// windowTopN ranks the rows that have the same key and time, and emits the leaders when the watermark has passed that time.
// A window is named by its key followed by its encoded time. The names of the exported fields are stored format.
type windowTopN struct {
	spec *dataflow.TopN

	// Ranking has the leading rows of each open window, and those that have come since it was last trimmed.
	Ranking ranking
	// Serials has the number of rows that each open window has had.
	Serials keyedState[int64]
	// Closing has a timer for each open window: its name, at its time.
	Closing timeQueue[string]
}

func newWindowTopN(spec *dataflow.TopN) *windowTopN {
	return &windowTopN{spec: spec, Ranking: newRanking(spec)}
}

func (o *windowTopN) stateBytes() int {
	return o.Ranking.bytes() + o.Serials.bytes() + o.Closing.len()*entryBytes/2
}

func (o *windowTopN) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		r := &rows[i]
		if r.time < n.watermarkFor(r) {
			n.reportLate(r)
			continue
		}
		name := withNumber(keyFrom(r.data, o.spec.Keys), r.time)
		serial := o.Serials.get(name)
		if serial == nil {
			serial = o.Serials.insert(name, 0, 0)
			o.Closing.push(r.time, name)
		}
		serial.Value++
		p := rowPlace{Key: name, SortKey: rowOrder(o.spec.Order).sortKey(r), Serial: serial.Value}
		added := rankedRow{Row: storeRow(r), Serial: p.Serial, Partial: r.partial}
		added.Row.Origin = r.origin
		o.Ranking.add(p, added)
		if p.Serial%o.spec.Limit == 0 { // so seldom that the work for each row does not grow with the limit
			o.Ranking.trim(name, o.Ranking.leaders(name))
		}
		n.settle()
	}
}

func (o *windowTopN) processWatermark(n *node, watermark int64) {
	for _, name := range o.Closing.drainBefore(watermark) {
		key := name[:len(name)-numberBytes]
		number := int64(0)
		leaders := o.Ranking.leaders(name)
		o.Ranking.trim(name, leaders)
		for _, t := range leaders {
			for r := range o.Ranking.rowsOf(name, t) {
				number++
				out := r.Row.row()
				out.data, out.key = o.Ranking.resultOf(key, r, t.rank, number)
				out.partial = r.Partial || out.time < n.job.Since
				n.emit(out)
			}
			o.Ranking.removeTier(name, t)
		}
		o.Serials.remove(name)
		n.settle()
	}
}
