package value

import "math"

// ShortDecimal is a number of at most [ShortDigits] digits. Nearly every DECIMAL is one, and its arithmetic needs no big numbers.
// Each operation reports false if its result is not short, and the caller then uses [Value.Exact].
type ShortDecimal struct {
	// digits is a whole number, which a float64 holds exactly. The last scale of them follow the point.
	digits float64
	scale  int
}

// shortLimit is the least number that has more than ShortDigits digits.
const shortLimit = 1e15

// powersOfTen has all those that a float64 holds exactly.
var powersOfTen = [...]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

func newShortDecimal(digits float64, scale int) (ShortDecimal, bool) {
	return ShortDecimal{digits, scale}, math.Abs(digits) < shortLimit && scale < len(powersOfTen)
}

// Short returns the same number as [Value.Exact], if v is held as a number and is short.
func (v Value) Short() (ShortDecimal, bool) {
	f := v.Real()
	for scale, power := range powersOfTen[:ShortDigits+1] {
		d, ok := newShortDecimal(math.RoundToEven(f*power), scale)
		// No two short numbers round to the same real, so one that rounds to f is the number that f stands for.
		if !ok || d.digits/power == f {
			return d, ok
		}
	}
	return ShortDecimal{}, false
}

// FitShort converts a short number to a DECIMAL of some size. It reports false for any other value, and if the number does not fit.
func (v Value) FitShort(precision, scale int) (Value, bool) {
	d, ok := v.Short()
	if !ok || precision == 0 {
		return Null, false
	}
	d, ok = d.Fit(precision, scale)
	return d.Value(), ok
}

// Value returns the number as [Exact] would.
func (d ShortDecimal) Value() Value {
	f := d.digits / powersOfTen[d.scale]
	if f == math.Trunc(f) {
		return Int(int64(f))
	}
	return Real(f)
}

// Add returns d + e.
func (d ShortDecimal) Add(e ShortDecimal) (ShortDecimal, bool) {
	if d.scale > e.scale {
		d, e = e, d
	}
	d, ok := newShortDecimal(d.digits*powersOfTen[e.scale-d.scale], e.scale)
	if !ok {
		return d, false
	}
	return newShortDecimal(d.digits+e.digits, e.scale)
}

// Sub returns d - e.
func (d ShortDecimal) Sub(e ShortDecimal) (ShortDecimal, bool) {
	return d.Add(ShortDecimal{-e.digits, e.scale})
}

// Mul returns d * e.
func (d ShortDecimal) Mul(e ShortDecimal) (ShortDecimal, bool) {
	return newShortDecimal(d.digits*e.digits, d.scale+e.scale)
}

// Fit rounds d to a scale, with halves away from zero. It reports false if the result has more digits than the precision.
func (d ShortDecimal) Fit(precision, scale int) (ShortDecimal, bool) {
	dropped := d.scale - scale
	if scale < 0 || precision < scale || dropped > ShortDigits {
		return d, false
	}
	if dropped > 0 {
		unit := int64(powersOfTen[dropped])
		size := (int64(math.Abs(d.digits)) + unit/2) / unit
		d = ShortDecimal{math.Copysign(float64(size), d.digits), scale}
	}
	return d, math.Abs(d.digits) < powersOfTen[min(precision-scale+d.scale, ShortDigits)]
}
