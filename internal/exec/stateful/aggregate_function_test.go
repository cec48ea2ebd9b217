package stateful

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// Each call is given the same rows in three ways: plainly, in two parts that are merged, and among rows that are retracted.
func TestAggregatesGiveTheirResultsWhenMergedOrRetracted(t *testing.T) {
	const long = "12345678901234567890.1"
	i, f, s := value.Int, value.Real, value.String
	rows := [][]value.Value{
		{i(4), f(0.1), s("a"), i(2)},
		{value.Null, f(0.2), s("b"), i(9)},
		{i(-15), s(long), s("c"), i(1)},
		{i(4), value.Null, value.Null, i(3)},
		{i(1), s("2" + long), s("e"), i(2)},
	}
	retracted := []value.Value{i(77), f(0.7), s("z"), i(5)}
	for name, c := range map[string]struct {
		call     dataflow.Call
		expected value.Value
	}{
		"whole average":       {dataflow.Call{Function: dataflow.WholeAverage}, i(-1)},
		"median":              {dataflow.Call{Function: dataflow.Percentile, Fraction: 0.5}, f(2.5)},
		"distinct median":     {dataflow.Call{Function: dataflow.Percentile, Fraction: 0.5, Distinct: true}, f(1)},
		"percentile":          {dataflow.Call{Function: dataflow.Percentile, Fraction: 0.25}, f(-3)},
		"discrete percentile": {dataflow.Call{Function: dataflow.DiscretePercentile, Fraction: 0.5}, i(1)},
		"largest":             {dataflow.Call{Function: dataflow.Largest, Limit: 3}, s("[4,4,1]")},
		"largest distinct":    {dataflow.Call{Function: dataflow.Largest, Limit: 2, Distinct: true}, s("[4,1]")},
		"histogram":           {dataflow.Call{Function: dataflow.Histogram}, s(`{"-15":1,"1":1,"4":2}`)},
		"maximum":             {dataflow.Call{Function: dataflow.Greatest}, i(4)},
		"first":               {dataflow.Call{Function: dataflow.FirstValue}, i(4)},
		"last":                {dataflow.Call{Function: dataflow.LastValue}, i(1)},
		"first two":           {dataflow.Call{Function: dataflow.FirstValue, Limit: 2, KeepsNulls: true}, s("[4,null]")},
		"last two":            {dataflow.Call{Function: dataflow.LastValue, Limit: 2}, s("[4,1]")},
		"set":                 {dataflow.Call{Function: dataflow.List, Distinct: true}, s("[4,null,-15,1]")},
		"concatenation":       {dataflow.Call{Function: dataflow.Concatenation, Column: 2, Separator: "+"}, s("a+b+c+e")},
		"object":              {dataflow.Call{Function: dataflow.Object, Column: 2}, s(`{"a":4,"b":null,"c":-15,"e":1}`)},
		"correlation":         {dataflow.Call{Function: dataflow.Correlation, Second: 3}, f(19 / 22.315913604421397)},
		"exact sum":           {dataflow.Call{Function: dataflow.Sum, Column: 1, Type: value.Decimal}, s("224691357802469135780.5")},
		"exact average":       {dataflow.Call{Function: dataflow.Average, Column: 1, Type: value.Decimal, Scale: 2}, s("56172839450617283945.13")},
		"exact maximum":       {dataflow.Call{Function: dataflow.Greatest, Column: 1, Type: value.Decimal}, s("2" + long)},
	} {
		plain, retracting := newAggregateFunction(c.call, false), newAggregateFunction(c.call, true)
		var whole, changed accumulator
		var parts [2]accumulator
		for index, values := range rows {
			plain.add(&whole, argumentOf(&c.call, values), 0, accumulate)
			plain.add(&parts[index/3], argumentOf(&c.call, values), 0, accumulate)
			retracting.add(&changed, argumentOf(&c.call, retracted), 0, accumulate)
			retracting.add(&changed, argumentOf(&c.call, values), 0, accumulate)
		}
		plain.merge(&parts[0], &parts[1])
		for range rows {
			retracting.add(&changed, argumentOf(&c.call, retracted), 0, retract)
		}
		for _, got := range []value.Value{plain.result(&whole), plain.result(&parts[0]), retracting.result(&changed)} {
			if c.expected.Kind() == value.KindReal {
				require.InDelta(t, c.expected.Real(), got.Real(), 1e-9, name)
			} else {
				require.Equal(t, c.expected, got, name)
			}
		}
	}
}

func TestMaximumThatAnEarlierReleaseStoredCanBeRetracted(t *testing.T) {
	f := newAggregateFunction(dataflow.Call{Function: dataflow.Greatest}, true)
	acc := accumulator{N: 2, Value: encode(value.Int(9)), Seen: map[string]int64{encode(value.Int(9)): 2, encode(value.Int(3)): 1}}
	require.Equal(t, value.Int(9), f.result(&acc))
	for _, remains := range []int64{9, 3} {
		f.add(&acc, value.Int(9), 0, retract)
		require.Equal(t, value.Int(remains), f.result(&acc))
	}
}

func TestSortedValuesEqualASortedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var values sortedValues
	var model []int64
	bytes := 0
	for range 5000 {
		v := random.Int64N(4000)
		model = append(model, v)
		bytes += values.add(value.Integer, value.Int(v), 1)
	}
	for _, v := range model[2000:] {
		bytes += values.add(value.Integer, value.Int(v), -1)
	}
	for i, v := range slices.Sorted(slices.Values(model[:2000])) {
		require.Equal(t, v, values.at(int64(i)).Int())
	}
	for _, v := range model[:2000] {
		bytes += values.add(value.Integer, value.Int(v), -1)
	}
	require.Zero(t, bytes)
	require.Empty(t, values.Blocks)
}

func TestGroupStaysSmallIfMemoryIsShort(t *testing.T) {
	const values = 2 * maxSeenValues
	calls := []dataflow.Call{{Function: dataflow.Count, Column: 1, Distinct: true}, {Function: dataflow.Sum, Column: 1, Distinct: true}}
	for _, retracts := range []bool{false, true} {
		r := newRig(t, &dataflow.Aggregate{Keys: 1, Calls: calls, Retracts: retracts}, 1000, false)
		r.runtime.opts.StateBytes = 6 << 20
		var rows, deletes []row
		for id := range int64(2 * values) {
			rows = append(rows, keyed(id, 0, 7, id%values))
			deletes = append(deletes, keyed(id, 0))
		}
		r.send(0, rows...)
		r.failOver()
		require.Equal(t, [][]int64{{values, values * (values - 1) / 2}}, r.current())
		group := r.node.op.(*groupAggregate).Groups.get(encode(value.Int(7)))
		require.Len(t, group.Value.Folds[0].Seen, maxSeenValues)

		if retracts {
			r.send(0, deletes[:len(deletes)-1]...)
			require.Equal(t, [][]int64{{1, values - 1}}, r.current())
			r.send(0, deletes[len(deletes)-1])
		}
		r.advance(2000)
		require.Empty(t, r.current())
		require.Zero(t, r.runtime.Size())
	}
}
