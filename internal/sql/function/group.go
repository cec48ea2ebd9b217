package function

import (
	"slices"
	"strconv"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// group is the aggregator for functions that need all their rows. It holds a column of values for each argument.
type group struct {
	columns [][]value.Value
	result  func(group) (value.Value, error)
}

func keeping(result func(group) (value.Value, error)) func() catalog.Aggregator {
	return func() catalog.Aggregator { return &group{result: result} }
}

func (g *group) Add(args []value.Value) (int, error) {
	const valueBytes = 32
	if g.columns == nil {
		g.columns = make([][]value.Value, len(args))
	}
	size := 0
	for i, arg := range args {
		size += valueBytes
		if arg.Kind() >= value.KindText {
			size += len(arg.Text())
		}
		g.columns[i] = append(g.columns[i], arg)
	}
	return size, nil
}

func (g *group) Remove([]value.Value) {
	for i := range g.columns {
		g.columns[i] = g.columns[i][1:]
	}
}

func (g *group) Result() (value.Value, error) { return g.result(*g) }

// column returns the values of an argument.
func (g group) column(i int) []value.Value {
	if i >= len(g.columns) {
		return nil
	}
	return g.columns[i]
}

// constant returns an argument that is the same in all rows.
func (g group) constant(i int) value.Value { return lastOf(g.column(i)) }

// present returns a copy of the first argument's values, without those that are NULL.
func (g group) present() []value.Value {
	return slices.DeleteFunc(slices.Clone(g.column(0)), value.Value.IsNull)
}

func lastOf(values []value.Value) value.Value {
	if len(values) == 0 {
		return value.Null
	}
	return values[len(values)-1]
}

// byOffset gives the first or the last value, or an array of them if it is also given their number and their type.
func byOffset(isLast bool) func(group) (value.Value, error) {
	return func(g group) (value.Value, error) {
		isArray := g.constant(max(len(g.columns)-1, 1)).Kind() == value.KindBlob
		all, count, skipsNulls := g.elements(), 1, g.constant(1)
		if isArray {
			count, skipsNulls = int(g.constant(1).Int()), g.constant(2)
		}
		if skipsNulls != value.Int(0) {
			all = slices.DeleteFunc(all, element.isNull)
		}
		if isLast {
			all = all[max(len(all)-count, 0):]
		}
		all = all[:min(count, len(all))]
		if isArray {
			return all.value(), nil
		}
		return lastOf(all.values()), nil
	}
}

func countDistinct(g group) (value.Value, error) {
	values := g.present()
	slices.SortFunc(values, value.Compare)
	return value.Int(int64(len(slices.CompactFunc(values, func(a, b value.Value) bool { return value.Compare(a, b) == 0 })))), nil
}

func extremeDecimal(sign int) func(group) (value.Value, error) {
	return func(g group) (value.Value, error) { return extreme(sign, value.Decimal, g.column(0)), nil }
}

// valueType passes the type of the first argument. It is a blob, so that a planner can tell it from what the user wrote.
func valueType(c *site) []value.Value {
	return []value.Value{value.Blob(held(c.args[0].Type).Base.String())}
}

// valueType returns the type that the function was passed last, if any.
func (g group) valueType() value.Type {
	t, _ := value.ParseType(g.constant(max(len(g.columns)-1, 1)).Text())
	return t
}

// elements returns the values of the first argument.
func (g group) elements() (all array) {
	t := g.valueType()
	for _, v := range g.column(0) {
		all = append(all, element{string(value.AppendJSON(nil, v, t)), v})
	}
	return all
}

func collectList(g group) (value.Value, error) { return g.elements().value(), nil }
func collectSet(g group) (value.Value, error)  { return distinct(g.elements()).value(), nil }

func top(skipsRepeats bool) func(group) (value.Value, error) {
	return func(g group) (value.Value, error) {
		all := slices.DeleteFunc(g.elements(), element.isNull)
		if skipsRepeats {
			all = distinct(all)
		}
		t := g.valueType()
		slices.SortFunc(all, func(a, b element) int { return t.Compare(b.v, a.v) })
		return all[:min(int64(len(all)), g.constant(1).Int())].value(), nil
	}
}

func histogram(g group) (value.Value, error) {
	var o object
	counts := map[string]int{}
	for _, e := range slices.DeleteFunc(g.elements(), element.isNull) {
		key := unquoteJSON(e.raw)
		counts[key]++
		o.set(key, strconv.Itoa(counts[key]))
	}
	slices.Sort(o.keys)
	return o.value(), nil
}
