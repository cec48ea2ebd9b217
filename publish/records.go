package publish

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// The shapes of these records are promised to their readers: see docs/results.md.

// encodeResults encodes the results whose topics take another format than JSON. It withholds those that cannot be encoded.
func encodeResults(o *engine.Outcome) {
	if !slices.ContainsFunc(o.Results, func(r engine.Result) bool { return r.Filter.Encode != nil }) {
		return
	}
	o.Withhold(func(r *engine.Result) (err error) {
		if r.Filter.Encode != nil {
			r.Encoded, err = r.Filter.Encode(r)
		}
		return err
	})
}

// resultRecords returns a record for each result, in order.
func resultRecords(o *engine.Outcome) []*kgo.Record {
	all := newRecords(len(o.Results))
	headers := newHeaderMaker(len(o.Results))
	for i, record := range all {
		r := &o.Results[i]
		record.Topic = r.Filter.Topic
		record.Value = r.Message()
		record.Key, record.Headers = headers.of(r)
		if r.Op() == engine.Delete && !kafka.IsExportTopic(r.Filter.Topic) { // a table needs the row, to know its key
			record.Value = nil // a tombstone, by which compaction forgets the key
		}
		if r.Encoded != nil {
			record.Value = r.Encoded.Value
			record.Headers = append(record.Headers, header(bus.HeaderFormat, strings.ToLower(string(r.Encoded.Format))))
			if r.Encoded.Key != nil {
				record.Key = r.Encoded.Key
			}
		}
	}
	return all
}

// notices returns a notice for each result: its headers and its row, without the payload.
// The key is the NATS subject, which also keeps each filter's notices in order.
func notices(o *engine.Outcome, results []*kgo.Record) []*kgo.Record {
	all := newRecords(len(o.Results))
	var subject []byte
	for i, notice := range all {
		r := &o.Results[i]
		if string(subject) != r.Filter.Subject {
			subject = []byte(r.Filter.Subject)
		}
		notice.Topic = kafka.NoticesTopic
		notice.Key = subject
		notice.Value = r.Row
		notice.Headers = results[i].Headers
		if r.Encoded != nil { // a notice is JSON, so it lacks the last header, which names the format
			notice.Headers = notice.Headers[:len(notice.Headers)-1]
		}
	}
	return all
}

// newRecords returns empty records that are allocated together.
func newRecords(count int) []*kgo.Record {
	records := make([]kgo.Record, count)
	pointers := make([]*kgo.Record, count)
	for i := range records {
		pointers[i] = &records[i]
	}
	return pointers
}

// usageRecord has a constant key, so that usage records stay in order in one partition, however many the topic has.
func usageRecord(counts []byte) *kgo.Record {
	return &kgo.Record{Topic: kafka.UsageTopic, Key: []byte("page"), Value: counts}
}
