package stateful

import (
	"cmp"

	"github.com/skysieve/skysieve/internal/data/value"
)

// This file has the part of regularJoin that serves a join whose results may be replaced or deleted.

// emitChange emits the upserts and deletes that follow from a change.
func (o *regularJoin) emitChange(n *node, c *joinChange) {
	if c.joinKey != unmatchable {
		var partners []sortedItem[joinedRow]
		for name, partner := range o.Rows[otherSide(c.side)].all(c.joinKey) {
			partners = append(partners, sortedItem[joinedRow]{Position: name, Value: partner})
			if len(partners) == chunkRows {
				o.changePairs(n, c, partners)
				partners = partners[:0]
				n.settle()
			}
		}
		o.changePairs(n, c, partners)
	}
	if !o.spec.Outer[c.side] {
		return
	}
	if c.after != nil && c.after.Partners == 0 {
		o.emitResult(n, c, c.side, c.after, nil, false)
	} else if c.before != nil && c.before.Partners == 0 {
		o.emitResult(n, c, c.side, c.before, nil, true)
	}
}

// changePairs emits what a change does to the pairs of its row with some rows of the other side.
func (o *regularJoin) changePairs(n *node, c *joinChange, partners []sortedItem[joinedRow]) {
	other := otherSide(c.side)
	paired := o.pairsWith(n, c, c.before, partners)
	pairs := o.pairsWith(n, c, c.after, partners)
	for i := range partners {
		partner := &partners[i].Value
		if o.spec.Outer[other] && pairs[i] && !paired[i] {
			partner.Partners++
			if partner.Partners == 1 {
				o.emitResult(n, c, other, partner, nil, true)
			}
		}
		if pairs[i] {
			c.after.Partners++
		}
		if pairs[i] || paired[i] {
			o.emitResult(n, c, c.side, cmp.Or(c.after, c.before), partner, !pairs[i])
		}
		if o.spec.Outer[other] && paired[i] && !pairs[i] {
			partner.Partners--
			if partner.Partners == 0 && !c.expired {
				o.emitResult(n, c, other, partner, nil, false)
			}
		}
		if o.spec.Outer[other] && paired[i] != pairs[i] {
			o.Rows[other].put(c.joinKey, partners[i].Position, *partner)
		}
	}
}

// pairsWith reports, for each of some rows of the other side, whether it meets the join condition with own, which may be nil.
func (o *regularJoin) pairsWith(n *node, c *joinChange, own *joinedRow, partners []sortedItem[joinedRow]) []bool {
	if own == nil || len(partners) == 0 {
		return make([]bool, len(partners))
	}
	joined := make([]row, len(partners))
	for i := range partners {
		joined[i] = stablePair(c.side, own, &partners[i].Value)
		joined[i].origin = c.cause.origin
	}
	return o.checkCondition(n, joined)
}

// emitResult emits an upsert or a delete for a row of some side and its partner. If that is nil, the row is padded with NULL.
func (o *regularJoin) emitResult(n *node, c *joinChange, side int, own, partner *joinedRow, deleted bool) {
	out := *c.cause
	out.data, out.id, out.deleted = own.Row.Data, own.Row.ID, deleted
	labels := [2]string{encode(value.Null), encode(value.Null)}
	labels[side] = own.Label
	if partner == nil {
		out = o.padWithNulls(side, out)
	} else {
		out = joinRows(side, out, partner.Row)
		labels[otherSide(side)] = partner.Label
	}
	out.key = labels[leftSide] + labels[rightSide]
	n.emit(out)
}

// stablePair joins a row of some side to one of the other side. Its times depend on the two rows alone,
// so the join condition gives the same answer for it whenever it is asked.
func stablePair(side int, own, other *joinedRow) row {
	joined := joinRows(side, own.Row.row(), other.Row)
	joined.time = max(own.Row.Time, other.Row.Time)
	joined.clock = max(own.Row.Clock, other.Row.Clock)
	return joined
}
