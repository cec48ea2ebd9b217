package stateful

import (
	"crypto/sha256"
	"encoding/hex"
	"reflect"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// regularJoin joins rows however far apart in time they are. Each row that comes, changes or goes is compared with the rows
// of the other side that have its join key. The names of the exported fields are stored format.
type regularJoin struct {
	joiner
	retracts [2]bool
	updates  bool
	// pairs gathers joined rows whose condition has yet to be checked. It is used only if no result ever changes.
	pairs []row

	// Rows has the rows of each side, by join key and name. The name of a row of an upsert stream is its key.
	// Any other row is named by its time and a digest.
	Rows [2]sortedState[joinedRow]
	// JoinKeys has the join key of each row, by the row's name. It is kept only for rows that may be replaced or may expire.
	JoinKeys [2]keyedState[string]

	// unread has, by join key, the rows that no row of the other side has looked for yet. They move to Rows when one does.
	// In most joins, one side has many rows that are never looked for. It is used only if rows neither change nor expire.
	// Checkpoints and shards know only Rows, so it is nil in a runtime that may have either.
	unread []packedRows
}

// joinedRow is a row that a regular join keeps. Its field names are stored format.
type joinedRow struct {
	Row storedRow
	// Label stands for the row in the keys of its results. It is one encoded value.
	Label string
	// Touched is the time in the row's partition when the row came. Its retention is counted from then.
	Touched int64
	// Partners counts the rows that it is paired with. It is kept only for an outer side.
	Partners int64
}

func (r joinedRow) bytes() int { return r.Row.bytes() + entryBytes/2 + len(r.Label) }

// joinChange is a row that comes, changes or goes. Before is nil for one that comes, and after is nil for one that goes.
type joinChange struct {
	side          int
	joinKey, name string
	before, after *joinedRow
	// expired is set if the row goes because its retention has passed. Its partners do not then count as unmatched.
	expired bool
	// cause gives the results their times and their origin.
	cause *row
}

// digestBytes is the length of the digest that stands for a row that has no key.
const digestBytes = 12

// unmatchable is the join key of the rows that have a NULL in theirs. No row looks them up.
var unmatchable = encode(value.Null)

func newRegularJoin(j *runningJob, spec *dataflow.RegularJoin) (*regularJoin, error) {
	shared, err := newJoiner(j, &dataflow.Join{Keys: spec.Keys, Widths: spec.Widths, On: spec.On, Outer: spec.Outer})
	o := &regularJoin{joiner: shared, retracts: spec.Retracts, updates: spec.Updates()}
	if j.runtime.opts.FixedJobs && !o.updates {
		o.unread = make([]packedRows, len(o.Rows))
	}
	return o, err
}

func (o *regularJoin) containers() map[string]container {
	found := map[string]container{}
	findContainers(reflect.ValueOf(&o.unread).Elem(), "unread", found)
	return found
}

func (o *regularJoin) stateBytes() (bytes int) {
	for side := range o.Rows {
		bytes += o.Rows[side].bytes() + o.JoinKeys[side].bytes()
	}
	for side := range o.unread {
		bytes += o.unread[side].bytes()
	}
	return bytes
}

func (o *regularJoin) expiry(n *node, side int) expiry[string] {
	return expiry[string]{retention: n.spec.Retention, onExpire: func(name, joinKey string) {
		now := o.JoinKeys[side].Now
		change := joinChange{side: side, joinKey: joinKey, name: name, expired: true, cause: &row{time: now, clock: now, partitionTime: now}}
		o.apply(n, change)
	}}
}

func (o *regularJoin) processWatermark(n *node, watermark int64) {
	for side := range o.JoinKeys {
		o.JoinKeys[side].fireTimers(watermark, o.expiry(n, side))
	}
}

func (o *regularJoin) processRows(n *node, side int, rows []row) {
	for i := range rows {
		if o.unread == nil || n.spec.Retention > 0 {
			o.processRow(n, side, &rows[i])
		} else {
			o.processLastingRow(n, side, &rows[i])
		}
		n.settle()
	}
	o.emitPairs(n)
}

// processLastingRow handles a row of a join that keeps unread rows apart.
func (o *regularJoin) processLastingRow(n *node, side int, r *row) {
	if r.deleted {
		return
	}
	joinKey, canMatch := o.joinKey(r.data)
	if !canMatch {
		return
	}
	other := otherSide(side)
	o.unread[other].take(n, joinKey, func(partner *row) {
		name, _ := o.identify(other, joinKey, partner)
		o.Rows[other].put(joinKey, name, joinedRow{Row: storeRow(partner)})
	})
	o.gatherPairs(n, side, joinKey, r)
	o.unread[side].add(joinKey, r)
}

// processRow handles a row of any other join.
func (o *regularJoin) processRow(n *node, side int, r *row) {
	change := joinChange{side: side, name: r.key, cause: r}
	isKept := false
	if !r.deleted {
		joinKey, canMatch := o.joinKey(r.data)
		if !canMatch {
			joinKey = unmatchable
		}
		change.joinKey = joinKey
		isKept = canMatch || o.spec.Outer[side]
	}
	if e := o.JoinKeys[side].get(r.key); o.retracts[side] && e != nil && (!isKept || e.Value != change.joinKey) {
		gone := joinChange{side: side, joinKey: e.Value, name: r.key, cause: r}
		o.JoinKeys[side].remove(r.key)
		o.apply(n, gone)
	}
	if !isKept {
		return
	}

	change.after = &joinedRow{Row: storeRow(r), Touched: r.partitionTime}
	change.name, change.after.Label = o.identify(side, change.joinKey, r)
	if o.retracts[side] || n.spec.Retention > 0 {
		e, isNew := o.JoinKeys[side].touch(n, change.name, r.partitionTime, r.unconfirmed, o.expiry(n, side))
		if isNew {
			e.Value = change.joinKey
			o.JoinKeys[side].addBytes(e, len(e.Value))
		}
		change.after.Touched = e.Touched
	}
	o.expirePartners(n, &change)
	o.apply(n, change)
}

// identify returns the name and the label of a row.
func (o *regularJoin) identify(side int, joinKey string, r *row) (name, label string) {
	if o.retracts[side] {
		values := value.Decode(nil, r.key)
		if len(values) == 1 && !values[0].IsNull() && keyText(r.key) == values[0].Text() {
			return r.key, r.key
		}
		return r.key, encode(value.String(string(appendArray(nil, values, value.Any))))
	}
	time := encode(value.Int(r.time))
	digest := sha256.Sum256([]byte(time + r.id + r.data))
	for {
		name = time + string(digest[:digestBytes])
		if _, isTaken := o.Rows[side].get(joinKey, name); !isTaken {
			break
		}
		digest = sha256.Sum256(digest[:]) // the same alert has been sent twice, and is two rows
	}
	if o.updates {
		label = encode(value.String(hex.EncodeToString(digest[:digestBytes])))
	}
	return name, label
}

// expirePartners expires the rows that a new row would be compared with, if their retention has passed by its time.
// They are still here only because the node has not had that watermark yet.
func (o *regularJoin) expirePartners(n *node, c *joinChange) {
	if n.spec.Retention == 0 || c.joinKey == unmatchable {
		return
	}
	other := otherSide(c.side)
	var expired []string
	for name, partner := range o.Rows[other].all(c.joinKey) {
		if partner.Touched+n.spec.Retention < c.cause.partitionTime {
			expired = append(expired, name)
		}
	}
	for _, name := range expired {
		o.JoinKeys[other].expire(name, o.expiry(n, other))
	}
}

// apply emits the results of a change, and stores it. It fills in c.before itself.
func (o *regularJoin) apply(n *node, c joinChange) {
	if o.updates {
		if before, found := o.Rows[c.side].get(c.joinKey, c.name); found {
			c.before = &before
		}
		o.emitChange(n, &c)
	} else if c.after != nil {
		o.gatherPairs(n, c.side, c.joinKey, c.cause)
	}
	if c.after == nil {
		o.Rows[c.side].remove(c.joinKey, c.name)
	} else {
		o.Rows[c.side].put(c.joinKey, c.name, *c.after)
	}
}

// gatherPairs adds a pair for each row of the other side that has the join key of a new row.
func (o *regularJoin) gatherPairs(n *node, side int, joinKey string, r *row) {
	for _, partner := range o.Rows[otherSide(side)].all(joinKey) {
		joined := joinRows(side, *r, partner.Row)
		joined.key = ""
		o.pairs = append(o.pairs, joined)
		if len(o.pairs) >= chunkRows {
			o.emitPairs(n)
			n.settle()
		}
	}
}

// emitPairs emits the gathered pairs that meet the join condition.
func (o *regularJoin) emitPairs(n *node) {
	if len(o.pairs) == 0 {
		return
	}
	for i, passed := range o.checkCondition(n, o.pairs) {
		if passed {
			n.emit(o.pairs[i])
		}
	}
	clear(o.pairs)
	o.pairs = o.pairs[:0]
}
