package bind

import (
	"math"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// cast binds a parsed CAST, given its bound operand.
func (b *binder) cast(e, x *tree.Expr) *tree.Expr {
	to := e.Type
	switch to.Base {
	case value.Integer, value.Float, value.Double, value.Decimal:
		return b.toNumber(e, x)
	case value.Text:
		return b.sized(e, b.toText(e, x))
	case value.Bytes:
		return sqliteCast(x, value.Bytes)
	case value.Boolean:
		return call(to, "cast_boolean", unquoted(x))
	case value.Timestamp:
		return b.sized(e, b.toTimestamp(x, to))
	case value.Date, value.TimeOfDay:
		return b.toPartOfTime(x, to)
	case value.JSON:
		return b.toJSON(x, to)
	}
	named := *e
	named.Type = catalog.TypeOf(b.affinityOf(e))
	if named.Type.Base == value.Any {
		return sqliteCast(x, value.Any)
	}
	return b.cast(&named, x)
}

// affinities has the parts of a type's name that SQLite goes by, in the order in which it looks for them.
var affinities = []struct {
	part string
	is   value.Type
}{
	{"INT", value.Integer},
	{"CHAR", value.Text}, {"CLOB", value.Text}, {"TEXT", value.Text},
	{"BLOB", value.Bytes},
	{"REAL", value.Double}, {"FLOA", value.Double}, {"DOUB", value.Double}, //nolint:misspell // SQLite looks for just these letters
	{"NUMERIC", value.Any}, {"DECIMAL", value.Any},
}

// affinityOf returns the type that SQLite takes an unknown name for. Any stands for a number of either kind.
func (b *binder) affinityOf(e *tree.Expr) value.Type {
	for _, a := range affinities {
		if strings.Contains(e.Text, a.part) {
			return a.is
		}
	}
	at := e.Span
	at.Caret = at.From + max(strings.LastIndex(strings.ToUpper(e.Typed()), e.Text), 0)
	b.warn(at, "SQLite takes this type to mean a number", "Cast to TEXT, INTEGER or REAL. datetime(x) makes a time.")
	return value.Any
}

const timeAsNumber = "Use TIMESTAMPDIFF(SECOND, earlier, later) for a length of time, or unix_timestamp(t) for seconds since 1970."

func (b *binder) toNumber(e, x *tree.Expr) *tree.Expr {
	to := e.Type
	if isClock(x) {
		b.warn(e.Span, "a time is text, so as a number it gives only its year", timeAsNumber)
	}
	x = unquoted(x)
	if !isNumber(x) && !x.IsNull() {
		// SQLite would make 0 of a text that is no number. It reads one that only begins with a number, which other systems do not.
		guard := "if_begins_with_number"
		if b.isForeign() && !isClock(x) {
			guard = "if_number"
		}
		x = tree.NewCall(value.Any, guard, x)
	}
	switch {
	case to.Base == value.Decimal:
		if to.Precision == 0 {
			b.follows(e.Span, "CAST", "a DECIMAL of no stated size has no fraction")
		}
		return b.toDecimal(x, to)
	case to.Base == value.Integer:
		return typed(sqliteCast(x, value.Integer), to)
	case to.Base == value.Float && b.isStrict():
		return call(to, "cast_float", sqliteCast(x, value.Double))
	}
	return sqliteCast(x, value.Double)
}

// toDecimal rounds half away from zero. A number with too many digits before the point is NULL in Flink's and ksqlDB's queries.
// In a native one it is kept, since SQLite ignores a type's size.
func (b *binder) toDecimal(x *tree.Expr, to catalog.Type) *tree.Expr {
	const flinkPrecision = 10
	switch {
	case to.Precision > 0:
	case b.isStrict():
		to.Precision = flinkPrecision
	case isReal(x):
		return typed(x, catalog.TypeOf(value.Double))
	}
	limit := to.Precision
	if !b.isForeign() && limit > 0 {
		limit = math.MaxInt16
	}
	if isOf(x, value.Float) {
		x = tree.NewCall(value.Text, "float_digits", x)
	}
	return call(to, "decimal_round", x, integer(limit), integer(to.Scale))
}

func (b *binder) toText(e, x *tree.Expr) *tree.Expr {
	yes, no := "true", "false"
	if b.meaning.Dialect == catalog.Flink {
		yes, no = "TRUE", "FALSE"
	}
	isTruth := isOf(x, value.Boolean) || x.Type.Truth
	if isTruth && b.follows(e.Span, "CAST", "a truth value becomes '"+yes+"' or '"+no+"'") {
		return operator(e.Type, tree.OpCaseOf, x, integer(1), text(yes), integer(0), text(no), tree.Constant(value.Null))
	}
	switch {
	case isReal(x) && b.follows(e.Span, "CAST", "a real number is written as Java writes it, such as 2.5E10"):
		bits := map[value.Type]int{value.Float: 32, value.Double: 64}[x.Type.Base]
		return tree.NewCall(value.Text, "java_digits", x, integer(bits))
	case isOf(x, value.Timestamp) && b.meaning.Dialect == catalog.KSQL && b.follows(e.Span, "CAST", "a T comes before the time of day"):
		return tree.NewCall(value.Text, "replace", x, text(" "), text("T"))
	case isNested(x) && b.isForeign():
		b.warn(e.Span, "this gives JSON text, which "+b.meaning.Dialect.String()+" does not", "To get JSON in both, call json_string or to_json_string.")
	}
	return sqliteCast(spelt(b.wallClock(x)), value.Text)
}

func (b *binder) toTimestamp(x *tree.Expr, to catalog.Type) *tree.Expr {
	x = b.inMillis(unquoted(x))
	if isReal(x) {
		b.warn(start(x.Span), "only a whole number of milliseconds can be cast to a TIMESTAMP, so this fails for every row",
			"Write datetime(jd) for a Julian date, or to_timestamp_ltz(seconds, 0).")
	}
	bound := call(to, "time_text", x)
	if isConstant(x, value.KindText) {
		when, err := value.Timestamp.Convert(x.Value)
		if err != nil {
			b.warn(x.Span, err.Error(), "Write a time as '2026-03-15 04:30:00', with the year first.")
			return bound
		}
		bound = typed(tree.Constant(when), to)
	}
	switch {
	case !to.Zoned && b.isLocal(x):
		return b.wallClock(x)
	case to.Zoned && !x.Type.Zoned && isText(x) && b.hasZone():
		return call(to, "time_from_zone", x, text(b.Zone.String()))
	}
	return bound
}

// wallClock returns what the clocks of the query's time zone show at a TIMESTAMP_LTZ. It returns any other expression as it is.
func (b *binder) wallClock(e *tree.Expr) *tree.Expr {
	if !b.isLocal(e) {
		return e
	}
	return tree.NewCall(value.Timestamp, "time_in_zone", e, text(b.Zone.String()))
}

// toPartOfTime converts to a DATE or a TIME.
func (b *binder) toPartOfTime(x *tree.Expr, to catalog.Type) *tree.Expr {
	if part, err := to.Base.Convert(x.Value); err == nil && isConstant(x, value.KindText) && strings.ContainsAny(x.Value.Text(), "-/:") {
		return typed(tree.Constant(part), to)
	}
	if to.Base == value.TimeOfDay && b.isStrict() && b.meaning.Dialect == catalog.KSQL && isText(x) { // SQLite's time() drops the fraction of a second.
		return call(to, "cast_time", b.wallClock(x))
	}
	if count, isTime := timeCountOf(x, b.functions); isTime && count != catalog.JD { // SQLite reads a Julian date itself.
		x = tree.NewCall(value.Timestamp, "time_text", b.inMillis(x))
	}
	return call(to, strings.ToLower(to.Base.String()), b.wallClock(unquoted(x)))
}

// toJSON converts to JSON, or to an ARRAY, a MAP or a STRUCT.
func (b *binder) toJSON(x *tree.Expr, to catalog.Type) *tree.Expr {
	from := x.Type.Fields
	if b.meaning.Dialect == catalog.KSQL || to.Fields == nil || len(from) != len(to.Fields) {
		if to.Element != nil || to.Fields != nil {
			return respelt(call(to, "json", x), to)
		}
		return call(to, "json", x)
	}
	// Flink matches fields by their places, and ksqlDB by their names.
	record := call(to, "json_object")
	for i, field := range to.Fields {
		member := tree.NewCall(value.JSON, "field_json", b.repeat(x, x.Span), text(from[i].Name))
		record.Args = append(record.Args, text(field.Name), tree.NewCall(value.JSON, "json", member))
	}
	return operator(to, tree.OpCase, operator(truth, tree.OpIs, x, tree.Constant(value.Null)), tree.Constant(value.Null), record)
}

// tryCast binds TRY_CAST, which gives NULL for any value that does not convert.
func (b *binder) tryCast(e *tree.Expr, in *scope) *tree.Expr {
	x := unquoted(b.expr(e.Args[0], in))
	switch to := e.Type.Base; {
	case !isOf(x, value.Text, value.Any, value.JSON):
	case to == value.Timestamp:
		x = tree.NewCall(value.Text, "if_time", x)
	case to == value.JSON:
		x = operator(x.Type, tree.OpCase, call(truth, "json_valid", b.repeat(x, x.Span)), x, tree.Constant(value.Null))
	case isNumber(e):
		x = tree.NewCall(value.Any, "if_number", x)
	}
	return b.cast(e, x)
}
