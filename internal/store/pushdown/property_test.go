package pushdown_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/store/archive"
	"github.com/skysieve/skysieve/internal/store/archive/archivetest"
	"github.com/skysieve/skysieve/internal/store/pushdown"
)

// The terms are valid in both dialects. Each {name} is filled in from one object, so that many limits are met exactly.
var (
	commonTerms = []string{
		"{RA} {op} {ra}", "{DEC} {op} {dec}", "{DEC} BETWEEN {dec} AND {dec} + 2",
		"({RA} BETWEEN {ra} AND {ra} + 1 AND {DEC} BETWEEN {dec} - 0.5 AND {dec})", "({RA} >= 359 OR {RA} <= 0)",
		"in_cone({RA}, {DEC}, {ra}, {dec}, 0)", "in_cone({ra} - 360, {dec}, {RA}, {DEC}, 20 / 2)", "in_cone({RA}, {DEC}, {ra}, {dec}, 5) {op} 1",
		"separation_arcsec({RA}, {DEC}, {ra}, {dec} - 0.01) {op} 36", "separation_deg({DEC}, {RA}, {dec}, 10) < 30", "30 > separation_deg({RA}, {DEC}, {ra}, {dec})",
		"{ID} = {id}", "{ID} <> {id}", "{ID} IN ({id}, {other})", "{ID} NOT IN ({id}, {other})", "{ID} > {id}",
	}
	surveyTerms = map[string][]string{
		"ztf": {
			"jdmax {op} {jd}", "jdmax {op} jdnow() - {age}", "jdnow() - jdmax {op} {age}", "(jdnow() - jdmax) * 24 {op} {age} * 24",
			"jdmax - 2400000.5 {op} mjdnow() - {age}", "jdmin {op} floor(jdnow()) - 15 / 2", "-jdmin {op} -{jd}", "jdmax - jdmin {op} 1",
			"gmag {op} {mag}", "rmag + 0.1 {op} {mag} + 0.1", "rmag / -3 {op} {mag} / -3", "{mag} {op} rmag", "20 / gmag {op} 1.1", "gmag * 0 {op} 0",
			"ifnull(gmag, {mag}) {op} 18", "ifnull(gmag + 1, 0) {op} 18", "gmag IS NULL", "rmag IS NOT NULL", "abs(glatmean) {op} 30", "abs(dmdt_g - 1) {op} 0.9",
			"sgscore1 {op} 0.7", "sgscore1 {op} 0.5", "ncand {op} 2", "ncand / 2 {op} 1", "ncand IN (1, 3)", "ncandgp - 1", "gmag {op} 1 / 0", "gmag {op} 1e300",
			"jdmax {op} 1000000000000000", "jdmax {op} -1000000000000000", "jdmax {op} 0", "jdmax / 1000000000000000 {op} -1000000000000000",
			"jdmax - jdmin {op} 0", "(jdmin - jdmax) * 24 {op} -24", "jdmax {op} jdmin", "jdmax {op} jdmin + 1", "jdmax - 2 {op} jdmin", "1 - jdmin {op} jdmax",
			"abs(mag_g28 - mag_g02) {op} 0.01", "mag_r02 - magrmin {op} 0", "0.1 + maggmin {op} gmag", "magrmax - 0.1 {op} rmag - 0.1", "gmag {op} rmag",
			"ncand - ncandgp {op} 1", "(ncand - ncandgp) / 2 {op} 1", "ifnull(gmag - maggmin, 1) {op} 0.5", "gmag - maggmin IS NULL", "ramean - decmean {op} 100",
			"{ID} = {ID in capitals}", "{ID} LIKE {ID in capitals}", "{ID} LIKE 'ztf24aaab%'",
		},
		"lsst": {
			"mjdnow() - lastDiaSourceMjdTai {op} {age}", "lastDiaSourceMjdTai {op} {jd} - 2400000.5", "flux2mag(latest_psfFlux) {op} {mag}",
			"g_psfFlux {op} mag2flux({mag})", "lastDiaSourceMjdTai - firstDiaSourceMjdTai {op} 1", "g_psfFlux {op} latest_psfFlux",
			"nPosDiaSources {op} 0", "objects.tns_name = '2024aa'", "objects.tns_name IS NULL", "objects.tns_name IS NOT NULL",
		},
	}
	// joinTerms has the terms that each further table allows.
	joinTerms = map[string][]string{
		"sherlock_classifications": {
			"{T}.classification {op} 'SN'", "{T}.classification = 'sn'", "{T}.classification IN ('SN', 'NT', 'ORPHAN')",
			"{T}.classification NOT IN ('VS', 'AGN')", "{T}.classification LIKE 's%'", "{T}.classification IS NULL",
		},
		"watchlist_hits": {"wl_id {op} 2", "wl_id IN (1, 3)", "wl_id = 9", "arcsec > 1"},
		"area_hits":      {"ar_id {op} 2", "ar_id = 1"},
		"mma_area_hits":  {"mw_id = 3", "contour < 0.8"},
		"annotations":    {"topic = 'FAST'", "topic {op} 'his'", "{T}.classification {op} 'Ia'", "{T}.classification = 'ii'"},
		"crossmatch_tns": {"{T}.tns_name {op} '2024ab'", "tns_prefix = 'sn'", "{T}.type IS NULL", "{T}.type LIKE 'SN%'"},
	}
	joinable = []string{"sherlock_classifications", "watchlist_hits", "area_hits", "mma_area_hits", "annotations", "crossmatch_tns"}
)

// generator makes up filters on one survey.
type generator struct {
	*world
	random *rand.Rand
	survey string
	table  string // the one that is joined to objects, if any
}

func (g *generator) filter() string {
	g.table = ""
	if g.random.IntN(2) == 0 {
		g.table = pick(g.random, joinable...)
	}
	where := g.condition(g.random.IntN(3))
	switch {
	case g.random.IntN(2) == 0:
		return g.table + "|" + where
	case g.table == "":
		return fmt.Sprintf(pick(g.random,
			"SELECT 1 AS one FROM objects WHERE %s", "SELECT 1 AS one FROM objects WHERE %s",
			"SELECT 1 AS one FROM (SELECT * FROM objects) objects WHERE %s",
			"SELECT 1 AS one FROM objects WHERE CASE WHEN %s THEN 0 ELSE 1 END",
			"SELECT 1 AS one FROM objects WHERE %s UNION ALL SELECT 2 FROM objects, crossmatch_tns",
		), where)
	}
	return "SELECT 1 AS one FROM objects " + fmt.Sprintf(pick(g.random,
		"JOIN %s WHERE %s", "JOIN %s ON %s", "LEFT JOIN %s ON 1 WHERE %s", "LEFT JOIN %s ON %s",
		"WHERE EXISTS (SELECT 1 FROM %s WHERE %s)", "WHERE NOT EXISTS (SELECT 1 FROM %s WHERE %s)",
		"WHERE (SELECT count(*) FROM %s WHERE %s) > 0", "WHERE (SELECT count(*) FROM %s WHERE %s) < 1",
		"WHERE EXISTS (SELECT 1 FROM %s WHERE %s) OR EXISTS (SELECT 1 FROM crossmatch_tns)",
	), g.table, where)
}

func (g *generator) condition(depth int) string {
	if depth == 0 {
		return g.term()
	}
	form := pick(g.random, "(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "(%s OR %s)", "NOT (%s AND %s)", "NOT (%s OR %s)")
	return fmt.Sprintf(form, g.condition(depth-1), g.condition(g.random.IntN(depth)))
}

func (g *generator) term() string {
	terms := pick(g.random, commonTerms, surveyTerms[g.survey], joinTerms[g.table])
	if terms == nil {
		terms = surveyTerms[g.survey]
	}
	i := pick(g.random, g.random.IntN(objectCount), g.random.IntN(6))
	o := g.objects[i]
	ra, dec, idColumn, id, other := "ramean", "decmean", "objectId", "'"+o.id+"'", "'"+g.objects[7].id+"'"
	if g.survey == "lsst" {
		ra, dec, idColumn, id, other = "ra", "decl", "diaObjectId", fmt.Sprint(rubinID(i)), fmt.Sprint(rubinID(7))
	}
	number := func(x float64) string { return fmt.Sprintf("(%.4f)", x) }
	return strings.NewReplacer(
		"{op}", pick(g.random, "<", "<=", "=", ">=", ">", "<>"), "{T}", g.table,
		"{RA}", "objects."+ra, "{DEC}", "objects."+dec, "{ID}", "objects."+idColumn,
		"{id}", id, "{other}", other, "{ID in capitals}", strings.ToUpper(id),
		"{ra}", number(o.ra), "{dec}", number(o.dec), "{jd}", number(o.jd), "{age}", number(today-o.jd), "{mag}", number(o.mag),
	).Replace(pick(g.random, terms...))
}

func TestASelectionChangesNoAnswer(t *testing.T) {
	const cases = 300
	w := newWorld(t)
	archivetest.Each(t, func(t *testing.T, a *archive.Archive) {
		w.fill(t, a)
		for _, name := range []string{"ztf", "lsst"} {
			g := &generator{world: w, random: rand.New(rand.NewPCG(5, 6)), survey: name}
			m := w.matcher(t, name)
			all := scan(t, a, name, archive.Selection{})
			require.Len(t, all, objectCount)
			telling := 0
			for range cases {
				text := g.filter()
				q := w.plan(t, survey.Stream(name), text)
				clock := pick(g.random, now, now, time.Time{})
				selected := scan(t, a, name, pushdown.Selection(q, w.data, clock))
				want := m.matches(t, q, all, clock)
				require.Equal(t, want, m.matches(t, q, selected, clock), "%s, at %v: %s", name, clock, text)
				if len(want) > 0 && len(selected) < len(all) {
					telling++
				}
			}
			assert.Greater(t, telling, cases/5, "too few filters both match some objects and rule some out")
		}
	})
}

// Undoing a step of arithmetic seldom gives back the very number that went in. Here the limit is met only just, or only by rounding.
func TestRoundingLosesNoObjectAtALimit(t *testing.T) {
	w := newWorld(t)
	for _, o := range w.objects[4:14] {
		for _, form := range []string{"%s + 1e6", "2460000.1 - %s", "%s * 0.7", "%s / -0.3", "%s + 1000000000000000", "(%s - 0.1) * 3 + 0.7"} {
			text := "SELECT 1 FROM objects WHERE " + fmt.Sprintf(form+" = "+form, "decl", fmt.Sprintf("(%.1f)", o.dec))
			selection := pushdown.Selection(w.plan(t, survey.Stream("lsst"), text), nil, now)
			require.Len(t, selection.Tests, 1, text)
			assert.LessOrEqual(t, selection.Tests[0].Min, o.dec, text)
			assert.GreaterOrEqual(t, selection.Tests[0].Max, o.dec, text)
		}
	}
}
