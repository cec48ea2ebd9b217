package prune_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skysieve/skysieve/internal/sql/condition"
)

func (f *fixture) aggregated(rowTest *condition.Node, name string, args ...*condition.Node) *condition.Node {
	return condition.Aggregated(f.stream, pointsTable, rowTest, name, args...)
}

func TestAggregates(t *testing.T) {
	f := newFixture(t, []alert{
		{x: 18.0},
		{x: 18.0, mags: []any{nil}},
		{x: 18.0, mags: []any{17.0}},
		{x: 16.0, mags: []any{nil, 21.0, 17.0}},
		{x: 19.0, mags: []any{17.0, nil, 18.0, 19.0}},
	})
	mag := f.cell("points.mag")
	f.expect("(SELECT count(*) FROM points) = 1", compare(f.aggregated(nil, "count"), eq, 1), 1, 2)
	f.expect("(SELECT count(mag) FROM points) = 0", compare(f.aggregated(nil, "count", mag), eq, 0), 0, 1)
	f.expect("(SELECT min(mag) FROM points) = 17", compare(f.aggregated(nil, "min", mag), eq, 17), 2, 3, 4)
	f.expect("(SELECT max(mag) FROM points) < 20", compare(f.aggregated(nil, "max", mag), lt, 20), 2, 4)
	f.expect("(SELECT avg(mag) FROM points) = 19", compare(f.aggregated(nil, "avg", mag), eq, 19), 3)
	f.expect("(SELECT sum(mag) FROM points) IS NULL", condition.Null(f.aggregated(nil, "sum", mag), false), 0, 1)
	f.expect("(SELECT total(mag) FROM points) = 0", compare(f.aggregated(nil, "total", mag), eq, 0), 0, 1)

	brighter := condition.Compare(lt, mag, f.column("x"))
	f.expect("(SELECT sum(mag) FROM points WHERE mag < x) = 35", compare(f.aggregated(brighter, "sum", mag), eq, 35), 4)
	f.expect("(SELECT count(*) FROM points WHERE mag < x AND mag > 17.5) = 0",
		compare(f.aggregated(and(brighter, compare(mag, gt, 17.5)), "count"), eq, 0), 0, 1, 2, 3)
}

// The sign of a sum of numbers that nearly cancel depends on every step of rounding.
func TestSumsAgreeWithSQLiteToTheLastBit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	numbers := []float64{0.1, 0.2, 0.3, 1, 1e-30, 1e16, 1e30, 1e100, 1.7e308}
	alerts := []alert{{mags: []any{math.Inf(1), 1.0}}, {mags: []any{math.Inf(1), math.Inf(-1)}}}
	for range 500 {
		var mags []any
		for range 1 + random.IntN(6) {
			x := numbers[random.IntN(len(numbers))]
			mags = append(mags, x, -x*(1+float64(random.IntN(2))*1e-16))
		}
		mags = append(mags, numbers[random.IntN(5)]*float64(random.IntN(3)-1))
		random.Shuffle(len(mags), func(i, j int) { mags[i], mags[j] = mags[j], mags[i] })
		alerts = append(alerts, alert{mags: mags})
	}
	f := newFixture(t, alerts)
	for _, name := range []string{"sum", "total", "avg"} {
		for _, limit := range []float64{-0.1, 0, 0.1, 0.3, 1} {
			for operator, c := range map[string]condition.Comparison{"<": lt, "=": eq, ">": gt} {
				where := fmt.Sprintf("(SELECT %s(mag) FROM points) %s %v", name, operator, limit)
				assert.Equal(t, f.matched("", where), f.kept("", compare(f.aggregated(nil, name, f.cell("points.mag")), c, limit)), where)
			}
		}
	}
}

func TestAnAggregateThatIsNotExactIsLeftToSQLite(t *testing.T) {
	f := newFixture(t, []alert{{n: 1<<53 + 2, mags: []any{1.0}}, {n: 1, mags: []any{1.0}}})
	mag, n := f.cell("points.mag"), f.column("n")
	isOdd := condition.Compare(eq, apply("%", n, constant(2)), mag)
	f.expectLeftToSQLite("(SELECT count(*) FROM points WHERE n % 2 = mag) = 0", compare(f.aggregated(isOdd, "count"), eq, 0), 0)

	// The second test finds the rows that the first has left for all queries.
	isSmall := condition.Compare(lt, apply("abs", n), mag)
	for range 2 {
		none := f.aggregated(and(isSmall, compare(mag, gt, 0)), "count")
		f.expectLeftToSQLite("(SELECT count(*) FROM points WHERE abs(n) < mag AND mag > 0) = 0", compare(none, eq, 0), 0, 1)
	}
}

func TestFiltersShareAnAggregateAndCommonRows(t *testing.T) {
	calls := 0
	f := newFixture(t, []alert{{mags: []any{1.0, 2.0, 2.0}}, {mags: []any{3.0}}})
	mag := f.cell("points.mag")
	call := func() *condition.Node { return condition.Call(identity("f", &calls), mag) }
	assert.Equal(t, []int{0}, f.kept("ann", compare(f.aggregated(nil, "max", call()), lt, 3)))
	assert.Equal(t, []int{1}, f.kept("bob", compare(f.aggregated(nil, "max", call()), gt, 2)))
	assert.Equal(t, 4, calls, "once for each row")

	someAbove := func(limit float64) *condition.Node {
		return condition.Some(f.stream, pointsTable, 1, and(compare(call(), ne, 2), compare(mag, gt, limit)))
	}
	assert.Equal(t, []int{0, 1}, f.kept("ann", someAbove(0.5)))
	assert.Equal(t, []int{1}, f.kept("bob", someAbove(1.5)))
	assert.Equal(t, 8, calls)

	f.load([]alert{{mags: []any{4.0}}, {mags: []any{2.0}}})
	assert.Equal(t, []int{0}, f.kept("bob", someAbove(1.5)))
}

func TestCase(t *testing.T) {
	f := newFixture(t, []alert{{n: 1, x: 5.0}, {n: 2, x: 5.0}, {n: 3, x: 1.0}, {n: 1, x: 1.0}, {x: 5.0}})
	n, x := f.column("n"), f.column("x")
	chosen := condition.Case(compare(n, eq, 1), x, compare(n, lt, 3), constant(0), condition.NullResult)
	f.expect("CASE WHEN n = 1 THEN x WHEN n < 3 THEN 0 END < 2", compare(chosen, lt, 2), 1, 3)
	f.expect("CASE WHEN n = 1 THEN x WHEN n < 3 THEN 0 END IS NULL", condition.Null(chosen, false), 2, 4)

	f.load([]alert{{n: 1<<53 + 2}, {n: 1}})
	isEven := condition.Case(compare(apply("%", n, constant(2)), eq, 1), constant(0), constant(1))
	f.expectLeftToSQLite("CASE WHEN n % 2 = 1 THEN 0 ELSE 1 END", compare(isEven, ne, 0), 0)
}
