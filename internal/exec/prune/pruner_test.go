package prune_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
)

const (
	lt, le = condition.Less, condition.AtMost
	eq, ne = condition.Equal, condition.Unequal
	gt, ge = condition.Greater, condition.AtLeast
)

var (
	and   = condition.And
	or    = condition.Or
	apply = condition.Apply
)

func TestTheZeroConditionKeepsEveryAlert(t *testing.T) {
	f := newFixture(t, []alert{{}, {}, {}})
	assert.Equal(t, []int{0, 1, 2}, f.candidates("", condition.Condition{}, 1))
}

func TestAnEmptyBatchHasNoCandidates(t *testing.T) {
	f := newFixture(t, nil)
	f.expect("x < 1", compare(f.column("x"), lt, 1))
}

func TestComparisonsOfNumbers(t *testing.T) {
	f := newFixture(t, []alert{{n: 2, x: 1.0}, {n: 2, x: 2.0}, {n: 2, x: 3.0}, {n: 2}})
	n, x := f.column("n"), f.column("x")
	f.expect("x < 2", compare(x, lt, 2), 0)
	f.expect("x <= 2", compare(x, le, 2), 0, 1)
	f.expect("x = 2", compare(x, eq, 2), 1)
	f.expect("x <> 2", compare(x, ne, 2), 0, 2)
	f.expect("x >= 2", compare(x, ge, 2), 1, 2)
	f.expect("x > 2", compare(x, gt, 2), 2)
	f.expect("2 > x", condition.Compare(gt, constant(2), x), 0)
	f.expect("x >= n", condition.Compare(ge, x, n), 1, 2)
	f.expect("-x < -2.5", condition.Compare(lt, condition.Negative(x), condition.Negative(constant(2.5))), 2)
}

func TestAndAndOr(t *testing.T) {
	f := newFixture(t, []alert{{n: 1, x: 1.0}, {n: 1, x: 5.0}, {n: 2, x: 1.0}, {n: 2, x: 5.0}, {x: 1.0}, {n: 3}})
	n, x := f.column("n"), f.column("x")
	f.expect("n = 1 AND x < 2", and(compare(n, eq, 1), compare(x, lt, 2)), 0)
	f.expect("n = 2 OR x < 2", or(compare(n, eq, 2), compare(x, lt, 2)), 0, 2, 3, 4)
	f.expect("n = 9 OR x > 9", or(compare(n, eq, 9), compare(x, gt, 9)))
	f.expect("n = 3 OR x > 2 AND (n = 1 OR n = 9)",
		or(compare(n, eq, 3), and(compare(x, gt, 2), or(compare(n, eq, 1), compare(n, eq, 9)))), 1, 5)
}

func TestNullPassesOnlyIsNull(t *testing.T) {
	f := newFixture(t, []alert{{}, {n: 0, x: 0.0, name: ""}})
	for _, name := range []string{"n", "x", "name"} {
		f.expect(name+" IS NULL", condition.Null(f.column(name), false), 0)
		f.expect(name+" IS NOT NULL", condition.Null(f.column(name), true), 1)
	}
	n, x, name := f.column("n"), f.column("x"), f.column("name")
	f.expect("n NOT IN (7)", condition.In(n, constants(7), true), 1)
	f.expect("name <> 'a'", compare(name, ne, "a"), 1)
	f.expect("name NOT LIKE 'a%'", condition.Like(name, "a%", true), 1)
	f.expect("x * 0 = 0", compare(apply("*", x, constant(0)), eq, 0), 1)
	f.expect("pow(x, 0) = 1", compare(apply("pow", x, constant(0)), eq, 1), 1)
	f.expect("max(x, 5) = 5", compare(apply("max", x, constant(5)), eq, 5), 1)
	f.expect("coalesce(x, n, 5) = 5", compare(apply("coalesce", x, n, constant(5)), eq, 5), 0)
	f.expect("ln(x) IS NULL", condition.Null(apply("ln", x), false), 0, 1)
}

func TestIntegersThatAFloatCannotHold(t *testing.T) {
	// As float64, 2^53 + 1 is the same number as 2^53.
	f := newFixture(t, []alert{{n: 5}, {n: 1 << 53}, {n: 1<<53 + 1}, {n: -1<<53 - 1}, {}})
	n := f.column("n")
	f.expect("n = 9007199254740993", compare(n, eq, 1<<53+1), 2)
	f.expect("n <> 9007199254740993", compare(n, ne, 1<<53+1), 0, 1, 3)
	f.expect("n > 9007199254740992", compare(n, gt, 1<<53), 2)
	f.expect("n < -9007199254740992", compare(n, lt, -1<<53), 3)
	f.expect("n IN (5, 9007199254740992)", condition.In(n, constants(5, 1<<53), false), 0, 1)

	// Rounding cannot change these answers.
	f.expect("n > 100", compare(n, gt, 100), 1, 2)
	f.expect("n IS NULL", condition.Null(n, false), 4)

	f.expectLeftToSQLite("n % 2 = 1", compare(apply("%", n, constant(2)), eq, 1), 0, 2)
	f.expectLeftToSQLite("n > 9007199254740992.0", compare(n, gt, float64(1<<53)), 2)
}

func TestAProductThatAFloatCannotHoldIsLeftToSQLite(t *testing.T) {
	f := newFixture(t, []alert{{n: 2}, {n: 1<<30 + 1}})
	square := apply("*", f.column("n"), f.column("n"))
	f.expectLeftToSQLite("n * n % 2 = 1", compare(apply("%", square, constant(2)), eq, 1), 1)
}

func TestDivision(t *testing.T) {
	f := newFixture(t, []alert{{n: 7, x: 7.0}, {n: -7, x: -7.0}, {n: 6, x: 6.0}, {n: 0, x: 0.0}, {}})
	n, x := f.column("n"), f.column("x")
	f.expect("n / 2 = 3", compare(apply("/", n, constant(2)), eq, 3), 0, 2)
	f.expect("n / 2 = -3", compare(apply("/", n, constant(2)), eq, -3), 1)
	f.expect("n / 2.0 = 3", compare(apply("/", n, constant(2.0)), eq, 3), 2)
	f.expect("x / 2 = 3.5", compare(apply("/", x, constant(2)), eq, 3.5), 0)
	f.expect("n % 4 = -3", compare(apply("%", n, constant(4)), eq, -3), 1)

	// A division by zero is NULL, and not infinite.
	f.expect("1 / x > 0", compare(apply("/", constant(1), x), gt, 0), 0, 2)
	f.expect("1 / n IS NULL", condition.Null(apply("/", constant(1), n), false), 3, 4)
	f.expect("1 % n IS NULL", condition.Null(apply("%", constant(1), n), false), 3, 4)
}

func TestANegativePowerOfZeroIsLeftToSQLite(t *testing.T) {
	// As float64, 0 * -1 is -0, and its inverse is minus infinity. SQLite multiplies integers, which have no -0.
	f := newFixture(t, []alert{{n: 0}, {n: 2}})
	inverse := apply("pow", apply("*", f.column("n"), constant(-1)), constant(-1))
	f.expectLeftToSQLite("pow(n * -1, -1) > 0", compare(inverse, gt, 0), 0)
}

func TestBuiltinsAgreeWithSQLite(t *testing.T) {
	alerts := []alert{{}}
	for _, x := range []float64{-200, -2.5, -0.9, -0.5, 0, 0.1, 0.49999999999999994, 0.5, 0.9, 1, 1.5, 2.5, 4, 100, 1e17} {
		alerts = append(alerts, alert{x: x})
	}
	f := newFixture(t, alerts)
	x := f.column("x")
	expressions := map[string]*condition.Node{"x - pi()": apply("-", x, apply("pi")), "x + x": apply("+", x, x)}
	for _, name := range strings.Fields("abs floor ceil ceiling round sqrt radians degrees sin cos tan asin acos atan exp ln log log10") {
		expressions[name+"(x)"] = apply(name, x)
	}
	for _, name := range strings.Fields("pow power min max coalesce ifnull") {
		expressions[name+"(x, 1.5)"] = apply(name, x, constant(1.5))
	}
	for sql, expression := range expressions {
		for _, limit := range []float64{-2.5, -1, 0, 0.25, 0.5, 1, 1.5, 2, 3, 50} {
			where := fmt.Sprintf("%s <= %v", sql, limit)
			assert.Equal(t, f.matched("", where), f.kept("", compare(expression, le, limit)), where)
		}
	}
}

func TestTexts(t *testing.T) {
	f := newFixture(t, []alert{{name: "SN"}, {name: "sn"}, {name: "SN Ia"}, {name: "S"}, {name: "SN\x00x"}, {name: "ſn"}})
	name := f.column("name")
	f.expect("name = 'SN'", compare(name, eq, "SN"), 0)
	f.expect("name < 'SN '", compare(name, lt, "SN "), 0, 3, 4)
	f.expect("name IN ('sn', 'S', 'x')", condition.In(name, constants("sn", "S", "x"), false), 1, 3)
	f.expect("name NOT IN ('sn', 'S')", condition.In(name, constants("sn", "S"), true), 0, 2, 4, 5)

	// SQLite ignores the case of ASCII letters only, and its LIKE stops at a NUL.
	f.expect("name = 'Sn' COLLATE NOCASE", condition.EqualFold(name, "Sn"), 0, 1)
	f.expect("name LIKE 'Sn'", condition.Like(name, "Sn", false), 0, 1, 4)
	f.expect("name NOT LIKE 'Sn'", condition.Like(name, "Sn", true), 2, 3, 5)
	f.expect("name LIKE 'sN%'", condition.Like(name, "sN%", false), 0, 1, 2, 4)
}

func TestALongList(t *testing.T) {
	f := newFixture(t, []alert{{n: 0}, {n: 1}, {n: 998}, {n: 999}, {n: 1000}, {}})
	var evens []*condition.Node
	for i := 0; i < 1000; i += 2 {
		evens = append(evens, constant(i))
	}
	assert.Equal(t, []int{0, 2}, f.kept("", condition.In(f.column("n"), evens, false)))
	assert.Equal(t, []int{1, 3, 4}, f.kept("", condition.In(f.column("n"), evens, true)))
}

func TestAStreamsOwnFunctions(t *testing.T) {
	isInt := &catalog.Function{Name: "is_int", Arity: 1, Returns: value.Boolean, Call: func(args []value.Value) (value.Value, error) {
		return value.Bool(args[0].Kind() == value.KindInt), nil
	}}
	seconds := &catalog.Function{Name: "seconds", Returns: value.Integer, Clock: func(now time.Time) value.Value {
		return value.Int(now.Unix())
	}}
	shout := &catalog.Function{Name: "shout", Arity: 1, Returns: value.Text, Folds: true, Call: func(args []value.Value) (value.Value, error) {
		return value.String(strings.ToUpper(args[0].Text())), nil
	}}
	f := newFixture(t, []alert{{n: 1, x: 1.0, name: "sn"}, {name: "Sn"}, {n: 1, name: "agn"}}, isInt, seconds, shout)
	f.expect("is_int(n) = 1", compare(condition.Call(isInt, f.column("n")), eq, 1), 0, 2)
	f.expect("is_int(x) = 1", compare(condition.Call(isInt, f.column("x")), eq, 1))
	f.expect("seconds() >= 1", compare(condition.Call(seconds), ge, 1), 1, 2)
	f.expect("shout(name) = 'SN'", compare(condition.Call(shout, f.column("name")), eq, "SN"), 0, 1)
}

func TestAFunctionThatMisbehavesRulesNothingOut(t *testing.T) {
	for what, call := range map[string]func([]value.Value) (value.Value, error){
		"an error": func([]value.Value) (value.Value, error) { return value.Int(0), errors.New("no") },
		"a blob":   func([]value.Value) (value.Value, error) { return value.Blob("0"), nil },
		"a panic":  func([]value.Value) (value.Value, error) { panic("no") },
	} {
		f := newFixture(t, []alert{{n: 1, name: "a"}, {n: 2, name: "b"}})
		ofNumber := condition.Call(&catalog.Function{Name: "f", Arity: 1, Call: call}, f.column("n"))
		ofText := condition.Call(&catalog.Function{Name: "g", Arity: 1, Call: call, Folds: true}, f.column("name"))
		assert.Equal(t, []int{0, 1}, f.kept("", compare(ofNumber, eq, 9)), what)
		assert.Equal(t, []int{0, 1}, f.kept("", compare(ofText, eq, "z")), what)
	}
}

func TestAFeatureThatPanicsAffectsOnlyTheConditionsThatReadIt(t *testing.T) {
	f := newFixture(t, []alert{{n: 1, mags: []any{1.0}}, {n: 50, mags: []any{1.0, 1.0}}})
	f.expect("inverse < 10", compare(f.column("inverse"), lt, 10), 1)

	f.load([]alert{{n: 1, mags: []any{1.0}}, {n: 0, mags: []any{1.0, 1.0}}})
	inSome := condition.Some(f.stream, pointsTable, 1, condition.Compare(gt, f.cell("points.mag"), f.column("inverse")))
	assert.Equal(t, []int{0, 1}, f.kept("", inSome))
	assert.Equal(t, []int{0, 1}, f.kept("", compare(f.column("inverse"), lt, 10)))
	f.expect("n = 0", compare(f.column("n"), eq, 0), 1)
}

func TestSome(t *testing.T) {
	f := newFixture(t, []alert{
		{x: 18.0},
		{x: 18.0, mags: []any{17.0}},
		{x: 16.0, mags: []any{17.0, 21.0}},
		{x: 20.0, mags: []any{17.0, nil, 18.0, 19.0}},
		{x: 18.0, mags: []any{nil}},
	})
	mag := f.cell("points.mag")
	expectSome := func(minRows int, where string, rowTest *condition.Node, want ...int) {
		t.Helper()
		sql := fmt.Sprintf("(SELECT count(*) FROM points WHERE %s) >= %d", where, minRows)
		f.expect(sql, condition.Some(f.stream, pointsTable, minRows, rowTest), want...)
	}
	expectSome(1, "1", nil, 1, 2, 3, 4)
	expectSome(2, "1", nil, 2, 3)
	expectSome(1, "mag < 20", compare(mag, lt, 20), 1, 2, 3)
	expectSome(2, "mag < 20", compare(mag, lt, 20), 3) // the rows of different alerts do not add up
	expectSome(4, "mag < 20", compare(mag, lt, 20))
	expectSome(1, "mag IS NULL", condition.Null(mag, false), 3, 4)
	expectSome(1, "mag < x", condition.Compare(lt, mag, f.column("x")), 1, 3)
	expectSome(1, "mag > 17 AND mag < 21", and(compare(mag, gt, 17), compare(mag, lt, 21)), 3) // one row must pass both
	expectSome(2, "mag = 17 OR mag > 20", or(compare(mag, eq, 17), compare(mag, gt, 20)), 2)
}

func TestSomeReadsTheRightAlertWhenThereAreAsManyRowsAsAlerts(t *testing.T) {
	f := newFixture(t, []alert{{x: 0.0}, {x: 9.0, mags: []any{5.0, 5.0}}})
	rowTest := condition.Compare(lt, f.cell("points.mag"), f.column("x"))
	f.expect("(SELECT count(*) FROM points WHERE mag < x) >= 2", condition.Some(f.stream, pointsTable, 2, rowTest), 1)
}
