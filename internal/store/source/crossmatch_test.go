package source_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/catalogue"
	"github.com/skysieve/skysieve/internal/astro/catalogue/role"
	"github.com/skysieve/skysieve/internal/astro/dust"
	"github.com/skysieve/skysieve/internal/astro/reference"
	surveys "github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/astro/watchlist"
	"github.com/skysieve/skysieve/internal/astro/watchmap"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/dialect"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/store/source"
)

// The alerts of these tests are A, B and C, on the equator at RA 10, 20 and 30.

// northOf returns a source that is some arcsec north of a position on the equator.
func northOf(ra, arcsec float64, values ...value.Value) catalogue.Source {
	return catalogue.Source{RA: ra, Dec: arcsec / 3600, Values: values}
}

func entry(t *testing.T, name string, columns []catalogue.Column, sources ...catalogue.Source) *reference.CatalogueEntry {
	built, err := catalogue.FromSources(catalogue.Schema{Columns: columns}, sources)
	require.NoError(t, err)
	return &reference.CatalogueEntry{ID: name, Name: name, Owner: "ann", Public: true, Sources: built}
}

func someCatalogues(t *testing.T) *reference.Data {
	d := &reference.Data{}
	text, real := value.String, value.Real
	d.AddCatalogue(entry(t, "ngc",
		[]catalogue.Column{{Name: "Name", Type: value.Text}, {Name: "RA", Type: value.Text}, {Name: "B-Mag", Type: value.Float}, {Name: "magpsf", Type: value.Double}},
		northOf(10, 30, text("far"), text("00:40:00"), real(11), value.Null),
		northOf(10, 5, text("near"), text("00:40:00"), real(12.5), real(0.123456789012)),
		northOf(20, 50, text("only"), text("01:20:00"), value.Null, value.Null)))
	d.AddCatalogue(entry(t, "gaia",
		[]catalogue.Column{{Name: "id", Type: value.Integer}, {Name: "parallax", Type: value.Double}, {Name: "Separation_Arcsec", Type: value.Text}},
		northOf(10, 1, value.Int(1<<60+1), real(0.5), text("own")),
		northOf(20, 1.5, value.Int(2), real(3), text("own"))))
	list, _, err := watchlist.Read(strings.NewReader("name,ra,dec,priority,gmag\nfirst,10,0,3,7\nsecond,20,0,1,7\n"), watchlist.Options{})
	require.NoError(t, err)
	d.Watchlists.Add("", 3, list)
	return d
}

func mariaDB(sql string) source.Definition {
	return source.Definition{SQL: diag.Whole("", sql), Dialect: source.MySQL}
}

func boxes(selected, tables, conditions string) source.Definition {
	return source.Definition{Lasair: &dialect.Boxes{Selected: selected, Tables: tables, Conditions: conditions}}
}

// planFor plans a query, and has SQLite check it.
func planFor(user string, d source.Definition, data *reference.Data) (*source.Query, error) {
	q, err := d.Plan(bind.Streams{All: surveys.Streams(), Default: "ztf", Directory: data}, user)
	if err == nil && q.Query != nil {
		_, err = engine.Check(q.Query)
	}
	return q, err
}

// answer is what one query gave: its rows without Lasair's time, and its failures.
type answer struct {
	rows     []string
	failures []engine.Failure
}

// runTogether runs some queries in one engine.
func runTogether(t *testing.T, data *reference.Data, queries ...*filterplan.Query) []answer {
	var filters []*engine.Filter
	for _, q := range queries {
		filters = append(filters, engine.AdHocFilter("f", q))
	}
	answers := make([]answer, len(queries))
	opts := engine.Options{Limits: batch.Limits{Alerts: 2, Bytes: 1 << 20}, TimeLimit: time.Minute}
	opts.Reference = func(func(string) bool) (any, error) { return data, nil }
	e, err := engine.New(surveys.Stream("ztf"), opts, func(o *engine.Outcome) error {
		for _, r := range o.Results {
			a := &answers[slices.Index(filters, r.Filter)]
			row, _, _ := strings.Cut(strings.TrimSuffix(string(r.Row), "}"), `,"UTC":`)
			a.rows = append(a.rows, row[1:])
		}
		for _, f := range o.Failures {
			a := &answers[slices.Index(filters, f.Filter)]
			a.failures = append(a.failures, f)
		}
		return nil
	})
	require.NoError(t, err)
	defer e.Close()
	// The tables of filters that have gone must leave those of the others as they were.
	require.NoError(t, e.SetFilters(filters[len(filters)/2:]))
	require.NoError(t, e.SetFilters(filters[:len(filters)/2]))
	require.NoError(t, e.SetFilters(filters))
	for i, name := range []string{"A", "B", "C"} {
		const alert = `{"objectId":%q,"candidate":{"candid":%d,"jd":2460000.5,"fid":1,"magpsf":18,"isdiffpos":"t","ra":%d,"dec":0}}`
		require.NoError(t, e.Add(t.Context(), batch.Message{Value: fmt.Appendf(nil, alert, name, i+1, 10*(i+1))}))
	}
	require.NoError(t, e.Flush())
	return answers
}

func TestCrossmatchForms(t *testing.T) {
	both := func(sql string) []source.Definition { return []source.Definition{native(sql), mariaDB(sql)} }
	cases := []struct {
		forms []source.Definition
		want  []string
	}{
		{
			append(both("SELECT objectId, Name, round(separation_arcsec) AS s FROM objects JOIN nearest_source('NGC', 60)"),
				native("SELECT objectId, g.Name, round(g.separation_arcsec) AS s FROM nearest_source('ngc', 60 /* ) */ -- )\n) AS g, objects"),
				boxes("objectId, ngc.Name, round(ngc.separation_arcsec) AS s", "objects, nearest:ngc:60", ""),
				boxes("objectId, g.Name, round(separation_arcsec) AS s", " Nearest : ngc : 60.0 AS g", "")),
			[]string{`"objectId":"A","Name":"near","s":5`, `"objectId":"B","Name":"only","s":50`},
		},
		{
			append(both("SELECT Name FROM ztf.sources_within('ngc', 40)"), boxes("Name", "within:ngc:40", "")),
			[]string{`"Name":"near"`, `"Name":"far"`},
		},
		{ // the nearest source is chosen before the condition is tested
			both("SELECT objectId FROM objects JOIN nearest_source('ngc', 60) g ON g.Name = 'far'"), nil,
		},
		{
			append(both("SELECT objectId FROM objects LEFT JOIN nearest_source('gaia', 2) s WHERE s.source_ra IS NULL"),
				native("SELECT objectId FROM objects WHERE NOT EXISTS (SELECT 1 FROM sources_within('gaia', 2))"),
				boxes("objectId", "optional nearest:gaia:2, objects", "gaia.source_ra IS NULL")),
			[]string{`"objectId":"C"`},
		},
		{
			both("SELECT objectId, id FROM objects LEFT JOIN sources_within('gaia', 2) s ON s.parallax > 1"),
			[]string{`"objectId":"A","id":null`, `"objectId":"B","id":2`, `"objectId":"C","id":null`},
		},
		{
			append(both("SELECT a.Name, b.Name AS other, id FROM nearest_source('ngc', 60) a, sources_within('ngc', 60) b, nearest_source('gaia', 2) "+
				"WHERE b.Name <> a.Name"), boxes("a.Name, b.Name AS other, id", "nearest:ngc:60 a, within:ngc:60 b, nearest:gaia:2", "b.Name <> a.Name")),
			[]string{`"Name":"near","other":"far","id":1152921504606846977`},
		},
		{
			both("SELECT (SELECT count(*) FROM sources_within('ngc', 60)) FROM alerts WHERE (SELECT count(*) FROM sources_within('ngc', 60)) > 1"),
			[]string{`"(SELECT count(*) FROM sources_within('ngc', 60))":2`},
		},
		{
			[]source.Definition{
				native(`SELECT g.RA, "B-Mag", source_ra, coalesce(g.magpsf, 0.5) AS m FROM alerts, nearest_source('ngc', 10) g`),
				mariaDB("SELECT g.RA, `B-Mag`, source_ra, coalesce(g.magpsf, 0.5) AS m FROM alerts, nearest_source(\"ngc\", 10) g"),
			},
			[]string{`"RA":"00:40:00","B-Mag":12.5,"source_ra":10,"m":0.123456789012`},
		},
		{
			both("SELECT catalogue_Separation_Arcsec AS own, round(separation_arcsec) AS s FROM nearest_source('gaia', 1.2)"),
			[]string{`"own":"own","s":1`},
		},
		{
			[]source.Definition{native("SELECT Name FROM sources_within('ngc', 60) UNION ALL SELECT 'none' FROM alerts WHERE objectId = 'C'")},
			[]string{`"Name":"near"`, `"Name":"far"`, `"Name":"only"`, `"Name":"none"`},
		},
		{
			append(both("SELECT name, priority / 1.0 > 2 AS urgent, cone_id FROM objects JOIN watchlist(3) w ON w.priority > 2"),
				boxes("name, priority / 1.0 > 2 AS urgent, cone_id", "watchlist:3", "watchlist_hits.priority > 2")),
			[]string{`"name":"first","urgent":1,"cone_id":1`},
		},
		{ // a list's columns change nothing that had a meaning without them
			[]source.Definition{
				native("SELECT w.*, gmag FROM objects, watchlist_hits w WHERE cone_id = 1"),
				boxes("watchlist_hits.*, gmag", "watchlist:3", "priority = 3"),
			},
			[]string{`"objectId":"A","wl_id":3,"cone_id":1,"arcsec":0,"name":"first","gmag":18`},
		},
	}
	data := someCatalogues(t)
	var queries []*filterplan.Query
	var wanted [][]string
	for _, c := range cases {
		for _, d := range c.forms {
			q, err := planFor("bob", d, data)
			require.NoError(t, err, "%s %v", d.SQL, d.Lasair)
			queries, wanted = append(queries, q.Query), append(wanted, c.want)
		}
	}
	for i, got := range runTogether(t, data, queries...) {
		assert.Equal(t, answer{rows: wanted[i]}, got, queries[i].Source.SQL)
	}
}

func TestCrossmatchMistakes(t *testing.T) {
	const from = "SELECT 1 FROM objects, "
	var many []string
	for i := range 17 {
		many = append(many, fmt.Sprintf("nearest_source('ngc', %d) g%[1]d", i+1))
	}
	for _, c := range []struct {
		query source.Definition
		// at is the text at which the diagnostic must point.
		at, message, hint string
	}{
		{native(from + "nearest_source('ncg', 2)"), "'ncg'", "no such catalogue: ncg", "Did you mean ngc?"},
		{mariaDB(from + "nearest_source('ncg', 2)"), "'ncg'", "no such catalogue: ncg", "Did you mean ngc?"},
		{boxes("objectId", "within:sdss:2", ""), "sdss", "no such catalogue: sdss", "You can use gaia, ngc."},
		{native(from + "nearest_source(ngc, 2)"), "ngc", "in single quotes", ""},
		{native(from + "nearest_source('ngc')"), "nearest", "wrong number of arguments", "nearest_source(catalogue, arcsec)"},
		{native(from + "nearest_source"), "nearest", "no such table", "nearest_source(catalogue, arcsec)"},
		{native(from + "ngc g"), "ngc", "no such table", "nearest_source('ngc', 60)"},
		{boxes("objectId", "objects, ngc", ""), "ngc", "no such table", "nearest:ngc:60"},
		{boxes("objectId", "catalogue:ngc", ""), "catalogue", "no such kind of table", "nearest:ngc:60"},
		{native(from + "source_within('ngc', 2)"), "source_", "no such table", "Did you mean sources_within?"},
		{mariaDB(from + "source_within('ngc', 2)"), "source_", "no such table", "Did you mean sources_within?"},
		{native(from + "sources_within('ngc', 3600.1)"), "3600.1", "at most 3600", ""},
		{native(from + "sources_within('ngc', 0)"), "0)", "above 0", ""},
		{mariaDB(from + "sources_within('ngc', -1)"), "-1", "above 0", ""},
		{native(from + "sources_within('ngc', gmag)"), "gmag", "a plain number", "test separation_arcsec"},
		{boxes("objectId", "objects, nearest:ngc", ""), "nearest", "expected a catalogue and a radius", ""},
		{boxes("objectId", "nearest:ngc:1, within:ngc:2", ""), "within", "two tables are named ngc", ""},
		{native(from + "nearest_source('gaia', 2) s WHERE s.paralax > 1"), "s.paralax", "no such column", "Did you mean parallax?"},
		{native(from + "nearest_source('gaia', 2) WHERE paralax > 1"), "paralax", "no such column", "Did you mean parallax?"},
		{native(from + "nearest_source('ngc', 2) g WHERE g.B-Mag > 1"), "g.B-Mag", "no such column", `Did you mean "B-Mag"?`},
		{native(from + "nearest_source('ngc', 2) WHERE B-Mag > 1"), "B-Mag", "no such column", `Did you mean "B-Mag"?`},
		{boxes("ngc.B-Mag", "nearest:ngc:2", ""), "ngc.B-Mag", "no such column", "Did you mean `B-Mag`?"},
		{native(from + "nearest_source('gaia', 2) s WHERE s.redshift > 1"), "s.redshift", "no such column", "has id, parallax,"},
		{boxes("priorty", "watchlist:3", ""), "priorty", "no such column", "Did you mean priority?"},
		{boxes("priority", "watchlist:4", ""), "priority", "no such column", ""},
		{native(from + "watchlist(4)"), "4)", "no such watchlist: 4", ""},
		{native(from + strings.Join(many, ", ")), "nearest_source('ngc', 17)", "at most 16", ""},
		{native("SELECT count(*) FROM sources_within('ngc', 2)"), "count", "would reach across alerts", ""},
		{
			native("SELECT Name FROM (SELECT objectId FROM alerts GROUP BY objectId) a, nearest_source('ngc', 2) EMIT CHANGES"),
			"nearest", "must follow a table of the survey's stream", "",
		},
	} {
		_, err := planFor("bob", c.query, someCatalogues(t))
		d, ok := errors.AsType[*diag.Diagnostic](err)
		if !assert.True(t, ok, "%s %v: %v", c.query.SQL, c.query.Lasair, err) {
			continue
		}
		text := c.query.SQL.SQL
		if b := c.query.Lasair; b != nil {
			text = map[string]string{"selected": b.Selected, "tables": b.Tables}[d.Part]
		}
		assert.Equal(t, strings.Index(text, c.at)+1, d.Column, text)
		assert.Contains(t, d.Message, c.message, text)
		assert.Contains(t, d.Hint, c.hint, text)
	}
}

func TestAColumnThatHidesACataloguesOwnGivesAWarning(t *testing.T) {
	const sql = "SELECT separation_arcsec FROM nearest_source('gaia', 2)"
	for _, d := range []source.Definition{native(sql), mariaDB(sql)} {
		q, err := planFor("bob", d, someCatalogues(t))
		require.NoError(t, err)
		require.Len(t, q.Warnings, 1)
		assert.Contains(t, q.Warnings[0].Hint, "catalogue_Separation_Arcsec")
	}
}

// Each query was planned before the data changed. They share one table, and yet each fails only for its own reason.
func TestAQueryWhoseCatalogueHasChanged(t *testing.T) {
	before := someCatalogues(t)
	planned := func(user, column string) *filterplan.Query {
		q, err := planFor(user, native("SELECT "+column+" FROM alerts LEFT JOIN nearest_source('ngc', 60) g WHERE objectId = 'A'"), before)
		require.NoError(t, err)
		return q.Query
	}
	replaced := entry(t, "ngc", []catalogue.Column{{Name: "RA", Type: value.Double}, {Name: "extra", Type: value.Text}, {Name: "NAME", Type: value.Text}},
		northOf(10, 1, value.Real(10), value.String("x"), value.String("new")))
	replaced.Public = false
	after := &reference.Data{}
	after.AddCatalogue(replaced)

	got := runTogether(t, after, planned("ann", "Name"), planned("bob", "Name"), planned("ann", `"B-Mag"`), planned("ann", "g.RA"))
	assert.Equal(t, answer{rows: []string{`"Name":"new"`}}, got[0])
	for i, message := range []string{"has been removed, or made private", "has no column B-Mag", "from TEXT to DOUBLE"} {
		a := got[i+1]
		assert.Empty(t, a.rows)
		require.Len(t, a.failures, 1)
		assert.Len(t, a.failures[0].Alerts, 1, "the alerts that the query rules out need no catalogue")
		assert.ErrorContains(t, a.failures[0].Err, message)
		assert.Equal(t, i < 2, catalog.IsMissing(a.failures[0].Err))
	}
}

func TestTooManySourcesFailTheAlert(t *testing.T) {
	sources := slices.Concat(slices.Repeat([]catalogue.Source{northOf(10, 1, value.Int(1))}, 10_001),
		slices.Repeat([]catalogue.Source{northOf(20, 1, value.Int(1))}, 10_000))
	data := &reference.Data{}
	data.AddCatalogue(entry(t, "pile", []catalogue.Column{{Name: "n", Type: value.Integer}}, sources...))
	q, err := planFor("bob", native("SELECT (SELECT sum(n) FROM sources_within('pile', 2)) AS n FROM alerts"), data)
	require.NoError(t, err)

	got := runTogether(t, data, q.Query)[0]
	assert.Equal(t, []string{`"n":10000`, `"n":null`}, got.rows)
	require.Len(t, got.failures, 1)
	assert.Equal(t, "A", got.failures[0].Alerts[0].Key)
	assert.ErrorContains(t, got.failures[0].Err, "sources_within('pile', 2) found more than 10000 sources")
}

// A worker suspends a filter for errors of any other kind, and it would then not answer once a map is loaded.
func TestAFilterIsNotToBlameForAMissingDustMap(t *testing.T) {
	q, err := planFor("bob", native("SELECT candid FROM alerts WHERE ebv(ra, dec) < 1"), &reference.Data{})
	require.NoError(t, err)
	damaged := &reference.Data{}
	damaged.AddUnreadable(reference.Name{Kind: reference.Dust}, "", errors.New("the map is damaged"))
	for _, data := range []*reference.Data{{}, damaged} {
		got := runTogether(t, data, q.Query)[0]
		require.NotEmpty(t, got.failures)
		for _, failure := range got.failures {
			assert.True(t, catalog.IsMissing(failure.Err), failure.Err)
		}
	}
}

// withSkyMap adds a public sky map that holds all of the alerts.
func withSkyMap(t *testing.T, data *reference.Data) *reference.Data {
	file, err := os.Open("../../astro/watchmap/testdata/multiorder.fits")
	require.NoError(t, err)
	defer file.Close()
	m, err := watchmap.Read(file, watchmap.Options{Probability: 1})
	require.NoError(t, err)
	data.Watchmaps.Add("", 1, m)
	return data
}

func TestASkyMapsHitsNeedTheClassifierOnlyForTheirDistances(t *testing.T) {
	data := withSkyMap(t, &reference.Data{})
	roles := []reference.Role{{RoleRule: reference.RoleRule{Role: catalogue.Galaxy}}}
	data.AddCatalogue(&reference.CatalogueEntry{ID: "lost", Name: "lost", Public: true, Roles: roles, Err: errors.New("it is away")})
	var queries []*filterplan.Query
	for _, column := range []string{"distance", "probdens3", "mw_id"} {
		q, err := planFor("bob", native("SELECT "+column+" FROM mma_area_hits WHERE objectId = 'A' AND contour <= 1"), data)
		require.NoError(t, err)
		queries = append(queries, q.Query)
	}
	got := runTogether(t, data, queries...)
	for _, a := range got[:2] {
		assert.Empty(t, a.rows)
		require.Len(t, a.failures, 1)
		assert.ErrorContains(t, a.failures[0].Err, "it is away")
	}
	assert.Equal(t, answer{rows: []string{`"mw_id":1`}}, got[2])
}

// This is for the race detector. A worker's engines share their plans and their reference data.
func TestEnginesShareTheirContext(t *testing.T) {
	data := withSkyMap(t, someCatalogues(t))
	data.Watchmaps.Add("bob", 2, data.Watchmaps[""][0].Content)
	ngc := data.Catalogue("ngc")
	var err error
	ngc.Roles, err = role.Compile("ngc", ngc.Sources.Schema(), []reference.RoleRule{{Role: catalogue.Galaxy, Where: "Name = 'near'"}})
	require.NoError(t, err)
	data.Dust, err = dust.New(slices.Repeat([]float32{0.5}, 12))
	require.NoError(t, err)
	q, err := planFor("bob", native(`SELECT mw_id, h.distance IS NULL AS unknown, classification, g.Name, priority, ebv(w.source_ra, 0) AS e
		FROM mma_area_hits h, sherlock_classifications, nearest_source('ngc', 60) g, watchlist(3) w
		WHERE h.objectId = 'A'`), data)
	require.NoError(t, err)

	const rest = `"unknown":1,"classification":"SN","Name":"near","priority":3,"e":0.5`
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			got := runTogether(t, data, q.Query)[0]
			assert.Empty(t, got.failures)
			assert.ElementsMatch(t, []string{`"mw_id":1,` + rest, `"mw_id":2,` + rest}, got.rows)
		})
	}
}

func TestAQueryCannotNameAnothersTable(t *testing.T) {
	data := &reference.Data{}
	data.AddCatalogue(entry(t, "secret", nil, northOf(10, 1)))
	own, err := planFor("ann", native("SELECT source_ra FROM nearest_source('secret', 2)"), data)
	require.NoError(t, err)
	sql := "SELECT candid FROM alerts WHERE (1, 10, 0) IN " + own.Called()[0].ID()
	streams := bind.Streams{All: surveys.Streams(), Default: "ztf", User: "bob"}
	_, err = filterplan.Select(diag.Whole("", sql), streams)
	assert.ErrorContains(t, err, "no such table")

	// The SQL runner refuses it too, should such a text ever reach it.
	other, err := filterplan.Select(diag.Whole("", "SELECT candid FROM alerts"), streams)
	require.NoError(t, err)
	other.Source = diag.Whole("", sql)
	e, err := engine.New(surveys.Stream("ztf"), engine.Options{}, nil)
	require.NoError(t, err)
	defer e.Close()
	assert.ErrorContains(t, e.SetFilters([]*engine.Filter{engine.AdHocFilter("own", own.Query), engine.AdHocFilter("other", other)}), "prohibited")
}
