package stateful

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// frame is the sliding frame of one OVER call for one key. Its field names are stored format.
//
// It uses the two-stack algorithm for sliding aggregates, which never has to retract a row from a sum, or to aggregate the whole
// frame again for each row. The rows are split into an older and a newer part:
//
//	Rows:   a  b  c | d  e
//	Older:  [c] [b c] [a b c]        Newer: [d e]
//
// The result merges the last of Older with Newer. A new row goes into Newer, and evicting the oldest row pops Older.
// When Older is empty, it is rebuilt from all the rows.
//
// An unbounded frame never evicts a row, so it uses only Newer. LAG, and the functions whose accumulators grow with their rows,
// use only Rows in a bounded frame.
type frame struct {
	// Rows has the rows in the frame, the oldest first.
	Rows []frameRow
	// Older has an accumulator for each row of the older part, over that row and the rest of the part. The oldest row's is last.
	Older []accumulator
	// Newer is one accumulator over all the rows of the newer part.
	Newer accumulator
}

// frameRow is what a frame keeps of a row. Its field names are stored format.
type frameRow struct {
	// Time is the row's event time.
	Time int64
	// Value is the encoded argument of the call.
	Value string
}

func (r frameRow) bytes() int { return accumulatorBytes + len(r.Value) }

// add puts a row into the frame, and evicts the rows that fall out of it. It returns the number of bytes by which the frame has grown.
func (f *frame) add(call dataflow.OverCall, time int64, v value.Value) int {
	fn := newAggregateFunction(call.Call, false)
	if call.Preceding < 0 {
		return fn.add(&f.Newer, v, time, accumulate)
	}
	usesStacks := fn.hasFixedSize() && fn.Function != dataflow.Lag
	if usesStacks {
		fn.add(&f.Newer, v, time, accumulate)
	}
	added := frameRow{Time: time, Value: encode(v)}
	f.Rows = append(f.Rows, added)
	grown := added.bytes()
	for f.mustEvict(call, time) {
		if usesStacks {
			if len(f.Older) == 0 {
				f.rebuildOlder(fn)
			}
			f.Older = f.Older[:len(f.Older)-1]
		}
		grown -= f.Rows[0].bytes()
		f.Rows = f.Rows[1:]
	}
	return grown
}

// mustEvict reports whether the oldest row is outside the bounded frame of the newest, whose event time is now.
func (f *frame) mustEvict(call dataflow.OverCall, now int64) bool {
	if call.Rows {
		return int64(len(f.Rows)) > call.Preceding+1
	}
	return f.Rows[0].Time < now-call.Preceding
}

// rebuildOlder moves all the rows into the older part.
func (f *frame) rebuildOlder(fn *aggregateFunction) {
	var later accumulator // over the rows after r
	for _, r := range slices.Backward(f.Rows) {
		var acc accumulator
		fn.add(&acc, decodeFirst(r.Value), r.Time, accumulate)
		fn.merge(&acc, &later)
		f.Older = append(f.Older, acc)
		later = acc
	}
	f.Newer = accumulator{}
}

// result returns the value of the call over the frame. lagDefault is what LAG gives if the frame has too few rows.
func (f *frame) result(j *runningJob, call dataflow.OverCall, lagDefault value.Value) value.Value {
	if call.Function == dataflow.Lag {
		if int64(len(f.Rows)) > call.Preceding {
			return decodeFirst(f.Rows[0].Value)
		}
		return lagDefault
	}
	fn := newAggregateFunction(call.Call, false)
	var all accumulator
	switch {
	case call.Preceding >= 0 && !fn.hasFixedSize():
		j.countSteps(len(f.Rows) / 10)
		for _, r := range f.Rows {
			fn.add(&all, decodeFirst(r.Value), r.Time, accumulate)
		}
	case len(f.Older) > 0:
		all = f.Older[len(f.Older)-1]
		fn.merge(&all, &f.Newer)
	default:
		j.countSteps(len(f.Newer.List) / 10)
		all = f.Newer
	}
	return fn.result(&all)
}
