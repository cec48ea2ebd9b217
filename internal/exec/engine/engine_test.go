package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// testEngine keeps its last outcome.
type testEngine struct {
	*engine.Engine
	last *engine.Outcome
}

func newEngine(t testing.TB, stream string, opts engine.Options) *testEngine {
	opts.Limits, opts.TimeLimit = batch.Limits{Alerts: 1000, Bytes: 1 << 30}, time.Minute
	e := &testEngine{}
	var err error
	e.Engine, err = engine.New(survey.Stream(stream), opts, func(o *engine.Outcome) error { e.last = o; return nil })
	require.NoError(t, err)
	t.Cleanup(e.Close)
	return e
}

func filter(uid, sql string) *engine.Filter {
	return &engine.Filter{UID: uid, Version: 1, Plan: func() (*filterplan.Query, error) {
		return filterplan.Select(diag.Whole("", sql), bind.Streams{All: survey.Streams(), Default: "ztf"})
	}}
}

func flushOne(t *testing.T, e *testEngine) *engine.Outcome {
	err := e.Add(t.Context(), batch.Message{Value: []byte(`{"objectId":"ZTFa","candidate":{"candid":5,"jd":2460000.5,"fid":2,"nid":3}}`)})
	require.NoError(t, err)
	require.NoError(t, e.Flush())
	return e.last
}

func TestABatchIsCutInsideALargeMessage(t *testing.T) {
	e := newEngine(t, "ztf", engine.Options{})
	const alert = `{"candidate":{"candid":5,"jd":2460000.5}}`
	require.NoError(t, e.Add(t.Context(), batch.Message{Value: []byte("[" + strings.Repeat(alert+",", 2004) + alert + "]")}))
	require.Equal(t, 1000, e.last.Alerts)
	require.NoError(t, e.Flush())
	require.Equal(t, 5, e.last.Alerts)
}

// Consumers store ids, so the recipe must never change. This one was worked out with Python's hashlib.
func TestResultIDIsFixed(t *testing.T) {
	e := newEngine(t, "ztf", engine.Options{})
	require.NoError(t, e.SetFilters([]*engine.Filter{filter("u", "SELECT fid FROM alerts")}))
	require.Equal(t, "260673c021db08e898ae00c7864ec92a", flushOne(t, e).Results[0].ID)
}

func TestChangingFilters(t *testing.T) {
	e, kept, plans := newEngine(t, "ztf", engine.Options{}), filter("kept", "SELECT fid FROM alerts"), 0
	planOnce := kept.Plan
	kept.Plan = func() (*filterplan.Query, error) { plans++; return planOnce() }
	require.NoError(t, e.SetFilters([]*engine.Filter{kept}))
	require.Len(t, flushOne(t, e).Results, 1)

	broken := filter("broken", "SELECT nothing_here FROM alerts")
	require.ErrorContains(t, e.SetFilters([]*engine.Filter{broken, kept, filter("new", "SELECT nid FROM alerts")}), "nothing_here")
	outcome := flushOne(t, e)
	require.Equal(t, 1, plans, "an unchanged filter is not compiled again")
	require.Len(t, outcome.Results, 2)
	require.JSONEq(t, `{"nid":3}`, string(outcome.Results[1].Row), "a newly read column is decoded")
	require.Len(t, outcome.Failures, 1)
	require.Same(t, broken, outcome.Failures[0].Filter)
}

// Each core has an engine. Together these statements are over SQLite's limit of memory.
func TestLargeFiltersLeaveRoomForOthers(t *testing.T) {
	q, err := filter("", "SELECT fid FROM alerts WHERE objectId IN ('x'"+strings.Repeat(",'y'", 20_000)+")").Plan()
	require.NoError(t, err)
	var filters []*engine.Filter
	for range 130 {
		filters = append(filters, engine.AdHocFilter("large", q))
	}
	e := newEngine(t, "ztf", engine.Options{})
	require.NoError(t, e.SetFilters(append(filters, filter("small", "SELECT fid FROM alerts"))))
	require.Len(t, flushOne(t, e).Results, 1)
}

func TestOneOwnersFiltersShareATimeLimit(t *testing.T) {
	var last *engine.Outcome
	e, err := engine.New(survey.Stream("ztf"), engine.Options{Limits: batch.Limits{Alerts: 10, Bytes: 1 << 20}, TimeLimit: 200 * time.Millisecond},
		func(o *engine.Outcome) error { last = o; return nil })
	require.NoError(t, err)
	defer e.Close()
	var filters []*engine.Filter
	for range 5 {
		hog := filter("hog", "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT fid FROM alerts CROSS JOIN n WHERE i = 0")
		hog.Owner, filters = "eve", append(filters, hog)
	}
	other := filter("other", "SELECT fid FROM alerts")
	other.Owner = "ann"
	require.NoError(t, e.SetFilters(append(filters, other)))
	flushOne(t, &testEngine{Engine: e})
	require.ErrorContains(t, last.Failures[4].Err, "its owner's filters together")
	require.Len(t, last.Results, 1)
}
