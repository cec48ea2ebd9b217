package synthetic

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/skysieve/skysieve/internal/astro/sky"
)

const (
	// VisitInterval is the time from one of Rubin's visits to the next.
	VisitInterval = 36 * time.Second
	// Fields is how many fields the telescope visits in turn.
	Fields = 25

	fieldRadius = 1.75      // degrees
	nightStart  = 2461400.5 // the Julian date of 2026-12-26
	bands       = "ugrizy"
	// A source at the limit of detection has this magnitude, and five times this error in nJy.
	limitingMag, fluxError = 24, 180

	firstAlertID, firstHistoryID = 2e17, 1e17
	maxHistory                   = 400
)

// Kind says what an object is, and so what the catalogues have at its position.
type Kind int

// The kinds of object. Only an Orphan is in no catalogue.
const (
	Orphan Kind = iota
	Supernova
	Nuclear
	Star
	AGN
	CV
)

// kindShares has the share of the known objects that are of each kind.
var kindShares = []float64{Orphan: 0.12, Supernova: 0.15, Nuclear: 0.02, Star: 0.55, AGN: 0.15, CV: 0.01}

// A known object has between the fewest and the most earlier sources of one of these ranges, which have these shares.
var (
	historyRanges = [][2]int{{1, 10}, {11, 50}, {51, 150}, {300, maxHistory}}
	historyShares = []float64{4.0 / 7, 2.0 / 7, 0.8 / 7, 0.2 / 7}
)

// Sky is a made-up night of Rubin's visits. Its alerts are numbered from 0, and each depends only on its number.
//
// Three in ten of a visit's alerts are the first of a new object. The others are of the field's known objects, which have
// sources from earlier nights, and give an alert in each visit to the field.
type Sky struct {
	// VisitAlerts is how many alerts each visit has.
	VisitAlerts int
}

// Object is an object of a [Sky].
type Object struct {
	Kind    Kind
	RA, Dec float64

	// number is that of its first alert of the night, and earlier counts its sources from before then.
	number, earlier int
	// mag is its magnitude tonight. days is how long it has been seen, and phase is a random number from 0 to 1.
	mag, colour, reliability, days, phase float64
}

func (s Sky) isKnown(n int) bool { return n%s.VisitAlerts%10 < 7 }

// round returns the number of alerts after which the telescope is back at the same field.
func (s Sky) round() int { return Fields * s.VisitAlerts }

// Object returns the object of the n-th alert.
func (s Sky) Object(n int) Object {
	o := Object{number: n}
	if s.isKnown(n) {
		o.number = n % s.round()
	}
	random := seeded(o.number, "object")
	o.RA, o.Dec = InField(o.number/s.VisitAlerts%Fields, random)
	o.mag, o.colour = max(limitingMag-1.25*random.ExpFloat64(), 15.5), 0.15*random.NormFloat64()
	o.reliability, o.phase = random.Float64(), random.Float64()
	if !s.isKnown(n) {
		return o
	}
	o.Kind = Kind(choose(kindShares, random))
	history := historyRanges[choose(historyShares, random)]
	o.earlier = history[0] + random.IntN(history[1]-history[0]+1)
	o.days = min(float64(o.earlier)*(1+3*random.Float64()), 360)
	if o.Kind < Star {
		o.days = min(o.days, 60)
	}
	return o
}

// choose returns an index into some shares, whose sum is 1.
func choose(shares []float64, random *rand.Rand) int {
	left := random.Float64()
	for i, share := range shares {
		left -= share
		if left < 0 {
			return i
		}
	}
	return 0
}

// InField returns a random position in one of the fields.
func InField(field int, random *rand.Rand) (ra, dec float64) {
	north, east := math.Sincos(2 * math.Pi * random.Float64())
	distance := fieldRadius * math.Sqrt(random.Float64())
	dec = float64(5-field*7%Fields*2) + north*distance
	return float64(20+7*field) + east*distance/math.Cos(dec*math.Pi/180), dec
}

// KnownObjects returns the objects that were seen before the night.
func (s Sky) KnownObjects() (known []Object) {
	for n := range s.round() {
		if s.isKnown(n) {
			known = append(known, s.Object(n))
		}
	}
	return known
}

// Contents returns how many different objects and points the first alerts of the night have.
// A point is a source or a forced measurement.
func (s Sky) Contents(alerts int) (objects, points int) {
	for n := range alerts {
		if s.isKnown(n) && n >= s.round() {
			points += 2 // its source, and the forced measurement of the visit before
			continue
		}
		objects++
		points += 1 + 2*s.Object(n).earlier
	}
	return objects, points
}

// AlertNumber returns the number of the alert that has an id.
func AlertNumber(id int64) int { return int(id - firstAlertID) }

// Time returns when the n-th alert was observed.
func (s Sky) Time(n int) time.Time { return sky.FromMJD(s.jd(n) - jdOfMJD) }

func (s Sky) jd(n int) float64 {
	return nightStart + float64(n/s.VisitAlerts)*VisitInterval.Hours()/24
}

// curve returns the sources of the n-th alert's object, from the first to the one that triggers that alert.
func (s Sky) curve(n int) []point {
	o := s.Object(n)
	points := make([]point, 0, o.earlier+2)
	nights := float64((o.earlier + 1) / 2)
	for back := o.earlier; back > 0; back-- { // in pairs, half an hour apart and in different bands
		jd := nightStart - o.days*float64((back+1)/2)/nights + 0.02*float64(back%2)
		id := firstHistoryID + int64(o.number)*maxHistory + int64(back)
		points = append(points, o.observe(id, jd, (o.number+back/2+back%2*2)%len(bands)))
	}
	for alert := o.number; alert <= n; alert += s.round() {
		points = append(points, o.observe(firstAlertID+int64(alert), s.jd(alert), alert/s.VisitAlerts%len(bands)))
	}
	points[len(points)-1].sources = len(points)
	return points
}

func (o *Object) observe(id int64, jd float64, band int) point {
	noise := rand.New(rand.NewPCG(uint64(id), 1))
	p := point{object: o.number, id: id, jd: jd, band: band}
	p.mag = min(o.mag+o.change(jd-nightStart)+o.colour*float64(band-2), limitingMag)
	p.flux = sky.MagToFlux(p.mag)*(1+0.02*noise.NormFloat64()) + fluxError*noise.NormFloat64()
	p.reliability = 0.85*o.reliability + 0.15*noise.Float64()
	const scatter = 0.05 / sky.ArcsecPerDegree
	p.ra, p.dec = o.RA+scatter*noise.NormFloat64(), o.Dec+scatter*noise.NormFloat64()
	return p
}

// change returns how many magnitudes fainter than tonight the object is, some days from tonight.
// A transient rises for up to 20 days and then fades. The other kinds go up and down.
func (o *Object) change(days float64) float64 {
	belowPeak := func(days float64) float64 {
		if o.Kind >= Star {
			return 0.5 * math.Sin(days/(0.3+20*o.phase)+100*o.phase)
		}
		sincePeak := days + o.days - 10 - 10*o.phase
		return max(-0.15*sincePeak, 0.03*sincePeak)
	}
	return belowPeak(days) - belowPeak(0)
}
