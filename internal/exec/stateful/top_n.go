package stateful

import (
	"cmp"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// tiersPerStep is how many tiers can be looked at for one step of a job's work.
const tiersPerStep = 20

// topN keeps the leading rows of each key up to date. After each input row, it emits what has changed among them.
// The names of its exported fields are stored format.
type topN struct {
	spec *dataflow.TopN

	// Ranking has the leading rows or, if the input is an upsert stream, all rows.
	Ranking ranking
	// Serials has the last serial number that each key has given to a row.
	Serials keyedState[int64]
	// Cutoffs says where the leaders of each key end, if usesCutoffs.
	Cutoffs keyedState[cutoff]
	// Places is kept only for an upsert stream. It says, for each key of the input, where its row is in the ranking.
	Places keyedState[rowPlace]
}

// rankChange is what one input row does to the rows of one key: it removes a row, adds one, or replaces one.
type rankChange struct {
	key   string
	cause *row
	// before and after are the leading tiers.
	before, after []tier
	// removed and added are nil if there is no such row.
	removed, added *placedRow
}

// placedRow is a row and the name of its tier.
type placedRow struct {
	rankedRow
	tier string
}

func newTopN(spec *dataflow.TopN) *topN { return &topN{spec: spec, Ranking: newRanking(spec)} }

func (o *topN) stateBytes() int {
	return o.Ranking.bytes() + o.Serials.bytes() + o.Cutoffs.bytes() + o.Places.bytes()
}

// expiry says when keys expire. Over an upsert stream they never do, because a key then lasts as long as its rows.
func (o *topN) expiry(n *node) expiry[int64] {
	if o.spec.Retracts {
		return expiry[int64]{}
	}
	return expiry[int64]{retention: n.spec.Retention, onExpire: func(key string, _ int64) {
		now := o.Serials.Now
		change := rankChange{key: key, cause: &row{time: now, clock: now, partitionTime: now}, before: o.Ranking.leaders(key)}
		for _, t := range change.before {
			o.emitTier(n, &change, t, true)
			o.Ranking.removeTier(key, t)
		}
		if o.usesCutoffs() {
			o.Cutoffs.remove(key)
		}
	}}
}

func (o *topN) processWatermark(n *node, watermark int64) {
	o.Serials.fireTimers(watermark, o.expiry(n))
}

func (o *topN) processRows(n *node, _ int, rows []row) {
	for i := range rows {
		if o.spec.Retracts {
			o.upsert(n, &rows[i])
		} else {
			o.insert(n, &rows[i])
		}
		n.settle()
	}
}

// place returns the place of a new row, and the row as a ranking keeps it.
func (o *topN) place(n *node, r *row) (rowPlace, rankedRow) {
	p := rowPlace{Key: keyFrom(r.data, o.spec.Keys), SortKey: rowOrder(o.spec.Order).sortKey(r)}
	serial, _ := o.Serials.touch(n, p.Key, r.partitionTime, r.unconfirmed, o.expiry(n))
	serial.Value++
	p.Serial = serial.Value
	return p, rankedRow{Row: storeRow(r), Serial: p.Serial, Partial: r.partial}
}

// insert handles a row of an input that is only added to.
func (o *topN) insert(n *node, r *row) {
	to, added := o.place(n, r)
	// With ROW_NUMBER, such a key keeps all its rows until it has Limit of them, and then that many. Most later rows come after those.
	isFull := !o.Ranking.hasTies() && to.Serial > o.spec.Limit
	rows := &o.Ranking.Rows
	if isFull && rows.compare(o.Ranking.tierOf(to), rows.lastPosition(to.Key)) > 0 {
		return
	}
	if !o.keyedByRank() {
		o.move(n, r, nil, &to, added)
		return
	}

	// The new row takes a rank, and each row after it takes the next.
	position := o.Ranking.tierOf(to)
	rows.put(to.Key, position, added)
	if isFull {
		rows.remove(to.Key, rows.lastPosition(to.Key))
	}
	change := rankChange{key: to.Key, cause: r}
	rank, hasMoved := int64(0), false
	rows.visit(to.Key, 0, func(at string, leader rankedRow) bool {
		rank++
		hasMoved = hasMoved || at == position
		if hasMoved {
			o.emitRow(n, &change, leader, rank, false)
		}
		return true
	})
	n.job.countSteps(int(rank) / tiersPerStep)
}

// upsert handles a row that replaces or deletes the previous row of its key.
func (o *topN) upsert(n *node, r *row) {
	var from *rowPlace
	if e := o.Places.get(r.key); e != nil {
		from = new(e.Value)
		o.Places.remove(r.key)
	}
	if r.deleted {
		if from != nil {
			o.move(n, r, from, nil, rankedRow{})
		}
		return
	}
	to, added := o.place(n, r)
	if from != nil && from.Key == to.Key {
		to.Serial, added.Serial = from.Serial, from.Serial // so that its result keeps its key, and its place in a tie
	} else if from != nil {
		o.move(n, r, from, nil, rankedRow{})
		from = nil
	}
	e := o.Places.insert(r.key, 0, 0)
	e.Value = to
	o.Places.addBytes(e, len(to.Key)+len(to.SortKey))
	o.move(n, r, from, &to, added)
}

// move takes a row out of one place, and puts one in another place of the same key. Either place may be nil.
// Unless the input is an upsert stream, a row that is not a leader now never will be, and is not kept.
func (o *topN) move(n *node, cause *row, from, to *rowPlace, added rankedRow) {
	change := rankChange{key: cmp.Or(from, to).Key, cause: cause}
	if !o.usesCutoffs() {
		change.before = o.Ranking.leaders(change.key)
		n.job.countSteps(len(change.before) / tiersPerStep)
	}
	if from != nil {
		change.removed = &placedRow{o.Ranking.remove(*from), o.Ranking.tierOf(*from)}
	}
	if to != nil {
		o.Ranking.add(*to, added)
		change.added = &placedRow{added, o.Ranking.tierOf(*to)}
	}
	if o.usesCutoffs() {
		o.moveByCutoff(n, &change)
	} else {
		change.after = o.Ranking.leaders(change.key)
		o.emitChange(n, &change)
		if !o.spec.Retracts {
			o.Ranking.trim(change.key, change.after)
		}
	}
	if !o.Ranking.Rows.has(change.key) && !o.Ranking.Tiers.has(change.key) {
		o.Serials.remove(change.key)
		if o.usesCutoffs() {
			o.Cutoffs.remove(change.key)
		}
	}
}
