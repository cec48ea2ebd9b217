package bind

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

const millisPerDay = 24 * 60 * 60 * 1000

// unitMillis has the units of time that do not vary in length.
var unitMillis = map[string]int64{
	"millisecond": 1, "second": 1000, "minute": 60 * 1000, "hour": 60 * 60 * 1000, "day": millisPerDay, "week": 7 * millisPerDay,
}

func length(ms int64) *tree.Expr {
	return &tree.Expr{Kind: tree.Interval, Value: value.Int(ms), Type: catalog.TypeOf(value.Integer)}
}

// isMonths reports whether a parsed expression is an INTERVAL of months, quarters or years.
func isMonths(e *tree.Expr) bool { return e.Is(tree.Interval, "month") }

// isLength reports whether a bound expression is an INTERVAL, or has been computed from one.
func isLength(e *tree.Expr) bool {
	switch {
	case e.Is(tree.Operator, "*"):
		return isLength(e.Args[1]) || isLength(e.Args[0])
	case e.Is(tree.Operator, "/"):
		return !isLength(e.Args[1]) && isLength(e.Args[0])
	case e.Is(tree.Operator, tree.OpNegate, tree.OpPlus):
		return isLength(e.Args[0])
	}
	return e.Kind == tree.Interval
}

func interval(e *tree.Expr) *tree.Expr {
	if isMonths(e) {
		panic(e.Errorf("months and years vary in length: give a number of days").WithHint("Such an INTERVAL can only be added to a time, or taken from one."))
	}
	return length(e.Value.Int())
}

// timeArithmetic binds the sum or the difference of a time and a length of time, or of two lengths. It returns nil for anything else.
func timeArithmetic(op string, x, y *tree.Expr) *tree.Expr {
	if op == "+" && isLength(x) && !isLength(y) {
		x, y = y, x
	}
	switch {
	case op == "*" && (isLength(x) || isLength(y)):
		result := value.Any
		if isWhole(x) && isWhole(y) {
			result = value.Integer
		}
		return operator(catalog.TypeOf(result), op, inexact(x), inexact(y))
	case op != "+" && op != "-" || !isLength(y):
		return nil
	case op == "-":
		y = negated(y).At(y.Span)
	}
	switch {
	case x.Kind == tree.Interval && y.Kind == tree.Interval:
		return length(x.Value.Int() + y.Value.Int())
	case !isWhole(y):
		y = sqliteCast(tree.NewCall(value.Double, "round", y), value.Integer)
	}
	// The result has the form of the time: a timestamp, milliseconds, or days such as a Julian date.
	x = inexact(x)
	result := catalog.Type{}
	switch {
	case isText(x):
		result.Base, result.Zoned = value.Timestamp, x.Type.Zoned
	case isWhole(x):
		result.Base = value.Integer
	case isReal(x):
		result.Base = value.Double
	}
	if isOf(x, value.TimeOfDay) {
		return call(x.Type, "time_of_day_add", x, y)
	}
	return call(result, "time_add", x, y)
}

// addMonths binds a sum or a difference in which an operand isMonths.
func (b *binder) addMonths(e *tree.Expr, in *scope) *tree.Expr {
	at, months := e.Args[0], e.Args[1]
	if e.Text == "+" && isMonths(at) {
		at, months = months, at
	}
	count := int(months.Value.Int())
	if e.Text == "-" {
		count = -count
	}
	return b.resolve(e.Span, "timestampadd", []*tree.Expr{{Kind: tree.Word, Text: months.Text}, integer(count), b.expr(at, in)})
}

// floorTime binds FLOOR(t TO unit) if the unit has a fixed length, so that it can be a window too. Otherwise it returns nil.
func (b *binder) floorTime(args []*tree.Expr) *tree.Expr {
	const firstSunday = 3 * millisPerDay
	if len(args) != 2 || args[1].Kind != tree.Word || b.isLocal(args[0]) {
		return nil
	}
	at, unit := args[0], length(unitMillis[args[1].Text]).At(args[1].Span)
	result := catalog.Type{Base: value.Timestamp, Detail: catalog.Detail{Zoned: at.Type.Zoned}}
	switch ms := unit.Value.Int(); {
	case ms > millisPerDay && b.isKinesis:
		return call(result, "time_floor", at, unit, length(firstSunday))
	case ms > 0 && ms <= millisPerDay && !isOf(at, value.TimeOfDay):
		return call(result, "time_floor", at, unit)
	}
	return nil
}

// isLocal reports whether the day and the hour of a time are not those of UTC.
func (b *binder) isLocal(e *tree.Expr) bool { return e.Type.Zoned && b.hasZone() }

func (b *binder) hasZone() bool { return b.Zone != nil && b.Zone != time.UTC }
