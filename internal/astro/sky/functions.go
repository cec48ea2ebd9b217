package sky

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Functions returns the astronomical SQL functions. Every angle is in degrees, unless a name says arcsec.
//
// To add a function of numbers, add a call of numeric to this list.
func Functions() []*catalog.Function {
	const positions = "ra1, dec1, ra2, dec2"
	return slices.Concat([]*catalog.Function{
		{
			Name: "jdnow", Returns: value.Double, Count: catalog.JD, Doc: "The alert's time (see now) as a Julian date.",
			Clock: func(now time.Time) value.Value { return value.Real(JD(now)) },
		},
		{
			Name: "mjdnow", Returns: value.Double, Count: catalog.MJD, Doc: "The alert's time (see now) as a modified Julian date in UTC.",
			Clock: func(now time.Time) value.Value { return value.Real(MJD(now)) },
		},
		numeric("flux2mag", "flux", value.Double, "The AB magnitude of a flux in nJy; NULL unless the flux is positive.",
			func(x numbers) float64 { return FluxToMag(x[0]) }),
		numeric("mag2flux", "mag", value.Double, "The flux in nJy of an AB magnitude.",
			func(x numbers) float64 { return MagToFlux(x[0]) }),
		numeric("luminosity_distance", "z", value.Double,
			"The luminosity distance in Mpc of a redshift, in a flat universe with H0 70 and Ωm 0.3; NULL unless z is positive.",
			func(x numbers) float64 { return distanceOfRedshift(x[0]) }),
		numeric("distance_modulus", "z", value.Double,
			"Apparent less absolute magnitude at the luminosity distance of a redshift, with no K correction; NULL unless z is positive.",
			func(x numbers) float64 { return DistanceModulus(distanceOfRedshift(x[0])) }),
		numeric("distance_modulus_mpc", "mpc", value.Double,
			"Apparent less absolute magnitude at a luminosity distance in Mpc; NULL unless the distance is positive.",
			func(x numbers) float64 { return DistanceModulus(positive(x[0])) }),
		asDistance(1, 0, numeric("separation_deg", positions, value.Double,
			"The angle between two positions. All are in degrees.",
			func(x numbers) float64 { return Separation(x[0], x[1], x[2], x[3]) })),
		asDistance(ArcsecPerDegree, 0, numeric("separation_arcsec", positions, value.Double,
			"The angle in arcseconds between two positions in degrees.",
			func(x numbers) float64 { return ArcsecPerDegree * Separation(x[0], x[1], x[2], x[3]) })),
		asDistance(1, 4, numeric("in_cone", "ra, dec, centre_ra, centre_dec, radius_deg", value.Boolean,
			"Whether a position is at most the radius from a centre. All are in degrees.", inCone)),
	}, conversions("galactic", &Galactic, "galactic"), conversions("ecliptic", &Ecliptic, "J2000 ecliptic"))
}

// asDistance marks f as a distance between two positions. The positions are at least as far apart as their
// declinations, which are arguments 1 and 3, so the pruner can rule out far positions without calling f.
// perDegree is the number of f's units in a degree. radiusArg is the index of the argument that limits the distance,
// or 0 if f returns the distance itself.
func asDistance(perDegree float64, radiusArg int, f *catalog.Function) *catalog.Function {
	f.Distance = &catalog.Distance{Along: [2]int{1, 3}, Scale: perDegree, Limit: radiusArg}
	return f
}

// positive returns x, or NaN unless that is finite and above 0. Catalogues often write 0 or -999 for a value that they lack.
func positive(x float64) float64 {
	if x > 0 && !math.IsInf(x, 1) {
		return x
	}
	return math.NaN()
}

func distanceOfRedshift(z float64) float64 { return LuminosityDistance(positive(z)) }

// inCone returns 1 or 0, or NaN if either position is not on the sky.
func inCone(x numbers) float64 {
	separation := Separation(x[0], x[1], x[2], x[3])
	switch {
	case math.IsNaN(separation):
		return separation
	case separation <= x[4]:
		return 1
	default:
		return 0
	}
}

// conversions returns the four functions that give a coordinate in or from a frame.
func conversions(name string, frame *Frame, kind string) []*catalog.Function {
	const unit = ". All are in degrees."
	return []*catalog.Function{
		numeric(name+"_lon", "ra, dec", value.Double, "The "+kind+" longitude of a position, from 0 to 360"+unit,
			func(x numbers) float64 { lon, _ := frame.FromICRS(x[0], x[1]); return lon }),
		numeric(name+"_lat", "ra, dec", value.Double, "The "+kind+" latitude of a position"+unit,
			func(x numbers) float64 { _, lat := frame.FromICRS(x[0], x[1]); return lat }),
		numeric(name+"_to_ra", "lon, lat", value.Double, "The right ascension of a position in "+kind+" coordinates"+unit,
			func(x numbers) float64 { ra, _ := frame.ToICRS(x[0], x[1]); return ra }),
		numeric(name+"_to_dec", "lon, lat", value.Double, "The declination of a position in "+kind+" coordinates"+unit,
			func(x numbers) float64 { _, dec := frame.ToICRS(x[0], x[1]); return dec }),
	}
}

// numbers are a function's arguments. They are an array so that a call allocates nothing.
type numbers [5]float64

// numeric returns an SQL function of up to five numbers. params lists their names, separated by commas.
//
// An argument may be a number in text. Any other argument makes the result NULL and is not an error,
// because one odd annotation should not fail a filter. If compute returns NaN, the result is NULL too.
func numeric(name, params string, returns value.Type, doc string, compute func(numbers) float64) *catalog.Function {
	return &catalog.Function{
		Name: name, Params: params, Arity: strings.Count(params, ",") + 1, Returns: returns, Doc: doc, Numeric: true,
		Call: func(args []value.Value) (value.Value, error) {
			var x numbers
			for i, arg := range args {
				number, _ := value.Double.Convert(arg)
				if number.IsNull() {
					return value.Null, nil
				}
				x[i] = number.Real()
			}
			return returns.Convert(value.Real(compute(x)))
		},
	}
}
