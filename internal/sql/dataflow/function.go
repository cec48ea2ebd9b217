package dataflow

import "github.com/skysieve/skysieve/internal/data/value"

// Call applies an aggregate function to a column.
type Call struct {
	Function Function
	Column   int
	Distinct bool
	// Separator goes between the values of a Concatenation.
	Separator string
	// Type is the type of the column. Sums and averages of a DECIMAL are exact.
	Type value.Type
	// Scale is the number of digits after the point to which the Average of a DECIMAL is rounded.
	Scale int
	// Fraction, from 0 to 1, says which Percentile or DiscretePercentile is wanted.
	Fraction float64
	// Limit is the number of values that Largest gives. If FirstValue or LastValue has one, it gives an array of so many.
	Limit int
	// KeepsNulls makes FirstValue or LastValue take a NULL as any other value.
	KeepsNulls bool
	// Second is the column of the second argument of a Correlation or an Object, and SecondType is its type.
	Second     int
	SecondType value.Type
}

// OverCall is a Call over a frame: the current row, and earlier rows that have the same values in the columns Keys.
type OverCall struct {
	Call
	Keys []int
	// Preceding is how far back the frame reaches: a number of rows if Rows is set, and otherwise of milliseconds.
	// It is negative if the frame has no bound.
	Preceding int64
	Rows      bool
	// Default is the column whose value Lag gives when there are too few earlier rows.
	Default int
}

// Function is an aggregate function. All but Latest, Lag and List skip NULL values.
type Function uint8

// The aggregate functions.
const (
	Count Function = iota + 1
	Sum
	Total
	Average
	Least
	Greatest
	FirstValue
	LastValue
	// Latest stands for a column that is selected outside any aggregate. It gives the value in the group's latest row.
	Latest
	Lag
	Concatenation
	List
	SampleVariance
	Variance
	SampleDeviation
	Deviation
	// WholeAverage is the average of integers without its fraction, as Flink gives it.
	WholeAverage
	// Percentile interpolates between the two nearest values. The median is the one whose Fraction is 0.5.
	Percentile
	// DiscretePercentile is the first value at or below which that fraction of the values lie.
	DiscretePercentile
	// Largest is an array of the greatest values, the greatest first.
	Largest
	// Histogram is a map from each value to the number of rows that have it.
	Histogram
	// Correlation is Pearson's coefficient of two columns.
	Correlation
	// Object is a JSON object whose members have their names from one column, and their values from another.
	Object
)

// DependsOnOrder reports whether the function's result depends on the order in which rows come.
// That of Latest does only if its rows differ.
func (f Function) DependsOnOrder() bool {
	switch f {
	case FirstValue, LastValue, Lag, Concatenation, List, Object:
		return true
	}
	return false
}
