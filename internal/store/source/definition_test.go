package source_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/catalogue"
	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/dialect"
	"github.com/skysieve/skysieve/internal/store/source"
)

func columnNames(columns []catalog.Column) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func TestADefinitionIsPlannedInItsDialect(t *testing.T) {
	// Only MySQL has DIV, so each dialect's reader must really be the one that is used.
	const divides = "SELECT objectId, candid DIV 2 AS half FROM alerts"
	scope := builtinScope(t)
	_, err := scope.Check(native(divides))
	require.ErrorAs(t, err, new(*diag.Diagnostic))

	for name, d := range map[string]source.Definition{
		"default": native("SELECT objectId, candid / 2 AS half FROM alerts"),
		"sqlite":  {Dialect: "sqlite", SQL: diag.Whole("", "SELECT objectId, candid / 2 AS half FROM alerts")},
		"mysql":   {Dialect: "mysql", SQL: diag.Whole("", divides)},
		"lasair":  {Lasair: &dialect.Boxes{Selected: "objects.objectId, objects.ncand DIV 2 AS half", Tables: "objects"}},
	} {
		t.Run(name, func(t *testing.T) {
			q, err := scope.Check(d)
			require.NoError(t, err)
			assert.Nil(t, q.Graph, "a plain filter keeps no state")
			assert.Equal(t, "ztf", q.Stream.Name)
			columns, err := q.Columns()
			require.NoError(t, err)
			assert.Subset(t, columnNames(columns), []string{"objectId", "half"})
		})
	}
}

func TestAMistakeOutsideTheSQLIsAnErrDefinition(t *testing.T) {
	scope := builtinScope(t)
	filter, view := diag.Whole("", bright), diag.Whole("", counts)
	for _, c := range []struct {
		definition source.Definition
		want       string
	}{
		{source.Definition{SQL: filter, Dialect: "oracle"}, `the dialect is sqlite or mysql, or else flink, ksqldb or native, not "oracle"`},
		{source.Definition{SQL: filter, Payload: "huge"}, "the payload on ztf is plain or "},
		{source.Definition{SQL: filter, Repeats: "sometimes"}, "sometimes"},
		{source.Definition{SQL: filter, Retention: "1 day"}, "it keeps no state"},
		{source.Definition{SQL: filter, Repeats: "once", Lateness: "1 minute"}, "would do nothing"},
		{source.Definition{SQL: view, Payload: "full"}, "a payload goes with the results of a filter on one stream"},
	} {
		_, err := scope.Check(c.definition)
		assert.ErrorIs(t, err, source.ErrDefinition)
		assert.ErrorContains(t, err, c.want)
	}

	scope.Default = ""
	_, err := scope.Check(source.Definition{Lasair: &dialect.Boxes{Selected: "objects.objectId", Tables: "objects"}})
	assert.ErrorIs(t, err, source.ErrDefinition)
	assert.ErrorContains(t, err, "a Lasair filter needs its survey")
}

func TestGapsNameTheDataThatAQueryLacks(t *testing.T) {
	scope := builtinScope(t)
	gaps := func(d source.Definition, hasData bool) []string {
		q, err := scope.Check(d)
		require.NoError(t, err)
		filled := func(table string) bool { return hasData || table == "objects" }
		return q.Gaps(filled, func(reference.Name) bool { return hasData }, source.Classifier{})
	}
	hits := native("SELECT a.objectId FROM alerts a JOIN watchlist_hits w ON w.objectId = a.objectId")
	named := source.Definition{Lasair: &dialect.Boxes{Selected: "objects.objectId", Tables: "objects, watchlist:7, area:3"}}
	context := native("SELECT objectId FROM sherlock_classifications")

	assert.Empty(t, gaps(native(bright), false))
	assert.Equal(t, []string{"the table watchlist_hits is empty, as there is no watchlist."}, gaps(hits, false))
	assert.Equal(t, []string{
		"there is no watchlist 7, so nothing matches.",
		"there is no watchmap 3, so nothing matches.",
	}, gaps(named, false))
	require.Len(t, gaps(context, false), 1)
	assert.Contains(t, gaps(context, false)[0], "no alert of ztf has filled the table sherlock_classifications.")
	for _, d := range []source.Definition{hits, named, context} {
		assert.Empty(t, gaps(d, true))
	}
}

func TestNoGapWhereTheClassifierFillsSherlocksTable(t *testing.T) {
	scope := builtinScope(t)
	gaps := func(stream string, classifier source.Classifier) []string {
		q, err := scope.Check(native("SELECT classification FROM " + stream + ".sherlock_classifications"))
		require.NoError(t, err)
		return q.Gaps(func(string) bool { return false }, func(reference.Name) bool { return true }, classifier)
	}
	assert.Empty(t, gaps("lsst", source.Classifier{Roles: []catalogue.Role{catalogue.Galaxy}}))
	assert.Empty(t, gaps("ztf", source.Classifier{FromPackets: true}))
	lacking := gaps("lsst", source.Classifier{FromPackets: true})
	require.Len(t, lacking, 1, "Rubin's packets list no sources")
	assert.Contains(t, lacking[0], "--role NAME=galaxy")
}
