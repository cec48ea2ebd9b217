package lsst

import (
	_ "embed"
	"strings"

	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/astro/sky"
	"github.com/skysieve/skysieve/internal/astro/survey/mesh"
	"github.com/skysieve/skysieve/internal/astro/survey/sherlock"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var (
	//go:embed object.tsv
	objectColumns string
	// objectBandColumns are repeated for each band, whose name stands for {band}.
	//go:embed object_band.tsv
	objectBandColumns string
)

// objects returns the table objects, which has the columns of Lasair's table of that name.
// To add a computed column, write a catalog.Feature and list it in the call of AddFeatures.
func objects() *catalog.Table {
	t := &catalog.Table{
		Name: "objects", Single: true, Main: true,
		Doc: "One row for each alert that has a diaObject and a source with a flux: the object, and features of its light curve.",
		// Some writers give an absent diaObject as a record of nulls.
		From: []catalog.Source{{Path: "diaObject", With: "diaObjectId"}}, Requires: "detections.psfFlux",
		Columns: copiedColumns(),
	}
	t.AddFeatures(
		reddening,
		galactic,
		mesh.Feature("objects.ra", "objects.decl"),
		clock,
		span,
		positives,
		reliability,
		byBand(),
		jumps,
		pairColour("latestPair", 0, "the last pair of consecutive sources in different bands under 40 minutes apart"),
		pairTemperature("latestPair", 0),
		pairColour("penultimatePair", 1, "the pair before the last"),
		pairTemperature("penultimatePair", 1),
		absoluteMagnitude,
		blackbodyFit,
		reference.TNSName,
	)
	return t
}

// copiedColumns returns the fields of diaObject that become columns without any computation.
func copiedColumns() []catalog.Column {
	list := objectColumns
	for _, b := range bands {
		list += strings.ReplaceAll(objectBandColumns, "{band}", b.name)
	}
	all := catalog.MustColumns(list, nil)
	for i := range all {
		if all[i].Name == "decl" {
			all[i].From = otherPlaces["dec"]
		}
	}
	return all
}

var reddening = reference.Reddening(catalog.Column{
	Name: "ebv", Type: value.Float, From: []string{"/ebv"},
	ComesWith: sherlock.Name, // Lasair adds both to an alert
	Doc:       "Galactic reddening E(B-V), from Lasair's JSON or else the dust map; dereddened features take NULL for 0 [mag]",
}, reference.Position{RA: "objects.ra", Dec: "objects.decl"})

var galactic = &catalog.Feature{
	Columns: []catalog.Column{{Name: "glat", Type: value.Float, Doc: "Galactic latitude [deg]"}},
	Reads:   []string{"objects.ra", "objects.decl"},
	Compute: func(a catalog.Alert, out []value.Value) {
		_, lat := sky.Galactic.FromICRS(position(a))
		out[0] = value.Real(lat)
	},
}

func position(a catalog.Alert) (ra, dec float64) {
	return a.Column("objects.ra").First().Real(), a.Column("objects.decl").First().Real()
}

var clock = &catalog.Feature{
	Columns: []catalog.Column{{Name: "timestamp", Type: value.Timestamp, Doc: "The alert's time, as now() gives it"}},
	Compute: func(a catalog.Alert, out []value.Value) { out[0] = value.Time(a.Clock()) },
}
