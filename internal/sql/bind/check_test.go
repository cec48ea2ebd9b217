package bind_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/dialect"
)

func TestAstronomersSlips(t *testing.T) {
	const ztf, rubin = "SELECT 1 FROM ztf.alerts WHERE ", "SELECT 1 FROM lsst.objects WHERE "
	scope := bind.Scope{Streams: bind.Streams{All: survey.Streams(), Default: "ztf"}}
	for sql, warning := range map[string]string{
		rubin + "jdnow() - lastDiaSourceMjdTai < 7":                         "Write mjdnow() in place of jdnow()",
		rubin + "lastDiaSourceMjdTai > jdnow() - 7":                         "lastDiaSourceMjdTai is an MJD",
		rubin + "lastDiaSourceMjdTai BETWEEN 2461000 AND 2461100":           "seems to be a Julian date",
		rubin + "lastDiaSourceMjdTai > julianday('2026-03-01')":             "is a Julian date",
		rubin + "date(lastDiaSourceMjdTai - 0.5) = '2026-03-01'":            "not a modified one",
		rubin + "jdnow() - 2400000.5 - lastDiaSourceMjdTai < 7":             "",
		rubin + "date(lastDiaSourceMjdTai + 2400000.5) = '2026-03-01'":      "",
		rubin + "mjdnow() - lastDiaSourceMjdTai < 7":                        "",
		ztf + "abs(mjdnow() - jd) * 24 < 3":                                 "Write jdnow() in place of mjdnow()",
		ztf + "jd > 61000":                                                  "seems to be an MJD",
		ztf + "(SELECT min(jd) FROM detections) > mjdnow() - 5":             "jd is a Julian date",
		ztf + "jd > 0 AND jd - 2400000.5 > 61000 AND jd - 2459000 > 2000":   "",
		"SELECT t FROM (SELECT jd - 1 AS t FROM alerts) WHERE t > mjdnow()": "jd is a Julian date",

		ztf + "isdiffpos = 't'":                    "IN ('t', '1')",
		ztf + "'0' <> isdiffpos":                   "IN ('f', '0')",
		ztf + "isdiffpos IN ('t', 'true')":         "may also be '1'",
		ztf + "CASE isdiffpos WHEN 't' THEN 1 END": "may also be '1'",
		ztf + "lower(isdiffpos) = 't'":             "may also be '1'",
		ztf + "upper(isdiffpos) IN ('T', '1')":     "",
		ztf + "isdiffpos LIKE 'T'":                 "may also be '1'",
		ztf + "isdiffpos IN ('t', '1')":            "",
		ztf + "isdiffpos = 't' OR isdiffpos = '1'": "",
		ztf + "isdiffpos":                          "as in isdiffpos IN ('t', '1')",

		ztf + "in_cone(ra, dec, 'M31', 41.3, 1)":               "always gives NULL",
		ztf + "in_cone(ra, dec, '187.5', '-0.5', 1)":           "",
		ztf + "fid IN (SELECT magpsf FROM forced)":             "forced has no column magpsf",
		"SELECT 1 FROM lsst.alerts WHERE ssObjectId IS NULL":   "is 0, and not NULL",
		"SELECT 1 FROM lsst.alerts WHERE is_asteroid(psfFlux)": "ssObjectId",
		"SELECT objectId magpsf FROM alerts":                   "comma",
	} {
		bound, err := bindText(sql, scope)
		require.NoError(t, err, sql)
		assertWarning(t, sql, warning, bound.Warnings)
	}
}

func TestTheSameSlipsInMariaDB(t *testing.T) {
	for where, warning := range map[string]string{
		"isdiffpos = 'T'":                              "IN ('t', '1')",
		"isdiffpos IN ('t', '1')":                      "",
		"lower(isdiffpos) = 't'":                       "IN ('t', '1')",
		"mjdnow() - jd < 3":                            "Write jdnow()",
		"in_cone(ra, dec, '12:30:00', '-00:30:00', 1)": "",
		"in_cone(ra, dec, 'M31', 41.3, 1)":             "takes numbers",
	} {
		translated, err := dialect.MySQL(diag.Whole("", "SELECT objectId FROM alerts WHERE "+where), bind.Streams{All: survey.Streams(), Default: "ztf"})
		require.NoError(t, err, where)
		assertWarning(t, where, warning, translated.Warnings)
	}
}

func TestSexagesimalPositionsBecomeDegrees(t *testing.T) {
	scope := bind.Scope{Streams: bind.Streams{All: survey.Streams(), Default: "ztf"}}
	for _, position := range []string{"'12:30:00', '-00:30:00'", "'12h30m00s', '-0d30m00s'", "'12 30 00.0', '-00 30 00'"} {
		bound, err := bindText("SELECT in_cone(ra, dec, "+position+", 0.01) FROM alerts", scope)
		require.NoError(t, err)
		assert.Empty(t, bound.Warnings, position)
		args := bound.Query.Arms[0].Items[0].Expr.Args
		assert.InDelta(t, 187.5, args[2].Value.Real(), 1e-9, position)
		assert.InDelta(t, -0.5, args[3].Value.Real(), 1e-9, position)
	}
}
