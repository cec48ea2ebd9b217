package encode

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/decode"
)

var errRequired = errors.New("it is NULL, but is declared NOT NULL")

// Fit converts a value to its column's type. It rounds a DECIMAL to its scale, and refuses one that has too many digits.
func Fit(c *catalog.Column, v value.Value) (value.Value, error) {
	if isFit(c.Type, v) {
		return v, nil
	}
	v, err := fit(c.FullType(), v)
	if err == nil && c.Required && v.IsNull() {
		err = errRequired
	}
	return v, inColumn(c.Name, err)
}

// isFit reports whether a value is plainly of a type already. Nearly all are.
func isFit(t value.Type, v value.Value) bool {
	switch v.Kind() {
	case value.KindInt:
		return t == value.Integer
	case value.KindReal:
		return t == value.Double
	case value.KindText:
		return t == value.Text || t == value.Timestamp && isTimestamp(v.Text())
	}
	return false
}

func isTimestamp(text string) bool {
	_, ok := decode.Instant(text)
	return ok
}

// Text returns a value of a column as a person would write it, or "" for NULL.
func Text(c *catalog.Column, v value.Value) (string, error) {
	v, err := Fit(c, v)
	if err != nil || v.IsNull() {
		return "", err
	}
	return plainText(c.FullType(), v), nil
}

func inColumn(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %s: %w", name, err)
}

func fit(t catalog.Type, v value.Value) (value.Value, error) {
	if isFit(t.Base, v) {
		return v, nil
	}
	if isSized(t) {
		if fitted, ok := v.FitShort(t.Precision, t.Scale); ok {
			return fitted, nil
		}
	}
	v, err := t.Base.Convert(v)
	if err != nil || v.IsNull() || !isSized(t) {
		return v, err
	}
	d, _ := v.Exact()
	d = d.Round(int32(t.Scale))
	if d.Abs().Cmp(decimal.New(1, int32(t.Precision-t.Scale))) >= 0 {
		return value.Null, fmt.Errorf("%.60s has too many digits for %s", v.Text(), t)
	}
	return value.Exact(d), nil
}

// isSized reports whether a type is a DECIMAL with a stated size. Binary formats have no type for any other, and hold its text.
func isSized(t catalog.Type) bool { return t.Base == value.Decimal && t.Precision > 0 }

// isNarrow reports whether an integer type is INT or smaller, which binary formats hold in 32 bits.
func isNarrow(t catalog.Type) bool { return t.Digits > 0 && t.Digits <= 10 }

func isNested(t catalog.Type) bool { return t.Fields != nil || t.Element != nil }

func narrow(v value.Value) (int32, error) {
	if v.Int() < math.MinInt32 || v.Int() > math.MaxInt32 {
		return 0, fmt.Errorf("%d is too large for INT: declare the column as BIGINT", v.Int())
	}
	return int32(v.Int()), nil
}

// unscaled returns the digits of a DECIMAL as an integer.
func unscaled(t catalog.Type, v value.Value) *big.Int {
	d, _ := v.Exact()
	return d.Shift(int32(t.Scale)).BigInt()
}

// twosComplement returns a number in size bytes, the most significant first. The number must fit.
func twosComplement(n *big.Int, size int) []byte {
	if n.Sign() < 0 {
		n = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	return n.FillBytes(make([]byte, size))
}

// The next three take a value that fits its type, so its text can be parsed.

func epochMillis(v value.Value) int64 {
	when, _ := decode.Instant(v.Text())
	return when.UnixMilli()
}

func epochDays(v value.Value) int32 {
	day, _ := time.Parse(value.DateLayout, v.Text())
	return int32(day.Unix() / (24 * 60 * 60))
}

func dayMicros(v value.Value) int64 {
	when, _ := time.Parse(value.DateLayout+" "+value.TimeOfDayLayout, "1970-01-01 "+v.Text())
	return when.UnixMicro()
}

// plainText returns a value that is not NULL as the text that a person would write. Bytes are in base64.
func plainText(t catalog.Type, v value.Value) string {
	switch {
	case v.Kind() == value.KindBlob:
		return base64.StdEncoding.EncodeToString([]byte(v.Text()))
	case isSized(t):
		d, _ := v.Exact()
		return d.StringFixed(int32(t.Scale))
	case v.Kind() == value.KindText:
		return v.Text()
	case math.IsInf(v.Real(), 1):
		return "Infinity"
	case math.IsInf(v.Real(), -1):
		return "-Infinity"
	}
	return string(value.AppendJSON(nil, v, t.Base))
}

// validText returns plainText for a format that allows only UTF-8. Other bytes become U+FFFD, as they do in results.
func validText(t catalog.Type, v value.Value) string {
	return strings.ToValidUTF8(plainText(t, v), "\uFFFD")
}

// part is a field of a ROW, an element of an ARRAY, or an entry of a MAP.
type part struct {
	name  string // of a field, or the key of an entry
	typ   catalog.Type
	value value.Value // which fits typ
}

// partsOf takes apart a nested value, which is JSON text. A ROW has one part for each of its type's fields, in their order.
func partsOf(t catalog.Type, v value.Value) ([]part, error) {
	whole := gjson.Parse(v.Text())
	isArray := t.Element != nil && !t.Keyed
	if isArray && !whole.IsArray() || !isArray && !whole.IsObject() || !gjson.Valid(v.Text()) {
		return nil, fmt.Errorf("%.60q is not a value of type %s", v.Text(), t)
	}
	parts := make([]part, len(t.Fields))
	for i := range t.Fields {
		parts[i] = part{name: t.Fields[i].Name, typ: t.Fields[i].FullType()}
	}
	fields := catalog.Table{Columns: t.Fields}
	var err error
	whole.ForEach(func(key, member gjson.Result) bool {
		at := len(parts)
		if t.Element == nil {
			at = fields.Column(key.Str)
		} else {
			parts = append(parts, part{name: key.Str, typ: *t.Element})
		}
		if at < 0 {
			return true // the type does not declare this member
		}
		p := &parts[at]
		p.value, err = fit(p.typ, FromJSON(member, p.typ.Base))
		if err != nil {
			err = fmt.Errorf("in %.60s: %w", cmp.Or(p.name, "element "+strconv.Itoa(at+1)), err)
		}
		return err == nil
	})
	return parts, err
}

// FromJSON undoes [value.AppendJSON]. The value that it returns may not fit the type.
func FromJSON(member gjson.Result, t value.Type) value.Value {
	switch {
	case member.Type == gjson.Null:
		return value.Null
	case t == value.JSON:
		return value.String(member.Raw)
	case member.Type != gjson.String:
		return value.String(member.Raw) // a number keeps all its digits this way
	case t == value.Bytes:
		if data, err := base64.StdEncoding.DecodeString(member.Str); err == nil {
			return value.Blob(string(data))
		}
	}
	return value.String(member.Str)
}
