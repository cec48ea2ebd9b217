// Package pairs compares two programs on a noisy machine. They take turns, so that a slow spell falls on both laps of a pair.
// The ratio within each pair is then much steadier than either program's time.
package pairs

import (
	"fmt"
	"slices"
)

// Pair is a lap of the present skysieve, and the lap of its rival that was run beside it.
type Pair[Lap any] struct{ Ours, Theirs Lap }

// Run runs some pairs of laps. The two programs take turns to go first.
func Run[Lap any](count int, ours, theirs func() (Lap, error)) ([]Pair[Lap], error) {
	all := make([]Pair[Lap], count)
	for i := range all {
		for turn := range 2 {
			var err error
			if (i+turn)%2 == 0 {
				all[i].Theirs, err = theirs()
			} else {
				all[i].Ours, err = ours()
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// Comparison sums up one cost of the laps, such as their processor time.
type Comparison struct {
	// Ours and Theirs are the median costs.
	Ours, Theirs float64
	// Lead is the median of their cost divided by ours, over the pairs. Least and Most are the extremes of that ratio.
	Lead, Least, Most float64
	pairs             int
}

// Compare compares the costs in at least one pair.
func Compare[Lap any](all []Pair[Lap], cost func(Lap) float64) Comparison {
	var ours, theirs, leads []float64
	for _, p := range all {
		ours, theirs, leads = append(ours, cost(p.Ours)), append(theirs, cost(p.Theirs)), append(leads, cost(p.Theirs)/cost(p.Ours))
	}
	return Comparison{Ours: median(ours), Theirs: median(theirs), Lead: median(leads), Least: slices.Min(leads), Most: slices.Max(leads), pairs: len(all)}
}

// String describes a comparison whose costs are in microseconds.
func (c Comparison) String() string {
	return fmt.Sprintf("%.2f× as fast (%.1f against %.1f µs; %d pairs, from %.2f to %.2f×)", c.Lead, c.Ours, c.Theirs, c.pairs, c.Least, c.Most)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
