package stateful

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
)

// intervalJoin joins rows of two streams whose event times are within some interval of each other.
// It buffers each row until the watermark shows that no partner can still come. The names of its exported fields are stored format.
type intervalJoin struct {
	joiner

	// Rows has the buffered rows of each side, by join key and then in order of event time.
	Rows [2]map[string][]*bufferedRow
	// Expiring has a timer for each buffered row of each side: its join key, at the last time that a partner can have.
	Expiring [2]timeQueue[string]
	// Bytes estimates the memory that the rows and their timers take.
	Bytes int

	rowsOnDisk [2]diskMap[[]*bufferedRow]
	candidates joinCandidates
}

// bufferedRow is a row that waits for partners in an interval join. Its field names are stored format.
type bufferedRow struct {
	Row storedRow
	// Matched is set once the row has had a partner. An outer join emits a row that expires without one.
	Matched bool
}

// bytes estimates the memory that the row and its timer take.
func (b *bufferedRow) bytes(key string) int { return b.Row.bytes() + entryBytes/2 + len(key) }

func compareTime(b *bufferedRow, time int64) int { return cmp.Compare(b.Row.Time, time) }

// joinCandidates gathers joined rows, so that the join condition can be checked for many of them at once.
type joinCandidates struct {
	joined []row
	// inputs has the two rows that each joined row was made from.
	inputs [][2]*bufferedRow
}

func newIntervalJoin(shared joiner) *intervalJoin {
	return &intervalJoin{joiner: shared}
}

func (o *intervalJoin) rows(side int) stateMap[[]*bufferedRow] {
	return stateMap[[]*bufferedRow]{cache: &o.Rows[side], disk: &o.rowsOnDisk[side], size: bufferedRowsSize}
}

func bufferedRowsSize(key string, rows []*bufferedRow) int {
	bytes := 0
	for _, b := range rows {
		bytes += b.bytes(key)
	}
	return bytes
}

func (o *intervalJoin) containers() map[string]container {
	return map[string]container{"Rows[0]": o.rows(leftSide), "Rows[1]": o.rows(rightSide)}
}

// stateBytes adds the maps' entries, and the part of each row that Bytes leaves out. Bytes is stored, so its recipe cannot change.
func (o *intervalJoin) stateBytes() int {
	keys := o.rows(leftSide).len() + o.rows(rightSide).len()
	rows := o.Expiring[leftSide].len() + o.Expiring[rightSide].len()
	return o.Bytes + keys*entryBytes*2/3 + rows*entryBytes/2
}

// partnerTimes returns the first and the last event time that a partner can have, for a row of the given side and time.
func (o *intervalJoin) partnerTimes(side int, time int64) (first, last int64) {
	if side == leftSide {
		return time + o.spec.Least, time + o.spec.Most
	}
	return time - o.spec.Most, time - o.spec.Least
}

func (o *intervalJoin) processRows(n *node, side int, rows []row) {
	for i := range rows {
		o.processRow(n, side, &rows[i])
		if len(o.candidates.joined) >= chunkRows || n.hasFilledCache() {
			o.emitMatches(n) // they point into the state
			n.settleIfFull()
		}
	}
	o.emitMatches(n)
}

// processRow buffers a row, and adds a candidate for each buffered row of the other side that has its key and is near enough in time.
func (o *intervalJoin) processRow(n *node, side int, r *row) {
	candidates := &o.candidates
	watermark := n.watermarkFor(r)
	first, last := o.partnerTimes(side, r.time)
	if r.time < watermark && last < watermark {
		n.reportLate(r)
		return
	}
	key, canMatch := o.joinKey(r.data)
	if !canMatch {
		if o.spec.Outer[side] {
			o.buffer(side, encode(value.Null), r) // no row looks up this key, so it is emitted unmatched when it expires
		}
		return
	}
	own := o.buffer(side, key, r)

	others, _ := o.rows(otherSide(side)).get(key)
	from, _ := slices.BinarySearchFunc(others, first, compareTime)
	for _, other := range others[from:] {
		if other.Row.Time > last {
			break
		}
		_, expiresAt := o.partnerTimes(otherSide(side), other.Row.Time)
		if expiresAt < watermark {
			continue // it has expired, and is still here only because the node has not had that watermark yet
		}
		joined := joinRows(side, *r, other.Row)
		joined.time = max(r.time, other.Row.Time)
		joined.watermark = minTime
		candidates.joined = append(candidates.joined, joined)
		candidates.inputs = append(candidates.inputs, [2]*bufferedRow{own, other})
	}
}

// emitMatches emits the candidates that meet the join condition, and empties the list.
func (o *intervalJoin) emitMatches(n *node) {
	candidates := &o.candidates
	for i, passed := range o.checkCondition(n, candidates.joined) {
		if passed {
			candidates.inputs[i][0].Matched = true
			candidates.inputs[i][1].Matched = true
			n.emit(candidates.joined[i])
		}
	}
	if cap(candidates.joined) > 2*chunkRows { // one row may have any number of partners, and no limit counts this memory
		*candidates = joinCandidates{}
	}
	clear(candidates.joined)
	clear(candidates.inputs)
	candidates.joined = candidates.joined[:0]
	candidates.inputs = candidates.inputs[:0]
}

// buffer stores a row after any others of the same time, and sets its timer.
func (o *intervalJoin) buffer(side int, key string, r *row) *bufferedRow {
	b := &bufferedRow{Row: storeRow(r)}
	rows, _ := o.rows(side).get(key)
	at := len(rows)
	if at > 0 && rows[at-1].Row.Time > r.time {
		at, _ = slices.BinarySearchFunc(rows, r.time+1, compareTime)
	}
	o.rows(side).add(key, slices.Insert(rows, at, b))
	_, last := o.partnerTimes(side, r.time)
	o.Expiring[side].push(last, key)
	o.Bytes += b.bytes(key)
	return b
}

func (o *intervalJoin) processWatermark(n *node, watermark int64) {
	for {
		n.settleIfFull()
		side := o.nextSideToExpire()
		timer, ok := o.Expiring[side].popBefore(watermark)
		if !ok {
			return
		}
		expired := o.removeOldest(side, timer.Item)
		if o.spec.Outer[side] && !expired.Matched {
			n.emit(o.padWithNulls(side, expired.Row.row()))
		}
	}
}

// nextSideToExpire returns the side that has the earliest timer.
// If one side were drained before the other, the order of the output would depend on how far the watermark moves at once.
func (o *intervalJoin) nextSideToExpire() int {
	left, hasLeft := o.Expiring[leftSide].firstTime()
	right, hasRight := o.Expiring[rightSide].firstTime()
	if !hasLeft || hasRight && right < left {
		return rightSide
	}
	return leftSide
}

// removeOldest removes and returns the first buffered row of a key.
func (o *intervalJoin) removeOldest(side int, key string) *bufferedRow {
	rows, _ := o.rows(side).get(key)
	oldest := rows[0]
	rows[0] = nil // so that the array does not keep the row alive
	if len(rows) == 1 {
		o.rows(side).remove(key)
	} else {
		o.rows(side).add(key, rows[1:])
	}
	o.Bytes -= oldest.bytes(key)
	return oldest
}
