package function

import (
	"errors"
	"math"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/value"
)

func checkFraction(v value.Value) error {
	if f := v.Real(); !(f >= 0 && f <= 1) {
		return errors.New("the fraction must be from 0 to 1, as 0.9 is for the 90th percentile")
	}
	return nil
}

func median(g group) (value.Value, error) { return interpolate(g, 0.5) }

func percentile(g group) (value.Value, error) { return interpolate(g, g.constant(1).Real()) }

func interpolate(g group, fraction float64) (value.Value, error) {
	var sorted []float64
	for _, v := range g.column(0) {
		x, err := value.Double.Convert(v)
		if err != nil {
			return value.Null, err
		}
		if !x.IsNull() {
			sorted = append(sorted, x.Real())
		}
	}
	if len(sorted) == 0 {
		return value.Null, nil
	}
	slices.Sort(sorted)
	whole, part := math.Modf(fraction * float64(len(sorted)-1))
	below := sorted[int(whole)]
	if part == 0 || below == sorted[int(whole)+1] {
		return value.Real(below), nil
	}
	return value.Real((1-part)*below + part*sorted[int(whole)+1]), nil
}

func discretePercentile(g group) (value.Value, error) {
	sorted := g.present()
	if len(sorted) == 0 {
		return value.Null, nil
	}
	slices.SortFunc(sorted, value.Decimal.Compare)
	fraction, _ := g.constant(1).Exact() // In floating point, 0.28 of 25 is more than 7.
	rank := fraction.Mul(decimal.NewFromInt(int64(len(sorted)))).Ceil().IntPart()
	return sorted[max(rank, 1)-1], nil
}

func correlation(g group) (value.Value, error) {
	var count, meanX, meanY, xx, yy, xy float64
	for i, v := range g.column(0) {
		x, errX := value.Double.Convert(v)
		y, errY := value.Double.Convert(g.column(1)[i])
		if err := errors.Join(errX, errY); err != nil {
			return value.Null, err
		}
		if x.IsNull() || y.IsNull() {
			continue
		}
		count++
		dx, dy := x.Real()-meanX, y.Real()-meanY
		meanX += dx / count
		meanY += dy / count
		xx += dx * (x.Real() - meanX)
		yy += dy * (y.Real() - meanY)
		xy += dx * (y.Real() - meanY)
	}
	return value.Real(xy / math.Sqrt(xx*yy)), nil
}
