package synthetic

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/twmb/avro"

	"github.com/skysieve/skysieve/internal/astro/sky"
)

// Rubin makes packets from real records of schema 10.0, without cutouts. Each is in an Avro container, so that it needs no
// schema registry. It is safe for concurrent use.
type Rubin struct {
	container                container
	sources, forced, objects pool
}

// jdOfMJD is the Julian date from which modified ones count.
const jdOfMJD = 2400000.5

var rubinWriters = map[string]writer{
	"diaSourceId": writeID, "diaForcedSourceId": writeID, "ra": writeRA, "dec": writeDec,
	"diaObjectId":    long(func(p *point) int64 { return 3e17 + int64(p.object) }),
	"visit":          long(func(p *point) int64 { return int64(p.jd * 1e6) }),
	"midpointMjdTai": number(func(p *point) float64 { return p.jd - jdOfMJD }),
	"psfFlux":        number(func(p *point) float64 { return sky.MagToFlux(p.mag + 3) }),
}

const rubinSchema = `{"type": "record", "name": "alert", "fields": [
	{"name": "diaSourceId", "type": "long"},
	{"name": "diaSource", "type": %s},
	{"name": "prvDiaSources", "type": {"type": "array", "items": %s}},
	{"name": "prvDiaForcedSources", "type": {"type": "array", "items": %s}},
	{"name": "diaObject", "type": %s}]}`

// rubinSamples holds some real alerts, and their records of each type.
type rubinSamples struct {
	schema                           *avro.Schema
	alerts, sources, forced, objects []record
}

func readRubinSamples(shared string) (s rubinSamples, err error) {
	s.schema, s.alerts, err = readAlerts(filepath.Join(shared, "data", "lsst", "long-history-fink", "part-2-918301.avro"))
	for _, alert := range s.alerts {
		earlier := records(alert["prvDiaSources"])
		if len(earlier) > 0 { // the others are asteroids
			s.sources = append(s.sources, earlier...)
			s.forced = append(s.forced, records(alert["prvDiaForcedSources"])...)
			s.objects = append(s.objects, alert["diaObject"].(record))
		}
	}
	return s, err
}

// NewRubin reads the real records from the folder of samples.
func NewRubin(shared string) (*Rubin, error) {
	real, err := readRubinSamples(shared)
	if err != nil {
		return nil, err
	}
	source, forcedSource := recordType(real.schema, "prvDiaSources"), recordType(real.schema, "prvDiaForcedSources")
	object := recordType(real.schema, "diaObject")
	schema, err := avro.Parse(fmt.Sprintf(rubinSchema, source.Raw, source.Get("name").Raw, forcedSource.Raw, object.Raw))
	if err != nil {
		return nil, err
	}
	r := &Rubin{}
	var errs [4]error
	r.container, errs[0] = newContainer(schema)
	r.sources, errs[1] = newPool(source, real.sources, rubinWriters)
	r.forced, errs[2] = newPool(forcedSource, real.forced, rubinWriters)
	r.objects, errs[3] = newPool(object, real.objects, rubinWriters)
	return r, errors.Join(errs[:]...)
}

// Packet returns the alert of the n-th object that follows some earlier ones, a day apart.
// It has a source and a forced measurement for each of those.
func (r *Rubin) Packet(n, earlier int) []byte {
	points := make([]point, earlier+1)
	for i := range points {
		points[i] = observe(n, FirstSeen(n)+float64(i))
	}
	trigger := points[earlier]
	body := binary.AppendVarint(nil, trigger.id)
	body = r.sources.append(body, trigger.id, trigger)
	for _, from := range []pool{r.sources, r.forced} {
		body = appendArray(body, earlier, func(dst []byte, i int) []byte { return from.append(dst, points[i].id, points[i]) })
	}
	body = r.objects.append(body, int64(n), trigger)
	return r.container.holding(body, nil)
}
