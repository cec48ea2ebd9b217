package dialect

import (
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// operators translate MariaDB's operators, by the names that the parser gives them.
var operators = map[string]function{
	"=": comparison("="), "<>": comparison("<>"), "<=>": comparison(tree.OpIs),
	"<": comparison("<"), "<=": comparison("<="), ">": comparison(">"), ">=": comparison(">="),
	"between": {3, 3, (*translator).between},
	"in":      {2, many, (*translator).in},
	"like":    {2, 3, (*translator).like},
	"regexp":  regexpFunction("regexp", 2, false),

	"and": logical(tree.OpAnd),
	"or":  logical(tree.OpOr),
	"not": unary(not),
	"xor": binary(func(x, y operand) operand { return test("<>", not(x), not(y)) }),

	"is null": isNull, "is not null": negated(isNull),
	"is true": truthTest(0), "is not true": negated(truthTest(0)),
	"is false": truthTest(1), "is not false": negated(truthTest(1)),

	"+": arithmetic("+", "add"), "-": arithmetic("-", "subtract"), "*": arithmetic("*", "multiply"),
	"/": binary(divide),
	"%": binary(remainder),
	"div": binary(func(x, y operand) operand {
		return toInteger(folded(decimalType(0), "quotient", toDecimal(x), toDecimal(y)))
	}),
	"negate": unary(negate),

	"&": binary(bitAnd), "|": bitwise("bit_or"), "^": bitwise("bit_xor"), "<<": shift("shift_left"), ">>": shift("shift_right"),
	"~": unary(func(x operand) operand { return folded(decimalType(0), "bit_xor", toBits(x), whole(-1)) }),

	"binary":  unary(func(x operand) operand { return toText(x).as(textType(collation{mariadb.Binary, ofCollate})) }),
	"collate": {2, 2, (*translator).collate},
	"case":    {3, many, func(_ *translator, a []operand) operand { return choice(a, toTruth) }},
	"case of": {4, many, func(t *translator, a []operand) operand {
		return choice(a[1:], func(x operand) operand { return t.same(a[0], x) })
	}},
}

func logical(op string) function {
	return function{2, many, func(_ *translator, a []operand) operand { return chain(op, each(a, toTruth)) }}
}

func not(x operand) operand { return test(tree.OpNot, toTruth(x)) }

func negated(f function) function {
	return function{f.least, f.most, func(t *translator, a []operand) operand { return not(f.translate(t, a)) }}
}

var isNull = function{1, 1, func(t *translator, a []operand) operand {
	if c := a[0].column; c != nil && strings.HasPrefix(c.Name, "ncand") {
		t.warn(a[0].pos.Errorf("%s is never NULL here: Lasair stores a count of zero as NULL, and skysieve as 0", c.Name).WithHint("Compare it with 0."))
	}
	return test(tree.OpIs, a[0], null)
}}

// truthTest translates IS TRUE and IS FALSE, given what NOT makes of the value that passes.
func truthTest(negation int) function {
	return unary(func(x operand) operand { return test(tree.OpIs, not(x), whole(negation)) })
}

func arithmetic(op, exactly string) function {
	return binary(func(x, y operand) operand {
		x, y = toNumber(x), toNumber(y)
		scale := max(x.scale, y.scale)
		switch {
		case x.kind == kindInteger && y.kind == kindInteger:
			return apply(integerType, op, x, y)
		case !x.kind.exact() || !y.kind.exact():
			return apply(typ{kind: kindDouble, scale: scale}, op, toNative(x), toNative(y))
		case op == "*":
			scale = x.scale + y.scale
		}
		return folded(decimalType(scale), exactly, x, y)
	})
}

func divide(x, y operand) operand {
	if x, y = toNumber(x), toNumber(y); x.kind.exact() && y.kind.exact() {
		return folded(decimalType(x.scale+mariadb.DivisionScale), "divide", x, y)
	}
	scale := min(max(x.scale, y.scale)+mariadb.DivisionScale, mariadb.AnyScale)
	return apply(typ{kind: kindDouble, scale: scale}, "/", toDouble(x), toDouble(y))
}

func remainder(x, y operand) operand {
	x, y = toNumber(x), toNumber(y)
	switch scale := max(x.scale, y.scale); {
	case x.kind == kindInteger && y.kind == kindInteger:
		return apply(integerType, "%", x, y)
	case x.kind.exact() && y.kind.exact():
		return folded(decimalType(scale), "remainder", x, y)
	default:
		return native(typ{kind: kindDouble, scale: scale}, "mod", toNative(x), toNative(y))
	}
}

func negate(x operand) operand {
	switch x = toNumber(x); {
	case x.kind == kindDecimal:
		return folded(x.typ, "subtract", whole(0), x)
	case x.kind != kindInteger:
		x = toDouble(x)
	case x.constant != nil && x.constant.Int() > 0:
		return constant(integerType, value.Int(-x.constant.Int()))
	}
	return apply(x.typ, tree.OpNegate, x)
}

func toBits(x operand) operand {
	if x.kind == kindInteger {
		return x
	}
	return integral(toDecimal(x))
}

// bitwise gives a decimal, because the result is unsigned.
func bitwise(name string) function {
	return binary(func(x, y operand) operand { return folded(decimalType(0), name, toBits(x), toBits(y)) })
}

func shift(name string) function {
	return binary(func(x, y operand) operand { return folded(decimalType(0), name, toBits(x), integral(y)) })
}

func bitAnd(x, y operand) operand {
	isMask := func(x operand) bool { return x.constant != nil && x.constant.Int() >= 0 }
	if x.kind == kindInteger && y.kind == kindInteger && (isMask(x) || isMask(y)) {
		return apply(integerType, "&", x, y)
	}
	return folded(decimalType(0), "bit_and", toBits(x), toBits(y))
}

var collations = map[string]mariadb.Collation{"utf8mb4_general_ci": mariadb.General, "utf8mb4_bin": mariadb.Cased}

func (t *translator) collate(a []operand) operand {
	rule, ok := collations[a[1].constant.Text()]
	if !ok {
		panic(a[1].pos.Errorf("the collation %.60s is not supported", a[1].constant.Text()).WithHint("Use utf8mb4_general_ci or utf8mb4_bin."))
	}
	return toText(a[0]).as(textType(collation{rule, ofCollate}))
}

// choice translates a CASE. Its arguments are pairs of a test and a result, and then the result for when no test passes.
func choice(a []operand, passes func(operand) operand) operand {
	var results []operand
	for i := 1; i < len(a); i += 2 {
		results = append(results, a[i])
	}
	results, common := unified(append(results, a[len(a)-1]))
	var args []operand
	for i, result := range results[:len(results)-1] {
		args = append(args, passes(a[2*i]), result)
	}
	return apply(common, tree.OpCase, append(args, results[len(results)-1])...)
}

// cast takes a value, the name of a type, and the numbers after it.
func (t *translator) cast(a []operand) operand {
	x, name := a[0], a[1].constant.Text()
	size := func(i, otherwise, most int) int {
		if len(a) <= 2+i {
			return otherwise
		} else if n := a[2+i]; n.kind != kindInteger || n.constant.Int() > int64(most) {
			panic(n.pos.Errorf("this can be at most %d", most))
		}
		return int(a[2+i].constant.Int())
	}
	switch sized := len(a) > 2; {
	case name == "signed" || name == "integer" || name == "int":
		if x.kind == kindDecimal && x.scale == 0 {
			return folded(integerType, "signed", integral(x))
		}
		return toInteger(x).as(integerType)
	case name == "unsigned":
		return folded(decimalType(0), "unsigned", integral(x))
	case name == "decimal" || name == "dec":
		precision := size(0, 10, 65)
		scale := size(1, 0, min(precision, mariadb.MaxScale))
		return folded(decimalType(scale), "decimal_cast", toDecimal(x), whole(precision), whole(scale))
	case name == "double" && !sized:
		return toDouble(x).as(doubleType)
	case name == "float" && !sized:
		return folded(typ{kind: kindFloat, scale: mariadb.AnyScale}, "float", toDouble(x))
	case name == "char" && sized:
		return helper(textType(collation{strength: ofColumn}), "left", toText(x), toInteger(a[2]))
	case name == "char":
		return toText(x).as(textType(collation{strength: ofColumn}))
	case name == "binary" && !sized:
		return toText(x).as(textType(collation{mariadb.Binary, ofCollate}))
	case name == "date":
		return dateOf(t.toTime(x))
	case name == "datetime":
		return cutTime(t.toTime(x), size(0, 0, mariadb.MaxTimeScale))
	}
	panic(a[1].pos.Errorf("this cast to %.60s is not supported", strings.ToUpper(name)).
		WithHint("The types are SIGNED, UNSIGNED, DECIMAL(m,d), FLOAT, DOUBLE, CHAR(n), BINARY, DATE and DATETIME(n)."))
}
