package lsst

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMedianIsThatOfTheSortedNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, number := range []func(i int) float64{
		func(int) float64 { return random.Float64() },
		func(int) float64 { return float64(random.IntN(3)) },
		func(int) float64 { return []float64{0.5, math.Inf(1), random.Float64()}[random.IntN(3)] },
		func(i int) float64 { return float64(i) },
		func(i int) float64 { return -math.Abs(float64(i - 100)) },
	} {
		for n := 1; n < 300; n++ {
			x := make([]float64, n)
			for i := range x {
				x[i] = number(i)
			}
			sorted := slices.Sorted(slices.Values(x))
			require.Equal(t, (sorted[(n-1)/2]+sorted[n/2])/2, median(x), "%d numbers", n)
		}
	}
}
