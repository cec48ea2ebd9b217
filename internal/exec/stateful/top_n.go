package stateful

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// topN keeps the leading rows of each key up to date. After each input row, it emits what has changed among them.
// The names of its exported fields are stored format.
type topN struct {
	spec *dataflow.TopN

	// Ranking has the leading rows or, if the input is an upsert stream, all rows.
	Ranking ranking
	// Serials has the last serial number that each key has given to a row.
	Serials keyedState[int64]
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

func (o *topN) stateBytes() int { return o.Ranking.bytes() + o.Serials.bytes() + o.Places.bytes() }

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
	values := value.Decode(nil, r.data)
	p := rowPlace{Key: string(appendKey(nil, values, o.spec.Keys)), SortKey: rowOrder(o.spec.Order).sortKey(values, r.time)}
	serial, _ := o.Serials.touch(n, p.Key, r.partitionTime, r.unconfirmed, o.expiry(n))
	serial.Value++
	p.Serial = serial.Value
	return p, rankedRow{Row: storeRow(r), Serial: p.Serial, Partial: r.partial}
}

// insert handles a row of a stream whose rows never change. One that is not a leader now never will be, and is not kept.
func (o *topN) insert(n *node, r *row) {
	p, added := o.place(n, r)
	change := rankChange{key: p.Key, cause: r, added: &placedRow{added, o.Ranking.tierOf(p)}}
	change.before, change.after = o.Ranking.addIfLeading(n, p, added)
	o.emitChange(n, &change)
	o.Ranking.trim(p.Key, change.before, change.after)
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
func (o *topN) move(n *node, cause *row, from, to *rowPlace, added rankedRow) {
	change := rankChange{cause: cause}
	if from != nil {
		change.key = from.Key
	} else {
		change.key = to.Key
	}
	change.before = o.Ranking.leaders(change.key)
	n.job.countSteps(len(change.before) / tiersPerStep)
	if from != nil {
		change.removed = &placedRow{o.Ranking.remove(*from), o.Ranking.tierOf(*from)}
	}
	if to != nil {
		o.Ranking.add(*to, added)
		change.added = &placedRow{added, o.Ranking.tierOf(*to)}
	}
	change.after = o.Ranking.leaders(change.key)
	o.emitChange(n, &change)
	if !o.Ranking.Rows.has(change.key) && !o.Ranking.Tiers.has(change.key) {
		o.Serials.remove(change.key)
	}
}

// keyedByRank reports whether the key of a result has its rank. Otherwise it has its serial number, which never changes.
func (o *topN) keyedByRank() bool {
	return !o.Ranking.hasTies() && (o.spec.Numbered || o.spec.Limit == 1)
}

// emitChange emits the deletes and then the upserts that turn the results before a change into those after it.
func (o *topN) emitChange(n *node, c *rankChange) {
	if o.keyedByRank() {
		o.emitChangedRanks(n, c)
		return
	}
	if c.removed != nil {
		t, wasLeader := o.find(c.before, c.removed.tier)
		isReplaced := false
		if c.added != nil {
			_, isReplaced = o.find(c.after, c.added.tier)
		}
		if wasLeader && !isReplaced {
			o.emitRow(n, c, c.removed.rankedRow, t.rank, true)
		}
	}
	left, entered := o.difference(c.before, c.after)
	for _, t := range left {
		o.emitTier(n, c, t, true)
	}
	for _, t := range entered {
		o.emitTier(n, c, t, false)
	}
	if c.added != nil {
		if t, isLeader := o.find(c.after, c.added.tier); isLeader && !slices.Contains(entered, t) {
			o.emitRow(n, c, c.added.rankedRow, t.rank, false)
		}
	}
}

// emitChangedRanks is emitChange for results whose key has their rank.
func (o *topN) emitChangedRanks(n *node, c *rankChange) {
	for _, t := range c.before[min(len(c.before), len(c.after)):] {
		o.emitRow(n, c, c.removed.rankedRow, t.rank, true)
	}
	for i, t := range c.after {
		if i >= len(c.before) || t != c.before[i] || c.added != nil && t.name == c.added.tier {
			o.emitTier(n, c, t, false)
		}
	}
}

func (o *topN) find(tiers []tier, name string) (tier, bool) {
	i, found := slices.BinarySearchFunc(tiers, name, func(t tier, name string) int { return o.Ranking.Tiers.compare(t.name, name) })
	if !found {
		return tier{}, false
	}
	return tiers[i], true
}

// difference returns the tiers that have left the leaders, and those that have entered. If ranks are shown, a tier whose rank
// has changed enters again.
func (o *topN) difference(before, after []tier) (left, entered []tier) {
	for len(before) > 0 && len(after) > 0 {
		switch {
		case before[0].name == after[0].name:
			if o.spec.Numbered && before[0].rank != after[0].rank {
				entered = append(entered, after[0])
			}
			before, after = before[1:], after[1:]
		case o.Ranking.Tiers.compare(before[0].name, after[0].name) < 0:
			left, before = append(left, before[0]), before[1:]
		default:
			entered, after = append(entered, after[0]), after[1:]
		}
	}
	return append(left, before...), append(entered, after...)
}

// emitTier emits an upsert, or a delete, for each row of a tier.
func (o *topN) emitTier(n *node, c *rankChange, t tier, deleted bool) {
	for r := range o.Ranking.rowsOf(c.key, t) {
		o.emitRow(n, c, r, t.rank, deleted)
	}
}

// emitRow emits a result, with the times and the origin of the row that changed it.
func (o *topN) emitRow(n *node, c *rankChange, r rankedRow, rank int64, deleted bool) {
	number := r.Serial
	if o.keyedByRank() {
		number = rank
	}
	out := *c.cause
	out.data, out.key = o.Ranking.resultOf(c.key, r, rank, number)
	out.id, out.partial, out.deleted = r.Row.ID, r.Partial, deleted
	n.job.countSteps(1)
	n.emit(out)
}
