package publish_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/store/usage"
	"github.com/skysieve/skysieve/publish"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// oneFilterIsOver is a quota that withholds the results of the filter named "over".
type oneFilterIsOver struct{ refunds int }

func (q *oneFilterIsOver) Apply(_ context.Context, o *engine.Outcome) func() {
	o.Withhold(func(r *engine.Result) error {
		if r.Filter.Name == "over" {
			return engine.ErrQuota
		}
		return nil
	})
	return func() { q.refunds++ }
}

func newPublisher(t *testing.T) (*publish.Publisher, *kafka.Cluster, *oneFilterIsOver) {
	server, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(server.Close)
	log := slog.New(slog.DiscardHandler)
	cluster := kafka.New(&config.Config{KafkaBrokers: server.ListenAddrs(), KafkaGroup: "test", SessionTimeout: time.Minute}, log)
	quota := &oneFilterIsOver{}
	p := &publish.Publisher{Producer: publish.NewProducer(cluster, time.Minute, log), Stream: "ztf", Quota: quota, Usage: usage.NewCounters("ztf")}
	t.Cleanup(p.Close)
	return p, cluster, quota
}

func readTopic(t *testing.T, cluster *kafka.Cluster, topic string) (all []*kgo.Record) {
	client, err := cluster.Client()
	require.NoError(t, err)
	defer client.Close()
	retained, err := kafka.Retained(t.Context(), client, topic)
	require.NoError(t, err)
	require.NoError(t, cluster.Reread(t.Context(), retained, 100, func(_ batch.Ranges, records []*kgo.Record) error {
		all = append(all, records...)
		return nil
	}))
	return all
}

func TestAllOfAnOutcomeIsOnKafkaWhenPublishReturns(t *testing.T) {
	p, cluster, _ := newPublisher(t)
	alert := &batch.Alert{ID: "1", Key: "ZTFa", Origin: batch.Origin{Topic: "night", Offset: 7}}
	bright := &engine.Filter{UID: "b", Name: "bright", Topic: "skysieve.ann.bright", Subject: "skysieve.ann.bright"}
	over := &engine.Filter{UID: "o", Name: "over", Topic: "skysieve.ann.over", Subject: "skysieve.ann.over"}
	broken := engine.Unreadable{
		Message: batch.Message{Origin: batch.Origin{Topic: "night", Partition: 2, Offset: 8}, Value: []byte("{"), Time: time.UnixMilli(5000)},
		Err:     errors.New("it is cut short"),
	}
	require.NoError(t, p.Publish(t.Context(), &engine.Outcome{
		Results: []engine.Result{
			{Filter: bright, Alert: alert, Row: []byte(`{"m":17}`), Payload: `{"big":true}`},
			{Filter: over, Alert: alert, Row: []byte(`{"m":18}`)},
		},
		Unreadable: []engine.Unreadable{broken},
	}))
	require.NoError(t, p.WriteUsage(t.Context(), true))

	only := func(topic string) *kgo.Record {
		records := readTopic(t, cluster, topic)
		require.Len(t, records, 1, topic)
		return records[0]
	}
	assert.Equal(t, `{"m":17,"alert":{"big":true}}`, string(only(bright.Topic).Value))
	assert.Equal(t, `{"m":17}`, string(only(kafka.NoticesTopic).Value), "a notice has no payload")
	assert.Empty(t, readTopic(t, cluster, over.Topic))
	assert.Regexp(t, `"filter":"over".*reached its quota.*"first":7`, string(only(kafka.FailuresTopic).Value))
	assert.Contains(t, string(only(kafka.UsageTopic).Value), `"uid":"o","matched":1,"withheld":1`)
	stream, letter := publish.ReadDeadLetter(only(kafka.DeadLettersTopic))
	assert.Equal(t, "ztf", stream)
	assert.Equal(t, broken, letter)
}

func TestAQuotaIsRefundedOnlyForAnAbortedTransaction(t *testing.T) {
	p, cluster, quota := newPublisher(t)
	transaction, err := cluster.Client()
	require.NoError(t, err)
	defer transaction.Close()
	for _, round := range []struct {
		transaction *kgo.Client
		kept        bool
		refunds     int
	}{{nil, true, 0}, {nil, false, 0}, {transaction, true, 0}, {transaction, false, 1}} {
		p.Join(round.transaction)
		require.NoError(t, p.Publish(t.Context(), &engine.Outcome{}))
		p.EndRound(round.kept)
		assert.Equal(t, round.refunds, quota.refunds)
	}
}
