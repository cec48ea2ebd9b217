package stateful

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// joinByLoops joins rows of two numbers by the first of them.
func joinByLoops(sides [2][][]int64, outer [2]bool) (joined [][]int64) {
	nulls := []int64{null, null}
	for side, rows := range sides {
		for _, own := range rows {
			matched := false
			for _, other := range sides[1-side] {
				if own[0] == other[0] && own[0] != null {
					matched = true
					if side == leftSide {
						joined = append(joined, slices.Concat(own, other))
					}
				}
			}
			if !matched && outer[side] {
				padded := [2][]int64{nulls, nulls}
				padded[side] = own
				joined = append(joined, slices.Concat(padded[:]...))
			}
		}
	}
	return sorted(joined)
}

func TestRegularJoinEqualsJoiningAllRows(t *testing.T) {
	for seed := range uint64(64) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := &dataflow.RegularJoin{
			Keys:     1,
			Widths:   [2]int{2, 2},
			Outer:    [2]bool{seed&1 != 0, seed&2 != 0},
			Retracts: [2]bool{seed&4 != 0, seed&8 != 0},
		}
		r := newRig(t, spec, 0, seed >= 48)
		keys := []int64{30, 3, 10, 20}[seed/16]
		sides := [2]map[int64][]int64{{}, {}}
		for step := range int64(160) {
			side, key := random.IntN(2), step
			if spec.Retracts[side] {
				key = random.Int64N(40)
			}
			if spec.Retracts[side] && random.IntN(4) == 0 {
				delete(sides[side], key)
				r.send(side, keyed(key, step))
			} else {
				sides[side][key] = []int64{random.Int64N(keys) - 1, random.Int64N(3)}
				r.send(side, keyed(key, step/10, sides[side][key]...))
			}
			if step == 90 {
				r.failOver()
			}
			if step%20 != 19 {
				continue
			}
			expected := joinByLoops([2][][]int64{slices.Collect(maps.Values(sides[0])), slices.Collect(maps.Values(sides[1]))}, spec.Outer)
			if spec.Updates() {
				require.Equal(t, expected, r.current(), "seed %d, step %d", seed, step)
			} else {
				require.Equal(t, expected, sorted(r.appended()), "seed %d, step %d", seed, step)
			}
		}
	}
}

// A join whose state may be saved keeps all its rows sorted. Any other sorts them only when they are first looked for.
func TestUnreadRowsGiveTheSameResultsInTheSameOrder(t *testing.T) {
	for seed := range uint64(4) {
		spec := &dataflow.RegularJoin{Keys: 1, Widths: [2]int{2, 2}}
		sorting, packing := newRig(t, spec, 0, false), newRig(t, spec, 0, seed%2 == 1)
		packing.fixJobs()
		for _, r := range []*rig{sorting, packing} {
			random := rand.New(rand.NewPCG(seed, 0))
			for step := range 12 {
				side, count := leftSide, 400 // which fills several packs before the first look
				if step > 5 && step%2 == 0 {
					side, count = rightSide, 2
				}
				var rows []row
				for range count {
					rows = append(rows, rowOf(random.Int64N(50), random.Int64N(3)-1, random.Int64N(5)))
				}
				r.send(side, rows...)
			}
		}
		require.Nil(t, sorting.node.op.(*regularJoin).unread)
		unread := &packing.node.op.(*regularJoin).unread[leftSide].Packs
		require.Positive(t, unread.len())
		require.Equal(t, seed%2 == 1, unread.disk.count > 0, "packs spill with the rest of the state")
		require.NotEmpty(t, sorting.out)
		require.True(t, slices.Equal(sorting.out, packing.out), "seed %d", seed)
	}
}

func TestRegularJoinForgetsRowsAfterItsRetention(t *testing.T) {
	for _, hasWatermarks := range []bool{false, true} {
		r := newRig(t, &dataflow.RegularJoin{Keys: 1, Widths: [2]int{2, 2}}, 100, false)
		r.send(leftSide, rowOf(0, 7, 1), rowOf(50, 7, 2))
		r.send(rightSide, rowOf(100, 7, 3))
		if hasWatermarks {
			r.advance(101)
		}
		r.send(rightSide, rowOf(101, 7, 4))
		require.Equal(t, [][]int64{{7, 1, 7, 3}, {7, 2, 7, 3}, {7, 2, 7, 4}}, r.appended())
		r.advance(300)
		require.Zero(t, r.runtime.Size())
	}
}

func TestRowDoesNotCountAsUnmatchedBecauseItsPartnerExpired(t *testing.T) {
	r := newRig(t, &dataflow.RegularJoin{Keys: 1, Widths: [2]int{2, 2}, Outer: [2]bool{true, false}}, 100, false)
	r.send(rightSide, rowOf(0, 7, 1))
	r.send(leftSide, rowOf(50, 7, 2), rowOf(50, 8, 3))
	require.Equal(t, [][]int64{{7, 2, 7, 1}, {8, 3, null, null}}, r.current())
	r.advance(120)
	require.Equal(t, [][]int64{{8, 3, null, null}}, r.current())
	r.advance(200)
	require.Empty(t, r.current())
	require.Zero(t, r.runtime.Size())
}

// Each row is a key, a time and an id. Rows come out of order, by less than the watermark's delay.
func TestTemporalJoinSeesTheVersionOfEachRowsTime(t *testing.T) {
	const delay = 20
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := &dataflow.Join{Keys: 1, Widths: [2]int{3, 3}, Latest: true, Versioned: true, Outer: [2]bool{seed%2 == 0}}
		r := newRig(t, spec, 0, seed%5 == 0)
		var sides [2][][]int64
		for id := range int64(200) {
			side, next := random.IntN(2), []int64{random.Int64N(4), id + random.Int64N(delay), id}
			in := keyed(next[0], next[1], next...)
			if side == rightSide && random.IntN(4) == 0 {
				in, next[2] = keyed(next[0], next[1]), null
			}
			sides[side] = append(sides[side], next)
			r.send(side, in)
			if random.IntN(5) == 0 {
				r.advance(id)
			}
			if id == 100 {
				r.failOver()
			}
		}
		r.advance(maxTime)

		var expected [][]int64
		for _, own := range sides[leftSide] {
			version := []int64{null, null, null}
			for _, other := range sides[rightSide] {
				if other[0] == own[0] && other[1] <= own[1] && other[1] >= version[1] {
					version = other
				}
			}
			if version[2] != null {
				expected = append(expected, slices.Concat(own, version))
			} else if spec.Outer[leftSide] {
				expected = append(expected, append(own, null, null, null))
			}
		}
		require.Equal(t, sorted(expected), sorted(r.appended()), "seed %d", seed)
		require.Empty(t, r.outcome.Late)
	}
}

func TestLateVersionCountsUnlessThereIsANewerOne(t *testing.T) {
	r := newRig(t, &dataflow.Join{Keys: 1, Widths: [2]int{2, 2}, Latest: true, Versioned: true}, 0, false)
	r.send(rightSide, keyed(1, 50, 1, 50))
	r.advance(100)
	r.send(rightSide, keyed(1, 40, 1, 40), keyed(2, 40, 2, 40))
	r.send(leftSide, rowOf(100, 1, 100), rowOf(100, 2, 100), rowOf(99, 1, 99))
	r.advance(101)
	require.Equal(t, [][]int64{{1, 100, 1, 50}, {2, 100, 2, 40}}, r.appended())
	require.Len(t, r.outcome.Late, 1)
}

func TestTemporalJoinCarriesOnFromAJoinToTheLatestRow(t *testing.T) {
	spec := &dataflow.Join{Keys: 1, Widths: [2]int{2, 2}, Latest: true}
	r := newRig(t, spec, 0, false)
	r.send(rightSide, keyed(1, 10, 1, 10))
	r.advance(20)
	spec.Versioned = true
	r.failOver()

	r.send(leftSide, rowOf(30, 1, 30), rowOf(50, 1, 50))
	r.do(func() { r.node.receiveWatermark(leftSide, 60) })
	r.send(rightSide, keyed(1, 40, 1, 40))
	r.advance(60)
	require.Equal(t, [][]int64{{1, 30, 1, 10}, {1, 50, 1, 40}}, r.appended())
}
