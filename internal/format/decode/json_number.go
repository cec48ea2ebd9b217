package decode

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/skysieve/skysieve/internal/data/value"
)

// number is a JSON number without its sign: mantissa times ten to the power of exponent.
type number struct {
	// mantissa is what all the digits spell together. It is right only if there are at most maxDigits.
	mantissa         uint64
	digits, exponent int
	// isWhole is set if the number has neither a point nor an exponent.
	isWhole bool
}

const (
	// maxDigits is how many digits always fit in 64 bits.
	maxDigits = 19
	// maxFloatDigits is how many digits before the point always fit in a FLOAT.
	maxFloatDigits = 38
)

// powersOfTen are those that a float64 holds exactly.
var powersOfTen = [...]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

var wholePowersOfTen = [...]uint64{1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// scanNumber reads a number, and returns the position after it, or invalid.
func scanNumber(data []byte, i int) (n number, end int) {
	if byteAt(data, i) == '-' {
		i++
	}
	n.mantissa, end = scanDigits(data, i, 0)
	n.digits = end - i
	if n.digits == 0 || n.digits > 1 && data[i] == '0' {
		return n, invalid
	}
	n.isWhole = true
	if byteAt(data, end) == '.' {
		i = end + 1
		n.mantissa, end = scanDigits(data, i, n.mantissa)
		if end == i {
			return n, invalid
		}
		n.digits += end - i
		n.exponent = i - end
		n.isWhole = false
	}
	if byteAt(data, end)|0x20 == 'e' {
		var exponent int
		exponent, end = scanExponent(data, end+1)
		n.exponent += exponent
		n.isWhole = false
	}
	return n, end
}

// scanExponent reads what follows the E. For one of many digits it returns a number so large that no short cut is taken.
func scanExponent(data []byte, i int) (exponent, end int) {
	sign := byteAt(data, i)
	if sign == '+' || sign == '-' {
		i++
	}
	size, end := scanDigits(data, i, 0)
	switch {
	case end == i:
		return 0, invalid
	case end-i > 4:
		return 2 * MaxBytes, end
	case sign == '-':
		return -int(size), end
	}
	return int(size), end
}

// scanDigits appends any digits at a position to those of n.
func scanDigits(data []byte, i int, n uint64) (_ uint64, end int) {
	for i+8 <= len(data) {
		word := binary.LittleEndian.Uint64(data[i:i+8]) ^ '0'*lowBits
		// Adding 0x76 sets the high bit of a byte that is over 9.
		count := bits.TrailingZeros64((word+0x76*lowBits|word)&highBits) / 8
		// Drop what follows the digits. Then join them in pairs, the pairs in fours, and the fours in one number.
		word <<= uint(64 - 8*count)
		word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
		word = (word*100 + word>>16) & 0x0000ffff0000ffff
		word = (word*10_000 + word>>32) & 0xffffffff
		n = n*wholePowersOfTen[count] + word
		if count < 8 {
			return n, i + count
		}
		i += 8
	}
	for ; byteAt(data, i)-'0' <= 9; i++ {
		n = 10*n + uint64(data[i]-'0')
	}
	return n, i
}

// fits reports whether the number is plainly a value of a type. Any other is left to value.Type.Convert.
func (n number) fits(typ value.Type) bool {
	if typ == value.Integer {
		return n.isWhole && n.digits <= maxDigits && n.mantissa <= math.MaxInt64
	}
	return (typ == value.Float || typ == value.Double) && n.digits+n.exponent <= maxFloatDigits
}

// value returns the number, which was read from text, as a type that it fits.
func (n number) value(typ value.Type, text []byte) value.Value {
	isNegative := text[0] == '-'
	if typ == value.Integer {
		if isNegative {
			return value.Int(-int64(n.mantissa))
		}
		return value.Int(int64(n.mantissa))
	}
	f, ok := n.quickReal(typ)
	if !ok {
		f, _ = strconv.ParseFloat(string(text), 64)
	} else if isNegative {
		f = -f
	}
	if typ == value.Float {
		f = float64(float32(f))
	}
	return value.Real(f)
}

// quickReal computes the number in one step. It reports whether that gives the same value of the type as strconv.ParseFloat would.
func (n number) quickReal(typ value.Type) (f float64, ok bool) {
	if n.digits > maxDigits || max(n.exponent, -n.exponent) >= len(powersOfTen) {
		return 0, false
	}
	if n.exponent < 0 {
		f = float64(n.mantissa) / powersOfTen[-n.exponent]
	} else {
		f = float64(n.mantissa) * powersOfTen[n.exponent]
	}
	if n.mantissa < 1<<53 {
		return f, true // both operands were exact, so f has been rounded only once
	}
	// Now f may be off by two in its last place. A FLOAT drops the last 29 bits, so that matters only if they are close to a tie.
	const tie, margin = 1 << 28, 8
	dropped := math.Float64bits(f) & (2*tie - 1)
	return f, typ == value.Float && (dropped < tie-margin || dropped > tie+margin)
}
