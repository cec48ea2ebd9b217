package parse

import (
	"maps"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// maxTypeDepth bounds the nesting of fields and elements.
const maxTypeDepth = 100

var columnTypes = map[string]value.Type{
	"BOOLEAN": value.Boolean, "BOOL": value.Boolean,
	"TINYINT": value.Integer, "SMALLINT": value.Integer, "INT": value.Integer, "INTEGER": value.Integer, "BIGINT": value.Integer,
	"FLOAT": value.Float, "REAL": value.Double, "DOUBLE": value.Double, "DECIMAL": value.Decimal, "NUMERIC": value.Decimal, "DEC": value.Decimal,
	"VARCHAR": value.Text, "STRING": value.Text, "TEXT": value.Text, "CHAR": value.Text, "DATE": value.Date, "TIME": value.TimeOfDay,
	"TIMESTAMP": value.Timestamp, "TIMESTAMP_LTZ": value.Timestamp, "BYTES": value.Bytes, "VARBINARY": value.Bytes, "BINARY": value.Bytes,
	"JSON": value.JSON, "ARRAY": value.JSON, "MAP": value.JSON, "STRUCT": value.JSON, "ROW": value.JSON,
}

// integerDigits has the sizes of the integers that are narrower than BIGINT. All are held in 64 bits.
var integerDigits = map[string]int{"TINYINT": 3, "SMALLINT": 5, "INT": 10, "INTEGER": 10}

// castType reads the type of a CAST, and returns its name in upper case. SQLite takes any words for a type, or none.
// The type is not known unless they are the name of one of ours.
func (p *parser) castType() (string, catalog.Type) {
	var words []string
	var typ catalog.Type
	if name := strings.ToUpper(p.key()); columnTypes[name] != value.Any {
		words, typ = []string{name}, p.columnType(0)
	}
	for p.isTypeWord() {
		words, typ = append(words, strings.ToUpper(p.ident().Text)), catalog.Type{}
	}
	if words != nil && p.is("(") {
		p.skipTypeParameters()
	}
	return strings.Join(words, " "), typ
}

// isTypeWord reports whether the name of a type goes on. In JSON_VALUE, a clause such as ERROR ON EMPTY may follow it.
func (p *parser) isTypeWord() bool {
	return (p.isName(p.peek(0)) || p.kind() == tokenString) && p.peek(1).key != "on"
}

func (p *parser) columnType(depth int) catalog.Type {
	name := strings.ToUpper(p.key())
	typ := catalog.TypeOf(columnTypes[name])
	if typ.Base == value.Any {
		panic(p.errorf("expected the column's type, found %.30s", p.found()).Suggest(p.found(), slices.Sorted(maps.Keys(columnTypes))))
	}
	if depth > maxTypeDepth {
		panic(p.errorf("fields may be nested at most %d deep", maxTypeDepth))
	}
	typ.Digits = integerDigits[name]
	p.next()
	p.accept("precision")
	switch closing := map[string]string{"<": ">", "(": ")"}[p.key()]; {
	case closing == "":
	case name == "STRUCT" || name == "ROW":
		p.next()
		typ.Fields = p.fields(depth)
		p.expect(closing)
	case !p.attempt(func() { typ = p.typeParameters(name, typ, closing, depth) }):
		p.skipTypeParameters()
	}
	zone := p.acceptPhrase("with local time zone", "with time zone", "without time zone")
	typ.Zoned = typ.Base == value.Timestamp && (name == "TIMESTAMP_LTZ" || strings.HasPrefix(zone, "with "))
	for ; p.accept("array"); depth++ {
		if typ = catalog.ArrayOf(typ); depth > maxTypeDepth {
			typ.Element = nil
		}
	}
	return typ
}

// typeParameters reads the size of a DECIMAL, or the types within an ARRAY or a MAP.
// Stored declarations may have anything there, so the caller passes over what this cannot read.
func (p *parser) typeParameters(name string, typ catalog.Type, closing string, depth int) catalog.Type {
	p.next()
	switch {
	case name == "ARRAY":
		typ = catalog.ArrayOf(p.elementType(depth))
	case name == "MAP":
		p.elementType(depth)
		p.expect(",")
		typ = catalog.MapOf(p.elementType(depth))
	case typ.Base == value.Decimal:
		sizes := list(p, func() int64 { return p.wholeNumber().Value.Int() })
		if precision, scale := sizes[0], append(sizes, 0)[1]; precision <= value.MaxDigits && scale <= precision {
			typ.Precision, typ.Scale = int(precision), int(scale)
		}
	default:
		p.wholeNumber() // a length or a precision changes nothing in how a value is held
	}
	p.expect(closing)
	return typ
}

func (p *parser) elementType(depth int) catalog.Type {
	typ := p.columnType(depth + 1)
	p.acceptPhrase("not null", "null")
	return typ
}

func (p *parser) fields(depth int) []catalog.Column {
	var record catalog.Table
	for more := true; more; more = p.accept(",") {
		name := p.newColumnName(&record)
		field := p.elementType(depth).Column(name.Text)
		if p.accept("comment") || p.kind() == tokenString {
			field.Doc = p.anyName().Text
		}
		record.Columns = append(record.Columns, field)
	}
	return record.Columns
}

func (p *parser) skipTypeParameters() {
	nesting := map[string]int{"(": 1, "<": 1, ")": -1, ">": -1}
	for depth := nesting[p.next().key]; depth > 0 && !p.done(); {
		depth += nesting[p.next().key]
	}
}
