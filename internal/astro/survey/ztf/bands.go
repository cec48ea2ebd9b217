package ztf

import (
	"fmt"
	"math"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// column returns a column of this band. name and doc are formats, into which the band's name is put.
func (b band) column(name string, typ value.Type, doc string) catalog.Column {
	return catalog.Column{Name: fmt.Sprintf(name, b.name), Type: typ, Doc: fmt.Sprintf(doc, b.name)}
}

// magnitudes returns the feature that sums up the magnitudes in this band.
func (b band) magnitudes() *catalog.Feature {
	return &catalog.Feature{
		Columns: []catalog.Column{
			b.column("%smag", value.Float, "Latest %s magnitude (magpsf) [mag]"),
			b.column("jd%smax", value.Double, "Julian date of the latest %s detection [days]"),
			b.column("mag%smin", value.Float, "Least, so brightest, %s magnitude [mag]"),
			b.column("mag%smax", value.Float, "Greatest, so faintest, %s magnitude [mag]"),
			b.column("mag%smean", value.Float, "Mean %s magnitude [mag]"),
		},
		Reads: curveReads(),
		Compute: func(a catalog.Alert, out []value.Value) {
			c := readCurve(a)
			last := -1
			least, greatest := math.Inf(1), math.Inf(-1)
			var sum, n float64
			for i, mag := range c.mags {
				if !c.in(b, i) {
					continue
				}
				last = i
				least = min(least, mag)
				greatest = max(greatest, mag)
				sum += mag
				n++
			}
			if last < 0 {
				return
			}
			out[0] = value.Real(c.mags[last])
			out[1] = value.Real(c.times[last])
			out[2] = value.Real(least)
			out[3] = value.Real(greatest)
			out[4] = value.Real(sum / n)
		},
	}
}

// rates returns the feature that says how fast the magnitude in this band changed over its last three detections.
func (b band) rates() *catalog.Feature {
	return &catalog.Feature{
		Columns: []catalog.Column{
			b.column("dmdt_%s", value.Float,
				"Rate of brightening between the last two %s detections, if both are positive and their times differ [mag/day]"),
			b.column("dmdt_%s_err", value.Float, "Error of dmdt_%s [mag/day]"),
			b.column("dmdt_%s_2", value.Float, "Rate of fading between the two %[1]s detections before the last, likewise: "+
				"its sign is opposite to that of dmdt_%[1]s, as in Lasair [mag/day]"),
		},
		Reads: curveReads("detections.sigmapsf", "detections.isdiffpos"),
		Compute: func(a catalog.Alert, out []value.Value) {
			c := readCurve(a)
			signs := readSigns(a)
			interval := func(earlier, later int) (days float64, ok bool) {
				if earlier < 0 || !signs.positive(earlier) || !signs.positive(later) {
					return 0, false
				}
				return c.times[later] - c.times[earlier], c.times[later] > c.times[earlier]
			}
			last := c.before(b, len(c.times))
			second := c.before(b, last)
			third := c.before(b, second)
			if days, ok := interval(second, last); ok {
				sigmas := a.Column("detections.sigmapsf").Reals()
				out[0] = value.Real((c.mags[second] - c.mags[last]) / days)
				out[1] = value.Real(math.Hypot(sigmas[second], sigmas[last]) / days)
			}
			if days, ok := interval(third, second); ok {
				out[2] = value.Real((c.mags[second] - c.mags[third]) / days)
			}
		},
	}
}

// movingAverages returns the feature that smooths the magnitudes in this band over three time scales.
func (b band) movingAverages() *catalog.Feature {
	scales := [...]float64{2, 8, 28} // days
	f := &catalog.Feature{
		Reads: curveReads(),
		Compute: func(a catalog.Alert, out []value.Value) {
			var averages [len(scales)]float64
			c := readCurve(a)
			// Starting infinitely long ago gives the first magnitude all the weight.
			previous := math.Inf(-1)
			for i, mag := range c.mags {
				if !c.in(b, i) {
					continue
				}
				for k, scale := range scales {
					kept := math.Exp((previous - c.times[i]) / scale)
					averages[k] = averages[k]*kept + mag*(1-kept)
				}
				previous = c.times[i]
			}
			if !math.IsInf(previous, -1) {
				for k, average := range averages {
					out[k] = value.Real(average)
				}
			}
		},
	}
	for _, scale := range scales {
		f.Columns = append(f.Columns, catalog.Column{
			Name: fmt.Sprintf("mag_%s%02.0f", b.name, scale), Type: value.Float,
			Doc: fmt.Sprintf("Exponential moving average of the %s magnitude, with a time scale of %.0f days [mag]", b.name, scale),
		})
	}
	return f
}
