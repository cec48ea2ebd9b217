package publish

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/kafka"
)

// remember is how long after its last refusal a topic is tried afresh.
const remember = 30 * time.Second

// refusals are the topics that the broker has been refusing. They outlast a client, and a transaction.
type refusals struct {
	grace  time.Duration
	topics map[string]*refusal
}

type refusal struct {
	first, last time.Time
	err         *kerr.Error
	tooLarge    int
}

// note records how a topic answered. Only an error that the broker itself gave for the topic counts against it.
func (rs *refusals) note(topic string, err error) {
	answer, refused := errors.AsType[*kerr.Error](err)
	if !refused || !blamesTopic(answer) {
		delete(rs.topics, topic)
		return
	}
	r := rs.current(topic)
	if r == nil {
		r = &refusal{first: time.Now()}
		rs.topics[topic] = r
	}
	if r.last, r.err = time.Now(), answer; answer == kerr.MessageTooLarge || answer == kerr.RecordListTooLarge {
		r.tooLarge++
	}
}

func blamesTopic(err *kerr.Error) bool {
	switch err {
	case kerr.TopicAuthorizationFailed, kerr.InvalidTopicException, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord,
		kerr.InvalidTimestamp, kerr.PolicyViolation, kerr.UnknownTopicOrPartition, kerr.CorruptMessage,
		kerr.NotEnoughReplicas, kerr.LeaderNotAvailable, kerr.KafkaStorageError:
		return true
	}
	return false
}

func (rs *refusals) current(topic string) *refusal {
	if r := rs.topics[topic]; r != nil && time.Since(r.last) < remember {
		return r
	}
	delete(rs.topics, topic)
	return nil
}

// tooLarge returns how many times in a row the topic has said so.
func (rs *refusals) tooLarge(topic string) int {
	if r := rs.current(topic); r != nil {
		return r.tooLarge
	}
	return 0
}

// hopeless returns why a filter's topic is given up on, or nil. What Kafka says may pass is given six times as long.
func (rs *refusals) hopeless(topic string) error {
	r, grace := rs.current(topic), rs.grace
	if r == nil || topic == kafka.DeadLettersTopic || kafka.IsSmall(topic) {
		return nil
	}
	if r.err.Retriable {
		grace *= 6
	}
	if r.last.Sub(r.first) < grace {
		return nil
	}
	return fmt.Errorf("%w %s: %w", engine.ErrUnwritable, topic, r.err)
}

func (rs *refusals) anyHopeless() bool {
	for topic := range rs.topics {
		if rs.hopeless(topic) != nil {
			return true
		}
	}
	return false
}

// forgive starts every topic's grace again.
func (rs *refusals) forgive() {
	for _, r := range rs.topics {
		r.first = r.last
	}
}

// Forget has a topic that was given up on tried again, as when its filter has been suspended and may be resumed.
func (p *Producer) Forget(topic string) { delete(p.refusals.topics, topic) }
