// Package kafka holds what every use of Kafka shares: client settings, and the project's own topics.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/decode"
)

// The topics that all filters share.
const (
	NoticesTopic     = "skysieve-notices"
	DeadLettersTopic = "skysieve-dead-letters"
	LedgerTopic      = "skysieve-ledger"
	FailuresTopic    = "skysieve-failures"
)

// OwnTopics matches every topic that skysieve writes. None of them is ever an input.
const OwnTopics = `^skysieve[._-]`

// MaxMessageBytes lets a topic take the largest message that can be decoded, with its headers.
const MaxMessageBytes = decode.MaxBytes + 1<<20

const (
	// discoverEvery is how soon a new topic is noticed. The client's default is five minutes.
	discoverEvery = 2 * time.Second
	// connectFor is how long Kafka is waited for at start, so that services may start together.
	connectFor = 5 * time.Second
)

// Cluster is how to reach a Kafka cluster.
type Cluster struct {
	brokers []string
	group   string
	session time.Duration
	log     *slog.Logger
}

// New returns the configured cluster. It does not connect.
func New(cfg *config.Config, log *slog.Logger) *Cluster {
	return &Cluster{brokers: cfg.KafkaBrokers, group: cfg.KafkaGroup, session: cfg.SessionTimeout, log: log}
}

// Input returns the cluster that holds the surveys' topics. It is c itself unless another is configured.
func (c *Cluster) Input() *Cluster { return c }

// Of returns the cluster that holds a stream's topics. A declared stream's are on c.
func (c *Cluster) Of(stream *catalog.Stream) *Cluster {
	if stream.Identity != nil {
		return c.Input()
	}
	return c
}

// Group returns the full name of a consumer group.
func (c *Cluster) Group(name string) string { return c.group + "-" + name }

// Client returns a new client.
func (c *Cluster) Client(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.brokers...),
		kgo.ClientID("skysieve"),
		kgo.WithLogger(logger{c.log}),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxBytes(32 << 20),
		kgo.FetchMaxPartitionBytes(8 << 20),
		// A partition that is gained has to wait for the fetch in flight.
		kgo.FetchMaxWait(500 * time.Millisecond),
	}, opts...)...)
}

// Connect returns a new client once the cluster answers.
func (c *Cluster) Connect(ctx context.Context, opts ...kgo.Opt) (*kgo.Client, error) {
	client, err := c.Client(opts...)
	if err != nil {
		return nil, err
	}
	wait, cancel := context.WithTimeout(ctx, connectFor)
	defer cancel()
	for first := client.Ping(wait); first != nil; {
		select {
		case <-wait.Done():
			client.Close()
			return nil, fmt.Errorf("SKYSIEVE_KAFKA_BROKERS: no Kafka at %s: %w", strings.Join(c.brokers, ","), first)
		case <-time.After(250 * time.Millisecond):
		}
		if client.Ping(wait) == nil {
			break
		}
	}
	return client, nil
}

// Message returns a record as input for a batch.
func Message(r *kgo.Record) batch.Message {
	return batch.Message{Origin: batch.Origin{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset}, Key: r.Key, Value: r.Value, Time: r.Timestamp}
}

// TopicSettings are for a topic that has to be created. The rest come from the broker.
type TopicSettings struct {
	Partitions int32 // zero for one
	// Large topics take whole alerts, which may be over Kafka's default of a megabyte.
	Large   bool
	Configs map[string]string
}

// EnsureTopics creates those of the topics that do not exist.
func EnsureTopics(ctx context.Context, client *kgo.Client, settings TopicSettings, topics ...string) error {
	configs := map[string]*string{}
	for name, setting := range settings.Configs {
		configs[name] = &setting
	}
	if settings.Large {
		configs["max.message.bytes"] = new(strconv.Itoa(MaxMessageBytes))
	}
	responses, err := kadm.NewClient(client).CreateTopics(ctx, max(settings.Partitions, 1), -1, configs, topics...)
	for _, r := range responses.Sorted() {
		if r.Err != nil && !errors.Is(r.Err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("create topic %s: %w", r.Topic, r.Err)
		}
	}
	if err != nil {
		return fmt.Errorf("create topic %s: %w", topics[0], err)
	}
	return nil
}

// logger passes on the client's errors, and its warnings only when debugging: it retries what it warns of.
type logger struct{ log *slog.Logger }

func (l logger) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (l logger) Log(level kgo.LogLevel, message string, keyvals ...any) {
	if level == kgo.LogLevelError {
		l.log.Warn("kafka: "+message, keyvals...)
	} else {
		l.log.Debug("kafka: "+message, keyvals...)
	}
}
