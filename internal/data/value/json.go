package value

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends v as it appears in a result, given the type of the column it came from.
// The type is only a hint: a value that does not fit it is written according to its own kind.
func AppendJSON(dst []byte, v Value, t Type) []byte {
	switch v.kind {
	case KindInt:
		if t == Boolean && v.bits <= 1 {
			return strconv.AppendBool(dst, v.bits == 1)
		}
		return strconv.AppendInt(dst, v.Int(), 10)
	case KindReal:
		return appendReal(dst, v.Real(), t)
	case KindText:
		if (t == JSON || t == Decimal) && json.Valid([]byte(v.text)) {
			return append(dst, v.text...)
		}
		return AppendJSONString(dst, v.text)
	case KindBlob:
		dst = append(dst, '"')
		dst = base64.StdEncoding.AppendEncode(dst, []byte(v.text))
		return append(dst, '"')
	default:
		return append(dst, "null"...)
	}
}

// appendReal appends the shortest digits that identify f. Infinity is written as null, since JSON has no form for it.
func appendReal(dst []byte, f float64, t Type) []byte {
	if math.IsInf(f, 0) {
		return append(dst, "null"...)
	}
	// A FLOAT of 0.1 would be written as 0.10000000149011612 if it were taken for 64 bits.
	bits := 64
	if t == Float && float64(float32(f)) == f {
		bits = 32
	}
	format := byte('f')
	size := math.Abs(f)
	if t != Decimal && size != 0 && (size < 1e-6 || size >= 1e15) {
		format = 'e'
	}
	return strconv.AppendFloat(dst, f, format, -1, bits)
}

// AppendJSONString appends s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for s != "" {
		plain := 0
		for plain < len(s) && isPlainInJSON[s[plain]] {
			plain++
		}
		dst = append(dst, s[:plain]...)
		if plain == len(s) {
			break
		}
		r, size := utf8.DecodeRuneInString(s[plain:])
		dst = appendJSONRune(dst, r)
		s = s[plain+size:]
	}
	return append(dst, '"')
}

// isPlainInJSON marks the ASCII characters that a JSON string holds without an escape.
var isPlainInJSON = func() (plain [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

func appendJSONRune(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	switch {
	case r == '"' || r == '\\':
		return append(dst, '\\', byte(r))
	case r == '\n':
		return append(dst, '\\', 'n')
	case r < ' ':
		return append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
	default:
		return utf8.AppendRune(dst, r)
	}
}
