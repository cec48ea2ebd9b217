package publish_test

import (
	"fmt"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/publish"
)

func newFilter(name string) *engine.Filter {
	return &engine.Filter{UID: "uid-" + name, Name: "ann." + name, Version: 3, Topic: "skysieve.ann." + name, Subject: "skysieve.ann." + name}
}

// matchedBy returns an outcome in which each of the filters has matched one alert.
func matchedBy(alertID int, filters ...*engine.Filter) *engine.Outcome {
	alert := &batch.Alert{
		ID: fmt.Sprint(alertID), Key: fmt.Sprint("ZTF", alertID), Position: batch.Position{RA: 10.5, Dec: -float64(alertID)},
		Origin: batch.Origin{Topic: "night", Partition: 2, Offset: int64(alertID)},
	}
	o := &engine.Outcome{}
	for _, f := range filters {
		id := fmt.Sprint(f.Name, "-", alertID)
		o.Results = append(o.Results, engine.Result{Filter: f, Alert: alert, ID: id, Row: fmt.Appendf(nil, `{"n":%d}`, alertID)})
	}
	return o
}

func valuesOf(records []*kgo.Record) (values []string) {
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}

func headersOf(r *kgo.Record) (headers []string) {
	for _, h := range r.Headers {
		headers = append(headers, h.Key+"="+string(h.Value))
	}
	return headers
}

func TestGatheredOutcomesKeepEachFiltersOrder(t *testing.T) {
	p, cluster, _ := newPublisher(t)
	var filters []*engine.Filter
	for i := range 520 { // more than one client takes
		filters = append(filters, newFilter(fmt.Sprint("f", i)))
	}
	first, last := filters[0], filters[519]
	require.NoError(t, p.Publish(t.Context(), matchedBy(1, filters...), matchedBy(2, last, first)))
	require.NoError(t, p.Publish(t.Context(), matchedBy(3, first, last)))

	notices := map[string][]*kgo.Record{}
	for _, notice := range readTopic(t, cluster, kafka.NoticesTopic) {
		notices[string(notice.Key)] = append(notices[string(notice.Key)], notice)
	}
	assert.Len(t, notices, len(filters))
	for _, f := range []*engine.Filter{first, last} {
		results := readTopic(t, cluster, f.Topic)
		assert.Equal(t, "ZTF2", string(results[1].Key))
		for _, records := range [][]*kgo.Record{results, notices[f.Subject]} {
			require.Equal(t, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}, valuesOf(records))
			assert.Equal(t, []string{
				"skysieve-id=" + f.Name + "-2", "skysieve-filter=" + f.Name, "skysieve-filter-uid=" + f.UID, "skysieve-version=3",
				"skysieve-alert=2", "skysieve-object=ZTF2", "skysieve-source=night/2/2", "skysieve-position=10.5 -2",
			}, headersOf(records[1]))
		}
	}
}

func TestATopicThatRefusesResultsFailsAloneInEachGatheredOutcome(t *testing.T) {
	_, cluster, _ := newPublisher(t)
	admin, err := cluster.Client()
	require.NoError(t, err)
	defer admin.Close()
	good, tight := newFilter("good"), newFilter("tight")
	tiny := kafka.TopicSettings{Configs: map[string]string{"max.message.bytes": "100"}}
	require.NoError(t, kafka.EnsureTopics(t.Context(), admin, tiny, tight.Topic))
	p := publish.NewProducer(cluster, 0, slog.New(slog.DiscardHandler))
	defer p.Close()

	outcomes := []*engine.Outcome{matchedBy(1, tight, good), matchedBy(2, good, tight)}
	require.NoError(t, p.WriteOutcomes(t.Context(), nil, "ztf", "", outcomes...))

	for _, o := range outcomes {
		require.Len(t, o.Failures, 1)
		assert.Same(t, tight, o.Failures[0].Filter)
		require.ErrorIs(t, o.Failures[0].Err, engine.ErrUnwritable)
	}
	assert.Equal(t, []string{`{"n":1}`, `{"n":2}`}, valuesOf(readTopic(t, cluster, good.Topic)))
	assert.Len(t, readTopic(t, cluster, kafka.FailuresTopic), 2)
	var notified []string
	for _, notice := range readTopic(t, cluster, kafka.NoticesTopic) {
		notified = append(notified, headersOf(notice)[0])
	}
	assert.Equal(t, []string{"skysieve-id=ann.good-1", "skysieve-id=ann.good-2"}, notified)
}
