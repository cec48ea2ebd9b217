package sqlrunner_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/sqlrunner"
)

// evaluate has SQLite compute an expression for each pair of x and y.
func evaluate(t *testing.T, expression string, x, y []float64) []value.Value {
	t.Helper()
	columns := []catalog.Column{{Name: "x", Type: value.Double}, {Name: "y", Type: value.Double}}
	pairs := &catalog.Stream{Name: "t", Functions: function.With(), Tables: []*catalog.Table{{Name: "t", Single: true, Columns: columns}}}
	r, err := sqlrunner.New(pairs)
	require.NoError(t, err)
	defer r.Close()
	plan := unplanned(pairs, "SELECT "+expression+" FROM t", "result")
	plan.Raw = true
	q, err := r.Prepare(plan)
	require.NoError(t, err)

	needs := catalog.Needs{}
	needs.AddNamed(pairs, "t.x", "t.y")
	b := batch.New(pairs, needs)
	var alerts []int
	for i := range x {
		alerts = append(alerts, i)
		b.Alerts = append(b.Alerts, batch.Alert{})
		b.Tables[0].Columns[0].Append(value.Real(x[i]))
		b.Tables[0].Columns[1].Append(value.Real(y[i]))
		b.Tables[0].EndAlert(1)
	}
	var results []value.Value
	for part := range q.Run(b, alerts, time.Minute) {
		require.Empty(t, part.Failures)
		for _, row := range part.Rows {
			results = value.Decode(results, string(row.JSON))
		}
	}
	require.Len(t, results, len(x))
	return results
}

func TestMathAgreesWithSQLiteToTheLastBit(t *testing.T) {
	numbers := []float64{math.NaN(), 0, 1, -1, 1e-300, 1e22, -1e300, math.Inf(1)}
	for i := -20; i <= 20; i++ {
		numbers = append(numbers, float64(i)/21, float64(i)*1.37)
	}
	var x, y []float64
	for _, a := range numbers {
		for _, b := range []float64{math.NaN(), 0, 0.4, -2, 3} {
			x = append(x, a)
			y = append(y, b)
		}
	}

	m := sqlrunner.NewMath()
	defer m.Close()
	for expression, compute := range map[string]func(out, x []float64){
		"sin(x)": m.Sin, "cos(x)": m.Cos, "tan(x)": m.Tan,
		"asin(x)": m.Asin, "acos(x)": m.Acos, "atan(x)": m.Atan,
		"exp(x)": m.Exp, "ln(x)": m.Ln, "log10(x)": m.Log10, "log(x)": m.Log10,
		"pow(x, y)": func(out, x []float64) { m.Pow(out, x, y) },
	} {
		got := make([]float64, len(x))
		compute(got, x)
		for i, want := range evaluate(t, expression, x, y) {
			require.Equal(t, want, value.Real(got[i]), "%s for x = %v, y = %v", expression, x[i], y[i])
		}
	}
}
