package stateful

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// The rows of these tests are a key, a score and an id.

func randomTopN(random *rand.Rand) *dataflow.TopN {
	return &dataflow.TopN{
		Keys:     []int{0},
		Order:    []dataflow.Order{{Column: 1, Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0}},
		Ranking:  dataflow.Ranking(random.IntN(3)),
		Limit:    []int64{1, 2, 5, 50}[random.IntN(4)],
		Numbered: random.IntN(2) == 0,
	}
}

// rankByCounting ranks each row by counting those that beat it. The rows are in the order in which they came.
func rankByCounting(spec *dataflow.TopN, rows [][]int64) (leaders [][]int64) {
	score := func(r []int64) int64 {
		switch order := spec.Order[0]; {
		case r[1] == null && order.NullsFirst:
			return -1000
		case r[1] == null:
			return 1000
		case order.Descending:
			return -r[1]
		}
		return r[1]
	}
	for i, r := range rows {
		rank, scores := int64(1), map[int64]bool{}
		for j, other := range rows {
			order := cmp.Compare(score(other), score(r))
			if other[0] == r[0] && (order < 0 || order == 0 && j < i && spec.Ranking == dataflow.RowNumber) {
				rank++
				scores[score(other)] = true
			}
		}
		if spec.Ranking == dataflow.DenseRank {
			rank = int64(len(scores)) + 1
		}
		if spec.Numbered {
			r = append(slices.Clone(r), rank)
		}
		if rank <= spec.Limit {
			leaders = append(leaders, r)
		}
	}
	return sorted(leaders)
}

func TestTopNEqualsRankingAllRows(t *testing.T) {
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := randomTopN(random)
		spec.Retracts = seed%2 == 0
		r := newRig(t, spec, 0, seed%7 == 0)
		scores := 2 + random.Int64N(60)
		var rows [][]int64
		for step := range int64(200) {
			next := []int64{random.Int64N(2), random.Int64N(scores) - 1, step}
			if spec.Retracts {
				next[2] = random.Int64N(120)
			}
			previous := slices.IndexFunc(rows, func(r []int64) bool { return r[2] == next[2] })
			deletes := spec.Retracts && random.IntN(5) == 0
			if previous >= 0 && (deletes || rows[previous][0] != next[0]) {
				rows, previous = slices.Delete(rows, previous, previous+1), -1
			}
			switch {
			case deletes:
				r.send(0, keyed(next[2], step))
			case previous >= 0:
				rows[previous] = next
				r.send(0, keyed(next[2], step, next...))
			default:
				rows = append(rows, next)
				r.send(0, keyed(next[2], step, next...))
			}
			if step%25 == 24 {
				require.Equal(t, rankByCounting(spec, rows), r.current(), "seed %d, step %d: %+v", seed, step, spec)
			}
			if step == 110 {
				r.failOver()
			}
		}
		if spec.Retracts {
			for _, last := range rows {
				r.send(0, keyed(last[2], 200))
			}
			require.Empty(t, r.current())
			require.Zero(t, r.runtime.Size(), "seed %d", seed)
		}
	}
}

func TestTopNOfInsertsKeepsOnlyItsLeadersUntilTheyExpire(t *testing.T) {
	for ranking := range dataflow.Ranking(3) {
		r := newRig(t, &dataflow.TopN{Keys: []int{0}, Order: []dataflow.Order{{Column: 1}}, Ranking: ranking, Limit: 2}, 1000, false)
		r.send(0, rowOf(0, 7, 500), rowOf(0, 7, 499))
		size := r.runtime.Size()
		for i := range int64(400) {
			r.send(0, rowOf(i, 7, 498-i), rowOf(i, 7, 900+i))
		}
		require.Equal(t, [][]int64{{7, 99}, {7, 100}}, r.current())
		require.Equal(t, size, r.runtime.Size())

		r.advance(1400)
		require.Empty(t, r.current())
		require.Zero(t, r.runtime.Size())
	}
}

func TestRankWorksNoHarderWhenManyRowsTie(t *testing.T) {
	r := newRig(t, &dataflow.TopN{Order: []dataflow.Order{{Column: 0}}, Ranking: dataflow.Rank, Limit: 1, Numbered: true}, 0, false)
	r.send(0, slices.Repeat([]row{rowOf(0, 5)}, 3000)...)
	require.Len(t, r.out, 3000)
	require.Equal(t, 3000, r.node.job.steps)
}

func TestWindowTopNEqualsRankingEachWindow(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := randomTopN(random)
		spec.Windowed = true
		r := newRig(t, spec, 0, seed%5 == 0)
		var windows [5][][]int64
		for id := range int64(150) {
			time := id/50 + random.Int64N(3)
			next := []int64{random.Int64N(2), random.Int64N(12) - 1, id}
			windows[time] = append(windows[time], next)
			r.advance(id / 50)
			r.send(0, rowOf(time, next...))
			if id == 70 {
				r.failOver()
			}
		}
		r.send(0, rowOf(1, 0, 0, 999))
		require.Len(t, r.outcome.Late, 1)
		r.advance(maxTime)

		var expected [][]int64
		for _, rows := range windows {
			expected = append(expected, rankByCounting(spec, rows)...)
		}
		require.Equal(t, sorted(expected), sorted(r.appended()), "seed %d", seed)
		require.Zero(t, r.runtime.Size())
	}
}

func TestLargeTopNWorksNoHarderForEachRow(t *testing.T) {
	const limit = 3000
	r := newRig(t, &dataflow.TopN{Order: []dataflow.Order{{Column: 0, Descending: true}}, Limit: limit}, 0, false)
	var rows []row
	for i := range int64(2 * limit) {
		rows = append(rows, rowOf(0, i))
	}
	r.send(0, rows...)
	require.Len(t, r.current(), limit)
	require.Equal(t, []int64{limit}, r.current()[0])
	require.Equal(t, 3*limit, r.node.job.steps, "one upsert for each row, and one delete for each that it pushes out")
}
