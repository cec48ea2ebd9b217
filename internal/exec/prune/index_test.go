package prune_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/condition"
)

// popular is a number of queries from which the values that they test are indexed.
const popular = 20

// keptByIndexAlone evaluates only the bounds of a test that so many queries have.
func (f *fixture) keptByIndexAlone(test *condition.Node, queries int) []int {
	return f.candidates("", condition.Condition{Bounds: condition.New(test).Bounds}, queries)
}

func TestAnIndexChangesNoAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	extremes := []any{nil, math.Inf(-1), math.Inf(1), 0.0, 5.0}
	distributions := map[string]func(i int) any{
		"spread":       func(int) any { return random.Float64() * 10 },
		"few values":   func(int) any { return float64(random.IntN(3) * 5) },
		"increasing":   func(i int) any { return float64(i) / 10 },
		"all the same": func(int) any { return 5.0 },
		"all NULL":     func(int) any { return nil },
		"extremes":     func(int) any { return extremes[random.IntN(len(extremes))] },
	}
	operators := map[string]condition.Comparison{"<": lt, "<=": le, "=": eq, "<>": ne, ">=": ge, ">": gt}

	for name, draw := range distributions {
		t.Run(name, func(t *testing.T) {
			// One pruner takes all the batches, so that it reuses its indexes. The sizes are around a bitmap's word of 64 bits.
			f := newFixture(t, nil)
			n, x := f.column("n"), f.column("x")
			var wheres []string
			var conditions []condition.Condition
			add := func(where string, test *condition.Node) {
				wheres, conditions = append(wheres, where), append(conditions, condition.New(test))
			}
			for operator, c := range operators {
				for _, limit := range []float64{-1, 0, 2.5, 5, 10, 99} {
					where := fmt.Sprintf("x %s %v", operator, limit)
					add(where, compare(x, c, limit))
					add(where+" AND n < 50 OR n > 90", or(and(compare(x, c, limit), compare(n, lt, 50)), compare(n, gt, 90)))
					add(fmt.Sprintf("x %s n - %v", operator, limit), condition.Compare(c, x, apply("-", n, constant(limit))))
				}
			}
			for range 2 * 255 { // so that n has more limits than bins
				conditions = append(conditions, condition.New(compare(n, lt, random.Float64()*100)))
			}
			prepared := f.pruner.Prepare(conditions)
			for _, size := range []int{300, 1, 63, 64, 65, 128} {
				alerts := make([]alert, size)
				for i := range alerts {
					alerts[i] = alert{n: random.IntN(100), x: draw(i)}
				}
				f.load(alerts)
				for i, where := range wheres {
					want := f.matched("", where)
					require.False(t, f.pruner.RulesOutAll(&prepared[i]) && len(want) > 0, "%d alerts: %s", size, where)
					require.Equal(t, want, append([]int{}, f.pruner.Candidates(&prepared[i], "")...), "%d alerts: %s", size, where)
				}
			}
		})
	}
}

// An index that ruled nothing out would change no answer either.
func TestAnIndexRulesAlertsOut(t *testing.T) {
	alerts := make([]alert, 640)
	for i := range alerts {
		alerts[i] = alert{n: 2 * i, x: float64(i), name: fmt.Sprint("ZTF", i)}
	}
	f := newFixture(t, alerts)
	n, x := f.column("n"), f.column("x")
	require.Len(t, f.keptByIndexAlone(compare(x, lt, 100), 1), 640, "one test of a column is not worth an index")
	assert.Len(t, f.keptByIndexAlone(compare(x, lt, 100), popular), 100)
	assert.Len(t, f.keptByIndexAlone(compare(x, eq, 100), popular), 1)
	assert.Len(t, f.keptByIndexAlone(or(compare(x, lt, 100), compare(x, ge, 600)), popular), 140)
	assert.Len(t, f.keptByIndexAlone(condition.Compare(gt, x, apply("-", n, constant(9.5))), popular), 10)
	assert.Len(t, f.keptByIndexAlone(condition.Like(f.column("name"), "ztf63%", false), popular), 11)
}

func TestRulingOutAllUsesOnlyTheIndexesThatAreBuilt(t *testing.T) {
	f := newFixture(t, []alert{{x: 1.0}, {x: 2.0}})
	var conditions []condition.Condition
	for limit := range popular {
		conditions = append(conditions, condition.New(compare(f.column("x"), gt, limit)))
	}
	prepared := f.pruner.Prepare(conditions)
	assert.False(t, f.pruner.RulesOutAll(&prepared[2]))
	assert.Empty(t, f.pruner.Candidates(&prepared[3], ""))
	assert.True(t, f.pruner.RulesOutAll(&prepared[2]))
	assert.False(t, f.pruner.RulesOutAll(&prepared[1]))

	f.load([]alert{{x: 3.0}})
	assert.False(t, f.pruner.RulesOutAll(&prepared[2]))
}

// x <= n + c can hold although x - n is over c, because the sum and the difference round differently.
func TestADifferenceLosesNoAlertByRounding(t *testing.T) {
	for _, base := range []int{1, 2_460_000, 999_999_999, 1 << 50} {
		for _, offset := range []float64{0.1, 0.2, 0.3, 0.7} {
			f := newFixture(t, []alert{{n: base, x: float64(base) + offset}})
			for _, c := range []condition.Comparison{le, eq, ge} {
				test := condition.Compare(c, f.column("x"), apply("+", f.column("n"), constant(offset)))
				assert.Equal(t, []int{0}, f.candidates("", condition.New(test), popular), "%d + %v", base, offset)
			}
		}
	}
}

func TestAColumnThatCannotBeComputedExactlyIsNotIndexed(t *testing.T) {
	f := newFixture(t, []alert{{n: 1}, {n: 1<<53 + 1}})
	assert.Equal(t, []int{0, 1}, f.keptByIndexAlone(compare(apply("abs", f.column("n")), lt, 5), popular))
}
