package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// cumulateAggregate is GROUP BY with a cumulating window. A row goes into the accumulators of one step, and not into those
// of every window that contains it. When a step ends, they are merged into the totals of its period, and those are emitted.
//
// A period is named by the key of its group and its encoded start. A step is named by its period and its encoded end.
// The names of the exported fields are stored format.
type cumulateAggregate struct {
	aggregator
	spec dataflow.Window

	// Periods has the totals of each open period. Its End is that of the next window to emit.
	Periods keyedState[window]
	// Steps has the accumulators of each open step that has had a row.
	Steps keyedState[[]accumulator]
	// Closing has the name of the next step of each period, at its end. It may have that of a later step too.
	Closing timeQueue[string]
}

func newCumulateAggregate(spec *dataflow.Aggregate) *cumulateAggregate {
	return &cumulateAggregate{aggregator: newAggregator(spec), spec: *spec.Window}
}

func (o *cumulateAggregate) stateBytes() int {
	return o.Periods.bytes() + o.Steps.bytes() + o.Closing.len()*entryBytes/2
}

func (o *cumulateAggregate) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		o.processRow(n, &rows[i])
		n.settle()
	}
}

// processRow adds a row to the first of its windows that is still open, and so to all the later ones.
func (o *cumulateAggregate) processRow(n *node, r *row) {
	time := o.clock.wallTime(r.time)
	start := floorTo(time, o.spec.Size, o.spec.Offset)
	end := floorTo(time, o.spec.Slide, o.spec.Offset) + o.spec.Slide
	for ; o.clock.closesAt(end) <= n.watermarkFor(r); end += o.spec.Slide {
		if end == start+o.spec.Size {
			n.reportLate(r)
			return
		}
	}

	periodName := string(value.Encode(o.loadRow(r.data), value.Int(start)))
	period := o.Periods.get(periodName)
	if period == nil {
		period = o.Periods.insert(periodName, 0, 0)
		period.Value = window{Start: start, End: maxTime, Folds: o.newAccumulators()}
		o.Periods.addBytes(period, entryBytes+o.emptyGroupBytes())
	}
	if end < period.Value.End {
		o.closeNext(periodName, &period.Value, end)
	}

	stepName := periodName + encode(value.Int(end))
	step := o.Steps.get(stepName)
	if step == nil {
		step = o.Steps.insert(stepName, 0, 0)
		step.Value = o.newAccumulators()
		o.Steps.addBytes(step, o.emptyGroupBytes())
	}
	o.Steps.addBytes(step, o.addLoadedRow(step.Value, r.time, accumulate))
}

// closeNext sets the end of the next window that a period emits.
func (o *cumulateAggregate) closeNext(periodName string, totals *window, end int64) {
	totals.End = end
	o.Closing.push(o.clock.closesAt(end), periodName+encode(value.Int(end)))
}

func (o *cumulateAggregate) processWatermark(n *node, watermark int64) {
	for _, stepName := range o.Closing.drainBefore(watermark + 1) {
		periodName, end := cutTime(stepName)
		period := o.Periods.get(periodName)
		if period == nil || period.Value.End != end {
			continue // the step had a second timer
		}
		totals := &period.Value
		if step := o.Steps.get(stepName); step != nil {
			o.Periods.addBytes(period, o.merge(totals.Folds, step.Value))
			o.Steps.remove(stepName)
		}
		groupKey, _ := cutTime(periodName)
		result := o.windowResult(n, groupKey, totals)
		result.key += encode(value.Millis(end))
		if end == totals.Start+o.spec.Size {
			o.Periods.remove(periodName)
		} else {
			o.closeNext(periodName, totals, end+o.spec.Slide)
		}
		n.emit(result)
		n.settle()
	}
}

// cutTime takes apart a name that ends in an encoded time.
func cutTime(name string) (rest string, time int64) {
	at := len(name) - numberBytes
	return name[:at], decodeFirst(name[at:]).Int()
}
