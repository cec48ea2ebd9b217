package condition

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// These tests check the trees that the builders make. Those of package prune check what the trees keep and rule out.

var stream = &catalog.Stream{Name: "s", Tables: []*catalog.Table{
	{Name: "alerts", Single: true, Columns: []catalog.Column{
		{Name: "n", Type: value.Integer},
		{Name: "x", Type: value.Double},
		{Name: "y", Type: value.Double},
		{Name: "name", Type: value.Text},
		{Name: "seen", Type: value.Timestamp},
		{Name: "fit", Type: value.Double, Feature: &catalog.Feature{Costly: true}},
	}},
	{Name: "points", Columns: []catalog.Column{{Name: "mag", Type: value.Double}}},
	{Name: "hits", Single: true, Lookup: &catalog.Lookup{}, Columns: []catalog.Column{{Name: "list", Type: value.Integer}}},
}}

func column(name string) *Node { return Column(stream, stream.Ref("alerts."+name)) }
func integer(i int64) *Node    { return Constant(value.Int(i)) }
func number(f float64) *Node   { return Constant(value.Real(f)) }
func text(s string) *Node      { return Constant(value.String(s)) }

func countWhere(rowTest *Node) *Node { return Aggregated(stream, 1, rowTest, "count") }

// goFunction returns a function of the stream's own. The builders never call it.
func goFunction(arity int, distance *catalog.Distance) *catalog.Function {
	call := func([]value.Value) (value.Value, error) { panic("a builder called a function") }
	return &catalog.Function{Name: "f", Arity: arity, Returns: value.Double, Call: call, Distance: distance}
}

func TestComparisons(t *testing.T) {
	for _, c := range []struct {
		comparison, opposite, reversed Comparison
		holds                          [3]bool // of 1, 2 and 3, when each is compared with 2
	}{
		{Less, AtLeast, Greater, [3]bool{true, false, false}},
		{AtMost, Greater, AtLeast, [3]bool{true, true, false}},
		{Equal, Unequal, Equal, [3]bool{false, true, false}},
		{Unequal, Equal, Unequal, [3]bool{true, false, true}},
		{AtLeast, Less, AtMost, [3]bool{false, true, true}},
		{Greater, AtMost, Less, [3]bool{false, false, true}},
	} {
		assert.Equal(t, c.opposite, c.comparison.Opposite())
		assert.Equal(t, c.reversed, c.comparison.Reversed())
		for i, want := range c.holds {
			assert.Equal(t, want, c.comparison.Holds(cmp.Compare(i+1, 2)))
		}
	}
}

func TestWhatCannotBeAnsweredExactlyIsLeftToSQLite(t *testing.T) {
	n, x, name := column("n"), column("x"), column("name")
	mixed := Apply("coalesce", n, x)
	require.NotNil(t, mixed)
	for what, node := range map[string]*Node{
		"NULL":                                Constant(value.Null),
		"a blob":                              Constant(value.Blob("a")),
		"a timestamp, which has a collation":  column("seen"),
		"a costly feature":                    column("fit"),
		"a column with many rows":             Column(stream, stream.Ref("points.mag")),
		"a column that depends on the user":   Column(stream, stream.Ref("hits.list")),
		"two constants":                       Compare(Less, integer(1), integer(2)),
		"a text with a number":                Compare(Less, name, integer(1)),
		"a number with a text":                Compare(Equal, n, text("1")),
		"two text columns":                    Compare(Equal, name, name),
		"a real with a large integer":         Compare(Less, x, integer(1<<53+1)),
		"arithmetic on a large integer":       Apply("+", n, integer(1<<53)),
		"arithmetic on a text":                Apply("+", name, integer(1)),
		"the negative of a text":              Negative(text("1")),
		"a quotient that may be of integers":  Apply("/", mixed, integer(2)),
		"the remainder of a real":             Apply("%", x, integer(2)),
		"round with a number of digits":       Apply("round", x, integer(1)),
		"the aggregate min":                   Apply("min", x),
		"an unknown function":                 Apply("unicode", n),
		"a call with an argument of any kind": Call(goFunction(1, nil), mixed),
		"an empty list":                       In(n, nil, false),
		"a list for a real column":            In(x, []*Node{integer(1)}, false),
		"a list with a real":                  In(n, []*Node{integer(1), number(2)}, false),
		"a list with NULL":                    In(n, []*Node{integer(1), Constant(value.Null)}, true),
		"a list with a column":                In(n, []*Node{n}, false),
		"a wildcard inside a pattern":         Like(name, "a%b", false),
		"the wildcard _":                      Like(name, "a_", false),
		"a pattern beyond ASCII":              Like(name, "é%", false),
		"LIKE on a number":                    Like(n, "1%", false),
		"NOCASE beyond ASCII":                 EqualFold(name, "é"),
		"an unknown aggregate":                Aggregated(stream, 1, nil, "median", x),
		"the least text":                      Aggregated(stream, 1, nil, "min", name),
		"the sum of what is not understood":   Aggregated(stream, 1, nil, "sum", nil),
		"a count of what is not understood":   Aggregated(stream, 1, nil, "count", nil),
		"a CASE that gives a text":            Case(Null(x, false), text("a"), NullResult),
		"a CASE whose test is not understood": Case(nil, x, x),
		"at least no rows":                    Some(stream, 1, 0, nil),
	} {
		assert.Nil(t, node, what)
	}
}

func TestAPartThatIsNotUnderstoodSpreadsUpToAnAnd(t *testing.T) {
	test := Compare(Less, column("x"), integer(1))
	for i, node := range []*Node{
		Compare(Less, nil, integer(1)), Compare(Less, column("x"), nil), Null(nil, false), In(nil, []*Node{integer(1)}, false),
		Like(nil, "a", false), EqualFold(nil, "a"), Apply("+", column("x"), nil), Call(goFunction(1, nil), nil), Negative(nil),
		Or(test, nil), And(nil, nil),
	} {
		assert.Nil(t, node, "case %d", i)
	}
	assert.Same(t, test, And(nil, test, nil))
}

// The kinds are those that SQLite's typeof() gives for such expressions.
func TestKindsOfResults(t *testing.T) {
	n, x := column("n"), column("x")
	for expression, c := range map[string]struct {
		node *Node
		want Kind
	}{
		"n / 2":              {Apply("/", n, integer(2)), KindInt},
		"n / 2.0":            {Apply("/", n, number(2)), KindReal},
		"-n":                 {Negative(n), KindInt},
		"floor(n)":           {Apply("floor", n), KindInt},
		"round(n)":           {Apply("round", n), KindReal},
		"max(n, 1, 2)":       {Apply("max", n, integer(1), integer(2)), KindInt},
		"max(n, 1, x)":       {Apply("max", n, integer(1), x), KindMixed},
		"coalesce(x, 0) * x": {Apply("*", Apply("coalesce", x, integer(0)), x), KindReal},
		"2^53 - 1":           {integer(1<<53 - 1), KindInt},
		"2^53":               {integer(1 << 53), KindLargeInt},
		"-(2^53)":            {Negative(integer(1 << 53)), KindLargeInt},
	} {
		assert.Equal(t, c.want, c.node.Kind, expression)
	}
}

func TestOnlyEqualNodesHaveTheSameKey(t *testing.T) {
	build := func() []*Node {
		n, x, y, name := column("n"), column("x"), column("y"), column("name")
		mag := Cell(stream, stream.Ref("points.mag"))
		return []*Node{
			n, x, name,
			Compare(Less, n, integer(1)).Args[0], // n, which may be rounded here
			Apply("-", x, y), Apply("-", y, x), Apply("+", x, y), Call(goFunction(2, nil), x, y),
			Null(name, false), Null(name, true),
			Compare(Less, name, text("a")), Compare(AtMost, name, text("a")), Compare(Less, name, text("b")),
			Compare(Less, n, integer(1<<60)), Compare(Less, n, integer(1<<60+1)),
			In(name, []*Node{text("a"), text("b")}, false), In(name, []*Node{text("a"), text("b")}, true),
			In(name, []*Node{text(`a" "b`)}, false),
			Like(name, "a", false), Like(name, "a", true), Like(name, "a%", false), EqualFold(name, "a"),
			Some(stream, 1, 1, nil), Some(stream, 2, 1, nil),
			Aggregated(stream, 1, nil, "count"), Aggregated(stream, 1, nil, "count", mag),
			Aggregated(stream, 1, nil, "min", mag), Aggregated(stream, 1, nil, "max", mag), Aggregated(stream, 1, nil, "max", Apply("abs", mag)),
			Aggregated(stream, 1, nil, "max", Apply("-", mag, x)), Aggregated(stream, 1, nil, "max", Apply("+", mag, x)),
			countWhere(Compare(Equal, mag, integer(1))), countWhere(Compare(Equal, mag, integer(2))), countWhere(Compare(Unequal, mag, integer(1))),
			countWhere(Compare(Less, mag, x)), countWhere(Compare(Greater, mag, x)), countWhere(Compare(Less, mag, y)),
			countWhere(And(Compare(Less, mag, x), Compare(Less, mag, y))), countWhere(Or(Compare(Less, mag, x), Compare(Less, mag, y))),
		}
	}
	others := build()
	for i, a := range build() {
		require.True(t, a.HasKey(), "node %d", i)
		for j, b := range others {
			assert.Equal(t, i == j, a.Key == b.Key, "nodes %d and %d", i, j)
		}
	}
}

func TestWhatFewQueriesHaveInCommonHasNoKey(t *testing.T) {
	var longList []*Node
	for i := range int64(9) {
		longList = append(longList, integer(i))
	}
	assert.False(t, In(column("n"), longList, false).HasKey())
	assert.False(t, Apply("+", column("x"), integer(1)).HasKey())
	assert.False(t, Apply("abs", Cell(stream, stream.Ref("points.mag"))).HasKey(), "a cell has no single value for an alert")
	assert.False(t, countWhere(Compare(Less, Cell(stream, stream.Ref("points.mag")), integer(19))).HasKey())
	assert.False(t, Aggregated(stream, 2, nil, "count").HasKey(), "the rows depend on the user")
}

func TestAndIsFlatWithTheCheapestTestFirst(t *testing.T) {
	threshold := Compare(Less, column("x"), integer(1))
	call := Compare(Less, Call(goFunction(2, nil), column("x"), integer(1)), integer(1))
	lookup := Some(stream, 2, 1, nil)
	assert.Equal(t, []*Node{threshold, call, lookup}, And(lookup, And(call, threshold)).Args)
}

func TestBoundsHoldOnlyWhatAnIndexCanAnswer(t *testing.T) {
	x, y := column("x"), column("y")
	xBelow1 := Compare(Greater, integer(1), x)
	yAbove2 := Compare(Greater, y, integer(2))
	other := Compare(Less, x, y)
	xBound := []Threshold{{Key: x.Key, Value: x, Comparison: Less, Limit: 1}}
	yBound := []Threshold{{Key: y.Key, Value: y, Comparison: Greater, Limit: 2}}

	assert.Equal(t, Bounds{Thresholds: xBound}, New(And(xBelow1, other)).Bounds)
	assert.Equal(t,
		Bounds{Choices: [][]Bounds{{{Thresholds: xBound}, {Thresholds: yBound}}}},
		New(Or(xBelow1, And(yAbove2, other))).Bounds)
	for i, test := range []*Node{nil, Or(xBelow1, other), Compare(Less, x, y), Compare(Less, Apply("+", x, integer(1)), integer(2))} {
		assert.True(t, New(test).Bounds.Empty(), "case %d", i)
	}
}

func TestALimitOnADistanceGivesABand(t *testing.T) {
	// Both functions measure in units of which 10 make one unit of x. So a distance of at most 20 from 5 leaves x from 3 to 7.
	distance := goFunction(2, &catalog.Distance{Along: [2]int{0, 1}, Scale: 10})
	within := goFunction(3, &catalog.Distance{Along: [2]int{0, 1}, Scale: 10, Limit: 2})
	x := column("x")
	for what, test := range map[string]*Node{
		"distance(x, 5) < 20":  Compare(Less, Call(distance, x, integer(5)), integer(20)),
		"distance(5, x) <= 20": Compare(AtMost, Call(distance, integer(5), x), integer(20)),
		"within(x, 5, 20)":     Compare(Unequal, Call(within, x, integer(5), integer(20)), integer(0)),
	} {
		band := New(test).Bounds.Thresholds
		require.Len(t, band, 2, what)
		assert.Equal(t, []Comparison{AtLeast, AtMost}, []Comparison{band[0].Comparison, band[1].Comparison}, what)
		assert.InDelta(t, 3, band[0].Limit, 1e-5, what)
		assert.InDelta(t, 7, band[1].Limit, 1e-5, what)
		assert.True(t, band[0].Limit < 3 && band[1].Limit > 7, "%s must leave a margin for rounding", what)
	}
	for what, test := range map[string]*Node{
		"distance(x, 5) > 20":  Compare(Greater, Call(distance, x, integer(5)), integer(20)),
		"NOT within(x, 5, 20)": Compare(Equal, Call(within, x, integer(5), integer(20)), integer(0)),
		"within(x, y, 20)":     Compare(Unequal, Call(within, x, column("y"), integer(20)), integer(0)),
		"within(x, 5, y)":      Compare(Unequal, Call(within, x, integer(5), column("y")), integer(0)),
	} {
		assert.True(t, New(test).Bounds.Empty(), what)
	}
}

func TestABloomFilterPassesEveryItemAndFewOthers(t *testing.T) {
	var items []*Node
	for i := range int64(1000) {
		items = append(items, integer(i))
	}
	bloom := In(column("n"), items, false).Bloom
	for _, item := range items {
		require.True(t, bloom.MayContain(Hash(item.Constant)))
	}
	falsePositives := 0
	for i := range int64(64_000) {
		if bloom.MayContain(Hash(value.Int(1000 + i))) {
			falsePositives++
		}
	}
	assert.Less(t, falsePositives, 2000, "about one in 64 is expected")
	assert.Nil(t, In(column("n"), items, true).Bloom, "NOT IN keeps the values that such a filter rules out")
}
