package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// overAggregate computes OVER windows, such as a moving average or LAG. It appends the result of each call to each row.
// Its input comes from a sortOperator, and so is in order of event time.
type overAggregate struct {
	calls []dataflow.OverCall

	// Frames has, for each call, the frame of each PARTITION BY key. The name is stored format.
	Frames []keyedState[frame]
}

func newOverAggregate(spec *dataflow.Over) *overAggregate {
	return &overAggregate{calls: spec.Calls, Frames: make([]keyedState[frame], len(spec.Calls))}
}

func (o *overAggregate) stateBytes() int {
	bytes := 0
	for i, call := range o.calls {
		frames := &o.Frames[i]
		bytes += frames.bytes() + frames.len()*accumulatorBytes
		if call.Preceding >= 0 && call.Function != dataflow.Lag {
			bytes += (frames.Bytes - frames.len()*entryBytes) * 2 / 3 // the slices of a sliding frame have much spare room
		}
	}
	return bytes
}

// frameExpiry says how long the frame of a key is kept after its last row. A bounded RANGE is of no use beyond its bound.
func frameExpiry(n *node, call dataflow.OverCall) expiry[frame] {
	if !call.Rows && call.Preceding >= 0 {
		return expiry[frame]{retention: call.Preceding + 1}
	}
	return expiry[frame]{retention: n.spec.Retention}
}

func (o *overAggregate) processWatermark(n *node, watermark int64) {
	for i, call := range o.calls {
		o.Frames[i].fireTimers(watermark, frameExpiry(n, call))
	}
}

func (o *overAggregate) processRows(n *node, _ int, rows []row) {
	for len(rows) > 0 {
		count := 1
		for count < len(rows) && rows[count].time == rows[0].time {
			count++
		}
		o.processWatermark(n, rows[0].time) // the input is sorted, so no earlier row can follow
		o.processPeers(n, rows[:count])
		n.settleIfFull()
		rows = rows[count:]
	}
}

// processPeers handles all the rows of one event time. A ROWS frame ends at the row itself,
// while a RANGE frame includes all these peers, and so is evaluated only when they have all been added.
func (o *overAggregate) processPeers(n *node, rows []row) {
	values := make([][]value.Value, len(rows))
	for i, r := range rows {
		values[i] = value.Decode(nil, r.data)
	}
	results := make([][]byte, len(rows))
	frames := make([]*frame, len(rows))
	for c, call := range o.calls {
		state := &o.Frames[c]
		for i, r := range rows {
			key := keyFrom(r.data, call.Keys)
			e, _ := state.touch(n, key, r.time, 0, frameExpiry(n, call))
			frames[i] = &e.Value
			grown := frames[i].add(call, r.time, argumentOf(&call.Call, values[i]))
			state.addBytes(e, grown)
			if call.Rows {
				results[i] = value.Encode(results[i], frames[i].result(n.job, call, values[i][call.Default]))
			}
		}
		if !call.Rows {
			for i := range rows {
				results[i] = value.Encode(results[i], frames[i].result(n.job, call, value.Null))
			}
		}
	}
	for i, r := range rows {
		r.data += string(results[i])
		n.emit(r)
	}
}
