package function

import (
	"errors"
	"math"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var aggregateRows = ofKind(Aggregate, []row{
	{sig: "sum(DECIMAL)", as: "decimal_sum", gives: widened(0), aggregate: summing(exactSum)},
	{sig: "avg(DECIMAL)", as: "decimal_avg", gives: widened(meanScale), aggregate: summing(exactMean), extra: scaleOfMean},
	{sig: "min(DECIMAL)", as: "decimal_min", gives: first, aggregate: keeping(extremeDecimal(-1))},
	{sig: "max(DECIMAL)", as: "decimal_max", gives: first, aggregate: keeping(extremeDecimal(+1))},
	{
		sig: "avg(integer WHOLE)", as: "whole_avg", gives: integer, aggregate: summing(wholeMean),
		only: flink, differs: "the mean of whole numbers drops its fraction",
	},
	{sig: "count_distinct(x)", gives: integer, aggregate: keeping(countDistinct), doc: "How many different values are not NULL."},
	{
		sig: "stddev_samp(x)", as: "var_samp", only: ksql, gives: double,
		differs: "it gives the variance, and only stddev_sample() gives its square root",
	},
	{
		sig: "stddev_samp(x)", also: "stddev stddev_sample", gives: double, aggregate: spreading(1, math.Sqrt),
		doc: "The standard deviation of a sample, or NULL for fewer than two values.",
	},
	{sig: "stddev_pop(x)", gives: double, aggregate: spreading(0, math.Sqrt), doc: "The standard deviation of a population."},
	{sig: "var_samp(x)", also: "variance", gives: double, aggregate: spreading(1, math.Abs), doc: "The variance of a sample."},
	{sig: "var_pop(x)", gives: double, aggregate: spreading(0, math.Abs), doc: "The variance of a population."},
	{sig: "median(x NUMBER)", gives: double, aggregate: keeping(median), doc: "The middle value, or the mean of the middle two."},
	{
		sig: "percentile(x NUMBER, FRACTION)", also: "percentile_cont", gives: double, aggregate: keeping(percentile),
		doc: "The value that is a fraction of the way through the sorted values, from 0 to 1. It interpolates between two values.",
	},
	{
		sig: "percentile_disc(x NUMBER, FRACTION)", gives: first, aggregate: keeping(discretePercentile),
		doc: "The least value that at least that fraction of the values do not exceed.",
	},
	{
		sig: "corr(x NUMBER, y NUMBER)", also: "correlation", gives: double, aggregate: keeping(correlation),
		doc: "Pearson's coefficient of correlation, over the rows that have both values.",
	},
	{sig: "listagg(x, separator?)", as: "group_concat", gives: text, doc: "Another name for group_concat."},
	{
		sig: "earliest_by_offset(x, skip_nulls TRUTH?)", gives: first, aggregate: keeping(byOffset(false)),
		doc: "The first value that is not NULL. With FALSE, it may be NULL.",
	},
	{sig: "earliest_by_offset(x, n COUNT, skip_nulls TRUTH?)", as: "earliest_by_offset", gives: arrayOfFirst, extra: valueType, doc: "An array of the first n values."},
	{
		sig: "latest_by_offset(x, skip_nulls TRUTH?)", gives: first, aggregate: keeping(byOffset(true)),
		doc: "The last value that is not NULL. With FALSE, it may be NULL.",
	},
	{sig: "latest_by_offset(x, n COUNT, skip_nulls TRUTH?)", as: "latest_by_offset", gives: arrayOfFirst, extra: valueType, doc: "An array of the last n values."},
	{sig: "collect_list(x)", also: "array_agg", gives: arrayOfFirst, aggregate: keeping(collectList), extra: valueType, doc: "An array of the values."},
	{sig: "collect_set(x)", gives: arrayOfFirst, aggregate: keeping(collectSet), extra: valueType, doc: "An array of the different values."},
	{sig: "topk(x, k COUNT)", gives: arrayOfFirst, aggregate: keeping(top(false)), extra: valueType, doc: "An array of the k greatest values, from the greatest down."},
	{sig: "topkdistinct(x, k COUNT)", gives: arrayOfFirst, aggregate: keeping(top(true)), extra: valueType, doc: "Like topk, but without repeats."},
	{
		sig: "histogram(x)", also: "collect", gives: always(catalog.MapOf(integer(nil))), aggregate: keeping(histogram),
		extra: valueType, doc: "A map from each value to how often it occurs.",
	},
})

func ofKind(kind Kind, rows []row) []row {
	for i := range rows {
		rows[i].kind = kind
	}
	return rows
}

// meanScale is the least number of digits after the point in the mean of a DECIMAL.
const meanScale = 6

func scaleOfMean(c *site) []value.Value {
	const unstated = 18
	if t := widened(meanScale)(c.args); t.Precision > 0 {
		return []value.Value{value.Int(int64(t.Scale))}
	}
	return []value.Value{value.Int(unstated)}
}

var errNotANumber = errors.New("a value is not a number")

// exactTotal is the aggregator for functions of an exact sum.
type exactTotal struct {
	sum          decimal.Decimal
	count, scale int64
	result       func(*exactTotal) value.Value
}

func summing(result func(*exactTotal) value.Value) func() catalog.Aggregator {
	return func() catalog.Aggregator { return &exactTotal{result: result} }
}

func (t *exactTotal) Add(args []value.Value) (int, error) {
	if args[0].IsNull() {
		return 0, nil
	}
	d, ok := args[0].Exact()
	if !ok {
		return 0, errNotANumber
	}
	t.sum = t.sum.Add(d)
	t.count++
	if len(args) > 1 {
		t.scale = args[1].Int()
	}
	return 0, nil
}

func (t *exactTotal) Remove(args []value.Value) {
	if d, ok := args[0].Exact(); ok {
		t.sum = t.sum.Sub(d)
		t.count--
	}
}

func (t *exactTotal) Result() (value.Value, error) {
	if t.count == 0 {
		return value.Null, nil
	}
	return t.result(t), nil
}

func exactSum(t *exactTotal) value.Value { return value.Exact(t.sum) }

func exactMean(t *exactTotal) value.Value {
	return value.Exact(t.sum.DivRound(decimal.NewFromInt(t.count), int32(t.scale)))
}

func wholeMean(t *exactTotal) value.Value {
	quotient, _ := t.sum.QuoRem(decimal.NewFromInt(t.count), 0)
	return value.Exact(quotient)
}

// spread is the aggregator for variances. It uses Welford's method, which keeps the digits of large values such as Julian dates.
type spread struct {
	count, mean, squares float64
	// lost is the degrees of freedom that the mean takes.
	lost   float64
	finish func(variance float64) float64
}

func spreading(lost float64, finish func(float64) float64) func() catalog.Aggregator {
	return func() catalog.Aggregator { return &spread{lost: lost, finish: finish} }
}

func (s *spread) Add(args []value.Value) (int, error) {
	x, err := value.Double.Convert(args[0])
	if !x.IsNull() {
		s.move(x.Real(), +1)
	}
	return 0, err
}

func (s *spread) Remove(args []value.Value) {
	if x, _ := value.Double.Convert(args[0]); !x.IsNull() {
		s.move(x.Real(), -1)
	}
}

func (s *spread) move(x, weight float64) {
	s.count += weight
	if s.count == 0 {
		s.mean, s.squares = 0, 0
		return
	}
	before := x - s.mean
	s.mean += weight * before / s.count
	s.squares += weight * before * (x - s.mean)
	if s.count == 1 {
		s.squares = 0
	}
}

func (s *spread) Result() (value.Value, error) {
	if s.count <= s.lost {
		return value.Null, nil
	}
	return value.Real(s.finish(max(s.squares, 0) / (s.count - s.lost))), nil
}
