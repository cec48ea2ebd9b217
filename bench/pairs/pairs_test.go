package pairs_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/bench/pairs"
)

func TestTheProgramsTakeTurnsToGoFirst(t *testing.T) {
	laps := 0
	next := func() (int, error) { laps++; return laps, nil }
	all, err := pairs.Run(3, next, next)
	require.NoError(t, err)
	require.Equal(t, []pairs.Pair[int]{{Theirs: 1, Ours: 2}, {Ours: 3, Theirs: 4}, {Theirs: 5, Ours: 6}}, all)
}

func TestTheLeadIsTheMedianOfRatiosAndNotTheRatioOfMedians(t *testing.T) {
	all := []pairs.Pair[float64]{{Ours: 1, Theirs: 3}, {Ours: 2, Theirs: 20}, {Ours: 10, Theirs: 20}}
	c := pairs.Compare(all, func(cost float64) float64 { return cost })
	require.Equal(t, "3.00× as fast (2.0 against 20.0 µs; 3 pairs, from 2.00 to 10.00×)", c.String())
}
