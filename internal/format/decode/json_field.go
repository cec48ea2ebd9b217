package decode

import (
	"encoding/base64"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/value"
)

// maxSharedBytes is the size of a message up to which all its texts are cut from one copy of it.
// Each text of a longer message is copied by itself, so that a text which is kept does not keep the rest in memory.
const maxSharedBytes = 1024

// readField checks a value against the type of its field, and stores it in row if it is wanted.
// It deals with the values that are spelt as is usual for their type, and leaves the others to readAnyValue.
func (r *jsonReader) readField(i, depth int, key *jsonKey, row []value.Value) int {
	data, slot := r.data, key.field.slot
	switch key.typ {
	case value.Integer, value.Float, value.Double:
		if hasAt(data, i, "NaN") {
			r.nans++
			return i + len("NaN")
		}
		n, end := scanNumber(data, i)
		isNegativeZero := n.mantissa == 0 && byteAt(data, i) == '-' // which a member reads as an integer first
		if end != invalid && n.fits(key.typ) && !isNegativeZero {
			if slot >= 0 {
				row[slot] = n.value(key.typ, data[i:end])
			}
			return end
		}
	case value.Boolean:
		if c := byteAt(data, i); c == 't' || c == 'f' {
			if slot >= 0 {
				row[slot] = value.Bool(c == 't')
			}
			if c == 't' {
				return skipWord(data, i, "true")
			}
			return skipWord(data, i, "false")
		}
	case value.Text:
		if end, hasEscapes := skipString(data, i); end != invalid && !hasEscapes {
			row[slot] = value.String(r.text(i+1, end-1))
			return end
		}
	case value.Timestamp:
		// The layout has no quote and no backslash, so a text that is in it needs no other check.
		if end := i + len(value.TimeLayout) + 2; byteAt(data, i) == '"' && byteAt(data, end-1) == '"' {
			text := r.text(i+1, end-1)
			if _, ok := value.LayoutMillis(text); ok {
				if slot >= 0 {
					row[slot] = value.String(text)
				}
				return end
			}
		}
	}
	return r.readAnyValue(i, depth, key, row)
}

// readAnyValue is readField for any value but null.
func (r *jsonReader) readAnyValue(i, depth int, key *jsonKey, row []value.Value) (end int) {
	f := key.field
	isObject := byteAt(r.data, i) == '{'
	if !isObject && skipNaN(r.data, i) != invalid {
		return r.skipValue(i, depth)
	}
	if key.child != nil && f.slot >= 0 && !row[f.slot].IsNull() {
		f.clearMembers(row) // this ROW replaces an earlier one
	}
	spaces, nans := r.spaces, r.nans
	if key.child != nil && isObject {
		end = r.readObject(i, depth, key.child, row, 0)
	} else {
		end = r.skipValue(i, depth)
	}
	if end == invalid || key.isMember && f.slot < 0 {
		return end
	}

	var text string
	if r.spaces == spaces && r.nans == nans {
		text = r.text(i, end)
	} else {
		compact, _ := respell(r.data[i:end], false)
		text = string(compact)
	}
	if len(text) > maxRowWithMembers {
		f.clearMembers(row)
	}
	v := value.String(text)
	switch {
	case key.isMember:
		v = memberValue(text, f.typ)
	case key.typ != value.JSON:
		var err error
		if v, err = f.convert(key.name, jsonValue(text, f.typ)); err != nil {
			r.fail(err)
		}
	}
	if f.slot >= 0 {
		row[f.slot] = v
	}
	return end
}

// text returns a part of the message as a string.
func (r *jsonReader) text(start, end int) string {
	if r.copied == "" {
		if len(r.data) > maxSharedBytes {
			return string(r.data[start:end])
		}
		r.copied = string(r.data)
	}
	return r.copied[start:end]
}

// jsonValue returns the value that is closest to the wanted type, for compact JSON. Objects and arrays stay JSON text.
func jsonValue(text string, want value.Type) value.Value {
	switch c := text[0]; {
	case c == '{' || c == '[' || want == value.JSON:
		return value.String(text)
	case c == '"' && want == value.Bytes:
		text = gjson.Parse(text).Str
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return value.Blob(string(data))
		}
		return value.Blob(text)
	case c == '"':
		return value.String(gjson.Parse(text).Str)
	case want == value.Text:
		return value.String(text)
	case c == 't' || c == 'f':
		return value.Bool(c == 't')
	case want == value.Decimal:
		return value.String(text)
	case want != value.Float && want != value.Double:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value.Int(i)
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // a number that is too large is an infinity
	return value.Real(f)
}

// memberValue converts compact JSON as the SQL function that reads a ROW's field does. It returns NULL where that would fail.
func memberValue(text string, typ value.Type) value.Value {
	if text[0] == '"' {
		text = gjson.Parse(text).Str
	}
	v, _ := typ.Convert(value.String(text))
	return v
}
