package publish

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// forgetRefusalAfter is how long after its last refusal a topic is tried afresh.
const forgetRefusalAfter = 2 * time.Minute

// refusals tracks the topics that the broker has been refusing, to decide when a filter's topic must be abandoned.
// It outlasts a client, and a transaction.
type refusals struct {
	grace  time.Duration
	topics map[string]*refusal
}

// refusal is a run of errors from one topic.
type refusal struct {
	first, last   time.Time
	err           *kerr.Error // the latest
	timesTooLarge int
	// recovered is set if the topic accepted its latest records. The refusal is cleared only when the whole round has succeeded,
	// because a transaction that is tried again repeats the records that were accepted, and must not win a fresh grace that way.
	recovered bool
	// abandoned is set once the grace is over, and the cluster has shown that it takes other records.
	abandoned bool
}

// note records how a topic answered. Only an error that the broker itself gave about the topic counts against it.
func (rs *refusals) note(topic string, err error) {
	if err == nil {
		if r := rs.topics[topic]; r != nil {
			r.recovered = true
		}
		return
	}
	answer, fromBroker := errors.AsType[*kerr.Error](err)
	if !fromBroker || !blamesTopic(answer) {
		return
	}
	r := rs.current(topic)
	if r == nil {
		r = &refusal{first: time.Now()}
		rs.topics[topic] = r
	}
	r.last = time.Now()
	r.err = answer
	r.recovered = false
	if answer == kerr.MessageTooLarge || answer == kerr.RecordListTooLarge {
		r.timesTooLarge++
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

// current returns a topic's refusal, or nil if it has none that is recent.
func (rs *refusals) current(topic string) *refusal {
	if r := rs.topics[topic]; r != nil && time.Since(r.last) < forgetRefusalAfter {
		return r
	}
	delete(rs.topics, topic)
	return nil
}

// timesTooLarge returns how often the topic has refused records for their size.
func (rs *refusals) timesTooLarge(topic string) int {
	if r := rs.current(topic); r != nil {
		return r.timesTooLarge
	}
	return 0
}

// abandoned returns why nothing more is sent to a topic, or nil.
func (rs *refusals) abandoned(topic string) error {
	if r := rs.current(topic); r != nil && r.abandoned {
		return fmt.Errorf("%w %s: %w", engine.ErrUnwritable, topic, r.err)
	}
	return nil
}

// abandonOverdue abandons the filters' topics whose grace is over. An error that Kafka calls retriable gets six times the grace.
// If the cluster refuses other records too, the fault is not the topic's, and its grace begins again.
// The topics that all filters share are never abandoned.
func (rs *refusals) abandonOverdue(clusterIsHealthy func() bool) {
	clusterIsHealthy = sync.OnceValue(clusterIsHealthy)
	for topic, r := range maps.Clone(rs.topics) { // a copy, since checking the cluster notes its own answer
		grace := rs.grace
		if r.err.Retriable {
			grace *= 6
		}
		shared := topic == kafka.DeadLettersTopic || kafka.IsStateTopic(topic) || kafka.IsSmall(topic)
		if shared || r.recovered || r.abandoned || r.last.Sub(r.first) < grace {
			continue
		}
		if clusterIsHealthy() {
			r.abandoned = true
		} else {
			r.first = r.last
		}
	}
}

// clearRecovered forgets the refusals of topics that have since accepted records. Call it when a round has succeeded.
func (rs *refusals) clearRecovered() {
	maps.DeleteFunc(rs.topics, func(_ string, r *refusal) bool { return r.recovered })
}

// Forget has an abandoned topic tried again, as is needed when its filter has been suspended and may be resumed.
func (p *Producer) Forget(topic string) { delete(p.refusals.topics, topic) }
