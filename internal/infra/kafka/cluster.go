// Package kafka connects skysieve to Kafka, through the franz-go client.
//
// A [Cluster] makes clients that have the configured brokers and credentials. There are three ways to read:
//
//   - A [Consumer] is a member of a consumer group, and commits offsets only after their records have been processed.
//     Workers read this way.
//   - A [Follower] reads new records in no group, and so leaves no trace. Live queries read this way.
//   - [Cluster.Reread] reads given ranges of offsets, which a [Timeline] can find by time. Previews and replays read this way.
//
// Kafka forgets the offsets of an idle group, so the package keeps a record of them in [OffsetsTopic], from which a Consumer resumes.
// That is one of the compacted topics, which [ListCompacted] and [Cluster.WriteCompacted] serve.
// The package also names and creates the topics that skysieve writes, and reports the lag of consumer groups.
package kafka

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/config"
)

// ClientID is how this process appears to brokers, and so among the members of a group.
var ClientID = sync.OnceValue(func() string {
	host, _ := os.Hostname() // the process id alone will do
	return fmt.Sprintf("skysieve-%s-%d", host, os.Getpid())
})

// inputName is the name of the cluster from which the surveys are read, unless they are given another.
const inputName = config.InputCluster

// Cluster holds the settings with which to reach one Kafka cluster.
type Cluster struct {
	*installation
	settings config.Cluster
	log      *slog.Logger
	tokens   *tokenSource // used only with OAUTHBEARER
	watcher  topicWatcher
}

// installation is what all of a process's clusters share.
type installation struct {
	cfg     *config.Config
	own     *Cluster
	others  map[string]*Cluster // by name
	offsets *offsetCache
}

// New returns skysieve's own cluster, through which the others are found. It does not connect.
func New(cfg *config.Config, log *slog.Logger) *Cluster {
	all := &installation{cfg: cfg, others: map[string]*Cluster{}, offsets: newOffsetCache()}
	all.own = all.newCluster(cfg.Kafka(), log)
	for _, named := range append([]config.Cluster{cfg.Input()}, cfg.Clusters...) {
		settings, _ := cfg.Cluster(named.Name)
		if settings.Name != config.DefaultCluster {
			all.others[named.Name] = all.newCluster(settings, log.With("cluster", named.Name))
		}
	}
	return all.own
}

func (all *installation) newCluster(settings config.Cluster, log *slog.Logger) *Cluster {
	c := &Cluster{installation: all, settings: settings, log: log, tokens: newTokenSource(settings)}
	c.watcher.cluster = c
	return c
}

// Of returns the cluster that a stream names. An empty name stands for skysieve's own.
// Any other cluster belongs to somebody else, so workers only read from it and commit offsets there.
//
// If the settings have no cluster of that name, the result makes no clients, and says why. Falling back to another cluster
// would read another topic that happens to have the same name.
func (c *Cluster) Of(name string) *Cluster {
	if other := c.others[name]; other != nil {
		return other
	}
	settings, found := c.cfg.Cluster(cmp.Or(name, config.DefaultCluster))
	if found {
		return c.own
	}
	settings.Group = c.cfg.KafkaGroup
	return c.newCluster(settings, c.own.log)
}

// Name returns the name by which streams refer to the cluster.
func (c *Cluster) Name() string { return c.settings.Name }

// IsOwn reports whether c is skysieve's own cluster.
func (c *Cluster) IsOwn() bool { return c == c.own }

// Group returns the full name of a consumer group.
func (c *Cluster) Group(name string) string { return c.settings.Group + "-" + name }

// Client returns a new client, which connects when it is first used.
func (c *Cluster) Client(opts ...kgo.Opt) (*kgo.Client, error) {
	opts, err := c.options(opts)
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(opts...)
}

func (c *Cluster) options(opts []kgo.Opt) ([]kgo.Opt, error) {
	if len(c.settings.Brokers) == 0 {
		return nil, fmt.Errorf("%s_BROKERS: it is not set, so there is no cluster %s", c.settings.Prefix, c.Name())
	}
	security, err := c.security()
	if err != nil {
		return nil, err
	}
	// A small fetch is still in the processor's cache when it is checked and expanded. Somebody else's cluster may be far away,
	// and there the number of trips matters more.
	fetchBytes := int32(16 << 20)
	if c.IsOwn() {
		fetchBytes = 4 << 20
	}
	return slices.Concat(security, []kgo.Opt{
		kgo.SeedBrokers(c.settings.Brokers...),
		kgo.ClientID(ClientID()),
		kgo.WithLogger(logger{c.log}),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxPartitionBytes(min(fetchBytes, 8<<20)),
		// A newly assigned partition is not read until the fetch in flight returns, so fetches are kept short.
		kgo.FetchMaxWait(500 * time.Millisecond),
	}, opts), nil
}

// logger passes on the client's errors as warnings. The client retries whatever it only warns of, so that is logged at debug level.
type logger struct{ log *slog.Logger }

func (l logger) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (l logger) Log(level kgo.LogLevel, message string, keyvals ...any) {
	if level == kgo.LogLevelError {
		l.log.Warn("kafka: "+message, keyvals...)
	} else {
		l.log.Debug("kafka: "+message, keyvals...)
	}
}
