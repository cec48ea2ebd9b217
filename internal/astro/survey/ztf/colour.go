package ztf

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var colour = &catalog.Feature{
	Columns: []catalog.Column{
		{
			Name: "g_minus_r", Type: value.Float,
			Doc: "Colour on the last night that has a positive detection in both bands, from the last of each [mag]",
		},
		{Name: "jd_g_minus_r", Type: value.Double, Doc: "Julian date of the g detection in g_minus_r [days]"},
	},
	Reads:   curveReads("detections.nid", "detections.isdiffpos"),
	Compute: computeColour,
}

// colourPoint is a positive detection in g or r.
type colourPoint struct {
	night int64
	index int // in the curve
	red   bool
}

func computeColour(a catalog.Alert, out []value.Value) {
	c := readCurve(a)
	nights, hasNight := a.Column("detections.nid").Ints()
	signs := readSigns(a)
	points := make([]colourPoint, 0, 64)
	for i := range c.times {
		red := c.in(bandR, i)
		if (red || c.in(bandG, i)) && signs.positive(i) && hasNight[i] {
			points = append(points, colourPoint{nights[i], i, red})
		}
	}
	// The points are usually in order of night already, but nothing guarantees that nid grows with jd.
	slices.SortStableFunc(points, func(p, q colourPoint) int { return cmp.Compare(p.night, q.night) })

	// The last night is the one whose first r detection is latest.
	latest := -1
	for len(points) > 0 {
		// Take one night's points off the front.
		night := points[0].night
		firstR, lastR, lastG := -1, -1, -1
		for len(points) > 0 && points[0].night == night {
			p := points[0]
			points = points[1:]
			if !p.red {
				lastG = p.index
				continue
			}
			lastR = p.index
			if firstR < 0 {
				firstR = p.index
			}
		}
		if lastG >= 0 && firstR > latest {
			latest = firstR
			out[0] = value.Real(c.mags[lastG] - c.mags[lastR])
			out[1] = value.Real(c.times[lastG])
		}
	}
}
