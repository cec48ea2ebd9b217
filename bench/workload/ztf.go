package workload

import (
	"strings"

	"github.com/skysieve/skysieve/bench/replay"
)

// Curves returns filters that put subqueries to ZTF light curves.
func Curves(shared string, count int) (*Set, error) { return curves.generate(shared, count) }

var curves = family{
	alerts: replay.ZTF,
	tables: []Table{
		{"alerts", strings.Fields("objectId jd fid magpsf rb sgscore1")},
		{"detections", strings.Fields("jd fid magpsf")},
	},
	selected: "objectId, a.jd, a.magpsf",
	from:     "alerts a",
	conditions: []condition{
		{ // often bright
			"rb > {0.50..0.95} AND (SELECT count(*) FROM detections d WHERE d.alert = a.alert AND d.magpsf < {13.00..16.00}) >= {8..30}",
			"rb > {0.50..0.95} AND alert IN (SELECT alert FROM detections WHERE magpsf < {13.00..16.00} GROUP BY alert HAVING count(*) >= {8..30})",
		},
		{ // once very bright
			"(SELECT min(magpsf) FROM detections d WHERE d.alert = a.alert AND d.fid = {1|2}) < {11.00..13.00}",
			"alert IN (SELECT alert FROM detections WHERE fid = {1|2} GROUP BY alert HAVING min(magpsf) < {11.00..13.00})",
		},
		{ // a star of large amplitude
			"sgscore1 > {0.50..0.95} AND (SELECT max(magpsf) - min(magpsf) FROM detections d WHERE d.alert = a.alert) > {3.50..7.00}",
			"sgscore1 > {0.50..0.95} AND alert IN (SELECT alert FROM detections GROUP BY alert HAVING max(magpsf) - min(magpsf) > {3.50..7.00})",
		},
		{ // a fast rise
			plain: "a.magpsf < {16.00..19.00} AND EXISTS (SELECT 1 FROM detections d WHERE d.alert = a.alert AND d.fid = a.fid" +
				" AND a.jd - d.jd BETWEEN 0.01 AND {1.0..5.0} AND d.magpsf > a.magpsf + {1.50..4.00})",
		},
		{ // an outburst
			plain: "rb > {0.50..0.95} AND a.magpsf < (SELECT avg(magpsf) FROM detections d WHERE d.alert = a.alert AND d.fid = a.fid) - {1.500..3.500}",
		},
	},
}

// Opaque returns filters of which pruning understands nothing, and which few alerts match.
func Opaque(shared string, count int) (*Set, error) { return opaque.generate(shared, count) }

const letter = "{a|b|c|d|e|f|g|h|i|j|k|l|m|n|o|p|q|r|s|t|u|v|w|x|y|z}"

var opaque = family{
	alerts:   replay.ZTF,
	tables:   []Table{{"alerts", strings.Fields("objectId fid nid rcid magpsf sigmapsf")}},
	selected: "objectId, magpsf",
	from:     "alerts a",
	conditions: []condition{
		{plain: "objectId LIKE '%" + letter + letter + "'"},
		{plain: "instr(objectId, '" + letter + letter + letter + "') > 5"},
		{plain: "(rcid & 15) = {0..15} AND (nid & 31) = {0..31}"},
		{plain: "CASE fid & 3 WHEN 1 THEN magpsf + sigmapsf WHEN 2 THEN magpsf + {0.10..0.60} ELSE 99 END < {11.00..13.50}"},
		{plain: "CAST(substr(objectId, 4, 2) AS INTEGER) = {17..24} AND substr(objectId, length(objectId) - 1, 1) = '" + letter + "'"},
	},
}
