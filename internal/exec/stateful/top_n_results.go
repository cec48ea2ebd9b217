package stateful

import "slices"

// This file has the part of topN that works out which results a change gives.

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
