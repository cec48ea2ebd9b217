package demo

import "github.com/skysieve/skysieve/internal/infra/wire"

// examples are the filters that the demo stores.
var examples = []wire.NewFilter{
	{
		Name: "demo-supernovae", Description: "Bright supernovae near galaxies, with their hosts. It is written in Lasair's three boxes.",
		Query: wire.Query{Stream: "ztf", Lasair: &wire.Boxes{
			Selected:   "objects.objectId, rmag, catalogue_object_id AS host, z, ROUND(physical_separation_kpc, 1) AS kpc",
			Tables:     "objects, sherlock_classifications",
			Conditions: `classification = "SN" AND ncandgp >= 2 AND rmag < 18.5`,
		}},
	},
	{
		Name: "demo-luminous", Description: "Rubin's supernovae that are brighter than absolute magnitude -19, corrected for dust.",
		Query: wire.Query{Stream: "lsst", SQL: `SELECT diaObjectId, round(absMag, 1) AS absMag, round(ebv, 2) AS ebv, catalogue_object_id AS host
FROM objects JOIN sherlock_classifications USING (diaObjectId)
WHERE classification = 'SN' AND absMag < -19`},
	},
	{
		Name: "demo-rising", Description: "Bright, real, away from any star, and half a magnitude up on an earlier point.",
		Query: wire.Query{Stream: "ztf", SQL: `SELECT objectId, fid, magpsf, round(ra, 4) AS ra, round(dec, 4) AS dec
FROM alerts a
WHERE drb > 0.9 AND isdiffpos IN ('t', '1') AND magpsf < 18.5 AND NOT (sgscore1 > 0.5 AND distpsnr1 < 2)
  AND (SELECT max(magpsf) FROM detections d WHERE d.fid = a.fid) > magpsf + 0.5`},
	},
	{
		Name: "demo-asteroids", Description: "Bright known asteroids.",
		Query: wire.Query{Stream: "ztf", SQL: `SELECT ssnamenr AS asteroid, magpsf, datetime(jd) AS seen
FROM alerts
WHERE ssdistnr BETWEEN 0 AND 2 AND magpsf < 18`},
	},
	{
		Name: "demo-near-earth", Description: "Known asteroids, seen by Rubin, whose orbits come within 1.3 AU of the Sun.",
		Query: wire.Query{Stream: "lsst", SQL: `SELECT mpc_orbits.designation, round(q, 2) AS q, round(topoRange, 2) AS au, round(h, 1) AS h
FROM ssSource JOIN mpc_orbits USING (ssObjectId)
WHERE q < 1.3`},
	},
	{
		Name: "demo-young", Description: "Reliable Rubin sources that were first seen in the last five days.",
		Query: wire.Query{Stream: "lsst", SQL: `SELECT diaObjectId, band, psfFlux, (SELECT count(*) FROM detections) AS points
FROM alerts
WHERE reliability > 0.9 AND psfFlux > 0 AND diaObjectId > 0
  AND mjdnow() - (SELECT min(midpointMjdTai) FROM detections) < 5`},
	},
}
