package function

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/value"
)

// unstatedScale is how many digits after the point a quotient keeps, if its type has no size.
const unstatedScale = 18

// decimalOperator computes with two numbers, to a scale. It reports false if there is no result.
type decimalOperator func(x, y decimal.Decimal, scale int32) (decimal.Decimal, bool)

var decimalOperators = map[string]decimalOperator{
	"decimal_add":      func(x, y decimal.Decimal, _ int32) (decimal.Decimal, bool) { return x.Add(y), true },
	"decimal_subtract": func(x, y decimal.Decimal, _ int32) (decimal.Decimal, bool) { return x.Sub(y), true },
	"decimal_multiply": func(x, y decimal.Decimal, _ int32) (decimal.Decimal, bool) { return x.Mul(y), true },
	"decimal_divide": func(x, y decimal.Decimal, scale int32) (decimal.Decimal, bool) {
		if y.IsZero() {
			return y, false
		}
		return x.DivRound(y, scale), true
	},
	"decimal_remainder": func(x, y decimal.Decimal, _ int32) (decimal.Decimal, bool) {
		if y.IsZero() {
			return y, false
		}
		_, remainder := x.QuoRem(y, 0)
		return remainder, true
	},
}

// shortOperator is a decimalOperator for short numbers. It reports false if its result is not short.
type shortOperator func(x, y value.ShortDecimal) (value.ShortDecimal, bool)

var shortOperators = map[string]shortOperator{
	"decimal_add":      value.ShortDecimal.Add,
	"decimal_subtract": value.ShortDecimal.Sub,
	"decimal_multiply": value.ShortDecimal.Mul,
}

// onShortDecimals puts a short operator, which may be nil, before a function from onDecimals. That gets the numbers that are left.
func onShortDecimals(compute shortOperator, otherwise implementation) implementation {
	if compute == nil {
		return otherwise
	}
	return func(args []value.Value) (value.Value, error) {
		x, isXShort := args[0].Short()
		y, isYShort := args[1].Short()
		hasSize := args[2].Int() > 0
		if !isXShort || !isYShort || !hasSize {
			return otherwise(args)
		}
		result, isShort := compute(x, y)
		if isShort {
			result, isShort = result.Fit(value.MaxDigits, int(args[3].Int()))
		}
		if !isShort {
			return otherwise(args)
		}
		return result.Value(), nil
	}
}

var errDecimalOverflow = fmt.Errorf("the result has more than the %d digits that a DECIMAL can hold", value.MaxDigits)

// onDecimals makes a function that takes two numbers, and the precision and the scale of the result. Division by zero gives NULL.
func onDecimals(compute decimalOperator) implementation {
	return func(args []value.Value) (value.Value, error) {
		if args[1].IsNull() {
			return value.Null, nil
		}
		x, isX := args[0].Exact()
		y, isY := args[1].Exact()
		if !isX || !isY {
			return value.Null, errNotANumber
		}
		hasSize, scale := args[2].Int() > 0, int32(args[3].Int())
		if !hasSize {
			scale = unstatedScale
		}
		result, ok := compute(x, y, scale)
		switch {
		case !ok:
			return value.Null, nil
		case !hasSize && result.Exponent() >= -value.MaxDigits:
		case !hasSize:
			result = result.Round(value.MaxDigits)
		default:
			result = result.Round(scale)
		}
		if wholeDigits(result) > value.MaxDigits-int(args[3].Int()) {
			return value.Null, errDecimalOverflow
		}
		return value.Exact(result), nil
	}
}

// wholeDigits returns how many digits a number has before its point. It is negative for a number that has zeros after the point.
func wholeDigits(d decimal.Decimal) int {
	if d.IsZero() {
		return 0
	}
	return len(strings.TrimPrefix(d.Coefficient().String(), "-")) + int(d.Exponent())
}

var leadingNumber = regexp.MustCompile(`^\s*[+-]?(\d+\.?\d*|\.\d+)`)

// roundDecimal converts a value to a precision and a scale. It gives NULL if the value is no number, or is too large.
func roundDecimal(args []value.Value) (value.Value, error) {
	precision, scale := int(args[1].Int()), int(args[2].Int())
	if fitted, ok := args[0].FitShort(precision, scale); ok {
		return fitted, nil
	}
	d, ok := args[0].Exact()
	if !ok {
		d, ok = value.String(leadingNumber.FindString(args[0].Text())).Exact()
	}
	if precision > 0 {
		d = d.Round(int32(scale))
	}
	if !ok || precision > 0 && wholeDigits(d) > precision-scale {
		return value.Null, nil
	}
	return value.Exact(d), nil
}

// decimalText takes a number and its scale.
func decimalText(args []value.Value) (value.Value, error) {
	d, ok := args[0].Exact()
	switch {
	case !ok:
		return args[0], nil
	case args[1].Int() == 0:
		return value.String(d.String()), nil
	}
	return value.String(d.StringFixed(int32(args[1].Int()))), nil
}

// decimalKey returns a text that sorts as a number does. It has the sign, then the number of whole digits, and then the digits.
// In a negative number those are reversed, and a last letter puts a shorter number after a longer one.
func decimalKey(args []value.Value) (value.Value, error) {
	const bias = 5000
	d, ok := args[0].Exact()
	if !ok {
		return value.Null, errNotANumber
	}
	if d.IsZero() {
		return value.String("b"), nil
	}
	key := strconv.Itoa(bias+wholeDigits(d)) + strings.Trim(d.Coefficient().String(), "-0")
	if d.IsPositive() {
		return value.String("c" + key), nil
	}
	return value.String("a" + strings.Map(func(digit rune) rune { return '0' + '9' - digit }, key) + "z"), nil
}
