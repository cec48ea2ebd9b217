package watchlist

import (
	"math"

	"github.com/skysieve/skysieve/internal/healpix"
)

// Hits calls hit, in order of i, for each cone that holds a position given in degrees, with the true angle from
// its centre. NaN and impossible positions hit nothing. It does not allocate.
func (l *List) Hits(ra, dec float64, hit func(i int, arcsec float64)) {
	if !healpix.OnSky(ra, dec) {
		return
	}
	x, y := uint32(gridX(ra)), gridY(dec)
	var cursors [len(scales)]cursor
	live := 0
	for i := range l.grids {
		if cursors[live] = l.grids[i].at(x, y); cursors[live].seek() {
			live++
		}
	}
	if live > 0 {
		l.merge(cursors[:live], circle{ra: ra, dec: dec, cosDec: math.Cos(dec * degree)}, hit)
	}
}

// merge tests the cursors' candidates in order. Each cursor is in order already, so nothing needs a buffer,
// however many cones overlap.
func (l *List) merge(cursors []cursor, at circle, hit func(i int, arcsec float64)) {
	last := -1
	for len(cursors) > 0 {
		first := &cursors[0]
		for k := 1; k < len(cursors); k++ {
			if cursors[k].rest[0].cone < first.rest[0].cone {
				first = &cursors[k]
			}
		}
		// A cone comes twice when two of its cells share a bucket.
		if i := int(first.rest[0].cone); i != last {
			last = i
			if arcsec := separation(&l.circles[i], &at); arcsec <= l.circles[i].radius {
				hit(i, arcsec)
			}
		}
		if first.rest = first.rest[1:]; !first.seek() {
			*first, cursors = cursors[len(cursors)-1], cursors[:len(cursors)-1]
		}
	}
}

// separation returns the angle between two centres in arcsec, by haversines, which keep their digits at small angles.
func separation(a, b *circle) float64 {
	north, east := math.Sin((a.dec-b.dec)*(degree/2)), math.Sin((a.ra-b.ra)*(degree/2))
	return 2 * 3600 / degree * math.Asin(math.Sqrt(min(1, north*north+a.cosDec*b.cosDec*east*east)))
}
