package lsst

import (
	"math/bits"
	"slices"
)

// median returns the median of one or more numbers, of which none is NaN. It reorders them.
// Sorting a year's sources would cost more than all the other features together.
func median(x []float64) float64 {
	middle := len(x) / 2
	placeNth(x, middle)
	below := x[middle]
	if len(x)%2 == 0 {
		below = slices.Max(x[:middle])
	}
	return (below + x[middle]) / 2
}

// placeNth reorders x so that x[n] is as it would be after a sort, and nothing before it is greater. This is quickselect.
func placeNth(x []float64, n int) {
	const few = 12
	// The limit on rounds keeps an unlucky order, or many equal numbers, from taking quadratic time.
	for rounds := 2 * bits.Len(uint(len(x))); rounds > 0 && len(x) > few; rounds-- {
		a, b, c := x[0], x[len(x)/2], x[len(x)-1]
		less := partition(x, max(min(a, b), min(max(a, b), c)))
		if less == 0 {
			break
		}
		if n < less {
			x = x[:less]
		} else {
			x, n = x[less:], n-less
		}
	}
	slices.Sort(x)
}

// partition moves the numbers that are less than pivot to the front, and returns how many there are.
// It swaps at every step, since a branch on the comparison would be mispredicted half of the time.
func partition(x []float64, pivot float64) (less int) {
	for i, v := range x {
		x[i] = x[less]
		x[less] = v
		step := 0
		if v < pivot {
			step = 1
		}
		less += step
	}
	return less
}
