package workload

import (
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/infra/wire"
)

// FiltersPerUser is how many of a night's filters each user has.
const FiltersPerUser = 20

// nightForm is a kind of filter on Rubin's alerts. It is a Lasair filter if it has tables, and otherwise sql is all of it.
// In both, LIST stands for the number of a watchlist.
type nightForm struct{ sql, selected, tables, conditions string }

const (
	fromAlerts = "SELECT diaObjectId, ra, dec, band, psfFlux, reliability FROM alerts WHERE "
	// PublicList is the number of the watchlist that all users share.
	PublicList = 1
)

// nightForms each match about one alert in a thousand of a synthetic.Sky.
var nightForms = []nightForm{
	{sql: fromAlerts + "band = '{g|r|i|z}' AND reliability > {0.75..0.95} AND psfFlux > {6000..60000} AND NOT isDipole AND NOT pixelFlags_cr"},
	{sql: fromAlerts + "abs(ra - {20.0..190.0}) < {1.0..5.0} AND dec < {-20.0..10.0} AND snr > {15.0..50.0} AND reliability > {0.60..0.90}"},
	{sql: fromAlerts + "reliability > {0.60..0.90} AND psfFlux > {5000..25000} AND " +
		"(SELECT count(*) FROM detections WHERE band = '{g|r|i|z}' AND psfFlux > {5000..20000}) >= {5..30}"},
	{sql: fromAlerts + "reliability > {0.70..0.90} AND snr > {40.0..80.0} AND NOT isNegative AND " +
		"NOT EXISTS (SELECT 1 FROM forced WHERE midpointMjdTai < mjdnow() - {1..10} AND psfFlux > {3..5} * psfFluxErr) AND band = '{g|r|i}'"},
	{sql: fromAlerts + "reliability > {0.70..0.90} AND psfFlux > {2500..15000} AND " +
		"psfFlux > {1.50..2.50} * (SELECT max(psfFlux) FROM detections WHERE midpointMjdTai < mjdnow() - {1..3})"},
	{sql: "WITH good AS (SELECT * FROM alerts WHERE reliability > {0.80..0.95}) SELECT diaObjectId, band, psfFlux FROM good " +
		"WHERE psfFlux > {15000..100000} AND band IN ('g', '{r|i|z}') AND CASE band WHEN 'g' THEN snr > {30..60} ELSE snr > {50..80} END"},
	{sql: "SELECT diaObjectId, psfFlux, catalogue_object_id, z, ebv(ra, dec) AS reddening FROM alerts JOIN sherlock_classifications USING (diaObjectId) " +
		"WHERE classification = 'SN' AND z < {0.040..0.180} AND psfFlux > {8000..60000} AND reliability > {0.50..0.90} AND ebv(ra, dec) < {0.05..0.30}"},
	{sql: "SELECT diaObjectId, name, arcsec, psfFlux FROM alerts JOIN watchlist_hits USING (diaObjectId) " +
		"WHERE wl_id = LIST AND reliability > {0.30..0.90} AND psfFlux > {1000..6000}"},
	{
		selected: "objects.diaObjectId, objects.ra, objects.decl, latest_psfFlux, mjdnow() - firstDiaSourceMjdTai AS age", tables: "objects",
		conditions: "mjdnow() - firstDiaSourceMjdTai < {3..15} AND nPosDiaSources >= {2..4} AND latestR > {0.70..0.95} AND latest_psfFlux > {8000..60000}",
	},
	{
		selected: "objects.diaObjectId, latestPairColourMag, latestPairColourBands, g_psfFlux", tables: "objects",
		conditions: "latestPairColourMag < {-0.90..-0.40} AND g_psfFlux > {4000..25000} AND medianR > {0.60..0.90} AND ABS(glat) > {10..30}",
	},
	{
		selected: "objects.diaObjectId, jump1, nPosDiaSourcesNights, r_psfFlux", tables: "objects",
		conditions: "jump1 > {2.0..4.0} AND nPosDiaSourcesNights >= {5..30} AND r_psfFlux > {2000..20000} AND medianR > {0.50..0.90}",
	},
	{
		selected: "objects.diaObjectId, absMag, sherlock_classifications.classification, sherlock_classifications.z", tables: "objects, sherlock_classifications",
		conditions: "sherlock_classifications.classification IN ('SN', 'NT') AND absMag < {-21.70..-20.20} AND medianR > {0.50..0.90} AND objects.ebv < {0.05..0.30}",
	},
	{
		selected: "objects.diaObjectId, latest_psfFlux, sherlock_classifications.description", tables: "objects, sherlock_classifications",
		conditions: "sherlock_classifications.classification = '{AGN|CV|NT|ORPHAN}' AND latest_psfFlux > {4000..40000} AND latestR > {0.60..0.95} AND nSourcesGood >= {2..10}",
	},
	{
		selected: "objects.diaObjectId, BBBRiseRate, BBBTemp, BBBPeakMJD", tables: "objects, sherlock_classifications",
		conditions: "sherlock_classifications.classification = 'SN' AND nPosDiaSources BETWEEN 5 AND {10..40} AND medianR > {0.60..0.90} " +
			"AND latest_psfFlux > {3000..15000} AND BBBRiseRate > {0.05..0.15}",
	},
	{
		selected: "objects.diaObjectId, watchlist_hits.name, latest_psfFlux", tables: "objects, watchlist:LIST",
		conditions: "latestR > {0.40..0.85} AND latest_psfFlux > {1000..6000}",
	},
}

// ListOf returns the number of the watchlist that a user's filters read. One user in five has a list of their own.
func ListOf(user int) int {
	if user%5 != 0 {
		return PublicList
	}
	return PublicList + 1 + user/5
}

// Night returns the filters of a night of Rubin's alerts, with those of each user together.
func Night(users int) (filters []wire.Query) {
	random := newRandom()
	for i := range users * FiltersPerUser {
		form, list := nightForms[i%len(nightForms)], strconv.Itoa(ListOf(i/FiltersPerUser))
		spell := func(template string) string { return strings.ReplaceAll(fill(template, random.Uint64()), "LIST", list) }
		query := wire.Query{Stream: "lsst", SQL: spell(form.sql)}
		if form.tables != "" {
			query.Lasair = &wire.Boxes{Selected: form.selected, Tables: spell(form.tables), Conditions: spell(form.conditions)}
		}
		filters = append(filters, query)
	}
	return filters
}
