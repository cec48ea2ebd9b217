package archive_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/store/archive"
	"github.com/skysieve/skysieve/internal/store/archive/archivetest"
)

const (
	public     = "ztf_20260101_programid1"
	restricted = "ztf_20260101_programid2"
	day0       = 2461041.5 // 2026-01-01
)

var (
	ztf         = archive.Read{Survey: "ztf"}
	lsst        = archive.Read{Survey: "lsst"}
	publicZTF   = archive.Read{Survey: "ztf", Visible: func(topic string) bool { return !strings.HasSuffix(topic, "programid2") }}
	pointTables = []string{"detections", "nondetections", "forced"}
)

func TestMain(m *testing.M) { archivetest.Main(m) }

// record is a JSON object.
type record = map[string]any

func toJSON(r record) string {
	text, _ := json.Marshal(r)
	return string(text)
}

// detection returns a ZTF detection that is some days after day0.
func detection(candid int, days float64) record {
	return record{"candid": candid, "jd": day0 + days, "fid": 1, "ra": 10.0, "dec": 20.0, "magpsf": 18.5, "isdiffpos": "t"}
}

// packet returns a ZTF alert in JSON.
func packet(id string, candidate record, earlier ...record) string {
	return toJSON(record{"objectId": id, "candidate": candidate, "prv_candidates": earlier})
}

func scan(t testing.TB, a *archive.Archive, read archive.Read, selection archive.Selection) (all []*archive.Object) {
	t.Helper()
	for o, err := range a.Scan(t.Context(), read, selection) {
		require.NoError(t, err)
		all = append(all, o)
	}
	return all
}

func idsOf(objects []*archive.Object) []string {
	ids := []string{}
	for _, o := range objects {
		ids = append(ids, o.ID)
	}
	return ids
}

func get(t testing.TB, a *archive.Archive, read archive.Read, id string) *archive.Object {
	t.Helper()
	found, err := a.Get(t.Context(), read, []string{id})
	require.NoError(t, err)
	require.Len(t, found, 1)
	return found[0]
}

// valuesOf returns one column of an object's points, as texts.
func valuesOf(o *archive.Object, table, column string) []string {
	texts := []string{}
	for _, p := range o.Points(table) {
		texts = append(texts, p.Value(column).Text())
	}
	return texts
}

// contents describes all that a reader can get from an archive, with a line for each row.
func contents(t testing.TB, a *archive.Archive, read archive.Read) (lines []string) {
	t.Helper()
	for _, o := range scan(t, a, read, archive.Selection{Order: archive.ByID}) {
		lines = append(lines, fmt.Sprint(o.ID, " ", o.AlertID, o.Time, o.Origin, o.RA, o.Dec))
		for _, table := range survey.Stream(read.Survey).Tables {
			if row, ok := o.Row(table.Name); ok {
				lines = append(lines, fmt.Sprint(table.Name, row.Values()))
			}
			for _, p := range o.Points(table.Name) {
				lines = append(lines, fmt.Sprint(table.Name, p.Packet, p.Values()))
			}
		}
	}
	return lines
}

func statsOf(t testing.TB, a *archive.Archive) archive.Stats {
	t.Helper()
	stats, err := a.Stats(t.Context())
	require.NoError(t, err)
	return stats
}

func plan(t testing.TB, stream, query string) *filterplan.Query {
	t.Helper()
	p, err := filterplan.Select(diag.Whole("test", query), bind.Streams{All: survey.Streams(), Default: stream})
	require.NoError(t, err)
	return p
}

// run passes messages through a pipeline that has one filter, which must not fail.
func run(t testing.TB, stream *catalog.Stream, reference any, f *engine.Filter, messages []batch.Message, visit func(*engine.Outcome)) {
	t.Helper()
	limits := batch.Limits{Alerts: 100, Bytes: math.MaxInt}
	opts := engine.Options{Limits: limits, TimeLimit: time.Hour, Reference: func(func(string) bool) (any, error) { return reference, nil }}
	p := pipeline.New(stream, opts, pipeline.Inline)
	defer p.Close()
	require.NoError(t, p.Run(t.Context(), pipeline.FromSlice(messages, []*engine.Filter{f}, limits), pipeline.Sink{Results: func(o *engine.Outcome) error {
		require.Empty(t, o.Unreadable)
		require.Empty(t, o.Failures)
		visit(o)
		return nil
	}}))
}

// rowsOf returns the rows that a query gives for some messages, in JSON.
func rowsOf(t testing.TB, stream, query string, reference any, messages ...batch.Message) (rows []string) {
	t.Helper()
	run(t, survey.Stream(stream), reference, engine.AdHocFilter("test", plan(t, stream, query)), messages, func(o *engine.Outcome) {
		for _, r := range o.Results {
			rows = append(rows, string(r.Row))
		}
	})
	return rows
}

// messageOf returns an object as an alert that is timed by its observation.
func messageOf(o *archive.Object) batch.Message { return o.Message(time.Time{}) }

func isPostgres(location string) bool { return strings.HasPrefix(location, "postgres://") }

// connect opens an archive's database directly.
func connect(t testing.TB, location string) *sql.DB {
	t.Helper()
	driver := "pgx"
	if !isPostgres(location) {
		driver = "sqlite"
		archivetest.OpenAt(t, location) // which starts SQLite as filters need it
	}
	db, err := sql.Open(driver, location)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(t testing.TB, db *sql.DB, statement string, args ...any) {
	t.Helper()
	_, err := db.Exec(statement, args...)
	require.NoError(t, err)
}
