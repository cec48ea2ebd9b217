package stateful

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// A group is read from disk whole, and may live for ever. So once it is large, its further distinct values are kept apart from it,
// where they take longer to find. Stored state does not depend on these numbers.
const (
	// maxSeenValues is how many distinct values an accumulator of a groupAggregate may always hold itself.
	maxSeenValues = 10_000
	// It may hold more while the job's cache has room for so many times all the groups, which then cannot push each other out.
	roomForGroups = 8
)

// hasRoomForValues reports whether a group may grow past maxSeenValues. It must stay small enough to move to another shard.
func (o *groupAggregate) hasRoomForValues(n *node) bool {
	opts := &n.job.runtime.opts
	bytes := o.Groups.bytes()
	return bytes < opts.StateBytes/roomForGroups && (opts.FixedJobs || bytes < maxMovedEntryBytes/2)
}

// addLoadedRowTo is addLoadedRow for a group whose distinct values may overflow.
func (o *groupAggregate) addLoadedRowTo(n *node, key string, state *groupState, time, weight int64) (grown int) {
	for i, f := range o.functions {
		acc, v := &state.Folds[i], argumentOf(&f.Call, o.values)
		mayOverflow := f.Distinct && !v.IsNull() && f.Function != dataflow.Least && f.Function != dataflow.Greatest
		if mayOverflow && !state.Overflows && len(acc.Seen) >= maxSeenValues {
			state.Overflows = !o.hasRoomForValues(n)
		}
		if !mayOverflow || !state.Overflows {
			grown += f.add(acc, v, time, weight)
			continue
		}
		var buffer [64]byte
		position := value.EncodeKey(value.Encode(buffer[:0], value.Int(int64(i))), v)
		if acc.Seen[string(position[numberBytes:])] != 0 {
			grown += f.add(acc, v, time, weight)
		} else if o.countOverflow(key, string(position), weight) {
			grown += f.fold(acc, v, time, weight)
		}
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
