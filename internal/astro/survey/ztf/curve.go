package ztf

import (
	"math"

	"github.com/skysieve/skysieve/internal/data/catalog"
)

// band is a filter of the camera. fid is its number in an alert.
type band struct {
	name string
	fid  int64
}

// The bands that have features. The i band has none.
var (
	bandG = band{"g", 1}
	bandR = band{"r", 2}
)

// curve is an alert's detections in order of time, read in place so that a feature allocates nothing.
type curve struct {
	times, mags []float64
	fids        []int64 // with 0 for NULL
}

// curveReads returns the columns that readCurve reads, followed by more.
func curveReads(more ...string) []string {
	return append([]string{"detections.jd", "detections.magpsf", "detections.fid"}, more...)
}

func readCurve(a catalog.Alert) curve {
	fids, _ := a.Column("detections.fid").Ints()
	return curve{a.Column("detections.jd").Reals(), a.Column("detections.magpsf").Reals(), fids}
}

// in reports whether detection i is in a band, and has a time and a magnitude.
func (c *curve) in(b band, i int) bool {
	return c.fids[i] == b.fid && !math.IsNaN(c.times[i]+c.mags[i])
}

// before returns the band's last detection before detection i, or -1.
func (c *curve) before(b band, i int) int {
	for i--; i >= 0; i-- {
		if c.in(b, i) {
			return i
		}
	}
	return -1
}

// signs is the column isdiffpos of an alert's detections.
type signs []string

func readSigns(a catalog.Alert) signs {
	texts, _ := a.Column("detections.isdiffpos").Texts()
	return texts
}

// positive reports whether detection i is brighter than the reference image.
func (s signs) positive(i int) bool { return s[i] == "t" || s[i] == "1" }
