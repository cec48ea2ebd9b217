package function

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var conditionRows = []row{
	{sig: "coalesce(x, y...)", also: "ifnull", as: "coalesce_real", when: mixesNumbers, gives: double, call: firstAsReal},
	{sig: "max(x, y...)", as: "greatest", when: hasDecimal, gives: unified, extra: resultType},
	{sig: "min(x, y...)", as: "least", when: hasDecimal, gives: unified, extra: resultType},
	{
		sig: "greatest(x...)", as: "ksql_greatest", only: ksql, gives: unified, call: extremeOf(+1), extra: resultType,
		inFlink: nullSpreads, settled: areConstants,
	},
	{
		sig: "least(x...)", as: "ksql_least", only: ksql, gives: unified, call: extremeOf(-1), extra: resultType,
		inFlink: nullSpreads, settled: areConstants,
	},
	{
		sig: "greatest(x...)", gives: unified, call: unlessNull(extremeOf(+1)), extra: resultType,
		doc: "The greatest argument, or NULL if one is NULL. In a ksqlDB query it skips NULLs.",
	},
	{
		sig: "least(x...)", gives: unified, call: unlessNull(extremeOf(-1)), extra: resultType,
		doc: "The least argument, or NULL if one is NULL. In a ksqlDB query it skips NULLs.",
	},
	{sig: "as_value(x)", gives: first, call: fn1(func(x value.Value) value.Value { return x }), doc: "x itself. ksqlDB needs it to copy a key into a message."},
}

var arithmeticRows = []row{
	{sig: "abs(DECIMAL)", as: "decimal_abs", gives: first, call: fn1(decimal.Decimal.Abs)},
	{sig: "ceil(DECIMAL)", also: "ceiling", as: "decimal_ceil", gives: rescaled, call: fn1(decimal.Decimal.Ceil)},
	{sig: "floor(DECIMAL)", as: "decimal_floor", gives: rescaled, call: fn1(decimal.Decimal.Floor)},
	{sig: "mod(x, y)", as: "exact_mod", when: dividesDecimal, gives: unified, call: exactRemainder(try2(remainder))},
	{sig: "mod(integer WHOLE, divisor WHOLE)", as: "exact_mod", only: flink, differs: "it gives a whole number", gives: integer},

	{sig: "round(DECIMAL, digits INT=0)", as: "exact_round_up", only: ksql, strict: true, gives: rescaled, call: rounding(halfUp), extra: resultType},
	{sig: "round(DECIMAL, digits INT=0)", as: "exact_round", gives: rescaled, call: rounding(decimal.Decimal.Round), extra: resultType},
	{sig: "round(NUMBER, digits INT=0)", as: "exact_round", only: flink, differs: roundsDigits, gives: rounded, extra: resultType},
	{sig: "round(NUMBER, digits INT=0)", as: "exact_round_up", only: ksql, differs: "a half is rounded up, so -2.5 gives -2", gives: roundedByKSQL, extra: resultType},
	{
		sig: "round(x, digits)", as: "round", when: hasNegativeDigits, gives: double,
		warning: &catalog.Warning{Message: "round() takes a negative number of digits for 0", Hint: "To round to hundreds, write round(x / 100.0) * 100."},
	},
	{sig: "trunc(DECIMAL)", as: "truncate", gives: rescaled, extra: func(c *site) []value.Value { return append([]value.Value{value.Int(0)}, resultType(c)...) }},
	{sig: "trunc(NUMBER, digits INT)", as: "truncate", gives: rescaled, extra: resultType},
	{
		sig: "truncate(x NUMBER, digits INT=0)", gives: rescaled, call: rounding(decimal.Decimal.RoundDown), extra: resultType,
		doc: "x without the digits after so many decimals. trunc(x, digits) does the same.",
	},

	{sig: "log(NUMBER)", as: "ln", only: flinkAndKSQL, differs: "it is the natural logarithm", gives: double},
	{sig: "hex(integer WHOLE)", as: "hex_digits", only: flink, differs: "it writes a number in base 16", gives: text, call: inBase(16)},
	{sig: "bin(n INT)", gives: text, call: inBase(2), doc: "A whole number in base 2."},
	{sig: "cbrt(x NUMBER)", gives: double, call: fn1(math.Cbrt), doc: "Cube root."},
	{sig: "cot(radians NUMBER)", gives: double, call: fn1(func(x float64) float64 { return 1 / math.Tan(x) }), doc: "Cotangent."},
	{sig: "e()", gives: double, call: func([]value.Value) (value.Value, error) { return value.Real(math.E), nil }, doc: "2.71828..."},
	{
		sig: "geo_distance(lat1 NUMBER, lon1 NUMBER, lat2 NUMBER, lon2 NUMBER, unit?)", gives: double, call: geoDistance,
		doc: "The distance between two places on the Earth, in 'km' or 'miles'.",
	},
}

const roundsDigits = "it keeps the number's type, rounds its decimal digits, and takes negative digits"

func hasType(c *site, types ...value.Type) bool {
	return slices.ContainsFunc(c.args, func(a Argument) bool { return slices.Contains(types, a.Type.Base) })
}

func hasDecimal(c *site) bool     { return hasType(c, value.Decimal) }
func dividesDecimal(c *site) bool { return unified(c.args).Base == value.Decimal }

// mixesNumbers reports whether a call has reals and other numbers, which must be made reals too so that they divide as such.
func mixesNumbers(c *site) bool {
	isStrict := c.meaning.Strict && c.meaning.Dialect != catalog.Native
	return unified(c.args).Base == value.Double && (hasDecimal(c) || isStrict && hasType(c, value.Integer))
}

func hasNegativeDigits(c *site) bool {
	return c.args[1].Constant != nil && c.args[1].Constant.Int() < 0
}

// rescaled is the type of a number that is rounded to the digits that the second argument gives, or to none.
func rescaled(args []Argument) catalog.Type {
	t := args[0].Type
	switch {
	case t.Base != value.Decimal:
		return rounded(args)
	case t.Precision == 0:
		return t
	}
	scale := 0
	if len(args) > 1 {
		scale = t.Scale
		if digits := args[1].Constant; digits != nil {
			scale = int(min(max(digits.Int(), 0), int64(scale)))
		}
	}
	return decimalType(t.Precision-t.Scale+1+scale, scale)
}

func roundedByKSQL(args []Argument) catalog.Type {
	if len(args) == 1 {
		return integer(nil)
	}
	return rounded(args)
}

func toDecimal(v value.Value) (decimal.Decimal, error) {
	d, ok := v.Exact()
	if !ok {
		return d, fmt.Errorf("%.60q is not a finite number", v.Text())
	}
	return d, nil
}

// rounding makes a function that rounds the decimal digits of a number, and gives a result of some type.
func rounding(round func(decimal.Decimal, int32) decimal.Decimal) implementation {
	const maxDigits = 400
	return try3(func(x decimal.Decimal, digits int, result value.Type) (value.Value, error) {
		return result.Convert(value.Exact(round(x, int32(min(max(digits, -maxDigits), maxDigits)))))
	})
}

func halfUp(x decimal.Decimal, digits int32) decimal.Decimal {
	return x.Add(decimal.New(5, -digits-1)).RoundFloor(digits)
}

// exactRemainder spares two integers the conversion to decimals.
func exactRemainder(ofDecimals implementation) implementation {
	return func(args []value.Value) (value.Value, error) {
		x, y := args[0], args[1]
		if x.Kind() == value.KindInt && y.Kind() == value.KindInt && y.Int() != 0 {
			return value.Int(x.Int() % y.Int()), nil
		}
		return ofDecimals(args)
	}
}

func remainder(x, y decimal.Decimal) (decimal.Decimal, error) {
	if y.IsZero() {
		return y, errNull
	}
	return x.Mod(y), nil
}

func inBase(base int) implementation {
	return fn1(func(n int) string { return strings.ToUpper(strconv.FormatUint(uint64(n), base)) })
}

func firstAsReal(args []value.Value) (value.Value, error) {
	return value.Double.Convert(args[max(slices.IndexFunc(args, func(v value.Value) bool { return !v.IsNull() }), 0)])
}

// extremeOf makes a function that gives the greatest or the least of its arguments that are not NULL. The last is their type.
func extremeOf(sign int) implementation {
	return func(args []value.Value) (value.Value, error) {
		t := value.Type(lastOf(args).Int())
		return t.Convert(extreme(sign, t, args[:len(args)-1]))
	}
}

// extreme returns the greatest value that is not NULL, or the least if sign is -1.
func extreme(sign int, t value.Type, values []value.Value) (best value.Value) {
	for _, v := range values {
		if !v.IsNull() && (best.IsNull() || sign*t.Compare(v, best) > 0) {
			best = v
		}
	}
	return best
}

// earthRadii has the Earth's radius by the start of the name of a unit.
var earthRadii = map[string]float64{"": 6371, "km": 6371, "ki": 6371, "mi": 3959}

func geoDistance(args []value.Value) (value.Value, error) {
	var name string
	if len(args) > 4 {
		name = strings.ToLower(strings.TrimSpace(args[4].Text()))
	}
	radius := earthRadii[name[:min(len(name), 2)]]
	return try4(func(lat1, lon1, lat2, lon2 float64) (float64, error) {
		if radius == 0 || max(math.Abs(lat1), math.Abs(lat2)) > 90 {
			return 0, errors.New("a latitude is from -90 to 90, and the unit is 'km' or 'miles'")
		}
		const radian = math.Pi / 180
		haversine := func(degrees float64) float64 { return math.Pow(math.Sin(degrees*radian/2), 2) }
		h := haversine(lat2-lat1) + haversine(lon2-lon1)*math.Cos(lat1*radian)*math.Cos(lat2*radian)
		return 2 * radius * math.Asin(math.Sqrt(h)), nil
	})(args)
}
