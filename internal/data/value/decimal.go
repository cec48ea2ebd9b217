package value

import (
	"math"
	"strings"

	"github.com/shopspring/decimal"
)

// A DECIMAL is held in the first of these forms that loses nothing: an integer, a real or a text of its digits.
// A real stands for the shortest number that rounds to it. Equal numbers thus have equal forms, so SQLite can group them.
// It can also compare and sort those of a type with at most [ShortDigits] digits, which are never text.

const (
	// MaxDigits is the greatest precision of a DECIMAL.
	MaxDigits = 38
	// ShortDigits is how many digits of any number survive in a real.
	ShortDigits = 15
	// maxExponent bounds the work of writing out a number such as 1e999999999.
	maxExponent = 400
)

// Exact returns a number as a value of type Decimal.
func Exact(d decimal.Decimal) Value {
	if d.IsInteger() {
		if whole := d.BigInt(); whole.IsInt64() {
			return Int(whole.Int64())
		}
	}
	text := d.String()
	if digits := strings.Trim(strings.Replace(text, ".", "", 1), "-0"); len(digits) <= ShortDigits && !d.IsInteger() {
		return Real(d.InexactFloat64())
	}
	return String(text)
}

// Exact reads a number, or a text that spells one. It reports false for any other value, and for an infinity.
func (v Value) Exact() (decimal.Decimal, bool) {
	switch v.kind {
	case KindInt:
		return decimal.NewFromInt(v.Int()), true
	case KindReal:
		if !math.IsInf(v.Real(), 0) {
			return decimal.NewFromFloat(v.Real()), true
		}
	case KindText:
		text := strings.TrimSpace(v.text)
		if len(text) > maxExponent {
			break
		}
		if d, err := decimal.NewFromString(text); err == nil && d.Exponent() >= -maxExponent && d.Exponent() <= maxExponent {
			return d, true
		}
	}
	return decimal.Zero, false
}

// Compare is like the function [Compare], but knows that a long DECIMAL is a number.
func (t Type) Compare(a, b Value) int {
	if t == Decimal && (a.kind == KindText || b.kind == KindText) {
		x, isX := a.Exact()
		y, isY := b.Exact()
		if isX && isY {
			return x.Cmp(y)
		}
	}
	return Compare(a, b)
}
