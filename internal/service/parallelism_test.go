package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/access"
)

func TestParallelismIsChangedWithoutANewVersion(t *testing.T) {
	in, ctx := start(t)
	require.NoError(t, exec(t, in, in.Ann, "CREATE TABLE counts AS SELECT objectId, count(*) AS n FROM ztf.alerts GROUP BY objectId"))
	changed := change(t, in, "counts", wire.FilterChange{Parallelism: new(8)})
	assert.Equal(t, 8, changed.Parallelism)
	assert.Equal(t, 1, changed.Version.Version)
	assert.Empty(t, changed.Notes)

	edited := change(t, in, "counts", wire.FilterChange{Query: wire.Query{Retention: "1 day"}})
	assert.Equal(t, 8, edited.Parallelism, "an edit keeps it")
	for _, shards := range []int{-1, 0, 17} {
		err := errorOf(in.Filters.Change(ctx, in.Ann, own("counts"), wire.FilterChange{Parallelism: &shards}))
		refused(t, err, access.ErrInvalid, fmt.Sprint("from 1 to 16, and not ", shards))
	}
}

func TestAParallelismThatHasNoEffectIsPointedOut(t *testing.T) {
	in, ctx := start(t)
	add := func(name, sql string, shards int) string {
		f, err := in.Filters.Add(ctx, in.Ann, wire.NewFilter{Name: name, Query: ztf(sql), Parallelism: shards})
		require.NoError(t, err)
		return strings.Join(f.Notes, "\n")
	}
	explain := func(name string) string {
		replies, err := in.Statements.Execute(ctx, in.Ann, wire.Script{SQL: "EXPLAIN " + name})
		require.NoError(t, err)
		return fmt.Sprint(replies)
	}
	assert.Contains(t, add("plain", brightSQL, 2), "its parallelism is 2, but it keeps no state to split")
	assert.Contains(t, add("total", "SELECT count(*) AS n FROM alerts EMIT CHANGES", 2), `the step "group" is not split, because it has no key`)
	assert.Contains(t, explain("total"), "run in one piece")

	assert.Empty(t, add("counts", "SELECT fid, count(*) AS n FROM alerts GROUP BY fid", 3))
	assert.Contains(t, explain("counts"), "run in 3 shards")
	assert.Contains(t, add("busy", "SELECT fid FROM counts WHERE n > 5 EMIT CHANGES", 0), "it reads counts, which is therefore no longer split")
	assert.Contains(t, explain("counts"), "it is not split while busy reads it")
}
