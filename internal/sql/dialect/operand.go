package dialect

import (
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dialect/mariadb"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// kind is one of MariaDB's types. Package mariadb says how each is held.
type kind uint8

const (
	kindNull kind = iota
	kindInteger
	kindDecimal
	kindFloat
	kindDouble
	kindText
	kindDate
	kindDatetime
)

func (k kind) exact() bool    { return k == kindInteger || k == kindDecimal }
func (k kind) real() bool     { return k == kindFloat || k == kindDouble }
func (k kind) temporal() bool { return k == kindDate || k == kindDatetime }

// typ is all that MariaDB knows of an expression before it runs it.
type typ struct {
	kind kind
	// scale is the number of decimals shown, or mariadb.AnyScale.
	scale int
	collation
	form form
}

// form marks a text that is the direct result of JSON_EXTRACT or of adding an INTERVAL, which MariaDB converts in special ways.
// The mark is lost when the text passes through any other function.
type form uint8

const (
	ordinary  form = iota
	extracted      // by JSON_EXTRACT: it loses its quotes when compared or read as a number
	dated          // an INTERVAL was added to it: as a number, it is all its digits
)

var (
	integerType = typ{kind: kindInteger}
	doubleType  = typ{kind: kindDouble, scale: mariadb.AnyScale}
	dateType    = typ{kind: kindDate}
)

func decimalType(scale int) typ  { return typ{kind: kindDecimal, scale: min(scale, mariadb.MaxScale)} }
func textType(c collation) typ   { return typ{kind: kindText, scale: mariadb.AnyScale, collation: c} }
func datetimeType(scale int) typ { return typ{kind: kindDatetime, scale: scale} }

// collation is the rule by which a text is compared. When two texts are compared, the rule of greater strength applies.
type collation struct {
	rule     mariadb.Collation
	strength int
}

const (
	ofLiteral = iota + 1
	ofColumn
	ofCollate
)

var literalText = textType(collation{strength: ofLiteral})

// collationOf returns the collation that prevails among operands.
func collationOf(operands ...operand) (c collation) {
	for _, x := range operands {
		if x.strength > c.strength || x.strength == c.strength && x.rule > c.rule {
			c = x.collation
		}
	}
	return c
}

func (c collation) argument() operand { return whole(int(c.rule)) }

// operand is a bound expression.
type operand struct {
	expr *tree.Expr
	typ
	pos tree.Span
	// constant is its value, if that is known now.
	constant *value.Value
	// column is set if it is just a column of the stream, and objectID if that holds the alert's object id.
	column   *catalog.Column
	objectID bool
}

// heldAs has the type in which SQLite holds each kind. A decimal may be a number or a text.
var heldAs = [...]value.Type{
	kindInteger: value.Integer, kindFloat: value.Float, kindDouble: value.Double, kindText: value.Text,
	kindDate: value.Integer, kindDatetime: value.Integer,
}

// computed gives a type to an expression that has just been made.
func computed(t typ, e *tree.Expr) operand {
	e.Type = catalog.TypeOf(heldAs[t.kind])
	return operand{expr: e, typ: t}
}

// as returns the same value under another type.
func (x operand) as(t typ) operand {
	return operand{expr: x.expr, typ: t, pos: x.pos, constant: x.constant}
}

func constant(t typ, v value.Value) operand {
	return operand{expr: tree.Constant(v), typ: t, constant: &v}
}

var null = constant(typ{}, value.Null)

func whole(i int) operand         { return constant(integerType, value.Int(int64(i))) }
func literal(text string) operand { return constant(literalText, value.String(text)) }

// declared returns a column, or the result of a stream's function, as the type that MariaDB would give it holds it.
func declared(e *tree.Expr) (operand, bool) {
	x := operand{expr: e, typ: textType(collation{strength: ofColumn})}
	switch e.Type.Base {
	case value.Boolean, value.Integer:
		x.typ = integerType
	case value.Float:
		x.typ = typ{kind: kindFloat, scale: mariadb.AnyScale}
	case value.Double:
		x.typ = doubleType
	case value.Decimal:
		x.typ = decimalType(e.Type.Scale)
		if e.Type.Precision == 0 { // MariaDB has no DECIMAL without a scale
			x = helper(doubleType, "double", x)
		}
	case value.JSON:
		x.rule = mariadb.Cased
	case value.Timestamp:
		x = helper(datetimeType(mariadb.AnyScale), "time", x)
	case value.Any, value.Bytes:
		return x, false
	}
	return x, true
}
