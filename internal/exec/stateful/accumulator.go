package stateful

import (
	"math"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/value"
)

// accumulatorBytes estimates the memory that an empty accumulator takes.
const accumulatorBytes = 96

// accumulator is the running state of one aggregate function over some rows. All functions share this type,
// and each uses a few of its fields. The field names are stored format.
type accumulator struct {
	// N counts the values.
	N int64
	// Whole is the exact sum of the integers.
	Whole int64
	// Reals counts the values that went into Sum instead. While it is zero, the sum is an integer.
	Reals int64
	// For a sum, Sum adds up the values that are not in Whole, and Lost is the rounding error of doing so.
	// For a variance, Sum is the mean, and Lost is the sum of the squared distances from the mean.
	Sum, Lost float64
	// Value is the encoded result so far of a function that picks one value, such as MIN or LAST_VALUE. It is empty if there is none.
	// It also holds the sum of a DECIMAL, and the covariance of a correlation.
	Value string
	// At is the event time of the row that gave Value, for the functions that pick a first or a last value.
	At int64
	// Seen counts the rows that have each encoded value. It is kept for DISTINCT.
	Seen map[string]int64
	// List has the encoded values in order, for the functions that return all of them.
	List []string
	// Sorted has the values for a percentile and the like, and for a MIN or MAX whose rows may be retracted.
	Sorted *sortedValues
}

// addToSum adds a value to a sum or, with a weight of -1, subtracts it. N must already count the change.
func (a *accumulator) addToSum(v value.Value, weight int64) {
	switch {
	case a.N == 0:
		*a = accumulator{Seen: a.Seen} // the last row was retracted, and no rounding error should outlive it
	case v.Kind() == value.KindInt:
		a.addInteger(weight * v.Int())
	default:
		a.Reals += weight
		a.addReal(float64(weight) * toNumber(v))
	}
}

// addInteger adds n exactly if it can, and as a real if the sum would overflow.
func (a *accumulator) addInteger(n int64) {
	sum := a.Whole + n
	overflowed := (sum > a.Whole) != (n > 0)
	if overflowed {
		a.Reals++
		a.addReal(float64(n))
		return
	}
	a.Whole = sum
}

// addReal uses compensated (Kahan-Babuška) summation, as SQLite does. The sum then hardly ever depends on the order of the rows.
func (a *accumulator) addReal(x float64) {
	sum := a.Sum + x
	if math.Abs(a.Sum) > math.Abs(x) {
		a.Lost += a.Sum - sum + x
	} else {
		a.Lost += x - sum + a.Sum
	}
	a.Sum = sum
}

// total returns the sum of all the values as a real.
func (a *accumulator) total() float64 {
	if math.IsInf(a.Sum, 0) {
		return a.Sum
	}
	all := *a
	all.addReal(float64(a.Whole))
	return all.Sum + all.Lost
}

// addToVariance adds a set of values, given their count, their mean and the sum of their squared distances from that mean.
// A negative count takes them out. N must already count the change.
func (a *accumulator) addToVariance(count, mean, squares float64) {
	if a.N == 0 {
		a.Sum = 0
		a.Lost = 0
		return
	}
	n := float64(a.N)
	distance := mean - a.Sum
	a.Sum += distance * count / n
	a.Lost += squares + distance*distance*count*(n-count)/n
}

// addToExactSum is like addToSum, for a DECIMAL.
func (a *accumulator) addToExactSum(v value.Value, weight int64) {
	number, _ := v.Exact()
	if weight < 0 {
		number = number.Neg()
	}
	sum := a.exactTotal().Add(number)
	*a = accumulator{N: a.N, Seen: a.Seen}
	if a.N > 0 {
		a.Value = encode(value.Exact(sum))
	}
}

// exactTotal returns the sum of a DECIMAL. Earlier releases summed one as any other number, and state may still have that sum.
func (a *accumulator) exactTotal() decimal.Decimal {
	sum := decodeFirst(a.Value)
	if a.Value == "" {
		sum = value.Real(a.total())
	}
	exact, _ := sum.Exact()
	return exact
}

// covariance describes some pairs of numbers. It has their means, and the sums of the products of their distances from those.
type covariance struct{ meanX, meanY, xx, yy, xy float64 }

func (a *accumulator) covariance() covariance {
	if a.Value == "" {
		return covariance{}
	}
	v := value.Decode(nil, a.Value)
	return covariance{meanX: v[0].Real(), meanY: v[1].Real(), xx: v[2].Real(), yy: v[3].Real(), xy: v[4].Real()}
}

// addToCovariance is like addToVariance, for pairs of numbers.
func (a *accumulator) addToCovariance(count float64, added covariance) {
	if a.N == 0 {
		a.Value = ""
		return
	}
	c := a.covariance()
	n := float64(a.N)
	dx, dy := added.meanX-c.meanX, added.meanY-c.meanY
	weight := count * (n - count) / n
	a.Value = encode(
		value.Real(c.meanX+dx*count/n),
		value.Real(c.meanY+dy*count/n),
		value.Real(c.xx+added.xx+dx*dx*weight),
		value.Real(c.yy+added.yy+dy*dy*weight),
		value.Real(c.xy+added.xy+dx*dy*weight),
	)
}

// correlation returns Pearson's coefficient. It is NULL if either number never varies.
func (c covariance) correlation() value.Value {
	if c.xx <= 0 || c.yy <= 0 {
		return value.Null
	}
	return value.Real(max(-1, min(1, c.xy/math.Sqrt(c.xx*c.yy))))
}

// toNumber converts a value for a sum. As in SQLite, text that is not a number counts as 0.
func toNumber(v value.Value) float64 {
	number, err := value.Double.Convert(v)
	if err != nil || number.IsNull() {
		return 0
	}
	return number.Real()
}
