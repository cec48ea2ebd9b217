package stateful

import (
	"iter"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// ranking keeps the rows of each key in the order of a Top-N.
//
// The rows that share a rank are a tier. With ROW_NUMBER, each row is a tier of its own. Otherwise a tier may have any number
// of rows, so tiers are counted apart from their rows. Finding the leading tiers then takes no longer when many rows tie.
//
// The names of the exported fields are stored format.
type ranking struct {
	spec *dataflow.TopN

	// Rows has the rows. With ROW_NUMBER they are under their key, at their sort key followed by their serial number.
	// Otherwise they are under their key followed by their sort key, at their serial number.
	Rows sortedState[rankedRow]
	// Tiers has the number of rows of each key that have each sort key. It is empty with ROW_NUMBER.
	Tiers sortedState[rowCount]
}

// rankedRow is a row of a ranking. Its field names are stored format.
type rankedRow struct {
	Row storedRow
	// Serial numbers the rows of a key in the order in which they came.
	Serial int64
	// Partial is the row's field of that name.
	Partial bool
}

func (r rankedRow) bytes() int { return r.Row.bytes() + entryBytes/2 }

// rowPlace says where a row is in a ranking. Its field names are stored format.
type rowPlace struct {
	Key, SortKey string
	Serial       int64
}

// tier is the rows of a key that share a rank.
type tier struct {
	// name is their sort key. With ROW_NUMBER, the row's serial number follows it.
	name string
	rank int64
}

func newRanking(spec *dataflow.TopN) ranking {
	r := ranking{spec: spec}
	r.Tiers.order = rowOrder(spec.Order).compare
	if !r.hasTies() {
		r.Rows.order = r.Tiers.order
	}
	return r
}

func (r *ranking) bytes() int { return r.Rows.bytes() + r.Tiers.bytes() }

func (r *ranking) hasTies() bool { return r.spec.Ranking != dataflow.RowNumber }

// tierOf returns the name of a row's tier.
func (r *ranking) tierOf(p rowPlace) string {
	if r.hasTies() {
		return p.SortKey
	}
	return withNumber(p.SortKey, p.Serial)
}

// locate returns the key and the position that a row has in Rows.
func (r *ranking) locate(p rowPlace) (key, position string) {
	if r.hasTies() {
		return p.Key + p.SortKey, encode(value.Int(p.Serial))
	}
	return p.Key, r.tierOf(p)
}

func (r *ranking) add(p rowPlace, row rankedRow) {
	key, position := r.locate(p)
	r.Rows.put(key, position, row)
	r.resizeTier(p, 1)
}

// remove takes out a row, which must be there, and returns it.
func (r *ranking) remove(p rowPlace) rankedRow {
	key, position := r.locate(p)
	row, _ := r.Rows.get(key, position)
	r.Rows.remove(key, position)
	r.resizeTier(p, -1)
	return row
}

func (r *ranking) resizeTier(p rowPlace, change rowCount) {
	if !r.hasTies() {
		return
	}
	size, _ := r.Tiers.get(p.Key, p.SortKey)
	if size+change == 0 {
		r.Tiers.remove(p.Key, p.SortKey)
	} else {
		r.Tiers.put(p.Key, p.SortKey, size+change)
	}
}

// removeTier takes out all the rows of a tier.
func (r *ranking) removeTier(key string, t tier) {
	if r.hasTies() {
		r.Rows.clear(key + t.name)
		r.Tiers.remove(key, t.name)
	} else {
		r.Rows.remove(key, t.name)
	}
}

// leaders returns the tiers of a key whose rank is within the limit, the best first.
func (r *ranking) leaders(key string) (tiers []tier) {
	rank := int64(1)
	add := func(name string, size rowCount) (hasRoom bool) {
		tiers = append(tiers, tier{name: name, rank: rank})
		if r.spec.Ranking == dataflow.DenseRank {
			size = 1
		}
		rank += int64(size)
		return rank <= r.spec.Limit
	}
	if r.hasTies() {
		r.Tiers.all(key)(add)
	} else {
		r.Rows.all(key)(func(name string, _ rankedRow) bool { return add(name, 1) })
	}
	return tiers
}

// rowsOf yields the rows of a tier, in the order in which they came.
func (r *ranking) rowsOf(key string, t tier) iter.Seq[rankedRow] {
	return func(yield func(rankedRow) bool) {
		if r.hasTies() {
			r.Rows.all(key + t.name)(func(_ string, row rankedRow) bool { return yield(row) })
		} else if row, found := r.Rows.get(key, t.name); found {
			yield(row)
		}
	}
}

// trim removes the tiers of a key that come after its leaders.
func (r *ranking) trim(key string, leaders []tier) {
	last := leaders[len(leaders)-1].name
	for {
		var next string
		if r.hasTies() {
			next, _ = r.Tiers.nearest(key, last, justAfter)
		} else {
			next, _ = r.Rows.nearest(key, last, justAfter)
		}
		if next == "" {
			return
		}
		r.removeTier(key, tier{name: next})
	}
}

// resultOf returns the data and the key of a result. number tells it apart from the others of its key.
func (r *ranking) resultOf(key string, row rankedRow, rank, number int64) (data, resultKey string) {
	data = row.Row.Data
	if r.spec.Numbered {
		data = withNumber(data, rank)
	}
	if r.spec.Limit == 1 && !r.hasTies() {
		return data, key
	}
	return data, withNumber(key, number)
}
