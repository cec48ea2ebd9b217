package lsst

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Ages are in days before the last source.
const (
	recentAge         = 10
	baselineAge       = 70
	minBaselinePoints = 5
)

var jumps = &catalog.Feature{
	Columns: []catalog.Column{
		{Name: "jump1", Type: value.Float, Doc: "Largest departure, in standard deviations, of a flux in the 10 days before the last source " +
			"from its band's mean over the 60 days before those, which must hold 5 sources; 0 if there is none. " +
			"As in Lasair, the last source itself is left out"},
		{Name: "jump2", Type: value.Float, Doc: "The same in the band that has the second largest"},
	},
	Reads: sourceCurve.reads(),
	Compute: func(a catalog.Alert, out []value.Value) {
		sources := sourceCurve.rows(a)
		last := sources.last()
		var baselines [len(bands)]spread
		var largest [len(bands)]float64
		// The points are in order of time, so each baseline is complete before the first recent point.
		for row := range last {
			p := sources.point(row)
			if p.band == noBand || !sources.isPoint(row) {
				continue
			}
			age := sources.times[last] - p.time
			baseline := &baselines[p.band]
			switch {
			case recentAge < age && age < baselineAge:
				baseline.add(p.flux)
			case 0 < age && age < recentAge && baseline.n >= minBaselinePoints && baseline.squares > 0:
				largest[p.band] = max(largest[p.band], math.Abs(p.flux-baseline.mean)/baseline.deviation())
			}
		}
		slices.Sort(largest[:])
		out[0] = value.Real(largest[len(bands)-1])
		out[1] = value.Real(largest[len(bands)-2])
	},
}

// spread is a running mean and sum of squares about it, by Welford's method, which stays exact for a bright, steady star.
type spread struct{ n, mean, squares float64 }

func (s *spread) add(x float64) {
	offset := x - s.mean
	s.n++
	s.mean += offset / s.n
	s.squares += offset * (x - s.mean)
}

func (s *spread) deviation() float64 { return math.Sqrt(s.squares / (s.n - 1)) }
