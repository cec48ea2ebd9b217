// Package publish delivers results: to a Kafka topic for each filter, and from there to NATS.
// Its functions take internal types, so other programs reach it through worker.Run.
package publish

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/kafka"
)

// Producer writes what a batch gave to Kafka. It is not safe for concurrent use.
type Producer struct {
	cluster *kafka.Cluster
	log     *slog.Logger
	client  *kgo.Client     // nil until it is needed
	topics  map[string]bool // those that the client has created or found
}

// NewProducer returns a producer, which connects when it is first used.
func NewProducer(cluster *kafka.Cluster, log *slog.Logger) *Producer {
	return &Producer{cluster: cluster, log: log}
}

func (p *Producer) connect() (err error) {
	if p.client != nil {
		return nil
	}
	p.topics = map[string]bool{}
	p.client, err = p.cluster.Client(
		kgo.MaxBufferedBytes(2*kafka.MaxMessageBytes),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if isSmall(topic) {
				return 1_000_000 // just under a topic's default limit
			}
			return kafka.MaxMessageBytes
		}),
	)
	return err
}

// Close releases the connection.
func (p *Producer) Close() {
	if p.client != nil {
		p.client.Close()
		p.client = nil
	}
}

// Publish writes an outcome's results, notices, failures and dead letters. It returns nil only when
// the broker has acknowledged every one, and until then tries again, for as long as ctx lasts.
func (p *Producer) Publish(ctx context.Context, stream string, outcome *engine.Outcome) error {
	pending, singly := records(stream, outcome), false
	for pause := firstPause; len(pending) > 0; pause = min(2*pause, longestPause) {
		if err := p.connect(); err != nil {
			return err
		}
		var cause error
		if pending, cause = p.send(ctx, pending, singly); len(pending) == 0 {
			break
		}
		// A client that has been refused may hold a deleted topic's id. Purging the topic would mend that,
		// but also restart its sequence numbers, and the broker would then acknowledge and drop the retry.
		p.Close()
		if ctx.Err() == nil {
			p.log.Error("Kafka refused records; offsets are held back until it takes them",
				"records", len(pending), "topic", pending[0].Topic, "error", cause)
		}
		// A topic's limit is on a batch of records, so each may fit alone.
		singly = singly || errors.Is(cause, kerr.MessageTooLarge)
		if !sleep(ctx, pause) {
			return ctx.Err()
		}
	}
	return nil
}

// send tries the records, and returns those that were not acknowledged, in order.
func (p *Producer) send(ctx context.Context, all []*kgo.Record, singly bool) (refused []*kgo.Record, cause error) {
	// A record that is in flight ignores its context. Closing the client ends that wait.
	defer context.AfterFunc(ctx, p.client.Close)()
	// Failing to create a topic is not final: it may exist, and only be closed to creation.
	creation := p.createTopics(ctx, all)
	// Flush would return nil even after a failure, so each record's own answer is awaited.
	errs := make([]error, len(all))
	var answers sync.WaitGroup
	for i, r := range all {
		answers.Add(1)
		attempt := &kgo.Record{Topic: r.Topic, Key: r.Key, Value: r.Value, Headers: r.Headers}
		p.client.Produce(ctx, attempt, func(_ *kgo.Record, err error) { errs[i] = err; answers.Done() })
		if !singly {
			continue
		}
		if answers.Wait(); errs[i] != nil {
			if r.Topic == kafka.DeadLettersTopic && errors.Is(errs[i], kerr.MessageTooLarge) {
				shorten(r)
			}
			return all[i:], errs[i]
		}
	}
	answers.Wait()
	for i, err := range errs {
		if err != nil {
			refused, cause = append(refused, all[i]), cmp.Or(cause, err)
		}
	}
	return refused, errors.Join(cause, creation)
}

// isSmall reports whether a topic never holds a whole alert, as a dead letter or a payload is.
func isSmall(topic string) bool { return topic == kafka.NoticesTopic || topic == kafka.FailuresTopic }

func (p *Producer) createTopics(ctx context.Context, all []*kgo.Record) (err error) {
	missing := map[bool][]string{}
	for _, r := range all {
		if !p.topics[r.Topic] {
			missing[isSmall(r.Topic)], p.topics[r.Topic] = append(missing[isSmall(r.Topic)], r.Topic), true
		}
	}
	for small, topics := range missing {
		err = errors.Join(err, kafka.EnsureTopics(ctx, p.client, kafka.TopicSettings{Large: !small}, topics...))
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
