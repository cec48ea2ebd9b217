package dialect

import (
	"maps"
	"math"

	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
)

// function translates a call, or an operator, whose arguments are translated already.
type function struct {
	least, most int // arguments
	translate   func(t *translator, a []operand) operand
}

const many = math.MaxInt

func unary(f func(x operand) operand) function {
	return function{1, 1, func(_ *translator, a []operand) operand { return f(a[0]) }}
}

func binary(f func(x, y operand) operand) function {
	return function{2, 2, func(_ *translator, a []operand) operand { return f(a[0], a[1]) }}
}

// functions are MariaDB's, by name, apart from the aggregates and those that take an INTERVAL.
var functions = func() map[string]function {
	all := map[string]function{}
	for _, group := range []map[string]function{controlFunctions, mathFunctions, textFunctions, timeFunctions, timeParts, jsonFunctions} {
		maps.Copy(all, group)
	}
	return all
}()

var controlFunctions = map[string]function{
	"if":       {3, 3, func(_ *translator, a []operand) operand { return choice(a, toTruth) }},
	"ifnull":   {2, 2, coalesce},
	"nvl":      {2, 2, coalesce},
	"coalesce": {1, many, coalesce},
	"isnull":   isNull,
	"nullif": {2, 2, func(t *translator, a []operand) operand {
		return choice([]operand{t.compare("=", a[0], a[1]), null, a[0]}, toTruth)
	}},
	"greatest": extreme("greatest", "max"),
	"least":    extreme("least", "min"),
	"cast":     {2, 4, (*translator).cast},
	"convert":  {2, 4, (*translator).cast},
}

func coalesce(_ *translator, a []operand) operand {
	a, common := unified(a)
	if len(a) == 1 {
		return a[0]
	}
	return native(common, "coalesce", a...)
}

var mathFunctions = map[string]function{
	"acos": mathematical("acos", 1), "asin": mathematical("asin", 1), "cos": mathematical("cos", 1), "sin": mathematical("sin", 1),
	"tan": mathematical("tan", 1), "exp": mathematical("exp", 1), "sqrt": mathematical("sqrt", 1), "ln": mathematical("ln", 1),
	"log2": mathematical("log2", 1), "log10": mathematical("log10", 1), "degrees": mathematical("degrees", 1),
	"radians": mathematical("radians", 1), "pow": mathematical("pow", 2), "power": mathematical("pow", 2),
	"atan": {1, 2, arctangent}, "atan2": {1, 2, arctangent},
	"cot": unary(func(x operand) operand {
		return apply(doubleType, "/", toDouble(whole(1)), native(doubleType, "tan", toNative(x)))
	}),
	"log":   {1, 2, logarithm},
	"pi":    {0, 0, func(*translator, []operand) operand { return native(typ{kind: kindDouble, scale: 6}, "pi") }},
	"mod":   binary(remainder),
	"abs":   unary(absolute),
	"sign":  unary(func(x operand) operand { return native(integerType, "sign", toTruth(x)) }),
	"floor": toWhole("floor"), "ceil": toWhole("ceiling"), "ceiling": toWhole("ceiling"),
	"round": rounding("round", 1), "truncate": rounding("truncate", 2),
}

// mathematical is a function of doubles that SQLite has too.
func mathematical(name string, arity int) function {
	return function{arity, arity, func(_ *translator, a []operand) operand { return native(doubleType, name, each(a, toNative)...) }}
}

func arctangent(_ *translator, a []operand) operand {
	return native(doubleType, [...]string{1: "atan", 2: "atan2"}[len(a)], each(a, toNative)...)
}

func logarithm(_ *translator, a []operand) operand {
	ln := each(a, func(x operand) operand { return native(doubleType, "ln", toNative(x)) })
	if len(a) == 1 {
		return ln[0]
	}
	return divide(ln[1], ln[0])
}

func absolute(x operand) operand {
	switch x = toNumber(x); x.kind {
	case kindDecimal:
		return folded(x.typ, "decimal_abs", x)
	case kindInteger:
		return native(integerType, "abs", x)
	}
	return native(toDouble(x).typ, "abs", x)
}

func toWhole(name string) function {
	return function{1, 1, func(t *translator, a []operand) operand {
		switch x := t.toRoundable(a[0]); x.kind {
		case kindInteger:
			return x.as(integerType)
		case kindDecimal:
			return folded(decimalType(0), "decimal_"+name, x, whole(0))
		default:
			return native(typ{kind: kindDouble}, name, x)
		}
	}}
}

// rounding makes ROUND or TRUNCATE. The result shows the decimals asked for, if that is a constant.
func rounding(name string, least int) function {
	return function{least, 2, func(t *translator, a []operand) operand {
		x, decimals := t.toRoundable(a[0]), whole(0)
		if len(a) == 2 {
			decimals = toInteger(a[1])
		}
		scale := x.scale
		if decimals.constant != nil {
			scale = int(min(max(decimals.constant.Int(), 0), mariadb.AnyScale))
		}
		switch x.kind {
		case kindInteger:
			if decimals.constant != nil && scale > 0 {
				return x.as(integerType)
			}
			return toInteger(folded(decimalType(0), "decimal_"+name, x, decimals))
		case kindDecimal:
			return folded(decimalType(scale), "decimal_"+name, x, decimals)
		default:
			return helper(typ{kind: kindDouble, scale: scale}, name, x, decimals)
		}
	}}
}

func (t *translator) toRoundable(x operand) operand {
	if x.kind == kindDatetime {
		panic(x.pos.Errorf("rounding a time is not supported").WithHint("Use DATE, DATE_FORMAT or UNIX_TIMESTAMP."))
	}
	return toNumber(x)
}
