package workload

import (
	"strings"

	"github.com/skysieve/skysieve/bench/replay"
)

// Rubin returns filters on the source, the features and the light curve of Rubin alerts with long histories.
func Rubin(shared string, count int) (*Set, error) { return rubin.generate(shared, count) }

var rubin = family{
	alerts: replay.Rubin,
	tables: []Table{
		{"alerts", strings.Fields("diaObjectId band psfFlux snr reliability extendedness")},
		{"objects", strings.Fields("medianR jump1 nPosDiaSourcesNights g_psfFlux r_psfFlux latestPairColourMag")},
		{"detections", strings.Fields("band psfFlux")},
	},
	selected: "diaObjectId, a.psfFlux, medianR",
	from:     "alerts a JOIN objects o USING (alert)",
	conditions: []condition{
		{plain: "a.band = '{g|r|i|z}' AND reliability > {0.70..0.99} AND snr > {10.0..80.0} AND extendedness < {0.05..0.50} AND a.psfFlux > {1000..20000}"},
		{plain: "jump1 > {5.0..30.0} AND medianR > {0.60..0.99} AND nPosDiaSourcesNights >= {2..20}"},
		{plain: "latestPairColourMag < {-1.50..-0.30} AND g_psfFlux > {3000..40000} AND medianR > {0.50..0.95}"},
		{plain: "r_psfFlux > {1.30..4.00} * g_psfFlux AND g_psfFlux > {1000..20000} AND reliability > {0.50..0.95}"},
		{
			"reliability > {0.60..0.99} AND (SELECT count(*) FROM detections d WHERE d.alert = a.alert AND d.band = '{g|r|i|z}' AND d.psfFlux > {7000..30000}) >= {5..40}",
			"reliability > {0.60..0.99} AND a.alert IN (SELECT alert FROM detections WHERE band = '{g|r|i|z}' AND psfFlux > {7000..30000} GROUP BY alert HAVING count(*) >= {5..40})",
		},
	},
}

// Sherlock returns filters that join features to Sherlock's classes, over Lasair's JSON.
func Sherlock(shared string, count int) (*Set, error) { return sherlock.generate(shared, count) }

var sherlock = family{
	alerts: replay.LasairJSON,
	tables: []Table{
		{"objects", strings.Fields("diaObjectId latestR latest_psfFlux nPosDiaSources glat")},
		{"sherlock_classifications", strings.Fields("classification catalogue_object_type separationArcsec z")},
	},
	selected: "diaObjectId, latest_psfFlux, classification, separationArcsec",
	from:     "objects a JOIN sherlock_classifications s USING (alert)",
	conditions: []condition{
		{plain: "classification = '{SN|NT|AGN|CV|VS}' AND latestR > {0.70..0.99} AND nPosDiaSources >= {2..30}"},
		{plain: "classification IN ('SN', 'NT') AND z < {0.02..0.50} AND latest_psfFlux > {1000..20000}"},
		{plain: "classification = 'ORPHAN' AND abs(glat) > {20..60} AND latestR > {0.85..0.99} AND latest_psfFlux > {3000..30000}"},
		{plain: "catalogue_object_type = 'galaxy' AND separationArcsec BETWEEN {0.50..3.00} AND {4.0..20.0} AND latestR > {0.70..0.99}"},
		{plain: "classification NOT IN ('VS', 'AGN', 'BS') AND nPosDiaSources > {10..60} AND latestR > {0.80..0.99} AND latest_psfFlux > {2000..20000}"},
	},
}
