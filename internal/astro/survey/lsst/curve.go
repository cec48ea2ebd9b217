package lsst

import (
	"math"

	"github.com/skysieve/skysieve/internal/data/catalog"
)

// bands are Rubin's, from blue to red.
// The extinctions are from Schlafly and Finkbeiner (2011), table 6, for R_V = 3.1. They apply to E(B-V) on the scale of the SFD map.
var bands = [...]struct {
	name       string
	wavelength float64 // µm
	extinction float64 // magnitudes lost to dust for each magnitude of reddening, E(B-V)
}{
	{"u", 0.38, 4.145},
	{"g", 0.50, 3.237},
	{"r", 0.62, 2.273},
	{"i", 0.74, 1.684},
	{"z", 0.88, 1.323},
	{"y", 1.00, 1.088},
}

// noBand is the band of a point whose band is missing or unknown.
const noBand = -1

// point is one measurement of a light curve.
type point struct {
	time, flux float64
	band       int // an index into bands, or noBand
}

// curve names the columns of a table that holds a light curve.
type curve struct{ time, flux, band string }

var (
	sourceCurve = curve{"detections." + timeColumn, "detections.psfFlux", "detections.band"}
	forcedCurve = curve{"forced." + timeColumn, "forced.psfFlux", "forced.band"}
)

// reads returns the columns that rows reads, followed by more.
func (c curve) reads(more ...string) []string {
	return append([]string{c.time, c.flux, c.band}, more...)
}

// rows is a light curve's table for one alert, in order of time. It is read in place, so that a feature allocates nothing.
type rows struct {
	times, fluxes []float64
	bands         []string
}

func (c curve) rows(a catalog.Alert) rows {
	names, _ := a.Column(c.band).Texts()
	return rows{a.Column(c.time).Reals(), a.Column(c.flux).Reals(), names}
}

// isPoint reports whether a row has a finite time and flux. Features ignore the others.
func (r *rows) isPoint(row int) bool {
	return math.Abs(r.times[row]+r.fluxes[row]) <= math.MaxFloat64 // the sum is finite only if both are
}

func (r *rows) point(row int) point {
	return point{r.times[row], r.fluxes[row], bandNamed(r.bands[row])}
}

// before returns the last row before the given one that is a point, or -1.
func (r *rows) before(row int) int {
	for row--; row >= 0; row-- {
		if r.isPoint(row) {
			return row
		}
	}
	return -1
}

// last returns the last row that is a point, or -1.
func (r *rows) last() int { return r.before(len(r.times)) }

// dereddened returns the points as they would be without the Galaxy's dust. It also reads objects.ebv.
func (c curve) dereddened(a catalog.Alert) []point {
	r := c.rows(a)
	var gains [len(bands)]float64
	for band := range bands {
		gains[band] = dustGain(a, band)
	}
	points := make([]point, 0, len(r.times))
	for row := range r.times {
		if !r.isPoint(row) {
			continue
		}
		p := r.point(row)
		if p.band != noBand {
			p.flux *= gains[p.band]
		}
		points = append(points, p)
	}
	return points
}

// dustGain returns how many times as bright the object would be in a band without the Galaxy's dust. It reads objects.ebv.
func dustGain(a catalog.Alert, band int) float64 {
	ebv := a.Column("objects.ebv").First()
	if ebv.IsNull() {
		return 1
	}
	return math.Pow(10, 0.4*ebv.Real()*bands[band].extinction)
}

// bandByLetter has the index of the band that each letter names, or noBand.
var bandByLetter = func() (table [256]int8) {
	for letter := range table {
		table[letter] = noBand
	}
	for i, b := range bands {
		table[b.name[0]] = int8(i)
	}
	return table
}()

func bandNamed(name string) int {
	if len(name) != 1 {
		return noBand
	}
	return int(bandByLetter[name[0]])
}
