package statefulplan

import (
	"strconv"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// aggregates has the aggregate functions that work across alerts, by the names that the binder gives them.
var aggregates = map[string]dataflow.Call{
	"count": {Function: dataflow.Count}, "count_distinct": {Function: dataflow.Count, Distinct: true},
	"sum": {Function: dataflow.Sum}, "decimal_sum": {Function: dataflow.Sum}, "total": {Function: dataflow.Total},
	"avg": {Function: dataflow.Average}, "decimal_avg": {Function: dataflow.Average}, "whole_avg": {Function: dataflow.WholeAverage},
	"min": {Function: dataflow.Least}, "decimal_min": {Function: dataflow.Least},
	"max": {Function: dataflow.Greatest}, "decimal_max": {Function: dataflow.Greatest},
	"first_value": {Function: dataflow.FirstValue}, "earliest_by_offset": {Function: dataflow.FirstValue},
	"last_value": {Function: dataflow.LastValue}, "latest_by_offset": {Function: dataflow.LastValue},
	"group_concat": {Function: dataflow.Concatenation}, "string_agg": {Function: dataflow.Concatenation},
	"json_group_array": {Function: dataflow.List}, "collect_list": {Function: dataflow.List},
	"collect_set": {Function: dataflow.List, Distinct: true}, "json_group_object": {Function: dataflow.Object},
	"var_samp": {Function: dataflow.SampleVariance}, "var_pop": {Function: dataflow.Variance},
	"stddev_samp": {Function: dataflow.SampleDeviation}, "stddev_pop": {Function: dataflow.Deviation},
	"median": {Function: dataflow.Percentile, Fraction: 0.5}, "percentile": {Function: dataflow.Percentile},
	"percentile_disc": {Function: dataflow.DiscretePercentile},
	"topk":            {Function: dataflow.Largest}, "topkdistinct": {Function: dataflow.Largest, Distinct: true},
	"histogram": {Function: dataflow.Histogram}, "corr": {Function: dataflow.Correlation},
}

// aggregateCall compiles a call of an aggregate function, and adds its arguments to args.
func (b *block) aggregateCall(call *tree.Expr, args *arguments) dataflow.Call {
	c, known := aggregates[call.Text]
	if !known {
		panic(call.Errorf("%s() is not supported on a stream", call.Text))
	}
	if call.Aggregate.OrderBy != nil {
		panic(call.Errorf("on a stream, %s() takes one value, and no ORDER BY", call.Text))
	}
	c.Distinct = c.Distinct || call.Aggregate.Distinct
	c.Separator = ","
	if call.Args == nil { // count(*)
		c.Column = args.add(filtered(one(), call, c))
		return c
	}
	c.Column = args.add(filtered(b.argument(call.Args[0]), call, c))
	for _, arg := range call.Args[1:] {
		if c.Function == dataflow.Correlation || c.Function == dataflow.Object {
			c.Second, c.SecondType = args.add(b.argument(arg)), arg.Type.Base
		} else {
			setOption(&c, call, arg)
		}
	}
	if c.KeepsNulls && call.Aggregate.Filter != nil {
		panic(call.Aggregate.Filter.Errorf("FILTER is not supported with a %s() that keeps NULL", call.Text))
	}
	return c
}

// argument returns the item for an argument of an aggregate.
func (b *block) argument(e *tree.Expr) item {
	if inner := e.Find(isAggregate); inner != nil {
		panic(inner.Errorf("an aggregate cannot be inside another"))
	}
	return b.in.item(e)
}

// filtered applies the FILTER of a call. It makes the argument NULL for the rows that it rejects, so the function must skip NULL.
func filtered(argument item, call *tree.Expr, c dataflow.Call) item {
	filter := call.Aggregate.Filter
	if filter == nil {
		return argument
	}
	if c.Function == dataflow.List {
		panic(filter.Errorf("FILTER is not supported with %s()", call.Text))
	}
	e := tree.NewOperator(tree.OpCase, filter, argument.expr, tree.Constant(value.Null))
	e.Type = argument.expr.Type
	return item{expr: e, spelling: "CASE WHEN " + spelling(filter) + " THEN " + argument.spelling + " END"}
}

// setOption applies an argument of an aggregate other than its first.
func setOption(c *dataflow.Call, call, arg *tree.Expr) {
	if arg.Kind != tree.Literal || arg.IsNull() {
		panic(call.Errorf("on a stream, %s() takes one value, and any further argument must be a constant", call.Text))
	}
	isTruth := arg.Type.Truth || arg.Type.Base == value.Boolean || needsRow(arg)
	switch v := arg.Value; {
	case v.Kind() == value.KindBlob: // The binder has added the type of the values, which the operator knows already.
	case c.Function == dataflow.Concatenation:
		c.Separator = v.Text()
	case c.Function == dataflow.Average:
		c.Scale = int(v.Int())
	case c.Function == dataflow.Percentile || c.Function == dataflow.DiscretePercentile:
		c.Fraction, _ = strconv.ParseFloat(v.Text(), 64) // The binder has checked it, and it may be a DECIMAL.
	case isTruth: // whether to ignore NULL
		c.KeepsNulls = v.Int() == 0
	default:
		c.Limit = int(v.Int())
	}
}

// resultsTable is the run of columns in which an operator gives the results of its calls.
type resultsTable struct{ rows tree.Relation }

// read returns an expression that reads the result at an index, in place of a part of the query. The index may be the next one.
func (t *resultsTable) read(index int, part *tree.Expr) *tree.Expr {
	if index == len(t.rows.Columns) {
		t.rows.Columns = append(t.rows.Columns, part.Type.Column(""))
	}
	return withType(t.rows.Read(index), part.Type).At(part.Span)
}

func (t *resultsTable) table() table { return tableOf(&t.rows, columnsOf(t.rows.Columns)) }
