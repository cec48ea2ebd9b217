package value

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Type is a column's declared type.
type Type uint8

// The column types.
const (
	Any       Type = iota // not known, as for an expression that a query selects
	Boolean               // 0 or 1 in SQL, and false or true in results
	Integer               // a 64-bit integer
	Float                 // a 32-bit floating-point number
	Double                // a 64-bit floating-point number
	Text                  // any text
	Timestamp             // a text in TimeLayout
	JSON                  // a text that holds a JSON value
	Bytes                 // a blob, which is written as base64 in results
	Decimal               // an exact number: see [Exact]
	Date                  // a text in DateLayout
	TimeOfDay             // a text in TimeOfDayLayout
)

var typeNames = [...]string{"ANY", "BOOLEAN", "INTEGER", "FLOAT", "DOUBLE", "TEXT", "TIMESTAMP", "JSON", "BYTES", "DECIMAL", "DATE", "TIME"}

func (t Type) String() string { return typeNames[t] }

// ParseType is the inverse of [Type.String].
func ParseType(name string) (Type, bool) {
	for t, known := range typeNames {
		if name == known {
			return Type(t), true
		}
	}
	return Any, false
}

// Convert returns v as a value of type t. It accepts any spelling whose meaning is plain, such as a number sent as text.
// It refuses a conversion that would have to guess or to truncate.
func (t Type) Convert(v Value) (Value, error) {
	if v.kind == KindNull {
		return Null, nil
	}
	converted, ok := t.convert(v)
	if !ok {
		return Null, fmt.Errorf("%.60q is not a value of type %s", v.Text(), t)
	}
	return converted, nil
}

// convert is Convert for a value other than NULL. If it reports false, the value that it returns means nothing.
func (t Type) convert(v Value) (Value, bool) {
	switch t {
	case Text, JSON:
		return String(v.Text()), true
	case Bytes:
		return Blob(v.Text()), true
	case Any:
		return v, true
	case Timestamp:
		if text, ok := inLayout(v.text); ok && v.kind == KindText {
			return String(text), true
		}
	}
	if v.kind == KindText && strings.TrimSpace(v.text) == "" {
		return Null, true
	}
	switch t {
	case Decimal:
		d, ok := v.Exact()
		return Exact(d), ok
	case Date:
		return toDate(v)
	case TimeOfDay:
		return toTimeOfDay(v)
	}

	// The remaining types are made from numbers, so a text is first parsed as one.
	if v.kind == KindText {
		parsed, ok := t.parse(strings.TrimSpace(v.text))
		if !ok || !parsed.isNumber() {
			return parsed, ok // a Timestamp, or the NULL that stands for NaN, needs no more conversion
		}
		v = parsed
	}
	if v.kind == KindBlob {
		return Null, false
	}

	f := v.Real()
	switch t {
	case Float:
		rounded := float64(float32(f))
		overflows := math.IsInf(rounded, 0) && !math.IsInf(f, 0)
		return Real(rounded), !overflows
	case Double:
		return Real(f), true
	case Boolean:
		return Int(v.Int()), f == 0 || f == 1
	case Timestamp:
		const year10000 = 253402300800000 // in milliseconds since 1970
		return Time(time.UnixMilli(v.Int())), f == math.Trunc(f) && math.Abs(f) < year10000
	default: // Integer
		// From 2^53 on, a float may have lost digits, and an id would silently become another.
		return Int(v.Int()), v.kind == KindInt || f == math.Trunc(f) && math.Abs(f) < 1<<53
	}
}

// parse reads a text as a number. For a Timestamp it also reads a time, and for a Boolean a word such as "true".
func (t Type) parse(text string) (Value, bool) {
	if t == Timestamp {
		if when, ok := ParseTime(text); ok {
			return Time(when), true
		}
	}
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(i), true
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return Real(f), true
	}
	b, err := strconv.ParseBool(text)
	return Bool(b), t == Boolean && err == nil
}
