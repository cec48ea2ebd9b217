package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

const firstRubinID = 2e17

// Rubin replays seven alerts, with histories of up to 391 sources, framed as Rubin frames them on Kafka.
func Rubin(shared string) (*Stream, error) {
	file, err := os.Open(filepath.Join(shared, "data", "lsst", "long-history-fink", "part-2-918301.avro"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	container, err := ocf.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file.Name(), err)
	}
	s := newStream("lsst", firstRubinID, avroLong, oneSchema{container.Schema()})
	for {
		var record any
		if err := container.Decode(&record); errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, fmt.Errorf("read %s: %w", file.Name(), err)
		}
		frame := []byte{0, 0, 0, 0x03, 0xe8} // schema 10.0
		packet, err := container.Schema().AppendEncode(frame, record)
		if err == nil {
			err = s.add(packet)
		}
		if err != nil {
			return nil, fmt.Errorf("replay %s: %w", file.Name(), err)
		}
	}
}

// oneSchema is a registry that has the same answer to every question.
type oneSchema struct{ schema *avro.Schema }

func (o oneSchema) ByID(context.Context, uint32) (*avro.Schema, error) { return o.schema, nil }
func (o oneSchema) ByFingerprint(uint64) (*avro.Schema, error)         { return o.schema, nil }

// LasairJSON replays 32 Rubin alerts in Lasair's JSON, each with its Sherlock classification.
func LasairJSON(shared string) (*Stream, error) {
	path := filepath.Join(shared, "data", "lasair-json", "lsst-filter-output", "20260205_073301.json")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := newStream("lsst", firstRubinID, func(id int64) []byte { return strconv.AppendInt(nil, id, 10) }, nil)
	for _, alert := range gjson.GetBytes(text, "#.alert").Array() {
		if err := s.add([]byte(alert.Get("@ugly").Raw)); err != nil {
			return nil, fmt.Errorf("replay %s: %w", path, err)
		}
	}
	if s.Samples() == 0 {
		return nil, fmt.Errorf("%s holds no alert", path)
	}
	return s, nil
}
