// Package synthetic makes the alerts of any number of different objects, for the benchmarks of the archive and of a night.
//
// Package replay repeats a few packets, and an archive would merge those into a few objects. Here each record of a packet is
// a real one whose id, time, position and brightness are made up. The low bits of its other measurements are random,
// so that they compress no better than real ones. A packet depends only on its arguments.
package synthetic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// NewPerDay is how many objects are first seen in a day.
const NewPerDay = 2500

// FirstSeen returns the Julian date of the n-th object's first alert. Objects are numbered from 0, in the order of that date.
func FirstSeen(n int) float64 {
	const start = 2460310.5 // the year 2024
	return start + float64(n)/NewPerDay
}

// Position returns where the n-th object is, in degrees. The objects are spread evenly over the sky north of Dec -30.
func Position(n int) (ra, dec float64) {
	random := seeded(n, "position")
	return 0.01 + 359.98*random.Float64(), math.Asin(1.4999*random.Float64()-0.5) * 180 / math.Pi
}

// seeded returns the random numbers for one purpose of the n-th object.
func seeded(n int, purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(n)*0x9e3779b97f4a7c15, uint64(purpose[0])))
}

// point is what is made up about one measurement.
type point struct {
	object           int
	id               int64
	jd, ra, dec, mag float64
	band             int // an index into the survey's bands

	// Only the points of a Night have these. sources counts the object's sources up to this one.
	flux, reliability float64
	sources           int
}

// observe returns the measurement that an object has at a time.
func observe(n int, jd float64) point {
	object := seeded(n, "brightness")
	mag, fading := 20.5-1.3*object.ExpFloat64(), 0.03*object.NormFloat64()
	noise := rand.New(rand.NewPCG(uint64(n), math.Float64bits(jd)))
	p := point{object: n, jd: jd, id: 2e18 + noise.Int64N(1e18), band: noise.IntN(2)}
	p.mag = mag + fading*min(jd-FirstSeen(n), 30) + 0.15*noise.NormFloat64()
	const scatter = 0.1 / 3600
	p.ra, p.dec = Position(n)
	p.ra += scatter * noise.NormFloat64()
	p.dec += scatter * noise.NormFloat64()
	return p
}

type record = map[string]any

// readAlerts returns the schema and the alerts of an Avro file.
func readAlerts(path string) (schema *avro.Schema, alerts []record, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	container, err := ocf.NewReader(file)
	for err == nil {
		var alert record
		err = container.Decode(&alert)
		if err == nil {
			alerts = append(alerts, alert)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, nil, fmt.Errorf("read %s: %w", path, err)
	}
	return container.Schema(), alerts, nil
}

// records returns the items of an array, which may be null.
func records(array any) (found []record) {
	items, _ := array.([]any)
	for _, item := range items {
		found = append(found, item.(record))
	}
	return found
}

// container is the header of an Avro container, which ends in its sync marker.
type container []byte

func newContainer(schema *avro.Schema) (container, error) {
	var header bytes.Buffer
	w, err := ocf.NewWriter(&header, schema, ocf.WithSchema(schema.String()))
	if err != nil {
		return nil, err
	}
	err = w.Close()
	return header.Bytes(), err
}

// holding returns a container of one alert, whose encoding is given in two parts.
func (c container) holding(body, cutouts []byte) []byte {
	const syncBytes = 16
	counts := binary.AppendVarint(binary.AppendVarint(nil, 1), int64(len(body)+len(cutouts)))
	return bytes.Join([][]byte{c, counts, body, cutouts, c[len(c)-syncBytes:]}, nil)
}
