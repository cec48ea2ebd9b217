package dialect

import (
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// MariaDB converts a value to whatever its context wants. These make each conversion explicit.

// toNumber leaves numbers as they are. Text is a double, and a date is its digits: 20240229.
func toNumber(x operand) operand {
	switch x.kind {
	case kindText:
		return folded(doubleType, "double", unwrapped(x))
	case kindDate:
		return folded(integerType, "integer", formatted(x, "%Y%m%d"))
	case kindDatetime:
		if x.scale == 0 || x.scale == mariadb.AnyScale {
			return folded(integerType, "integer", formatted(x, "%Y%m%d%H%i%s"))
		}
		return formatted(x, "%Y%m%d%H%i%s.%f").as(decimalType(x.scale))
	}
	return x
}

func formatted(time operand, format string) operand {
	return helper(literalText, "date_format", time, literal(format))
}

// unwrapped returns text as it is when read as a number.
func unwrapped(x operand) operand {
	switch x.form {
	case extracted:
		return helper(literalText, "json_number", x)
	case dated:
		return helper(literalText, "time_digits", x)
	}
	return x
}

// toNative gives a number for SQLite's own operators. An integer stays one.
func toNative(x operand) operand {
	if x = toNumber(x); x.kind == kindDecimal {
		return toDouble(x)
	}
	return x
}

func toDouble(x operand) operand {
	x = toNumber(x)
	t := typ{kind: kindDouble, scale: x.scale}
	switch {
	case !x.kind.exact():
		return x.as(t)
	case x.kind == kindInteger && x.constant == nil:
		return casted(t, x, "REAL")
	}
	return folded(t, "double", x)
}

// toDecimal converts x to a DECIMAL. It keeps all the digits of a text.
func toDecimal(x operand) operand {
	if x.kind != kindText {
		if x = toNumber(x); !x.kind.real() {
			return x.as(decimalType(x.scale))
		}
	}
	return folded(decimalType(x.scale), "decimal", unwrapped(x))
}

// integral rounds a decimal, and leaves a double or a text for the helper that reads it as an integer.
func integral(x operand) operand {
	if x.form == extracted {
		return unwrapped(x)
	} else if x.kind == kindText {
		return x
	}
	if x = toNumber(x); x.kind == kindDecimal {
		return folded(decimalType(0), "decimal_round", x, whole(0))
	}
	return x
}

func toInteger(x operand) operand {
	if x = integral(x); x.kind == kindInteger {
		return x
	}
	return folded(integerType, "integer", x)
}

func toText(x operand) operand {
	t := textType(collation{})
	switch x.kind {
	case kindInteger, kindDecimal:
		return folded(t, "decimal_text", x, whole(x.scale))
	case kindFloat:
		return folded(t, "float_text", x)
	case kindDouble:
		return folded(t, "double_text", x, whole(x.scale))
	case kindDate:
		return formatted(x, "%Y-%m-%d").as(t)
	case kindDatetime:
		return folded(t, "time_text", x, whole(x.scale))
	}
	return x
}

// toTime converts x to a date or a time. It refuses an x that would be NULL, or a date with zeros in it, for every alert.
func (t *translator) toTime(x operand) operand {
	switch {
	case x.kind.temporal():
		return x
	case x.kind == kindNull:
		return x.as(datetimeType(0))
	case x.constant != nil && (x.kind == kindText || x.kind == kindInteger):
		hasTime, scale := mariadb.TimeParts(x.constant.Text())
		time := folded(datetimeType(scale), "time", x)
		if time.constant.IsNull() {
			panic(x.pos.Errorf("%.60q is not a date", x.constant.Text()).WithHint("Write it as '2025-01-31' or '2025-01-31 23:59:00'."))
		}
		if !hasTime {
			time.typ = dateType
		}
		return time
	case x.kind == kindText:
		return helper(datetimeType(mariadb.MaxTimeScale), "time", x)
	}
	panic(x.pos.Errorf("a number in place of a date is not supported").
		WithHint("Compare a Julian date with jdnow() or mjdnow(), or convert it: FROM_UNIXTIME((jd - 2440587.5) * 86400)."))
}

// toTruth converts x to a value that SQLite takes as true exactly when MariaDB takes x as true.
func toTruth(x operand) operand {
	if x = toNumber(x); x.kind == kindDecimal {
		return folded(integerType, "decimal_sign", x)
	}
	return x
}

// commonType is the type of a result that may be any of the operands, as in CASE or UNION.
func commonType(operands []operand) (common typ) {
	for _, x := range operands {
		scale := max(common.scale, x.scale)
		switch a, b := common.kind, x.kind; {
		case a == b || a == kindNull || b == kindNull || a.exact() && b.exact() || a.temporal() && b.temporal():
			common = typ{kind: max(a, b), scale: scale}
		case a < kindText && b < kindText:
			common = typ{kind: kindDouble, scale: scale}
		default:
			common = literalText
		}
	}
	if common.kind == kindText {
		return textType(collationOf(operands...))
	}
	return common
}

// convert converts x to the commonType of some operands, of which x is one.
func convert(x operand, to typ) operand {
	switch to.kind {
	case kindDouble:
		x = toDouble(x)
	case kindText:
		x = toText(x)
	}
	return x.as(to)
}

func unified(operands []operand) ([]operand, typ) {
	common := commonType(operands)
	return each(operands, func(x operand) operand { return convert(x, common) }), common
}

// toResult returns x as a client of MariaDB would get it. So JSON is plain text, and a truth value is 1 or 0.
func toResult(x operand) *tree.Expr {
	if x.column != nil && x.column.Type != value.JSON && x.column.Type != value.Boolean && !x.kind.temporal() {
		return x.expr
	}
	result := x
	switch {
	case x.kind == kindDecimal && x.scale == 0:
		result = helper(x.typ, "decimal_number", integral(x))
	case x.kind == kindDecimal || x.kind == kindDouble && x.scale != mariadb.AnyScale:
		result = toDouble(toText(x))
	case x.kind == kindDouble:
		result = casted(x.typ, x, "REAL")
	case x.kind == kindText:
		result = casted(x.typ, x, "TEXT")
	case x.kind == kindDatetime:
		if x.scale > 0 && x.scale < mariadb.MaxTimeScale {
			result = cutTime(x, x.scale)
		}
		result = toText(result.as(datetimeType(mariadb.AnyScale)))
	case x.kind == kindDate:
		result = toText(x)
	}
	return computed(result.typ, result.expr.At(x.pos)).expr
}
