package lsst

import (
	"math"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var span = &catalog.Feature{
	Columns: []catalog.Column{
		{Name: "firstDiaSourceMjdTai", Type: value.Double, Doc: "Time of the alert's first source, as a modified Julian date in TAI [days]"},
		{Name: "lastDiaSourceMjdTai", Type: value.Double, Doc: "Time of its last source, likewise [days]"},
		{Name: "latest_psfFlux", Type: value.Float, Doc: "Flux of the last source, in whichever band [nJy]"},
	},
	Reads: sourceCurve.reads(),
	Compute: func(a catalog.Alert, out []value.Value) {
		sources := sourceCurve.rows(a)
		first, last := 0, sources.last()
		if last < 0 {
			return
		}
		for !sources.isPoint(first) {
			first++
		}
		out[0] = value.Real(sources.times[first])
		out[1] = value.Real(sources.times[last])
		out[2] = value.Real(sources.fluxes[last])
	},
}

var positives = &catalog.Feature{
	Columns: []catalog.Column{
		{Name: "nPosDiaSources", Type: value.Integer, Doc: "Number of sources with a positive flux"},
		{Name: "nPosDiaSourcesNights", Type: value.Integer, Doc: "Number of nights that have one, counted from noon to noon at Greenwich"},
	},
	Reads: sourceCurve.reads(),
	Compute: func(a catalog.Alert, out []value.Value) {
		var sources, nights int64
		previous := math.Inf(-1)
		all := sourceCurve.rows(a)
		for row, time := range all.times {
			if all.fluxes[row] <= 0 || !all.isPoint(row) {
				continue
			}
			sources++
			night := math.Floor(time + 0.5)
			if night > previous {
				nights++
				previous = night
			}
		}
		out[0] = value.Int(sources)
		out[1] = value.Int(nights)
	},
}

var reliability = &catalog.Feature{
	Columns: []catalog.Column{
		{Name: "latestR", Type: value.Float, Doc: "Reliability of the last source, from 0 (bogus) to 1 (real)"},
		{Name: "medianR", Type: value.Float, Doc: "Median reliability of the sources"},
		{Name: "nSourcesGood", Type: value.Integer, Doc: "Number of sources with a reliability above 0.5"},
	},
	Reads: sourceCurve.reads("detections.reliability"),
	Compute: func(a catalog.Alert, out []value.Value) {
		column := a.Column("detections.reliability").Reals()
		sources := sourceCurve.rows(a)
		scores := make([]float64, 0, 512) // on the stack, unless there are more
		var good int64
		for row, score := range column {
			if math.IsNaN(score) || !sources.isPoint(row) {
				continue
			}
			scores = append(scores, score)
			if score > 0.5 {
				good++
			}
		}
		if len(scores) > 0 {
			out[0] = value.Real(column[sources.last()])
			out[1] = value.Real(median(scores))
		}
		out[2] = value.Int(good)
	},
}

// byBand returns the feature that gives, for each band, the last flux, its time and the number of sources.
func byBand() *catalog.Feature {
	const width = 3 // columns for each band
	f := &catalog.Feature{
		Reads: sourceCurve.reads(),
		Compute: func(a catalog.Alert, out []value.Value) {
			var counts, last [len(bands)]int
			sources := sourceCurve.rows(a)
			for row, name := range sources.bands {
				if band := bandNamed(name); band != noBand && sources.isPoint(row) {
					counts[band]++
					last[band] = row
				}
			}
			for band, count := range counts {
				own := out[band*width:]
				if count > 0 {
					own[0] = value.Real(sources.fluxes[last[band]])
					own[1] = value.Real(sources.times[last[band]])
				}
				own[2] = value.Int(int64(count))
			}
		},
	}
	for _, b := range bands {
		f.Columns = append(f.Columns,
			catalog.Column{Name: b.name + "_psfFlux", Type: value.Float, Doc: "Flux of the last source in " + b.name + " [nJy]"},
			catalog.Column{
				Name: b.name + "_latestMJD", Type: value.Double,
				Doc: "Time of the last source in " + b.name + ", as a modified Julian date in TAI [days]",
			},
			catalog.Column{Name: "n" + b.name + "Sources", Type: value.Integer, Doc: "Number of the alert's sources in " + b.name},
		)
	}
	return f
}
