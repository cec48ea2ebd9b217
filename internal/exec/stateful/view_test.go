package stateful_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// scopeWithViews returns a scope with the stream s, and the views big and small. Each has a key k and a number n.
func scopeWithViews(t *testing.T) *source.Scope {
	set, err := source.Open(&config.Config{StateBytes: 1 << 20}, nil, nil)
	require.NoError(t, err)
	scope, err := set.Scope()
	require.NoError(t, err)
	statements, err := parse.Script(declaration)
	require.NoError(t, err)
	require.NoError(t, scope.Declare(statements[0]))
	records := map[string]*registry.Filter{}
	scope.Stored = func(name string) *registry.Filter { return records[name] }
	for _, name := range []string{"big", "small"} {
		q, err := scope.Check(source.Definition{SQL: diag.Whole("", "CREATE TABLE "+name+" AS SELECT k, sum(v) AS n FROM s GROUP BY k")})
		require.NoError(t, err)
		records[name] = &registry.Filter{UID: name, Name: name, Current: q.Version()}
		scope.Remember(records[name], q)
	}
	return scope
}

func TestAPullQueryReadsAViewFromDisk(t *testing.T) {
	// Each key from 0 to 999 has the number 1, and then its own. Then the odd keys are deleted. The changes come in any order, and twice.
	newView := func(keys int, opts stateful.Options) *stateful.View {
		view := stateful.NewView(opts)
		t.Cleanup(view.Close)
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(6 * keys) {
			key, round := i%keys, i/keys%3
			change := engine.Change{Op: engine.Upsert, Number: int64(1 + round*keys + key)}
			if round == 2 && key%2 == 1 {
				change.Op = engine.Delete
			}
			row := fmt.Appendf(nil, `{"k":%d,"n":%d}`, key, []int{1, key, key}[round])
			require.NoError(t, view.Add(fmt.Sprint(key), change, row))
		}
		return view
	}
	scope := scopeWithViews(t)
	for query, want := range map[string]string{
		"SELECT count(*) AS keys, sum(n) AS total FROM big":                        `[{"keys":500,"total":249500}]`,
		"SELECT * FROM big WHERE k IN (7, 8)":                                      `[{"k":8,"n":8}]`,
		"SELECT k FROM big ORDER BY n DESC LIMIT 2":                                `[{"k":998} {"k":996}]`,
		"SELECT k FROM big WHERE n = (SELECT max(n) FROM big)":                     `[{"k":998}]`,
		"SELECT big.k FROM big JOIN small ON big.k = small.n + 100 ORDER BY big.k": `[{"k":100} {"k":102}]`,
	} {
		statements, err := parse.Script(query)
		require.NoError(t, err)
		pull, err := scope.Pull(statements[0])
		require.NoError(t, err)
		var views []*stateful.View
		for _, view := range pull.Views {
			keys := map[string]int{"big": 1000, "small": 4}[view.Name]
			views = append(views, newView(keys, stateful.Options{StateBytes: 20_000, DiskBytes: 1 << 30}))
			require.LessOrEqual(t, views[len(views)-1].Bytes(), 20_000)
		}
		_, rows, err := stateful.PullJSON(pull, views, time.Now(), func(int) error { return nil })
		require.NoError(t, err, query)
		require.Equal(t, want, fmt.Sprintf("%s", rows), query)
	}
}

func TestAViewOnDiskHasALimit(t *testing.T) {
	view := stateful.NewView(stateful.Options{StateBytes: 10_000, DiskBytes: 100_000})
	defer view.Close()
	var err error
	for n := int64(1); n < 10_000 && err == nil; n++ {
		err = view.Add("", engine.Change{Number: n}, []byte(`{"k":1,"n":1}`))
	}
	require.ErrorContains(t, err, "over the limit of 107 KiB")
}
