package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// maxSeenValues is how many distinct values an accumulator of a groupAggregate holds itself. A group is read from disk whole,
// and may live for ever, so its further values are kept apart from it. Stored state does not depend on this number.
const maxSeenValues = 10_000

// addLoadedRowTo is addLoadedRow for a group whose distinct values may overflow.
func (o *groupAggregate) addLoadedRowTo(key string, group *groupState, time, weight int64) (grown int) {
	for i, f := range o.functions {
		acc, v := &group.Folds[i], argumentOf(f.Call, o.values)
		if f.Distinct && !v.IsNull() && f.Function != dataflow.Least && f.Function != dataflow.Greatest {
			group.Overflows = group.Overflows || len(acc.Seen) >= maxSeenValues
			if group.Overflows && acc.Seen[string(value.EncodeKey(nil, v))] == 0 {
				position := value.EncodeKey(value.Encode(nil, value.Int(int64(i))), v)
				if !o.countOverflow(key, string(position), weight) {
					continue
				}
				f.Distinct = false
			}
		}
		grown += f.add(acc, v, time, weight)
	}
	return grown
}

// countOverflow is like countSeen, for a value in Overflow.
func (o *groupAggregate) countOverflow(key, position string, weight int64) bool {
	before, _ := o.Overflow.get(key, position)
	after := before + rowCount(weight)
	switch {
	case after <= 0:
		o.Overflow.remove(key, position)
	case before == 0 || o.retracts:
		o.Overflow.put(key, position, after)
	}
	return before == 0 || after <= 0
}
