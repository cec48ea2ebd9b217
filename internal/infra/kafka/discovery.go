package kafka

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// discoverEvery is how soon a new topic or partition is noticed. The client's default is five minutes.
	discoverEvery = 2 * time.Second
	// On a large cluster it takes discoverPerTopic for each topic, up to maxDiscoverEvery. That must stay well under
	// the ten seconds for which a watermark waits when a new topic appears.
	discoverPerTopic = 500 * time.Microsecond
	maxDiscoverEvery = 5 * time.Second
	// manyTopics is the size from which a cluster counts as large.
	manyTopics = 500
	// watchedMetadataAge is how often a watched client refreshes its metadata without being told to.
	watchedMetadataAge = 2 * time.Minute
)

// discoveryPeriod returns how often a cluster of so many topics is listed.
func discoveryPeriod(topics int) time.Duration {
	return min(max(discoverEvery, time.Duration(topics)*discoverPerTopic), maxDiscoverEvery)
}

// topicWatcher tells the clients that consume by pattern when to refresh their metadata.
//
// Such a client lists all topics at each refresh, since Kafka cannot list by pattern, and each filter has a topic.
// So the watcher lists a large cluster once for the whole process, and has only those clients refresh that are out of date.
// If the cluster is small, or cannot be listed, they all do.
//
// The clients could instead be given their topics by name. But they would then no longer drop the topics that are deleted.
type topicWatcher struct {
	cluster *Cluster

	mu      sync.Mutex
	clients map[*kgo.Client]func(topic string) bool // each with the topics that it should read
	stop    func()                                  // ends the listing, which runs while there are clients
}

// add watches a client, if it consumes by pattern.
func (w *topicWatcher) add(client *kgo.Client) error {
	if byPattern, _ := client.OptValue(kgo.ConsumeRegex).(bool); !byPattern {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.clients) == 0 {
		if err := w.start(); err != nil {
			return err
		}
	}
	w.clients[client] = topicsReadBy(client)
	return nil
}

// start gives the listing a client of its own, so that no commit waits behind it on a connection.
func (w *topicWatcher) start() error {
	ctx, cancel := context.WithCancel(context.Background())
	lister, err := w.cluster.Client(kgo.WithContext(ctx))
	if err != nil {
		cancel()
		return err
	}
	var running sync.WaitGroup
	running.Go(func() { w.run(ctx, lister) })
	w.clients = map[*kgo.Client]func(string) bool{}
	w.stop = func() {
		cancel()
		running.Wait()
		lister.Close()
	}
	return nil
}

// remove stops watching a client.
func (w *topicWatcher) remove(client *kgo.Client) {
	w.mu.Lock()
	isLast := len(w.clients) == 1 && w.clients[client] != nil
	delete(w.clients, client)
	stop := w.stop
	w.mu.Unlock()
	if isLast {
		stop()
	}
}

func (w *topicWatcher) watched() map[*kgo.Client]func(string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.clients)
}

func (w *topicWatcher) run(ctx context.Context, lister *kgo.Client) {
	period := discoverEvery
	var seen sightings
	for ctx.Err() == nil {
		round, cancel := context.WithTimeout(ctx, period)
		topics, err := listAllTopics(round, lister)
		if err == nil {
			period = discoveryPeriod(len(topics))
			seen = seen.next(topics)
		}
		isLarge := len(topics) >= manyTopics
		for client, reads := range w.watched() {
			if isLarge && (seen.anyIsNew(reads, topics) || isOutOfDate(client, reads, topics)) {
				client.ForceMetadataRefresh()
			}
		}
		<-round.Done()
		cancel()
		if !isLarge && ctx.Err() == nil {
			for client := range w.watched() {
				client.ForceMetadataRefresh()
			}
		}
	}
}

// sightings counts the listings in which each topic id has been.
//
// A topic that is deleted and created again may differ only in its id. A client does not tell which id it has,
// and may wait in silence on the old one until it refreshes.
type sightings map[[16]byte]int

// next returns the counts after one more listing.
func (s sightings) next(listed []kmsg.MetadataResponseTopic) sightings {
	next := make(sightings, len(listed))
	for _, topic := range listed {
		next[topic.TopicID] = s[topic.TopicID] + 1
	}
	return next
}

// anyIsNew reports whether a topic that reads accepts has a new id. An id is new for a few listings, until every broker has heard of it.
func (s sightings) anyIsNew(reads func(topic string) bool, listed []kmsg.MetadataResponseTopic) bool {
	const newFor = 3
	return slices.ContainsFunc(listed, func(topic kmsg.MetadataResponseTopic) bool {
		return s[topic.TopicID] <= newFor && topic.Topic != nil && reads(*topic.Topic)
	})
}

// listAllTopics asks one broker directly. The client would copy the answer into its cache, which costs more than to read it.
func listAllTopics(ctx context.Context, client *kgo.Client) ([]kmsg.MetadataResponseTopic, error) {
	onlyBrokers := kmsg.NewPtrMetadataRequest()
	onlyBrokers.Topics = []kmsg.MetadataRequestTopic{}
	cluster, err := onlyBrokers.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(cluster.Brokers) == 0 {
		return nil, errors.New("the cluster names no brokers")
	}
	broker := cluster.Brokers[rand.IntN(len(cluster.Brokers))]
	all, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client.Broker(int(broker.NodeID)))
	if err != nil {
		return nil, err
	}
	return all.Topics, nil
}

// topicsReadBy returns a function that reports whether a topic matches a client's patterns.
func topicsReadBy(client *kgo.Client) func(topic string) bool {
	matchesAny := func(option any) func(string) bool {
		patterns, _ := client.OptValue(option).([]string)
		var compiled []*regexp.Regexp
		for _, pattern := range patterns {
			compiled = append(compiled, regexp.MustCompile(pattern)) // the client has compiled it too
		}
		return func(topic string) bool {
			return slices.ContainsFunc(compiled, func(pattern *regexp.Regexp) bool { return pattern.MatchString(topic) })
		}
	}
	isIncluded, isExcluded := matchesAny(kgo.ConsumeTopics), matchesAny(kgo.ConsumeExcludeTopics)
	return func(topic string) bool { return isIncluded(topic) && !isExcluded(topic) }
}

// isOutOfDate reports whether a client's topics, partitions or leaders differ from those listed.
//
// It compares with the client and not with the previous listing, because a refresh may reach a broker that has yet to hear of the change.
func isOutOfDate(client *kgo.Client, reads func(topic string) bool, listed []kmsg.MetadataResponseTopic) bool {
	matching := 0
	for _, topic := range listed {
		if topic.Topic == nil || topic.IsInternal || !reads(*topic.Topic) {
			continue
		}
		matching++
		for _, p := range topic.Partitions {
			leader, _, _ := client.PartitionLeader(*topic.Topic, p.Partition)
			if leader != p.Leader {
				return true
			}
		}
	}
	return matching != len(client.GetConsumeTopics())
}
