package synthetic

import (
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
)

// Night makes the packets of a [Sky], as Rubin sends them: framed for a schema registry, in schema 10.0, and with real cutouts.
// It is safe for concurrent use.
type Night struct {
	Sky
	// Schemas is the folder that has the packets' schema.
	Schemas string

	sources, forced, objects pool
	cutouts                  [][]byte
}

// NewNight reads the real records and the schema from the folder of samples.
func NewNight(shared string, s Sky) (*Night, error) {
	real, err := readRubinSamples(shared)
	if err != nil {
		return nil, err
	}
	night := &Night{Sky: s, Schemas: filepath.Join(shared, "data", "schemas", "lsst", "10", "0")}
	poolOf := func(name string, records []record) (pool, error) {
		schema, err := os.ReadFile(filepath.Join(night.Schemas, "lsst.v10_0."+name+".avsc"))
		if err != nil {
			return nil, err
		}
		const most = 100 // so that a pool stays in the processor's cache
		var chosen []record
		for i := 0; i < len(records); i += len(records)/most + 1 {
			chosen = append(chosen, records[i])
		}
		return newPool(gjson.ParseBytes(schema), chosen, nightWriters())
	}
	var errs [3]error
	night.sources, errs[0] = poolOf("diaSource", real.sources)
	night.forced, errs[1] = poolOf("diaForcedSource", real.forced)
	night.objects, errs[2] = poolOf("diaObject", real.objects)
	for _, alert := range real.alerts {
		var encoded []byte
		for _, name := range []string{"cutoutDifference", "cutoutScience", "cutoutTemplate"} {
			image, _ := alert[name].([]byte)
			encoded = appendString(append(encoded, present), string(image))
		}
		night.cutouts = append(night.cutouts, encoded)
	}
	return night, errors.Join(errs[:]...)
}

func nightWriters() map[string]writer {
	writers := maps.Clone(rubinWriters)
	maps.Copy(writers, map[string]writer{
		"psfFlux":     number(func(p *point) float64 { return p.flux }),
		"psfFluxErr":  number(func(p *point) float64 { return fluxError + 0.01*p.flux }),
		"snr":         number(func(p *point) float64 { return p.flux / (fluxError + 0.01*p.flux) }),
		"reliability": number(func(p *point) float64 { return p.reliability }),
		"nDiaSources": long(func(p *point) int64 { return int64(p.sources) }),
		"band":        func(dst, _ []byte, p *point, _ uint64) []byte { return appendString(dst, bands[p.band:p.band+1]) },
	})
	return writers
}

// These are the tags of a union of null and one other type.
const absent, present = 0, 2

// AppendPacket appends the n-th alert. It has a source and a forced measurement for each of its object's earlier alerts.
func (s *Night) AppendPacket(dst []byte, n int) []byte {
	points := s.curve(n)
	trigger, earlier := points[len(points)-1], points[:len(points)-1]
	dst = append(dst, 0, 0, 0, 0x03, 0xe8) // the frame of schema 10.0
	dst = binary.AppendVarint(dst, trigger.id)
	dst = appendString(append(dst, present), "pairs_33")
	dst = appendString(append(dst, present), "lowdust")
	dst = s.sources.append(dst, trigger.id, trigger)
	for _, from := range []pool{s.sources, s.forced} {
		dst = appendArray(append(dst, present), len(earlier), func(dst []byte, i int) []byte { return from.append(dst, earlier[i].id, earlier[i]) })
	}
	dst = s.objects.append(append(dst, present), int64(trigger.object), trigger)
	dst = append(dst, absent, absent) // it is no asteroid
	return append(dst, s.cutouts[n%len(s.cutouts)]...)
}
