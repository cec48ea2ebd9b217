package catalog

import (
	"fmt"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Type is all that is known of the type of a column or an expression. The zero value is a type that is not known.
type Type struct {
	Base value.Type
	Detail
}

// Detail is what a type says beyond how its values are held. A STRUCT, an ARRAY and a MAP are all held as JSON text.
type Detail struct {
	// Fields are those of a STRUCT or a ROW.
	Fields []Column
	// Element is the type of the elements of an ARRAY or, if Keyed is set, of the values of a MAP.
	Element *Type
	Keyed   bool
	// Precision is the number of digits of a DECIMAL, and Scale is how many of them follow the point.
	// If Precision is zero, the type has no stated size, and its values are not rounded.
	Precision, Scale int
	// Digits is how many digits an INTEGER that is narrower than BIGINT can have. It decides the size of a DECIMAL that is computed from it.
	Digits int
	// Zoned marks a TIMESTAMP_LTZ: an instant, whose day and hour depend on the query's time zone.
	Zoned bool
	// Truth marks an INTEGER that is the result of a condition. It is written as 1 or 0 unless the query asks for booleans.
	Truth bool
}

// TypeOf returns a type that has no detail.
func TypeOf(base value.Type) Type { return Type{Base: base} }

// ArrayOf returns the type of an ARRAY.
func ArrayOf(element Type) Type { return Type{value.JSON, Detail{Element: &element}} }

// MapOf returns the type of a MAP. Its keys are held as text.
func MapOf(element Type) Type { return Type{value.JSON, Detail{Element: &element, Keyed: true}} }

// FullType returns the column's type with its detail.
func (c *Column) FullType() Type { return Type{c.Type, c.Detail} }

// Column returns a column of the type.
func (t Type) Column(name string) Column { return Column{Name: name, Type: t.Base, Detail: t.Detail} }

// String spells the type as a declaration would.
func (t Type) String() string {
	switch {
	case t.Fields != nil:
		fields := make([]string, len(t.Fields))
		for i := range t.Fields {
			fields[i] = t.Fields[i].Name + " " + t.Fields[i].FullType().String()
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	case t.Keyed:
		return "MAP<TEXT, " + t.Element.String() + ">"
	case t.Element != nil:
		return "ARRAY<" + t.Element.String() + ">"
	case t.Precision > 0:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	}
	return t.Base.String()
}
