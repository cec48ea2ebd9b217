package stateful

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// awkwardValues has values on which a comparison in Go could differ from SQLite's.
var awkwardValues = []value.Value{
	value.Null, value.Int(0), value.Int(1), value.Int(7), value.Int(-3), value.Int(1<<53 + 1), value.Int(math.MinInt64),
	value.Real(0), value.Real(math.Copysign(0, -1)), value.Real(7), value.Real(0.1), value.Real(1 << 53), value.Real(math.Inf(1)),
	value.String(""), value.String("7"), value.String("07"), value.String("a"), value.String("A"), value.String("a\x00b"), value.String("\xff"),
	value.String("2026-03-15 04:00:00.000"), value.String("2026-03-15 04:00:00.001"), value.String("2026-03-15T04:00Z"),
	value.String("2026-03-15 04:00:00.00Z"), value.Blob(""), value.Blob("7"),
}

var awkwardTypes = []value.Type{
	value.Any, value.Boolean, value.Integer, value.Float, value.Double, value.Text, value.Timestamp, value.JSON, value.Bytes, value.Decimal, value.Date,
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// randomExpression returns a bound expression, so that the binder refuses none for mixing types.
func randomExpression(random *rand.Rand, rows *tree.Relation, depth int) *tree.Expr {
	next := func() *tree.Expr { return randomExpression(random, rows, random.IntN(depth)) }
	constant := func() *tree.Expr {
		return tree.Constant(pick(random, value.Null, value.Int(7), value.Int(-1), value.String("7"), value.String("2026-03-15 04:00"), value.Blob("7")))
	}
	switch choice := random.IntN(16); {
	case depth == 0 && choice == 0:
		return &tree.Expr{Kind: tree.Rowtime}
	case depth == 0 && choice < 13:
		return rows.Read(random.IntN(len(rows.Columns)))
	case depth == 0:
		return constant()
	case choice < 2:
		return tree.NewOperator(tree.OpIn, next(), constant(), constant(), constant())
	case choice < 5:
		return tree.NewOperator(pick(random, "=", "<>", "<", "<=", ">", ">="), next(), next())
	case choice < 6:
		return tree.NewOperator(tree.OpBetween, next(), next(), next())
	case choice < 8:
		return tree.NewOperator(pick(random, tree.OpAnd, tree.OpOr), next(), next())
	case choice < 9:
		return tree.NewOperator(tree.OpNot, next())
	case choice < 10:
		return tree.NewCall(value.Text, "date_format", next(), tree.Constant(value.String("yyyy-MM-dd HH")))
	case choice < 11:
		return tree.NewCall(value.Timestamp, pick(random, "time_text", "as_time"), next())
	case choice < 13:
		return tree.NewOperator(pick(random, "+", "-", "*", "/", "%"), next(), next())
	case choice < 14:
		return tree.NewOperator(tree.OpCase, next(), next(), next())
	case choice < 15:
		return tree.NewCall(value.Any, "coalesce", next(), next())
	}
	return tree.NewOperator(tree.OpIs, next(), tree.Constant(value.Null))
}

// randomRowQuery plans a query of three columns, as statefulplan does.
func randomRowQuery(t *testing.T, random *rand.Rand) *filterplan.Query {
	def := &catalog.Table{Name: "rows"}
	usual := pick(random, awkwardTypes...)
	for i := range 3 {
		def.Columns = append(def.Columns, catalog.Column{Name: fmt.Sprint("c", i), Type: pick(random, usual, pick(random, awkwardTypes...))})
	}
	from := rowsTable(def)
	s := &tree.Select{From: []*tree.Table{from}}
	for i := range 1 + random.IntN(4) {
		s.Items = append(s.Items, tree.Item{Expr: pick(random, from.Rows.Read(i%3), randomExpression(random, from.Rows, random.IntN(2)))})
	}
	if random.IntN(3) > 0 {
		s.Where = randomExpression(random, from.Rows, 1+random.IntN(2))
	}
	return planRaw(t, s)
}

func rowsTable(def *catalog.Table) *tree.Table {
	def.Single, def.Main, def.Loose = true, true, true
	return tree.TableOf(&catalog.Stream{Name: def.Name, Tables: []*catalog.Table{def}, Functions: function.With()}, def)
}

func planRaw(t *testing.T, s *tree.Select) *filterplan.Query {
	q, err := filterplan.Plan(&bind.Bound{Query: tree.QueryOf(s)}, bind.Streams{})
	require.NoError(t, err)
	q.Raw = true
	return q
}

func isOfType(v value.Value, typ value.Type) bool {
	converted, err := typ.Convert(v)
	return err == nil && converted.Kind() == v.Kind()
}

// randomRowFor returns a row whose values are mostly of their columns' types.
func randomRowFor(random *rand.Rand, columns []catalog.Column) (r row) {
	r.time = pick(random, 7, 1773547200000, int64(minTime))
	for _, column := range columns {
		v := pick(random, awkwardValues...)
		for !isOfType(v, column.Type) && random.IntN(20) > 0 {
			v = pick(random, awkwardValues...)
		}
		r.data += encode(v)
	}
	return r
}

func TestDirectQueriesGiveWhatSQLiteGives(t *testing.T) {
	j := &runningJob{runtime: NewRuntime(Options{TimeLimit: time.Minute})}
	sure, all, refused := 0, 0, 0
	for seed := range uint64(700) {
		random := rand.New(rand.NewPCG(seed, 0))
		q := randomRowQuery(t, random)
		e, err := newEvaluator(q)
		require.NoError(t, err)
		if e.direct == nil {
			refused++
			e.close()
			continue
		}
		rows := make([]row, 60)
		for i := range rows {
			rows[i] = randomRowFor(random, e.direct.Table.Columns)
		}
		expected, got := make([]string, len(rows)), make([]string, len(rows))
		e.runInSQLite(j, rows, 0, func(i int, data string) { expected[i] = data })
		e.run(j, rows, func(i int, data string) { got[i] = data })
		require.Equal(t, expected, got, q.Source.SQL)
		for i, r := range rows {
			all++
			if result, isSure := e.direct.answer(&r); isSure {
				sure++
				require.Equal(t, expected[i], result, "%s of %v: %q", q.Source.SQL, e.direct.Table.Columns, r.data)
			}
		}
		e.close()
	}
	require.Greater(t, sure, all/3)
	require.Less(t, refused, 10)
}

// SQLite takes c for 7.0 in the second term, because of the first. A row's result must not depend on which of the two answers it.
func TestAColumnThatEqualsAConstantIsLeftToSQLite(t *testing.T) {
	from := rowsTable(&catalog.Table{Name: "rows", Columns: []catalog.Column{{Name: "c", Type: value.Double}}})
	c := from.Rows.Read(0)
	number := func(n int64) *tree.Expr { return tree.Constant(value.Int(n)) }
	where := tree.And(tree.NewOperator("=", c, number(7)), tree.NewOperator(">", tree.NewOperator("/", c, number(2)), number(3)))
	e, err := newEvaluator(planRaw(t, &tree.Select{From: []*tree.Table{from}, Items: []tree.Item{{Expr: c}}, Where: where}))
	require.NoError(t, err)
	defer e.close()
	j := &runningJob{runtime: NewRuntime(Options{TimeLimit: time.Minute})}
	rows := []row{{data: encode(value.Int(7))}}
	var want, got []string
	e.runInSQLite(j, rows, 0, func(_ int, data string) { want = append(want, data) })
	e.run(j, rows, func(_ int, data string) { got = append(got, data) })
	require.Len(t, want, 1)
	require.Equal(t, want, got)
}

func TestAnEvaluatorSaysWhereSQLiteFoundAMistake(t *testing.T) {
	def := &catalog.Table{Name: "rows", Columns: []catalog.Column{{Name: "c", Type: value.Text}}}
	from := rowsTable(def)
	call := tree.NewCall(value.Text, "upper", from.Rows.Read(0), from.Rows.Read(0))
	parsed, err := parse.Select(diag.Whole("", "SELECT\n\n  upper(c, c)"), catalog.Native)
	require.NoError(t, err)
	q := planRaw(t, &tree.Select{From: []*tree.Table{from}, Items: []tree.Item{{Expr: call.At(parsed.Arms[0].Items[0].Expr.Span)}}})
	_, want := engine.Check(q)
	require.Error(t, want)
	_, err = newEvaluator(q)
	require.Equal(t, want, err)
}

func TestALargeRowIsLeftToSQLiteAndItsLimits(t *testing.T) {
	def := &catalog.Table{Name: "rows", Columns: []catalog.Column{{Name: "c", Type: value.Text}}}
	from := rowsTable(def)
	q := newDirectQuery(planRaw(t, &tree.Select{From: []*tree.Table{from}, Items: slices.Repeat([]tree.Item{{Expr: from.Rows.Read(0)}}, 20)}))
	for size, expected := range map[int]bool{1000: true, 50_000: false, 2_000_000: false} {
		_, ok := q.answer(&row{data: encode(value.String(strings.Repeat("x", size)))})
		require.Equal(t, expected, ok, "%d bytes", size)
	}
}
