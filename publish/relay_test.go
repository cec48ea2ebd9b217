package publish_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/infra/bus/natstest"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/publish"
)

// newNotice returns a record as every release has written it. The headers are given as names and values in turn.
func newNotice(key, row string, headers ...string) *kgo.Record {
	r := &kgo.Record{Topic: kafka.NoticesTopic, Key: []byte(key), Value: []byte(row)}
	for i := 0; i < len(headers); i += 2 {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: headers[i], Value: []byte(headers[i+1])})
	}
	return r
}

func TestTheRelayPassesOnEachNoticeOnceAndInOrder(t *testing.T) {
	_, cluster, _ := newPublisher(t)
	client, err := cluster.Client(kgo.ProducerBatchMaxBytes(2 << 20))
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, kafka.EnsureTopics(t.Context(), client, kafka.TopicSettings{Large: true}, kafka.NoticesTopic))

	const many = 1200 // more than are sent to NATS at once
	notices := []*kgo.Record{
		newNotice("", "{}", "skysieve-id", "no key"),
		newNotice("skysieve.ann.a", `{"a":1}`, "skysieve-id", "first", "skysieve-object", "ZTF\r\nNats-Rollup: all\u0085é"),
		newNotice("skysieve.ann.*", "{}", "skysieve-id", "a wildcard"),
		newNotice("skysieve.ann.a", `{"a":1}`, "skysieve-id", "first"),
		newNotice("skysieve.ann.b", strings.Repeat("1", 1<<20), "skysieve-id", "large"),
	}
	for i := range many {
		notices = append(notices, newNotice(fmt.Sprint("skysieve.ann.f", i/7), fmt.Sprint(i), "skysieve-id", fmt.Sprint(i)))
	}
	require.NoError(t, client.ProduceSync(t.Context(), notices...).FirstErr())

	js := natstest.JetStream(t) // it has no stream of results, which the relay must create
	subscriber, err := js.Conn().SubscribeSync("skysieve.>")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var relay sync.WaitGroup
	defer relay.Wait()
	defer stop()
	relay.Go(func() { assert.NoError(t, publish.Relay(ctx, cluster, js, slog.New(slog.DiscardHandler))) })
	next := func() *nats.Msg {
		m, err := subscriber.NextMsg(time.Minute)
		require.NoError(t, err)
		return m
	}

	first := next()
	assert.JSONEq(t, `{"a":1}`, string(first.Data))
	assert.Equal(t, "ZTF  Nats-Rollup: all é", first.Header.Get(bus.HeaderObject))
	large := next()
	assert.Equal(t, "{}", string(large.Data))
	assert.Equal(t, "1048576", large.Header.Get("skysieve-truncated"))
	assert.NotContains(t, large.Header, bus.HeaderObject)
	for i := range many {
		m := next()
		require.Equal(t, fmt.Sprint("skysieve.ann.f", i/7), m.Subject)
		require.Equal(t, fmt.Sprint(i), string(m.Data))
		require.Equal(t, []string{fmt.Sprint(i)}, m.Header.Values(bus.HeaderID))
		require.NotContains(t, m.Header, "skysieve-truncated")
	}
}
