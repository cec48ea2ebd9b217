package lsst

import (
	"math"

	"github.com/skysieve/skysieve/internal/astro/sky"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// maxPairGap is 40 minutes, in days. Rubin comes back to a field in another band after about half an hour.
const maxPairGap = 40.0 / (24 * 60)

// pair is two consecutive sources in different bands.
type pair struct {
	time      float64 // of the later
	blue, red int     // the bands
	ratio     float64 // of the blue to the red flux, dereddened
}

// findPair returns the pair that is followed by skip others. It reports false if there is none, or if that one has no colour.
func findPair(a catalog.Alert, skip int) (pair, bool) {
	sources := sourceCurve.rows(a)
	for row := sources.last(); row > 0; {
		later := sources.point(row)
		row = sources.before(row)
		if row < 0 || !isPair(sources.point(row), later) {
			continue
		}
		if skip > 0 {
			skip--
			continue
		}
		blue, red := sources.point(row), later
		if blue.band > red.band {
			blue, red = red, blue
		}
		// Two negative fluxes have a colour too: that of the light which went away.
		ratio := blue.flux * dustGain(a, blue.band) / (red.flux * dustGain(a, red.band))
		return pair{later.time, blue.band, red.band, ratio}, ratio > 0 && !math.IsInf(ratio, 1)
	}
	return pair{}, false
}

// isPair reports whether two consecutive sources give a colour.
func isPair(earlier, later point) bool {
	return later.time-earlier.time < maxPairGap && earlier.band != later.band && earlier.band != noBand && later.band != noBand
}

// pairColour returns the feature that gives the colour of the pair that is followed by skip others.
func pairColour(prefix string, skip int, which string) *catalog.Feature {
	return &catalog.Feature{
		Columns: []catalog.Column{
			{
				Name: prefix + "MJD", Type: value.Double,
				Doc: "The later time of " + which + "; the pair's columns are NULL if its fluxes differ in sign [days]",
			},
			{Name: prefix + "ColourMag", Type: value.Float, Doc: "That pair's blue less its red magnitude, dereddened [mag]"},
			{Name: prefix + "ColourBands", Type: value.Text, Doc: "That pair's bands, the bluer first, such as g-r"},
		},
		Reads: sourceCurve.reads("objects.ebv"),
		Compute: func(a catalog.Alert, out []value.Value) {
			if p, ok := findPair(a, skip); ok {
				out[0] = value.Real(p.time)
				out[1] = value.Real(2.5 * math.Log10(1/p.ratio))
				out[2] = value.String(bands[p.blue].name + "-" + bands[p.red].name)
			}
		},
	}
}

// pairTemperature returns the feature that gives the temperature of that pair. It is apart, since it costs far more than the colour.
func pairTemperature(prefix string, skip int) *catalog.Feature {
	return &catalog.Feature{
		Columns: []catalog.Column{
			{Name: prefix + "ColourTemp", Type: value.Float, Doc: "Temperature of the blackbody that has that colour; NULL if none is so blue [kK]"},
		},
		Reads: sourceCurve.reads("objects.ebv"),
		Compute: func(a catalog.Alert, out []value.Value) {
			if p, ok := findPair(a, skip); ok {
				out[0] = value.Real(sky.ColourTemperature(bands[p.blue].wavelength, bands[p.red].wavelength, p.ratio))
			}
		},
	}
}
