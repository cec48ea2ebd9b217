package publish

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

func header(key, value string) kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: []byte(value)}
}

// headerMaker makes the keys and headers of an outcome's results. Most of them describe a filter or an alert,
// so they are made once and shared between the results.
type headerMaker struct {
	// made holds the headers of all results so far.
	made []kgo.RecordHeader
	// filterHeaders describe filter, which is that of the last result. One filter's results are usually together.
	filter        *engine.Filter
	filterHeaders [3]kgo.RecordHeader
	alerts        map[*batch.Alert]alertLabel
}

// alertLabel is the key and the headers that all results of one alert have.
type alertLabel struct {
	key     []byte
	headers []kgo.RecordHeader
}

func newHeaderMaker(results int) *headerMaker {
	const usualHeaders = 8
	return &headerMaker{made: make([]kgo.RecordHeader, 0, usualHeaders*results), alerts: map[*batch.Alert]alertLabel{}}
}

// of returns the key and the headers of a result.
func (m *headerMaker) of(r *engine.Result) (key []byte, headers []kgo.RecordHeader) {
	if f := r.Filter; f != m.filter {
		m.filter = f
		m.filterHeaders = [...]kgo.RecordHeader{
			header(bus.HeaderFilter, f.Name),
			header(bus.HeaderFilterUID, f.UID),
			header(bus.HeaderVersion, strconv.Itoa(f.Version)),
		}
	}
	start := len(m.made)
	m.made = append(m.made, header(bus.HeaderID, r.ID))
	m.made = append(m.made, m.filterHeaders[:]...)
	if cause := r.Alert.Cause(); cause != "" {
		m.made = append(m.made, header(bus.HeaderCause, cause))
	}
	if r.Change != nil {
		m.made = appendChangeHeaders(m.made, r)
		return keyOf(r.Alert), slices.Clip(m.made[start:])
	}
	label, known := m.alerts[r.Alert]
	if !known {
		label = alertLabel{key: keyOf(r.Alert), headers: alertHeaders(r.Alert)}
		m.alerts[r.Alert] = label
	}
	m.made = append(m.made, label.headers...)
	return label.key, slices.Clip(m.made[start:])
}

// keyOf returns the Kafka key of an alert's results, or nil if they have none.
func keyOf(a *batch.Alert) []byte {
	if a.Key == "" {
		return nil
	}
	return []byte(a.Key)
}

func alertHeaders(a *batch.Alert) []kgo.RecordHeader {
	if a.ID == "" {
		return []kgo.RecordHeader{header(bus.HeaderAlert, a.Origin.String())} // a declared stream's records have no id
	}
	headers := append(make([]kgo.RecordHeader, 0, 4),
		header(bus.HeaderAlert, a.ID),
		header(bus.HeaderObject, a.Key),
		header(bus.HeaderSource, a.Origin.String()),
	)
	if at := a.Position; at != (batch.Position{}) {
		text := strconv.AppendFloat(make([]byte, 0, 40), at.RA, 'f', -1, 64)
		text = append(text, ' ')
		text = strconv.AppendFloat(text, at.Dec, 'f', -1, 64)
		headers = append(headers, kgo.RecordHeader{Key: bus.HeaderPosition, Value: text})
	}
	return headers
}

// appendChangeHeaders appends the headers that a result of a stateful query has in place of an alert's.
func appendChangeHeaders(headers []kgo.RecordHeader, r *engine.Result) []kgo.RecordHeader {
	c := r.Change
	headers = append(headers, header(bus.HeaderState, c.State), header(bus.HeaderChange, strconv.FormatInt(c.Number, 10)))
	if c.Op != "" {
		headers = append(headers, header(bus.HeaderOp, c.Op))
	}
	if c.Watermark != 0 && kafka.IsExportTopic(r.Filter.Topic) {
		headers = append(headers, header(bus.HeaderWatermark, strconv.FormatInt(c.Watermark, 10)))
	}
	if c.Partial {
		headers = append(headers, header(bus.HeaderPartial, "true"))
	}
	if r.Alert.Origin.Topic != "" {
		headers = append(headers, header(bus.HeaderSource, r.Alert.Origin.String()))
	}
	return headers
}

// ReadChange reads the headers that a result of a stateful query has.
func ReadChange(r *kgo.Record) (c engine.Change) {
	for _, h := range r.Headers {
		switch h.Key {
		case bus.HeaderState:
			c.State = string(h.Value)
		case bus.HeaderChange:
			c.Number, _ = strconv.ParseInt(string(h.Value), 10, 64)
		case bus.HeaderWatermark:
			c.Watermark, _ = strconv.ParseInt(string(h.Value), 10, 64)
		case bus.HeaderOp:
			c.Op = string(h.Value)
		}
	}
	return c
}
