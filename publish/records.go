package publish

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/bus"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/kafka"
)

// The shapes of these records are promised to their readers: see docs/results.md.

func records(stream string, o *engine.Outcome) []*kgo.Record {
	all := make([]*kgo.Record, 0, 2*len(o.Results))
	for _, r := range o.Results {
		headers := resultHeaders(r)
		var key []byte
		if r.Alert.Key != "" {
			key = []byte(r.Alert.Key)
		}
		all = append(all,
			&kgo.Record{Topic: r.Filter.Topic, Key: key, Value: r.Message(), Headers: headers},
			// A notice's key is its subject, which also keeps each filter's notices in order. It has no payload.
			&kgo.Record{Topic: kafka.NoticesTopic, Key: []byte(r.Filter.Subject), Value: r.Row, Headers: headers})
	}
	for _, f := range o.Failures {
		all = append(all, failureRecords(f)...)
	}
	for _, u := range o.Unreadable {
		all = append(all, deadLetter(stream, u))
	}
	return all
}

func header(key, value string) kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: []byte(value)}
}

func resultHeaders(r engine.Result) []kgo.RecordHeader {
	headers := []kgo.RecordHeader{
		header(bus.HeaderID, r.ID),
		header(bus.HeaderFilter, r.Filter.Name),
		header(bus.HeaderFilterUID, r.Filter.UID),
		header(bus.HeaderVersion, strconv.Itoa(r.Filter.Version)),
	}
	if r.Alert.ID == "" {
		return append(headers, header(bus.HeaderAlert, r.Alert.Origin.String()))
	}
	return append(headers, header(bus.HeaderAlert, r.Alert.ID), header(bus.HeaderObject, r.Alert.Key))
}

// cause bounds an error's text, which may quote input.
func cause(err error) string { return fmt.Sprintf("%.2000s", err.Error()) }

type failure struct {
	Filter  string       `json:"filter"`
	UID     string       `json:"uid"`
	Version int          `json:"version"`
	Error   string       `json:"error"`
	Alerts  int          `json:"alerts"`
	Offsets []*offsetRun `json:"offsets"`
}

// offsetRun is a run of offsets, with both ends included.
type offsetRun struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	First     int64  `json:"first"`
	Last      int64  `json:"last"`
}

func failureRecords(f engine.Failure) (all []*kgo.Record) {
	const perRecord = 2000 // alerts, so that a record is small however scattered they are
	for alerts := range slices.Chunk(f.Alerts, perRecord) {
		text, _ := json.Marshal(failure{ // strings and numbers cannot fail
			Filter: f.Filter.Name, UID: f.Filter.UID, Version: f.Filter.Version,
			Error: cause(f.Err), Alerts: len(alerts), Offsets: offsetsOf(alerts),
		})
		all = append(all, &kgo.Record{Topic: kafka.FailuresTopic, Key: []byte(f.Filter.Name), Value: text})
	}
	return all
}

func offsetsOf(alerts []*batch.Alert) (runs []*offsetRun) {
	var run *offsetRun
	for _, alert := range alerts {
		o := alert.Origin
		if run == nil || run.Topic != o.Topic || run.Partition != o.Partition || o.Offset > run.Last+1 {
			run = &offsetRun{Topic: o.Topic, Partition: o.Partition, First: o.Offset}
			runs = append(runs, run)
		}
		run.Last = o.Offset
	}
	return runs
}

func deadLetter(stream string, u engine.Unreadable) *kgo.Record {
	m := u.Message
	return &kgo.Record{Topic: kafka.DeadLettersTopic, Key: m.Key, Value: m.Value, Headers: []kgo.RecordHeader{
		header("skysieve-error", cause(u.Err)),
		header("skysieve-stream", stream),
		header("skysieve-topic", m.Origin.Topic),
		header("skysieve-partition", strconv.Itoa(int(m.Origin.Partition))),
		header("skysieve-offset", strconv.FormatInt(m.Origin.Offset, 10)),
		header("skysieve-timestamp", strconv.FormatInt(m.Time.UnixMilli(), 10)),
	}}
}

// headerTruncated gives the full size of a value that had to be cut to fit.
const headerTruncated = "skysieve-truncated"

// shorten cuts a dead letter that its topic will not take, or it would block its partition for good.
// Its headers still lead to the whole record.
func shorten(r *kgo.Record) {
	const keep = 64 << 10
	if len(r.Key) > keep || len(r.Value) > keep {
		r.Headers = append(r.Headers, header(headerTruncated, strconv.Itoa(len(r.Value))))
		r.Key, r.Value = r.Key[:min(len(r.Key), keep)], r.Value[:min(len(r.Value), keep)]
	}
}
