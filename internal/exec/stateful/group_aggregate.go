package stateful

import "github.com/skysieve/skysieve/internal/sql/dataflow"

// groupAggregate is GROUP BY without a window. After each input row, it emits the new row of every group that was affected.
// The names of its exported fields are stored format.
type groupAggregate struct {
	aggregator
	// retracts is set if the input is an upsert stream, in which a row replaces or deletes the previous row of its key.
	retracts bool

	// Groups has the state of each group, by the group's key.
	Groups keyedState[groupState]
	// Overflow has the distinct values that do not fit in the accumulators of their group, by the index of the call and the value.
	Overflow sortedState[rowCount]
	// Counted is kept only for an upsert stream. It has, for each key of the input, the row that is now in the accumulators,
	// so that this row can be retracted.
	Counted map[string]string
	// CountedBytes estimates the memory that Counted takes.
	CountedBytes  int
	countedOnDisk diskMap[string]
}

// groupState is the state of one group. Its field names are stored format.
type groupState struct {
	// Folds has an accumulator for each aggregate function.
	Folds []accumulator
	// Rows counts the rows in the group.
	Rows int64
	// Overflows is set once the group's new distinct values go to Overflow.
	Overflows bool
}

// group is the key of a group, and its state.
type group struct {
	key   string
	state *groupState
}

func newGroupAggregate(spec *dataflow.Aggregate) *groupAggregate {
	return &groupAggregate{aggregator: newAggregator(spec), retracts: spec.Retracts}
}

func (o *groupAggregate) counted() stateMap[string] {
	return stateMap[string]{cache: &o.Counted, disk: &o.countedOnDisk, size: textEntrySize}
}

func textEntrySize(key, text string) int { return entryBytes + len(key) + len(text) }

func (o *groupAggregate) containers() map[string]container {
	return map[string]container{"Counted": o.counted()}
}

func (o *groupAggregate) stateBytes() int {
	return o.Groups.bytes() + o.Overflow.bytes() + o.CountedBytes
}

// expiry says when groups expire. Over an upsert stream they never do, because a group then lasts as long as its rows.
func (o *groupAggregate) expiry(n *node) expiry[groupState] {
	if o.retracts {
		return expiry[groupState]{}
	}
	deletes := expiryWithDeletes(n, &o.Groups, n.spec.Retention)
	return expiry[groupState]{retention: deletes.retention, onExpire: func(key string, last groupState) {
		o.Overflow.clear(key)
		deletes.onExpire(key, last)
	}}
}

func (o *groupAggregate) processRows(n *node, _ int, rows []row) {
	exp := o.expiry(n)
	for i := range rows {
		n.settleIfFull()
		r := &rows[i]
		var left, joined group
		if previous, isCounted := o.replaceCounted(r); isCounted {
			left = o.addToGroup(n, exp, previous, r, retract)
		}
		if !r.deleted {
			joined = o.addToGroup(n, exp, r.data, r, accumulate)
		}
		// A row that is replaced within its group gives one result, and not a second for the moment in between.
		if left.state != nil && left.state != joined.state {
			o.emitGroup(n, left, r)
		}
		if joined.state != nil {
			o.emitGroup(n, joined, r)
		}
	}
}

// replaceCounted notes the row that a key of an upsert stream has now, and returns the one that it had.
func (o *groupAggregate) replaceCounted(r *row) (previous string, isCounted bool) {
	if !o.retracts {
		return "", false
	}
	previous, isCounted = o.counted().get(r.key)
	if isCounted {
		o.CountedBytes -= textEntrySize(r.key, previous)
	}
	if r.deleted {
		o.counted().remove(r.key)
	} else {
		o.counted().add(r.key, r.data)
		o.CountedBytes += textEntrySize(r.key, r.data)
	}
	return previous, isCounted
}

// addToGroup accumulates or retracts the encoded row data, and returns its group. cause is the row being processed.
func (o *groupAggregate) addToGroup(n *node, exp expiry[groupState], data string, cause *row, weight int64) group {
	key := string(o.loadRow(data))
	e, isNew := o.Groups.touch(n, key, cause.partitionTime, cause.unconfirmed, exp)
	if isNew {
		e.Value.Folds = o.newAccumulators()
		o.Groups.addBytes(e, o.emptyGroupBytes())
	}
	e.Value.Rows += weight
	grown := o.addLoadedRowTo(n, key, &e.Value, cause.time, weight)
	o.Groups.addBytes(e, grown)
	return group{key, &e.Value}
}

// emitGroup emits the current row of a group, with the times and the origin of the row that changed it.
// A group that has become empty is deleted. An aggregate with no GROUP BY always has its one row, as in SQL.
func (o *groupAggregate) emitGroup(n *node, g group, cause *row) {
	out := *cause
	out.key = g.key
	out.data = string(o.results(g.state.Folds))
	out.deleted = g.state.Rows == 0 && o.keyColumns > 0
	if out.deleted {
		o.Groups.remove(g.key) // and its rows have taken their values out of Overflow
	}
	n.job.countSteps(len(out.data) / 1000) // a result that is a list grows with its group
	n.emit(out)
}

func (o *groupAggregate) processWatermark(n *node, watermark int64) {
	o.Groups.fireTimers(watermark, o.expiry(n))
}
