package engine_test

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"

	"github.com/skysieve/skysieve/internal/data/batch"
)

func pick(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }

// anyAlert draws from few values, so that comparisons often fall on their edges.
func anyAlert(t *rapid.T, id int, huge bool) batch.Message {
	real := func() string { return pick(t, "null", "NaN", "0", "0.7", "0.5", "-1.5", "2", "18.3", "1e30") }
	whole := func() string {
		if huge {
			return pick(t, "null", "3", "9007199254740993", "9007199254740992", "-9223372036854775807", "94906267")
		}
		return pick(t, "null", "0", "1", "2", "3", "-7", "94906267")
	}
	text := func() string {
		return pick(t, "null", `""`, `"SN"`, `"sn "`, `"sNa"`, `"2"`, `"ſn"`, `"S\u0000N"`, `"SN\u0000"`, `"K"`)
	}
	place := pick(t, `"ra":10,"dec":10`, `"ra":20,"dec":10`, `"ra":40,"dec":10`, `"ra":70,"dec":10`)
	sherlock := pick(t, "", fmt.Sprintf(`"annotations":{"sherlock":[{"classification":%s,"z":%s}]},`, text(), real()))
	earlier := make([]string, rapid.IntRange(0, 3).Draw(t, ""))
	for i := range earlier {
		earlier[i] = fmt.Sprintf(`{"candid":%d,"jd":245999%d.5,%s,"fid":%s,"magpsf":%s,"pid":%s,"ssnamenr":%s}`,
			i+1, i, place, pick(t, "1", "2"), real(), whole(), text())
	}
	return batch.Message{Value: fmt.Appendf(nil,
		`{%s"objectId":"%s","prv_candidates":[%s],"candidate":{"candid":%d,"jd":%s,%s,"drb":%s,"magpsf":%s,"scorr":%s,"nid":%s,"pid":%s,"fid":1,"ssnamenr":%s}}`,
		sherlock, pick(t, "o1", "o2", "o3"), strings.Join(earlier, ","), id, pick(t, "2460000.5", "2460002.25"), place, real(), real(), real(), whole(), whole(), text())}
}

// generator writes SQL over the columns that are in sight.
type generator struct {
	*rapid.T
	numbers, texts []string
	// whole is a column of integers, and ra and dec are a position.
	whole, ra, dec string
	nested         bool
}

func anyQuery(t *rapid.T) string {
	outer := generator{T: t, numbers: []string{"u.m", "u.m", "u.n", "u.twice"}, texts: []string{"u.name"}, whole: "u.n", ra: "u.m", dec: "u.n", nested: true}
	switch rapid.IntRange(0, 10).Draw(t, "") {
	case 6:
		return anyArm(t, 1) + " UNION ALL " + anyArm(t, 1)
	case 7:
		return "WITH u AS " + pick(t, "", "", "MATERIALIZED ") + "(" + anyRows(t) + ") SELECT * FROM u WHERE " + outer.condition(1)
	case 8:
		return "SELECT * FROM (" + anyRows(t) + ") u WHERE " + outer.condition(1)
	case 9:
		join := pick(t, " JOIN ", " JOIN ", " LEFT JOIN ")
		outer.numbers = append(outer.numbers, "a.magpsf")
		return "SELECT a.candid, u.m FROM alerts a" + join + "(" + anyPoints(t) + ") u ON " + pick(t, "1", outer.condition(0)) + " WHERE " + outer.condition(0)
	case 10: // A WITH table hides one of the stream's, and is read twice.
		outer.numbers = append(outer.numbers, "v.m", "v.n")
		return "WITH nondetections AS (" + anyPoints(t) + ") SELECT a.candid, u.m FROM alerts a, nondetections u, nondetections v WHERE " + outer.condition(1)
	}
	return anyArm(t, 2)
}

// anyRows returns a query that has the columns candid, twice, m, n and name.
func anyRows(t *rapid.T) string {
	return anyArm(t, 0) + pick(t, "", "", " UNION ALL "+anyArm(t, 0), " UNION ALL SELECT candid, magpsf, pid, magpsf, ssnamenr FROM detections")
}

// anyPoints returns a query of the light curve that has the columns twice, m, n and name.
func anyPoints(t *rapid.T) string {
	rest := " FROM detections x" + pick(t, "", " WHERE x.fid = 2", " WHERE x.magpsf < 1")
	plain := "SELECT 2 * magpsf AS twice, magpsf AS m, pid AS n, ssnamenr AS name" + rest
	combined := "SELECT max(magpsf) AS twice, " + pick(t, "avg(magpsf)", "magpsf", "2") + " AS m, count(*) AS n, ssnamenr AS name" + rest
	const other = "SELECT 2 * magpsf, magpsf, pid, ssnamenr FROM detections WHERE fid = 1"
	return pick(t, plain, plain+" ORDER BY jd LIMIT 1", combined, combined+" GROUP BY fid", combined+" HAVING count(*) <> 1",
		plain+pick(t, " EXCEPT ", " INTERSECT ", " UNION ")+other, strings.Replace(plain, "SELECT", "SELECT DISTINCT", 1),
		"SELECT x.magpsf AS twice, y.magpsf AS m, y.pid AS n, y.ssnamenr AS name FROM detections x "+
			pick(t, "LEFT", "RIGHT", "FULL")+" JOIN detections y ON y.jd < x.jd AND y.fid = 2",
		"SELECT sum(magpsf) OVER () AS twice, magpsf AS m, row_number() OVER () AS n, ssnamenr AS name"+rest,
		"SELECT magpsf AS twice, magpsf AS m, pid AS n, ssnamenr COLLATE NOCASE AS name"+rest+" UNION ALL "+plain)
}

func anyArm(t *rapid.T, depth int) string {
	g := generator{
		T: t, texts: []string{"a.ssnamenr", "s.classification"}, whole: "a.pid", ra: "a.ra", dec: "a.dec",
		numbers: []string{"a.drb", "a.magpsf", "a.scorr", "a.nid", "a.pid", "s.z", "o.gmag", "ncand", "(jdnow() - a.jd)"},
	}
	from := "alerts a, objects o " + pick(t, "JOIN", "JOIN", "LEFT JOIN") + " sherlock_classifications s " + pick(t, "", "ON s.z > 0.6")
	if join := pick(t, "", "", "", "d", "w", "n", "g", "x2", "l"); join != "" {
		table := map[string][3]string{
			"d": {"detections", "d.magpsf", "d.ssnamenr"}, "w": {"watchlist_hits", "w.wl_id", "w.name"}, "n": {"annotations", "n.annotationID", "n.topic"},
			"g": {"nearest_source('c', 5)", "g.size", "g.kind"}, "x2": {"sources_within('c', 5)", "x2.size", "x2.kind"}, "l": {"watchlist(2)", "l.cone_id", "l.name"},
		}[join]
		g.numbers, g.texts = append([]string{table[1], table[1]}, g.numbers...), append([]string{table[2]}, g.texts...)
		from += pick(t, " JOIN ", " JOIN ", " LEFT JOIN ") + table[0] + " " + join + " ON " + pick(t, "1", g.condition(0))
	}
	selected := pick(t, "a.magpsf", g.number(1)) + " AS m, " + pick(t, g.numbers...) + " AS n, " + pick(t, g.texts...) + " AS name"
	g.numbers = append(g.numbers, "twice")
	return "SELECT a.candid, 2 * a.drb AS twice, " + selected + " FROM " + from + " WHERE " + g.condition(depth)
}

func (g generator) number(depth int) string {
	switch choice := rapid.IntRange(0, 12).Draw(g.T, ""); {
	case choice < 4:
		return pick(g.T, g.numbers...)
	case depth > 0 && choice < 7:
		return "(" + g.number(depth-1) + pick(g.T, " + ", " - ", " * ", " / ", " % ") + g.number(depth-1) + ")"
	case depth > 0 && choice < 8:
		return pick(g.T, "abs", "sqrt", "-", "flux2mag", "round", "floor", "ceil", "ln", "log", "log10", "exp", "sin", "cos", "tan", "asin", "acos", "atan",
			"radians", "degrees") + "(" + g.number(depth-1) + ")"
	case depth > 0 && choice < 9:
		return pick(g.T, "pow(", "coalesce(", "ifnull(", "min(2, ", "max(", "galactic_lat(") + g.number(depth-1) + ", " + g.number(depth-1) + ")"
	case depth > 0 && choice < 10:
		return g.choice(depth - 1)
	}
	return g.constant()
}

// choice returns a number that is converted, or that depends on a test. GLOB is a test that pruning does not understand.
func (g generator) choice(depth int) string {
	test := pick(g.T, g.numbers...) + pick(g.T, " < ", " = ") + g.constant() + pick(g.T, "", "", " AND "+g.texts[0]+" GLOB 'S*'", " OR "+g.texts[0]+" = 'K'")
	then, otherwise := g.number(depth), pick(g.T, " END", " ELSE "+g.number(depth)+" END")
	return pick(g.T, "("+test+")", "CAST("+then+pick(g.T, " AS INTEGER)", " AS DOUBLE)"), "CASE WHEN "+test+" THEN "+then+otherwise,
		"CASE "+pick(g.T, g.numbers...)+" WHEN "+g.constant()+" THEN "+then+" WHEN 0 THEN 1.5"+otherwise)
}

func (g generator) constant() string {
	return pick(g.T, "0", "1", "2", "3", "0.7", "0.5", "1.5", "18.3", "2e0", "-7", "pi()", "9007199254740992", "9007199254740993", "9007199254740992.0", "NULL", "'2'")
}

func (g generator) condition(depth int) string {
	t := g.T
	number, not := func() string { return g.number(2) }, pick(t, " ", " NOT ")
	text := func() string { return pick(t, "'SN'", "'sn'", "''", "'2'", "'OPEN'", "2", g.texts[0]) }
	column, op := pick(t, g.texts...), pick(t, " = ", " <> ", " < ", " <= ", " > ", " >= ")
	switch rapid.IntRange(0, min(10+4*depth, 14)).Draw(t, "") {
	case 0:
		return pick(t, g.numbers...) + op + g.constant()
	case 1:
		return number() + op + number()
	case 2:
		return column + op + text() + pick(t, "", "", " COLLATE NOCASE")
	case 3:
		return number() + not + "BETWEEN " + number() + " AND " + number()
	case 4:
		return pick(t, number()+not+"IN ("+number()+", "+number()+")", column+not+"IN ("+text()+", "+text()+")", g.whole+not+"IN (3, "+g.constant()+")")
	case 5:
		return column + not + "LIKE " + pick(t, "'s%'", "'SN%'", "'%'", "'_n%'", "'sn'", "'k%'", "'ſ%'")
	case 6:
		return pick(t, column, number()) + " IS" + not + "NULL"
	case 7:
		place := pick(t, g.numbers[len(g.numbers)-2], g.dec)
		return pick(t, number(), "in_cone(20, "+place+", 20, "+g.constant()+", "+g.constant()+")"+pick(t, "", op+g.constant()),
			"separation_deg(20, "+g.constant()+", 20, "+place+")"+op+g.constant(), "separation_arcsec("+g.ra+", "+g.dec+", 20, 10.0002)"+op+g.constant())
	case 8, 9, 10:
		return g.subquery(op, not)
	case 11:
		return "NOT (" + g.condition(depth-1) + ")"
	}
	return "(" + g.condition(depth-1) + pick(t, " AND ", " OR ") + g.condition(depth-1) + ")"
}

// subquery names some columns that the outer tables have too.
func (g generator) subquery(op, not string) string {
	if g.nested {
		return g.number(1) + op + g.constant()
	}
	t, inner := g.T, g
	inner.numbers, inner.texts = []string{"magpsf", "pid", "x.magpsf", "a.magpsf", "a.nid", "o.gmag"}, []string{"ssnamenr", "a.ssnamenr"}
	inner.nested = true
	table := pick(t, "detections", "detections", "detections", "sources_within('lights', 5)")
	common := pick(t, "x.pid = 3", "x.pid <> a.pid", "x.ssnamenr = a.ssnamenr", "x.ssnamenr IN ('SN', 'K')", "x.magpsf <= a.magpsf", "x.pid % 2 = 1")
	where := pick(t, "", " WHERE "+inner.condition(1), " WHERE "+common, " WHERE "+common+" AND "+pick(t, inner.condition(0), "ssnamenr GLOB 'S*'"))
	rest := " FROM " + table + " x" + where + pick(t, "", "", "", "", " ORDER BY x.jd DESC LIMIT 1", " LIMIT 1 OFFSET 1", " GROUP BY x.pid") + ")"
	aggregate := pick(t, "count", "min", "max", "sum", "avg") + "(" + pick(t, "magpsf", "pid", "x.magpsf - a.drb", "x.pid * "+inner.number(1), "x.magpsf < 1") + ")"
	selected := "(SELECT " + pick(t, "count(*)", aggregate, aggregate, aggregate+" / count(*)", "count(DISTINCT pid)", "coalesce(min(pid), 0)", "magpsf", "a.nid", "1")
	exists := not + "EXISTS " + pick(t, selected, "(SELECT 1") + rest
	return pick(t, selected+rest+op+g.constant(), g.number(1)+op+selected+rest+pick(t, "", " - 1"), exists, "CASE WHEN "+exists+" THEN 0 ELSE 1 END")
}
