package publish

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/retry"
)

// backoff paces the attempts at a Kafka or a NATS that refuses records.
var backoff = retry.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second}

// Producer writes to Kafka, and creates topics as it needs them. It is not safe for concurrent use.
//
// Its methods return nil only when the broker has acknowledged every record. Each takes the client of a transaction, or nil.
// Outside a transaction, a refused record is tried again for as long as ctx lasts.
// In a transaction it cannot be, so a refusal is an error, and the caller must process its input again.
type Producer struct {
	cluster  *kafka.Cluster
	log      *slog.Logger
	clients  clients // for writing outside a transaction
	topics   topics
	refusals refusals
}

// NewProducer returns a producer, which connects when it is first used.
// grace is how long a filter's topic may refuse results before they are withheld.
func NewProducer(cluster *kafka.Cluster, grace time.Duration, log *slog.Logger) *Producer {
	return &Producer{
		cluster:  cluster,
		log:      log,
		clients:  clients{cluster: cluster, byTopic: map[string]*kgo.Client{}},
		topics:   topics{exists: map[string]bool{}, configs: map[string]map[string]string{}},
		refusals: refusals{grace: grace, topics: map[string]*refusal{}},
	}
}

// Close releases the connections. The producer connects again if it is used afterwards.
func (p *Producer) Close() { p.clients.close() }

// WriteOutcomes writes the outcomes' results and dead letters, and then their notices, failures and late rows.
//
// If a filter's own topic keeps refusing its results, they are withheld, so that one filter cannot hold up all the others.
// The outcomes then show them as failures.
func (p *Producer) WriteOutcomes(ctx context.Context, transaction *kgo.Client, stream string, produced fault.Step, outcomes ...*engine.Outcome) error {
	results := make([][]*kgo.Record, len(outcomes))
	var letters []*kgo.Record
	for i, o := range outcomes {
		p.topics.noteConfigs(o)
		encodeResults(o)
		results[i] = resultRecords(o)
		letters = append(letters, deadLetters(stream, o)...)
	}
	abandoned, err := p.deliver(ctx, transaction, append(slices.Concat(results...), letters...))
	if err != nil {
		return err
	}
	fault.Point(produced)

	var shared [][]*kgo.Record
	for i, o := range outcomes {
		delivered := withholdAbandoned(o, results[i], abandoned)
		shared = append(shared, notices(o, delivered), failures(o), lateRows(o))
	}
	_, err = p.deliver(ctx, transaction, slices.Concat(shared...))
	return err
}

// withholdAbandoned withholds the results whose records were abandoned, and returns the records of the others.
func withholdAbandoned(o *engine.Outcome, results []*kgo.Record, abandoned map[*kgo.Record]error) []*kgo.Record {
	if len(abandoned) == 0 {
		return results
	}
	i := -1
	o.Withhold(func(*engine.Result) error {
		i++
		return abandoned[results[i]]
	})
	return slices.DeleteFunc(results, func(r *kgo.Record) bool { return abandoned[r] != nil })
}

// WriteStateLog writes the input of stateful queries. revision is that of a registry which has the queries.
//
// The log's reader drops any row that is not after the last one it has seen, so a record must never overtake one that was refused.
// Records are therefore sent in waves, of at most one for each owner, and a wave waits until the one before it is acknowledged.
func (p *Producer) WriteStateLog(ctx context.Context, transaction *kgo.Client, revision uint64, records []*stateful.LogRecord) error {
	var waves [][]*kgo.Record
	nextWave := map[string]int{} // by owner
	for _, record := range records {
		record.Revision = revision
		for _, part := range record.Marshal() {
			wave := nextWave[record.Owner]
			nextWave[record.Owner]++
			if wave == len(waves) {
				waves = append(waves, nil)
			}
			waves[wave] = append(waves[wave], &kgo.Record{Topic: p.cluster.StateTopic(), Key: []byte(record.Owner), Value: part})
		}
	}
	for _, wave := range waves {
		if _, err := p.deliver(ctx, transaction, wave); err != nil {
			return err
		}
	}
	return nil
}

// deliver sends records until each is acknowledged, or its topic is abandoned. It returns the abandoned records, with the reasons.
// It sets the offsets of the others.
func (p *Producer) deliver(ctx context.Context, transaction *kgo.Client, records []*kgo.Record) (map[*kgo.Record]error, error) {
	if len(records) == 0 {
		return nil, nil
	}
	pending := groupByTopic(records)
	abandoned := map[*kgo.Record]error{}
	for range backoff.Attempts(ctx) {
		pending = p.dropAbandoned(pending, abandoned)
		refused, err := p.send(ctx, transaction, pending)
		if err != nil {
			return nil, err
		}
		if len(refused) == 0 {
			return abandoned, nil
		}
		// A client that has been refused may hold a deleted topic's id, so the next attempt gets a new client. Purging the topic
		// would also mend that, but it restarts the sequence numbers, and the broker would then acknowledge and drop the retry.
		p.Close()
		clear(p.topics.exists)
		p.refusals.abandonOverdue(func() bool { return p.clusterTakesRecords(ctx) })
		first := refused[0]
		if ctx.Err() == nil {
			p.log.Error("Kafka refused records; offsets are held back until it takes them",
				"records", countRecords(refused), "topic", first.topic, "error", first.err)
		}
		if transaction != nil {
			return nil, fmt.Errorf("produce to %s: %w", first.topic, first.err)
		}
		pending = refused
	}
	return nil, ctx.Err()
}

// dropAbandoned returns the batches that may still be sent. It adds the records of the others to abandoned.
func (p *Producer) dropAbandoned(batches []*topicBatch, abandoned map[*kgo.Record]error) []*topicBatch {
	return slices.DeleteFunc(batches, func(b *topicBatch) bool {
		reason := p.refusals.abandoned(b.topic)
		if reason == nil {
			return false
		}
		for _, r := range b.records {
			abandoned[r] = reason
		}
		return true
	})
}

// clusterTakesRecords tells a broken topic from a broken cluster, by writing an empty usage record.
func (p *Producer) clusterTakesRecords(ctx context.Context) bool {
	defer p.Close()
	refused, err := p.send(ctx, nil, groupByTopic([]*kgo.Record{usageRecord([]byte("{}"))}))
	return err == nil && len(refused) == 0
}

// send makes one attempt at the batches. It returns those that were refused, each with only the records that must be sent again.
// It fails only if it cannot make a client.
func (p *Producer) send(ctx context.Context, transaction *kgo.Client, batches []*topicBatch) (refused []*topicBatch, _ error) {
	if len(batches) == 0 {
		return nil, nil
	}
	byClient := map[*kgo.Client][]*topicBatch{}
	var client *kgo.Client
	for _, b := range batches {
		var err error
		client, err = p.clientFor(transaction, b.topic)
		if err != nil {
			return nil, err
		}
		b.prepare(p.refusals.timesTooLarge(b.topic))
		byClient[client] = append(byClient[client], b)
	}
	// A record that is in flight ignores its context. Closing its client ends that wait.
	stopWatching := context.AfterFunc(ctx, func() {
		for client := range byClient {
			client.CloseAllowingRebalance()
		}
	})
	defer stopWatching()
	// Failing to create a topic is not final: it may exist, although we are not allowed to create it.
	creationErr := p.topics.ensure(ctx, client, batches)

	produceAll(ctx, byClient)
	for _, b := range batches {
		p.refusals.note(b.topic, b.err)
		if b.err != nil {
			b.keepRefused(p.topics.configs[b.topic] != nil)
			b.err = errors.Join(b.err, creationErr)
			refused = append(refused, b)
		}
	}
	return refused, nil
}

// clientFor returns the transaction's client or, if there is no transaction, the producer's own for the topic.
func (p *Producer) clientFor(transaction *kgo.Client, topic string) (*kgo.Client, error) {
	if transaction != nil {
		return transaction, nil
	}
	return p.clients.of(topic)
}
