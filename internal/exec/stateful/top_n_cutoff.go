package stateful

// This file has the part of topN that serves ROW_NUMBER when the rank is not shown. A change then moves at most one other row
// into the leaders or out of them. That row is next to the cutoff, so there is no need to list the leaders, however many they are.

// cutoff marks the end of the leaders of one key. Its field names are stored format.
type cutoff struct {
	// Last is a position in the ranking. The rows at or before it are the leaders, and Rows counts them.
	Last string
	Rows int64
}

func (o *topN) usesCutoffs() bool { return !o.Ranking.hasTies() && !o.keyedByRank() }

// moveByCutoff is move for an operator that uses cutoffs.
func (o *topN) moveByCutoff(n *node, c *rankChange) {
	e := o.Cutoffs.get(c.key)
	if e == nil {
		e = o.Cutoffs.insert(c.key, 0, 0)
		o.Cutoffs.addBytes(e, entryBytes/2)
	}
	cut, rows := &e.Value, &o.Ranking.Rows
	leads := func(r *placedRow) bool { return r != nil && rows.compare(r.tier, cut.Last) <= 0 }
	wasLeader := leads(c.removed)
	if wasLeader {
		cut.Rows--
	}
	if leads(c.added) {
		cut.Rows++
	}

	var moved placedRow // the row that crosses the cutoff
	demotes := cut.Rows > o.spec.Limit
	if demotes {
		moved.tier, moved.rankedRow = rows.nearest(c.key, cut.Last, atOrBefore)
		cut.Last, _ = rows.nearest(c.key, moved.tier, justBefore)
		cut.Rows--
	} else if cut.Rows < o.spec.Limit {
		moved.tier, moved.rankedRow = rows.nearest(c.key, cut.Last, justAfter)
		if moved.tier != "" {
			cut.Last = moved.tier
			cut.Rows++
		}
	}

	isLeader := leads(c.added)
	if wasLeader && !isLeader {
		o.emitRow(n, c, c.removed.rankedRow, 0, true)
	}
	if moved.tier != "" && (c.added == nil || moved.tier != c.added.tier) {
		o.emitRow(n, c, moved.rankedRow, 0, demotes)
	}
	if isLeader {
		o.emitRow(n, c, c.added.rankedRow, 0, false)
	}
	if o.spec.Retracts {
		return
	}
	if !isLeader {
		rows.remove(c.key, c.added.tier)
	} else if demotes {
		rows.remove(c.key, moved.tier)
	}
}
