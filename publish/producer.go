// Package publish delivers results: to a Kafka topic for each filter, and from there to NATS.
package publish

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/kafka"
)

// Producer writes what a batch gave to Kafka. It is not safe for concurrent use.
type Producer struct {
	client *kgo.Client
	topics map[string]bool // those known to exist
	log    *slog.Logger
}

// NewProducer returns a producer with a client of its own.
func NewProducer(cluster *kafka.Cluster, log *slog.Logger) (*Producer, error) {
	client, err := cluster.Client(
		kgo.MaxBufferedBytes(2*kafka.MaxMessageBytes),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if topic == kafka.DeadLettersTopic {
				return kafka.MaxMessageBytes
			}
			return 1_000_000 // just under a topic's default limit
		}),
	)
	if err != nil {
		return nil, err
	}
	return &Producer{client: client, topics: map[string]bool{}, log: log}, nil
}

// Close releases the client.
func (p *Producer) Close() { p.client.Close() }

// Publish writes an outcome's results, notices, failures and dead letters. It returns nil only when
// the broker has acknowledged every one, and until then tries again, for as long as ctx lasts.
func (p *Producer) Publish(ctx context.Context, stream string, outcome *engine.Outcome) error {
	pending := records(stream, outcome)
	for pause := firstPause; len(pending) > 0; pause = min(2*pause, longestPause) {
		var cause error
		if pending, cause = p.send(ctx, pending); len(pending) > 0 && ctx.Err() == nil {
			p.log.Error("Kafka refused records; offsets are held back until it takes them",
				"records", len(pending), "topic", pending[0].Topic, "error", cause)
		}
		if len(pending) > 0 && !sleep(ctx, pause) {
			return ctx.Err()
		}
	}
	return nil
}

// send tries each record once, and returns those that were refused, in order.
func (p *Producer) send(ctx context.Context, all []*kgo.Record) (refused []*kgo.Record, cause error) {
	// Failing to create a topic is not final: it may exist, and only be closed to creation.
	creation := p.createTopics(ctx, all)
	// Flush would return nil even after a failure, so each record's own answer is awaited.
	errs := make([]error, len(all))
	var answers sync.WaitGroup
	answers.Add(len(all))
	for i, r := range all {
		attempt := &kgo.Record{Topic: r.Topic, Key: r.Key, Value: r.Value, Headers: r.Headers}
		p.client.Produce(ctx, attempt, func(_ *kgo.Record, err error) { errs[i] = err; answers.Done() })
	}
	// A record that is in flight ignores its context. Closing the client ends that wait.
	stop := context.AfterFunc(ctx, p.client.Close)
	answers.Wait()
	stop()

	for i, err := range errs {
		if err == nil {
			continue
		}
		r := all[i]
		if cause == nil {
			cause = errors.Join(err, creation)
		}
		if p.topics[r.Topic] && ctx.Err() == nil {
			// It may have been deleted, and the client would hold on to the old topic's id.
			delete(p.topics, r.Topic)
			p.client.PurgeTopicsFromProducing(r.Topic)
		}
		if r.Topic == kafka.DeadLettersTopic && errors.Is(err, kerr.MessageTooLarge) {
			shorten(r)
		}
		refused = append(refused, r)
	}
	return refused, cause
}

func (p *Producer) createTopics(ctx context.Context, all []*kgo.Record) (err error) {
	missing := map[string]bool{}
	for _, r := range all {
		if !p.topics[r.Topic] {
			missing[r.Topic], p.topics[r.Topic] = true, true
		}
	}
	if missing[kafka.DeadLettersTopic] {
		delete(missing, kafka.DeadLettersTopic)
		err = kafka.EnsureTopics(ctx, p.client, kafka.TopicSettings{Large: true}, kafka.DeadLettersTopic)
	}
	if len(missing) > 0 {
		err = errors.Join(err, kafka.EnsureTopics(ctx, p.client, kafka.TopicSettings{}, slices.Collect(maps.Keys(missing))...))
	}
	return err
}

// The pauses between tries at a broker that refuses.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = 3 * time.Second
)

// sleep reports whether the time passed before ctx was done.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
