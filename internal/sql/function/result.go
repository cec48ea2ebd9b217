package function

import (
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// This file has the rules that give the type of a call from its arguments.

func always(t catalog.Type) func([]Argument) catalog.Type {
	return func([]Argument) catalog.Type { return t }
}

var (
	unknown   = always(catalog.Type{})
	integer   = always(catalog.TypeOf(value.Integer))
	double    = always(catalog.TypeOf(value.Double))
	text      = always(catalog.TypeOf(value.Text))
	binary    = always(catalog.TypeOf(value.Bytes))
	document  = always(catalog.TypeOf(value.JSON))
	timestamp = always(catalog.TypeOf(value.Timestamp))
	date      = always(catalog.TypeOf(value.Date))
	timeOfDay = always(catalog.TypeOf(value.TimeOfDay))
	instant   = always(catalog.Type{Base: value.Timestamp, Detail: catalog.Detail{Zoned: true}})
	truth     = always(catalog.Type{Base: value.Integer, Detail: catalog.Detail{Truth: true}})
)

func first(args []Argument) catalog.Type { return args[0].Type }

// signed is the type of a number after a change of sign.
func signed(args []Argument) catalog.Type {
	switch t := args[0].Type; t.Base {
	case value.Integer, value.Boolean:
		return integer(nil)
	case value.Float, value.Double, value.Decimal:
		return t
	}
	return catalog.Type{}
}

// rounded is the type of a number that SQLite has rounded or added up.
func rounded(args []Argument) catalog.Type {
	switch args[0].Type.Base {
	case value.Integer, value.Boolean:
		return integer(nil)
	case value.Float, value.Double:
		return double(nil)
	}
	return catalog.Type{}
}

// branches is the type of iif(test, yes, test, yes, ..., no).
func branches(args []Argument) catalog.Type {
	var results []Argument
	for i, arg := range args {
		if i%2 == 1 || i == len(args)-1 {
			results = append(results, arg)
		}
	}
	return Common(results)
}

// Common returns the type of a value that may be any of the arguments, as that of coalesce or CASE may. It skips the literal NULL.
// The type is not known unless they agree, or are all exact numbers.
func Common(args []Argument) catalog.Type {
	var common catalog.Type
	seen := false
	for _, arg := range args {
		t := arg.Type
		switch {
		case arg.isNull():
			continue
		case !seen:
			common = t
		case t.Base == value.Decimal || common.Base == value.Decimal:
			common = commonDecimal(common, t)
		case t.Base != common.Base:
			return catalog.Type{}
		case t.String() != common.String():
			common = catalog.TypeOf(t.Base)
		default:
			common.Truth = common.Truth && t.Truth
			common.Zoned = common.Zoned || t.Zoned
		}
		seen = true
	}
	return common
}

// unified is like Common, but takes a mixture of reals and other numbers for reals, and one of timestamps and their spellings for timestamps.
func unified(args []Argument) catalog.Type {
	t := Common(args)
	isTimestamp := func(a Argument) bool { return a.Type.Base == value.Timestamp }
	isTime := func(a Argument) bool {
		return isTimestamp(a) || a.isNull() || readable[time.Time](a.known()) == nil && a.Type.Base == value.Text
	}
	if t.Base == value.Any && slices.ContainsFunc(args, isTimestamp) && !slices.ContainsFunc(args, func(a Argument) bool { return !isTime(a) }) {
		return timestamp(nil)
	}
	isOther := func(a Argument) bool { return !a.isNull() && signed([]Argument{a}).Base == value.Any }
	isReal := func(a Argument) bool { return a.Type.Base == value.Float || a.Type.Base == value.Double }
	if t.Base == value.Any && slices.ContainsFunc(args, isReal) && !slices.ContainsFunc(args, isOther) {
		return double(nil)
	}
	return t
}

// commonDecimal returns a type that holds the values of two types, of which one is a DECIMAL.
func commonDecimal(a, b catalog.Type) catalog.Type {
	const integerDigits = 19
	whole, scale := 0, 0
	for _, t := range []catalog.Type{a, b} {
		switch {
		case t.Base == value.Integer:
			whole = max(whole, integerDigits)
		case t.Base == value.Float || t.Base == value.Double:
			return double(nil)
		case t.Base != value.Decimal:
			return catalog.Type{}
		case t.Precision == 0:
			return t
		default:
			whole, scale = max(whole, t.Precision-t.Scale), max(scale, t.Scale)
		}
	}
	return decimalType(whole+scale, scale)
}

func decimalType(precision, scale int) catalog.Type {
	return catalog.Type{Base: value.Decimal, Detail: catalog.Detail{Precision: min(precision, value.MaxDigits), Scale: scale}}
}

// widened returns a rule for the sum or the mean of a DECIMAL, which has every digit and at least some of them after the point.
func widened(leastScale int) func([]Argument) catalog.Type {
	return func(args []Argument) catalog.Type {
		if args[0].Type.Precision == 0 {
			return catalog.TypeOf(value.Decimal)
		}
		return decimalType(value.MaxDigits, max(args[0].Type.Scale, leastScale))
	}
}
