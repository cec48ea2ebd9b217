package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/retry"
	"github.com/skysieve/skysieve/internal/store/usage"
	"github.com/skysieve/skysieve/publish"
)

const (
	// shutdownTimeout is how long the batches that are being processed may take once the worker is told to stop.
	shutdownTimeout = 10 * time.Second

	minTransactionTimeout = 3 * time.Second
	maxTransactionTimeout = 5 * time.Minute
)

// member is the worker's membership of one consumer group. It publishes what its records give, and only then commits their offsets.
//
// Each stream has a group of its own, and so has the state log. A stream that has to wait, as for a schema registry, holds up no other.
type member struct {
	*worker
	// name is how logs, metrics and usage records refer to the stream.
	name      string
	group     string
	log       *slog.Logger
	publisher *publish.Publisher
	counters  *usage.Counters
	// transactionTimeout is how long a transaction may last, and so how long readers wait if this process dies in one.
	transactionTimeout time.Duration

	// These last for one call of consume.
	consumer *kafka.Consumer
	// graceful ends shutdownTimeout after the worker's context, so that work which has begun can be finished and committed.
	graceful context.Context

	// publishTime is how much of the current round has been spent on writing to Kafka.
	publishTime time.Duration
	// inputTime is how much of it has been spent with nothing to do but to wait for a batch to fill.
	inputTime time.Duration
	// batchClosedAt is when a stream's latest batch took its last record. It is zero in other groups.
	batchClosedAt time.Time
}

func (w *worker) newMember(name, group string) *member {
	m := &member{
		worker:             w,
		name:               name,
		group:              group,
		log:                w.log.With("stream", name),
		counters:           usage.NewCounters(name),
		transactionTimeout: w.usualTransactionTimeout(),
	}
	m.publisher = &publish.Publisher{
		Producer: publish.NewProducer(w.cluster, w.cfg.RefusalGrace, m.log),
		Stream:   name,
		Quota:    w.quotas,
		Usage:    m.counters,
		Produced: m.faultStep(fault.Produced),
	}
	return m
}

func (w *worker) usualTransactionTimeout() time.Duration {
	return max(w.cfg.SessionTimeout, minTransactionTimeout)
}

// consume joins the group, and takes one turn after another. It returns when ctx is done, or when it must start again
// from the committed offsets.
func (m *member) consume(ctx context.Context, cluster *kafka.Cluster, topics []kgo.Opt, turn func() error) error {
	graceful, abandon := retry.WithGrace(ctx, shutdownTimeout)
	defer abandon()
	defer m.publisher.Close()

	consumer, err := m.join(cluster, topics)
	if err != nil {
		return err
	}
	defer consumer.Close()
	m.consumer = consumer
	m.graceful = graceful

	var lagWatcher sync.WaitGroup
	defer lagWatcher.Wait()
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	lagWatcher.Go(func() { watchLag(watching, m.name, consumer) })

	if err := consumer.Run(ctx, func() (time.Duration, error) { return 0, turn() }); err != nil {
		return err
	}
	return turn() // a last turn writes the usage counts that are still pending
}

func (m *member) join(cluster *kafka.Cluster, topics []kgo.Opt) (*kafka.Consumer, error) {
	if m.cfg.Delivery == exactlyOnce {
		return cluster.TransactionalConsumer(m.group, m.transactionTimeout, append(kafka.ProducerOptions(), topics...)...)
	}
	return cluster.Consumer(m.group, topics...)
}

// round runs work, which processes all the records that have been polled, and then commits their offsets.
// It reports whether the results are kept. If not, the same records will be polled again.
//
// A round without records only writes what is owed, such as pending usage counts.
func (m *member) round(ctx context.Context, hasRecords bool, work func() error) (kept bool, err error) {
	defer m.progress.begin(m.name)()
	started := time.Now()
	var worked time.Time
	m.publishTime, m.inputTime = 0, 0

	kept, err = m.consumer.Process(m.graceful, func(transaction *kgo.Client) error {
		m.publisher.Join(transaction)
		if err := work(); err != nil {
			return err
		}
		worked = time.Now()
		m.counters.AddGaps(m.consumer.Gaps())
		isQuiet := !hasRecords && time.Since(m.batchClosedAt) >= usage.FlushEvery
		flushUsage := isQuiet || ctx.Err() != nil
		if err := m.publisher.WriteUsage(m.graceful, flushUsage); err != nil {
			return err
		}
		if hasRecords {
			m.faultPoint(fault.Published)
		}
		return nil
	})
	if kept && hasRecords {
		m.faultPoint(fault.Committed)
		m.observeRound(worked.Sub(started)-m.publishTime-m.inputTime, m.publishTime, time.Since(worked))
	}
	m.publisher.EndRound(kept)

	// A round that needs longer than its transaction may last would fail for ever, so the timeout grows until one fits.
	// A new timeout takes effect when the group is next joined.
	took := time.Since(started)
	switch {
	case err != nil && took > m.transactionTimeout:
		m.transactionTimeout = min(2*m.transactionTimeout, maxTransactionTimeout)
	case kept && hasRecords && took < m.cfg.SessionTimeout/2:
		m.transactionTimeout = m.usualTransactionTimeout()
	}
	return kept, err
}

// publish delivers some outcomes as part of the current round.
func (m *member) publish(outcomes ...*engine.Outcome) error {
	defer m.addPublishTime(time.Now())
	m.faultPoint(fault.Filtered)
	if err := m.publisher.Publish(m.graceful, outcomes...); err != nil {
		return err
	}
	for _, o := range outcomes {
		m.observeOutcome(o)
	}
	return nil
}

// publishState writes to the state log as part of the current round.
func (m *member) publishState(records []*stateful.LogRecord) error {
	if len(records) == 0 {
		return nil
	}
	defer m.addPublishTime(time.Now())
	snapshot := m.registry.Snapshot()
	addParallelism(records, m.jobs.At(snapshot))
	return m.publisher.PublishState(m.graceful, snapshot.Revision(), records)
}

func (m *member) addPublishTime(started time.Time) { m.publishTime += time.Since(started) }

// faultStep returns the name by which the fault suite knows a step. The steps of the state log's group have names of their own.
func (m *member) faultStep(step fault.Step) fault.Step {
	if m.group == kafka.StateGroup {
		return fault.OfState(step)
	}
	return step
}

func (m *member) faultPoint(step fault.Step) { fault.Point(m.faultStep(step)) }
