package ztf

import (
	_ "embed"
	"slices"

	"github.com/skysieve/skysieve/internal/astro/sky"
	"github.com/skysieve/skysieve/internal/astro/survey/sherlock"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var (
	//go:embed candidate.tsv
	candidateColumns string
	//go:embed forced.tsv
	forcedColumns string
)

var objectID = catalog.Column{
	Name: "objectId", Type: value.Text, From: []string{"/objectId"}, Doc: "The object's name, such as ZTF21abiuvdk.",
}

// limitNames are the fields of an earlier point that describe the exposure, and so are set in an upper limit too.
var limitNames = []string{
	"jd", "fid", "pid", "diffmaglim", "pdiffimfilename", "programpi", "programid",
	"nid", "rcid", "field", "magzpsci", "magzpsciunc", "magzpscirms", "clrcoeff", "clrcounc",
}

// newStream returns the tables, the identity and the payloads of ZTF's alerts.
func newStream() *catalog.Stream {
	// The extra column of candidate.tsv is "y" for the fields that earlier points (prv_candidates) have too.
	history := catalog.MustColumns(candidateColumns, func(extra []string) bool { return extra[0] == "y" })
	limits := slices.DeleteFunc(slices.Clone(history), func(c catalog.Column) bool { return !slices.Contains(limitNames, c.Name) })
	alerts := alertsTable()
	drb := alerts.Columns[alerts.Column("drb")]
	drb.Doc += " Packets give it for the triggering point only."

	s := &catalog.Stream{
		Name: Name, Doc: "Alerts of the Zwicky Transient Facility.", Envelope: "alert",
		Identity: &catalog.Identity{Object: []string{"objectId"}, Alert: "candid", RA: "ra", Dec: "dec", Time: "jd", ToTime: sky.FromJD},
		Tables: []*catalog.Table{
			alerts,
			{
				Name: "detections", Doc: "The alert's light curve over about 30 days, with the triggering point.", Order: "jd",
				// The triggering point comes last, also among points of the same time.
				From:    []catalog.Source{{Path: "prv_candidates", With: "candid"}, {Path: "candidate"}},
				Columns: slices.Concat([]catalog.Column{objectID}, history, []catalog.Column{drb}),
			},
			{
				Name: "nondetections", Doc: "Earlier images in which the object was not seen; diffmaglim is the upper limit.", Order: "jd",
				From:    []catalog.Source{{Path: "prv_candidates", Without: "candid"}},
				Columns: slices.Concat([]catalog.Column{objectID}, limits),
			},
			{
				Name: "forced", Doc: "Forced photometry at the object's position, in packets from schema 4.01 on.", Order: "jd",
				From:    []catalog.Source{{Path: "fp_hists"}},
				Columns: slices.Concat([]catalog.Column{objectID}, catalog.MustColumns(forcedColumns, nil)),
			},
			objects(),
			sherlock.Table(objectID, sherlock.CommonColumns),
		},
	}
	for _, t := range s.Tables {
		if i := t.Column("isdiffpos"); i >= 0 {
			t.Columns[i].Synonyms = [][]string{{"t", "1"}, {"f", "0"}}
		}
	}
	s.Payloads = payloads(s)
	return s
}

// alertsTable returns the table alerts, which holds the detection that triggered each alert.
func alertsTable() *catalog.Table {
	t := &catalog.Table{
		Name: "alerts", Doc: "One row for each alert: the detection that triggered it.", Single: true, Main: true,
		From: []catalog.Source{{Path: "candidate"}},
		Columns: slices.Concat([]catalog.Column{objectID}, catalog.MustColumns(candidateColumns, nil), []catalog.Column{
			{Name: "schemavsn", Type: value.Text, From: []string{"/schemavsn"}, Doc: "The version of the packet's schema."},
			{Name: "publisher", Type: value.Text, From: []string{"/publisher"}, Doc: "Who wrote the packet."},
		}),
	}
	t.Columns[t.Column("candid")].From = []string{"candid", "/candid"}
	return t
}
