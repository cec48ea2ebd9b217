package ztf

import (
	"math"

	"github.com/skysieve/skysieve/internal/astro/survey/mesh"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// objects returns the table objects, which has the columns of Lasair's table of that name.
// To add a computed column, write a catalog.Feature and list it in the call of AddFeatures.
func objects() *catalog.Table {
	t := &catalog.Table{
		Name: "objects", Doc: "One row for each alert: its object, summed up from the alert's detections.", Single: true, Main: true,
		From: []catalog.Source{{Path: "candidate"}},
		Columns: []catalog.Column{
			objectID,
			{Name: "sgmag1", Type: value.Float, Doc: "g magnitude of the nearest Pan-STARRS source [mag]"},
			{Name: "srmag1", Type: value.Float, Doc: "r magnitude of the nearest Pan-STARRS source [mag]"},
			{Name: "sgscore1", Type: value.Float, Doc: "How star-like the nearest Pan-STARRS source is, from 0 (galaxy) to 1 (star)"},
			{Name: "distpsnr1", Type: value.Float, Doc: "Distance to the nearest Pan-STARRS source [arcsec]"},
		},
	}
	t.AddFeatures(position, galactic, mesh.Feature("objects.ramean", "objects.decmean"), span, goodCounts, solarSystemName, colour)
	for _, b := range []band{bandG, bandR} {
		t.AddFeatures(b.magnitudes(), b.rates(), b.movingAverages())
	}
	return t
}

var span = &catalog.Feature{
	Columns: []catalog.Column{
		{Name: "ncand", Type: value.Integer, Doc: "Number of detections in the alert, which reaches back about 30 days"},
		{Name: "jdmin", Type: value.Double, Doc: "Julian date of the first of them [days]"},
		{Name: "jdmax", Type: value.Double, Doc: "Julian date of the last of them [days]"},
	},
	Reads: []string{"detections.jd"},
	Compute: func(a catalog.Alert, out []value.Value) {
		times := a.Column("detections.jd").Reals()
		out[0] = value.Int(int64(len(times)))
		for _, jd := range times {
			if !math.IsNaN(jd) {
				out[1] = value.Real(jd)
				out[2] = value.Real(times[len(times)-1])
				break
			}
		}
	},
}

var goodCounts = &catalog.Feature{
	Columns: []catalog.Column{
		{
			Name: "ncandgp", Type: value.Integer,
			Doc: "Number of good, positive detections: rb or drb is above 0.75, and they are brighter than the reference image",
		},
		{Name: "ncandgp_7", Type: value.Integer, Doc: "Number of good, positive detections less than 7 days before jdmax"},
		{Name: "ncandgp_14", Type: value.Integer, Doc: "Number of good, positive detections less than 14 days before jdmax"},
	},
	Reads: []string{"detections.jd", "detections.rb", "detections.drb", "detections.isdiffpos"},
	Compute: func(a catalog.Alert, out []value.Value) {
		const good = 0.75
		times := a.Column("detections.jd").Reals()
		signs := readSigns(a)
		rb := a.Column("detections.rb").Reals()
		drb := a.Column("detections.drb").Reals()
		var all, week, fortnight int64
		for i, jd := range times {
			if (rb[i] > good || drb[i] > good) && signs.positive(i) {
				all++
				age := times[len(times)-1] - jd
				if age < 7 {
					week++
				}
				if age < 14 {
					fortnight++
				}
			}
		}
		out[0] = value.Int(all)
		out[1] = value.Int(week)
		out[2] = value.Int(fortnight)
	},
}

var solarSystemName = &catalog.Feature{
	Columns: []catalog.Column{
		{Name: "ssnamenr", Type: value.Text, Doc: "The known solar-system object nearest to the last detection; NULL if there is none"},
	},
	Reads: []string{"detections.ssnamenr"},
	Compute: func(a catalog.Alert, out []value.Value) {
		names := a.Column("detections.ssnamenr")
		if names.Len() == 0 {
			return
		}
		last := names.At(names.Len() - 1)
		// Packets spell an absent name as the text "null".
		if last.Text() != "null" {
			out[0] = last
		}
	},
}
