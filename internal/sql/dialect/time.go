package dialect

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

const microsPerDay = 86_400_000_000

var (
	now   = function{0, 1, (*translator).now}
	today = function{0, 0, func(t *translator, _ []operand) operand { return dateOf(t.now(nil)) }}
)

var timeFunctions = map[string]function{
	"now": now, "current_timestamp": now, "utc_timestamp": now, "sysdate": now, "localtime": now, "localtimestamp": now,
	"curdate": today, "current_date": today, "utc_date": today,

	"unix_timestamp": {0, 1, (*translator).unixTimestamp},
	"from_unixtime":  {1, 2, fromUnixtime},
	"date":           ofTime(dateOf),
	"timestamp":      ofTime(func(x operand) operand { return x.as(datetimeType(x.scale)) }),
	"last_day":       ofTime(func(x operand) operand { return helper(dateType, "last_day", x) }),
	"to_days":        ofTime(toDays),
	"to_seconds":     ofTime(func(x operand) operand { return helper(integerType, "to_seconds", x) }),
	"from_days":      unary(func(x operand) operand { return helper(dateType, "from_days", toInteger(x)) }),
	"datediff": {2, 2, func(t *translator, a []operand) operand {
		return apply(integerType, "-", toDays(t.toTime(a[0])), toDays(t.toTime(a[1])))
	}},
	"date_format": {2, 2, func(t *translator, a []operand) operand {
		return helper(literalText, "date_format", t.toTime(a[0]), toText(a[1]))
	}},
	"timestampdiff": {3, 3, func(t *translator, a []operand) operand {
		t.unit(a[0])
		return helper(integerType, "timestampdiff", a[0], t.toTime(a[1]), t.toTime(a[2]))
	}},
	"timestampadd": {3, 3, func(t *translator, a []operand) operand { return t.addInterval(a[2], a[1], a[0], false) }},
	"extract": {2, 2, func(t *translator, a []operand) operand {
		t.unit(a[0])
		return timeParts[a[0].constant.Text()].translate(t, a[1:])
	}},

	"dayofmonth": timePart("%d"), "dayofyear": timePart("%j"), "weekofyear": timePart("%v"),
	"dayofweek": ofTime(func(x operand) operand { return partPlus(x, "%w", 1) }),
	"weekday":   ofTime(func(x operand) operand { return apply(integerType, "%", partPlus(x, "%w", 6), whole(7)) }),
	"dayname":   ofTime(func(x operand) operand { return formatted(x, "%W") }),
	"monthname": ofTime(func(x operand) operand { return formatted(x, "%M") }),
}

// timeParts are functions, and units of EXTRACT too.
var timeParts = map[string]function{
	"year": timePart("%Y"), "month": timePart("%m"), "week": timePart("%U"), "day": timePart("%d"),
	"hour": timePart("%H"), "minute": timePart("%i"), "second": timePart("%s"), "microsecond": timePart("%f"),
	"quarter": ofTime(func(x operand) operand { return helper(integerType, "quotient", partPlus(x, "%m", 2), whole(3)) }),
}

func ofTime(f func(x operand) operand) function {
	return function{1, 1, func(t *translator, a []operand) operand { return f(t.toTime(a[0])) }}
}

func timePart(format string) function {
	return ofTime(func(x operand) operand { return toInteger(formatted(x, format)) })
}

// partPlus adds a number to a part of a time.
func partPlus(x operand, format string, number int) operand {
	return apply(integerType, "+", toInteger(formatted(x, format)), whole(number))
}

func toDays(x operand) operand { return helper(integerType, "to_days", x) }
func dateOf(x operand) operand { return folded(dateType, "time_floor", x, whole(microsPerDay)) }

// cutTime drops the decimals beyond a scale.
func cutTime(x operand, scale int) operand {
	return folded(datetimeType(scale), "time_floor", x, whole(int(math.Pow10(mariadb.MaxTimeScale-scale))))
}

// now is the alert's clock, which is in UTC.
func (t *translator) now(a []operand) operand {
	scale := 0
	if len(a) == 1 {
		if a[0].kind != kindInteger || a[0].constant == nil || uint64(a[0].constant.Int()) > mariadb.MaxTimeScale {
			panic(a[0].pos.Errorf("expected a number of decimals from 0 to %d", mariadb.MaxTimeScale))
		}
		scale = int(a[0].constant.Int())
	}
	return cutTime(helper(typ{}, "now"), scale)
}

func (t *translator) unixTimestamp(a []operand) operand {
	if len(a) == 0 {
		return native(integerType, "unix_timestamp")
	}
	x := t.toTime(a[0])
	if x.scale == 0 || x.scale == mariadb.AnyScale {
		return helper(integerType, "unix_timestamp", x, whole(0))
	}
	return helper(decimalType(x.scale), "unix_timestamp", x, whole(x.scale))
}

func fromUnixtime(_ *translator, a []operand) operand {
	micros, scale := toMicros(a[0])
	x := cutTime(helper(typ{}, "from_unixtime", micros), scale)
	if len(a) == 2 {
		return helper(literalText, "date_format", x, toText(a[1]))
	}
	return x
}

// toMicros converts seconds, and says how many decimals they show.
func toMicros(seconds operand) (operand, int) {
	seconds = toDecimal(seconds)
	micros := folded(decimalType(0), "decimal_truncate", folded(typ{}, "multiply", seconds, whole(1_000_000)), whole(0))
	return folded(integerType, "integer", micros), min(seconds.scale, mariadb.MaxTimeScale)
}

func (t *translator) unit(name operand) mariadb.Unit {
	unit, ok := mariadb.Units[name.constant.Text()]
	if !ok {
		panic(name.pos.Errorf("the unit %.60s is not supported", strings.ToUpper(name.constant.Text())).
			WithHint("The units are %s.", strings.ToUpper(strings.Join(slices.Sorted(maps.Keys(mariadb.Units)), ", "))))
	}
	return unit
}

// subtracts has the operators and functions that take an INTERVAL, and whether each goes back in time.
var subtracts = map[string]bool{"+": false, "date_add": false, "adddate": false, "-": true, "date_sub": true, "subdate": true}

// dateArithmetic translates e if it adds or subtracts an interval.
func (t *translator) dateArithmetic(e *tree.Expr) (operand, bool) {
	back, ok := subtracts[e.Text]
	if !ok || len(e.Args) != 2 {
		return operand{}, false
	}
	start, interval := e.Args[0], e.Args[1]
	if e.Text == "+" && start.Kind == tree.Interval {
		start, interval = interval, start
	}
	switch {
	case interval.Kind == tree.Interval:
		unit := literal(interval.Text)
		unit.pos = interval.Span
		return t.addInterval(t.expr(start), t.expr(interval.Args[0]), unit, back), true
	case e.Text == "adddate" || e.Text == "subdate":
		return t.addInterval(t.expr(start), t.expr(interval), literal("day"), back), true
	}
	return operand{}, false
}

func (t *translator) addInterval(start, amount, unitName operand, back bool) operand {
	unit, count, scale := t.unit(unitName), toInteger(amount), 0
	switch unitName.constant.Text() {
	case "second":
		count, scale = toMicros(amount)
		unitName = literal("microsecond")
	case "microsecond":
		scale = mariadb.MaxTimeScale
	}
	if back {
		count = negate(count)
	}
	time := t.toTime(start)
	if !start.kind.temporal() {
		x := helper(literalText, "text_add", toText(start), count, unitName)
		x.form = dated
		return x
	}
	result := datetimeType(max(time.scale, scale))
	if time.scale == mariadb.AnyScale && scale > 0 {
		result.scale = scale
	} else if time.kind == kindDate && unit.WholeDays() {
		result = dateType
	}
	return helper(result, "time_add", time, count, unitName)
}
