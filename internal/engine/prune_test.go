package engine_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/source"
	"github.com/skysieve/skysieve/internal/survey"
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
		return pick(t, "null", `""`, `"SN"`, `"sn "`, `"sNa"`, `"2"`, `"ſn"`, `"S\u0000N"`, `"K"`)
	}
	sherlock := pick(t, "", fmt.Sprintf(`"annotations":{"sherlock":[{"classification":%s,"z":%s}]},`, text(), real()))
	return batch.Message{Value: fmt.Appendf(nil,
		`{%s"objectId":"o","candidate":{"candid":%d,"jd":%s,"drb":%s,"magpsf":%s,"scorr":%s,"nid":%s,"pid":%s,"fid":1,"ssnamenr":%s}}`,
		sherlock, id, pick(t, "2460000.5", "2460002.25"), real(), real(), real(), whole(), whole(), text())}
}

func anyNumber(t *rapid.T, depth int) string {
	switch choice := rapid.IntRange(0, 9).Draw(t, ""); {
	case depth > 0 && choice < 3:
		return "(" + anyNumber(t, depth-1) + pick(t, " + ", " - ", " * ", " / ", " % ") + anyNumber(t, depth-1) + ")"
	case depth > 0 && choice < 4:
		return pick(t, "abs", "sqrt", "-", "flux2mag", "round") + "(" + anyNumber(t, depth-1) + ")"
	case choice < 8:
		return pick(t, "a.drb", "magpsf", "scorr", "nid", "a.pid", "s.z", "o.gmag", "ncand", "(jdnow() - jd)")
	}
	return pick(t, "0", "1", "2", "3", "0.7", "0.5", "1.5", "18.3", "2e0", "9007199254740992", "9007199254740993", "NULL", "'2'")
}

func anyCondition(t *rapid.T, depth int) string {
	number, not := func() string { return anyNumber(t, 2) }, pick(t, " ", " NOT ")
	text := func() string { return pick(t, "a.ssnamenr", "classification", "'SN'", "'sn'", "''", "'2'", "2") }
	column, op := pick(t, "a.ssnamenr", "classification"), pick(t, " = ", " <> ", " < ", " <= ", " > ", " >= ")
	switch rapid.IntRange(0, min(7+4*depth, 11)).Draw(t, "") {
	case 0, 1:
		return number() + op + number()
	case 2:
		return column + op + text()
	case 3:
		return number() + not + "BETWEEN " + number() + " AND " + number()
	case 4:
		return pick(t, number()+not+"IN ("+number()+", "+number()+")", column+not+"IN ("+text()+", "+text()+")")
	case 5:
		return column + not + "LIKE " + pick(t, "'s%'", "'SN%'", "'%'", "'_n%'", "'sn'", "'k%'", "'ſ%'")
	case 6:
		return pick(t, column, number()) + " IS" + not + "NULL"
	case 7:
		return number()
	case 8:
		return "NOT (" + anyCondition(t, depth-1) + ")"
	}
	return "(" + anyCondition(t, depth-1) + pick(t, " AND ", " OR ") + anyCondition(t, depth-1) + ")"
}

func TestPruningChangesNoResult(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	queries, pruned, rows := 0, 0, 0
	rapid.Check(t, func(t *rapid.T) {
		var filters []*engine.Filter
		for range 40 {
			sql := "SELECT candid FROM alerts a, objects o " + pick(t, "JOIN", "JOIN", "LEFT JOIN") + " sherlock_classifications s " +
				pick(t, "", "ON s.z > 0.6") + " WHERE " + anyCondition(t, 2)
			d := source.Definition{SQL: diag.Whole("", sql), Dialect: pick(t, source.Native, source.MySQL)}
			q, err := d.Plan(plan.Streams{All: survey.Streams(), Default: "ztf"}, "")
			if err != nil {
				require.Equal(t, source.MySQL, d.Dialect, "%s: %v", sql, err)
				continue
			}
			queries, filters = queries+1, append(filters, engine.Unstored(d.Dialect+": "+sql, q.Query))
			if q.Condition != nil && strings.Contains(sql, "LEFT") { // so it is from WHERE
				pruned++
			}
		}
		var alerts []batch.Message
		for i, huge := 0, rapid.IntRange(0, 3).Draw(t, "") == 0; i < 70; i++ {
			alerts = append(alerts, anyAlert(t, i+1, huge))
		}
		results := func(unpruned bool) (all []string) {
			opts := engine.Options{Unpruned: unpruned, Limits: batch.Limits{Alerts: 1000, Bytes: 1 << 30}, TimeLimit: time.Minute}
			e, err := engine.New(survey.Stream("ztf"), opts, func(o *engine.Outcome) error {
				require.Empty(t, o.Unreadable)
				for _, r := range o.Results {
					all = append(all, r.Filter.Name+" gives "+string(r.Row))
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
		want := results(true)
		require.Equal(t, want, results(false))
		rows += len(want)
	})
	require.Greater(t, queries, 3000)
	require.Greater(t, rows, 20_000)
	require.Positive(t, pruned)
}
