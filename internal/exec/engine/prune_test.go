package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skysieve/skysieve/batcher"
	"github.com/skysieve/skysieve/internal/astro/annotation"
	"github.com/skysieve/skysieve/internal/astro/catalogue"
	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/astro/sky"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/astro/watchlist"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/prune"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/condition"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/dialect"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/store/source"
)

var ztf = bind.Streams{All: survey.Streams(), Default: "ztf"}

// someContext has cones around the positions that alerts are given, and annotations: some public, and some ann's own.
// Two catalogues have sources there too. One of them has the columns of a light curve.
func someContext(t *testing.T) *reference.Data {
	data := &reference.Data{Annotations: annotation.NewStore(), Annotators: map[string]reference.Topic{"open": {Name: "Open"}, "own": {Name: "own", Owner: "ann"}}}
	for id, owner := range []string{"", "", "ann"} {
		list, _, err := watchlist.Read(strings.NewReader(fmt.Sprintf("ra,dec,name\n10,10,SN\n%d,10,K\n", 20+10*id)), watchlist.Options{})
		require.NoError(t, err)
		data.Watchlists.Add(owner, int64(id+1), list)
	}
	// The alerts that bring no record of Sherlock's are classified: as NT at the galaxy, and as ORPHAN elsewhere.
	galaxy := catalogue.Source{RA: 10, Dec: 10, Values: []value.Value{value.Null}}
	galaxy.Meanings[catalogue.Z] = value.Real(0.7)
	schema := catalogue.Schema{Columns: []catalogue.Column{{Name: "z", Type: value.Double}}, Meanings: map[catalogue.Meaning]string{catalogue.Z: "z"}}
	galaxies, err := catalogue.FromSources(schema, []catalogue.Source{galaxy})
	require.NoError(t, err)
	roles := []reference.Role{{RoleRule: reference.RoleRule{Role: catalogue.Galaxy}}}
	data.AddCatalogue(&reference.CatalogueEntry{ID: "galaxies", Name: "galaxies", Public: true, Sources: galaxies, Roles: roles})
	data.Annotations.Put(1, annotation.Annotation{Topic: "open", Object: "o1", Classification: "SN"})
	data.Annotations.Put(2, annotation.Annotation{Topic: "own", Object: "o2", Classification: "K"})
	sizes := []value.Value{value.Real(0.5), value.Null, value.Real(2), value.Real(18.3)}
	kinds := []value.Value{value.String("SN"), value.String("K"), value.Null, value.String("sn")}
	for name, names := range map[string][]string{"c": {"size", "kind", "step", "count"}, "lights": {"magpsf", "ssnamenr", "jd", "pid"}} {
		var schema catalogue.Schema
		for i, typ := range []value.Type{value.Double, value.Text, value.Double, value.Integer} {
			schema.Columns = append(schema.Columns, catalogue.Column{Name: names[i], Type: typ})
		}
		var sources []catalogue.Source
		for i, ra := range []float64{10, 10, 20, 40} {
			values := []value.Value{sizes[i], kinds[i], value.Real(float64(i)), value.Int(int64(i))}
			sources = append(sources, catalogue.Source{RA: ra, Dec: 10 + float64(i)/3600, Values: values})
		}
		built, err := catalogue.FromSources(schema, sources)
		require.NoError(t, err)
		data.AddCatalogue(&reference.CatalogueEntry{ID: name, Name: name, Public: true, Sources: built})
	}
	return data
}

func TestPruningChangesNoResult(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	queries, rows, data := 0, 0, someContext(t)
	context := func(func(string) bool) (any, error) { return data, nil }
	streams := ztf
	streams.Directory = data
	rapid.Check(t, func(t *rapid.T) {
		var filters []*engine.Filter
		for range 48 {
			d := source.Definition{SQL: diag.Whole("", anyQuery(t)), Dialect: pick(t, source.Native, source.MySQL)}
			q, err := d.Plan(streams, pick(t, "", "ann", "bob"))
			if err == nil {
				_, err = engine.Check(q.Query)
			}
			if err != nil {
				require.Equal(t, source.MySQL, d.Dialect, "%s: %v", d.SQL.SQL, err)
				continue
			}
			queries, filters = queries+1, append(filters, engine.AdHocFilter(q.User+", "+d.Dialect+": "+d.SQL.SQL, q.Query))
		}
		var alerts []batch.Message
		for i, huge := 0, rapid.IntRange(0, 3).Draw(t, "") == 0; i < 70; i++ {
			alerts = append(alerts, anyAlert(t, i+1, huge))
		}
		results := func(unpruned bool, batchSize int, filters []*engine.Filter) (all []string) {
			opts := engine.Options{Unpruned: unpruned, Limits: batch.Limits{Alerts: batchSize, Bytes: 1 << 30}, TimeLimit: time.Minute, Reference: context}
			e, err := engine.New(survey.Stream("ztf"), opts, func(o *engine.Outcome) error {
				require.Empty(t, o.Unreadable)
				for _, r := range o.Results {
					if r.Filter.Name != "" {
						all = append(all, r.Filter.Name+" gives "+string(r.Row))
					}
				}
				return nil
			})
			require.NoError(t, err)
			defer e.Close()
			require.NoError(t, e.SetFilters(filters))
			for _, m := range alerts {
				require.NoError(t, e.Add(t.Context(), m))
			}
			require.NoError(t, e.Flush())
			return all
		}
		want := results(true, 1000, filters)
		require.Equal(t, want, results(false, 1000, filters))
		// In a small batch, the indexes often leave a filter no alert at all.
		batchSize := rapid.SampledFrom([]int{1000, 3}).Draw(t, "")
		require.Equal(t, want, results(false, batchSize, withIndexes(filters)), "with indexes")
		rows += len(want)
	})
	require.Greater(t, queries, 3200)
	require.Greater(t, rows, 16_000)
}

// SQLite reads each of these in a way of its own.
func TestOddFormsAreNotPruned(t *testing.T) {
	for _, sql := range []string{
		"SELECT objectId AS oid FROM alerts WHERE oid <> 'ZTFa'",
		"SELECT fid FROM alerts WHERE nid NOT IN ((SELECT nid FROM detections WHERE magpsf < 0))",
		"SELECT fid FROM alerts WHERE (SELECT min(magpsf), count(*) FROM detections WHERE magpsf < 0) <> (0, 1)",
		"SELECT count(*) AS n FROM detections WHERE fid = 9 UNION ALL SELECT fid FROM alerts WHERE fid = 9",
		"SELECT fid FROM alerts, (SELECT objectId COLLATE NOCASE AS id FROM detections WHERE fid = 9 UNION ALL SELECT objectId FROM detections) WHERE id = 'ztfa'",
	} {
		e := newEngine(t, "ztf", engine.Options{})
		require.NoError(t, e.SetFilters([]*engine.Filter{filter("u", sql)}))
		assert.Len(t, flushOne(t, e).Results, 1, sql)
	}
	for _, column := range []string{"a.candid", "sgscore1"} {
		_, err := filter("u", "SELECT (SELECT count("+column+") FROM detections) AS n FROM alerts a WHERE magpsf < 19").Plan()
		assert.ErrorContains(t, err, "is the outer query's")
	}
}

// withIndexes puts a filter with no name before each of some filters. It repeats that one's bounds so often that all their values are indexed.
func withIndexes(filters []*engine.Filter) (all []*engine.Filter) {
	for _, f := range filters {
		all = append(all, &engine.Filter{Plan: func() (*filterplan.Query, error) {
			repeating, err := filter("", "SELECT 1 AS one FROM alerts WHERE 0").Plan()
			if err != nil {
				return nil, err
			}
			q, err := f.Plan()
			if err != nil {
				return nil, err
			}
			repeating.Condition.Bounds.Thresholds = slices.Repeat(q.Condition.Bounds.Thresholds, 8)
			repeating.Condition.Bounds.Choices = slices.Repeat(q.Condition.Bounds.Choices, 8)
			return repeating, nil
		}}, f)
	}
	return all
}

// Equal results would also come of pruning nothing. Each of these leaves only the second of two alerts.
func TestWhatIsPruned(t *testing.T) {
	const first = `{"objectId":"o0","candidate":{"candid":1,"jd":2460000.5,"ra":50,"dec":50,"fid":1,"magpsf":20,"pid":9007199254740992}}`
	const second = `{"objectId":"o1","annotations":{"sherlock":[{"classification":"SN"}]},"prv_candidates":[{"candid":3,"jd":2460008.5,"ra":10,"dec":10,"magpsf":17}],
		"candidate":{"candid":2,"jd":2460009.5,"ra":10,"dec":10,"fid":1,"magpsf":18,"drb":0.9,"pid":9007199254740993}}`
	both := []string{
		"WHERE magpsf < 19", "WHERE NOT (magpsf BETWEEN 19 AND 21 OR fid = 2)", "WHERE magpsf IN (17, 18)", "WHERE drb IS NOT NULL",
		"WHERE a.objectId IN ('o1', 'x'" + strings.Repeat(", 'y'", 500) + ")", "WHERE a.objectId LIKE 'O1%'", "WHERE pid = 9007199254740993",
		"WHERE jdnow() - jd < 5", "WHERE 2.5 * log10(pow(10, magpsf)) < 46", "WHERE round(magpsf) = 18", "WHERE CAST(magpsf AS DOUBLE) < 19", "WHERE coalesce(drb, 0) > 0.5",
		"WHERE separation_deg(ra, a.dec, 10.1234567, 10) < 1", "WHERE sin(radians(ra)) < 0.5",
		", sherlock_classifications s WHERE s.classification = 'SN'", "JOIN sherlock_classifications s ON s.classification IN ('SN', 'NT')",
		", watchlist_hits w WHERE w.wl_id = 1", "JOIN detections d ON d.magpsf < a.magpsf",
		"WHERE (SELECT count(*) FROM detections WHERE magpsf < 21) >= 2", "WHERE (SELECT min(magpsf) FROM detections) < 17.5",
		"WHERE EXISTS (SELECT 1 FROM detections d WHERE d.jd < a.jd)",
		"WHERE NOT EXISTS (SELECT 1 FROM detections WHERE magpsf > 19)", "WHERE (SELECT count(magpsf) FROM detections WHERE magpsf > 19) < 1",
		"WHERE (SELECT max(magpsf) - min(magpsf) FROM detections) > 0.5", "WHERE (SELECT sum(magpsf) FROM detections) = 35",
		"WHERE magpsf > (SELECT avg(magpsf) FROM detections d WHERE d.objectId = a.objectId) + 0.2",
		"JOIN detections d ON d.magpsf < (SELECT max(magpsf) FROM detections)",
		"WHERE CASE fid WHEN 1 THEN magpsf WHEN 2 THEN 0 END < 19", "WHERE CASE WHEN drb IS NULL THEN magpsf < 17 ELSE magpsf < 19 END",
		"WHERE (magpsf < 19) + (ra < 20) + (fid = 1) >= 2", ", (SELECT count(*) AS n FROM detections) c WHERE c.n > 1",
	}
	var definitions []source.Definition
	for _, sql := range []string{
		"SELECT jdnow() - jd AS age FROM alerts WHERE age < 5",
		"SELECT candid FROM alerts WHERE (SELECT count(*) FILTER (WHERE magpsf < 19) FROM detections) > 0",
		"SELECT candid FROM alerts WHERE iif(fid = 1, magpsf, 0) < 19",
		"WITH bright AS (SELECT * FROM alerts WHERE magpsf < 19) SELECT candid FROM bright",
		"WITH a AS (SELECT candid, magpsf + 1 AS m FROM alerts), b AS (SELECT * FROM a) SELECT candid FROM b WHERE m < 20",
		"SELECT * FROM (SELECT a.candid, d.magpsf AS m FROM alerts a, detections d) WHERE m < 17.5",
		"SELECT candid FROM alerts WHERE magpsf < 19 UNION ALL SELECT candid FROM alerts WHERE fid = 2",
		"SELECT * FROM (SELECT magpsf AS m FROM alerts UNION ALL SELECT magpsf FROM detections) WHERE m < 19",
	} {
		definitions = append(definitions, source.Definition{SQL: diag.Whole("", sql)})
	}
	for _, rest := range both {
		for _, dialect := range []string{source.Native, source.MySQL} {
			definitions = append(definitions, source.Definition{SQL: diag.Whole("", "SELECT a.candid FROM alerts a "+rest), Dialect: dialect})
		}
	}
	for _, tables := range []string{"watchlist:2", "annotator:open"} {
		definitions = append(definitions, source.Definition{Lasair: &dialect.Boxes{Selected: "objects.objectId", Tables: "objects, " + tables}})
	}
	sieve, data := prune.New(), someContext(t)
	defer sieve.Close()
	for _, d := range definitions {
		q, err := d.Plan(ztf, "bob")
		require.NoError(t, err)
		needs, err := engine.Check(q.Query)
		require.NoError(t, err)
		b := batcher.New(q.Stream, needs, nil, batch.Limits{Alerts: 10, Bytes: 1 << 20})
		for _, text := range []string{first, second} {
			unreadable, err := b.Add(t.Context(), batch.Message{Value: []byte(text), Time: sky.FromJD(2460010.5)}, nil)
			require.NoError(t, errors.Join(unreadable, err))
		}
		b.Batch().Reference = data
		sieve.Begin(b.Batch())
		candidates := sieve.Candidates(&sieve.Prepare([]condition.Condition{q.Condition})[0], "bob")
		for _, stage := range q.Condition.Stages {
			candidates = sieve.Narrow(stage.Test, "bob", candidates)
		}
		assert.Equal(t, []int{1}, candidates, "%.200s", q.Source.SQL)
	}
}
