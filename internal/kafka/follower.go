package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Follower reads the topics that match a pattern, in no group, so that it leaves no trace.
type Follower struct {
	client  *kgo.Client
	log     *slog.Logger
	pattern *regexp.Regexp
	known   map[string]map[int32]bool
	looked  time.Time
}

var ownTopics = regexp.MustCompile(OwnTopics)

// IsOwnTopic reports whether a topic's name is of the kind that skysieve writes.
func IsOwnTopic(topic string) bool { return ownTopics.MatchString(topic) }

// Follow starts reading at the present end of each topic, or at its start.
// A topic that appears later is read from its start.
func (c *Cluster) Follow(ctx context.Context, pattern string, fromStart bool) (*Follower, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	f := &Follower{client: client, log: c.log, pattern: compiled, known: map[string]map[int32]bool{}}
	if err := f.discover(ctx, fromStart); err != nil {
		client.Close()
		return nil, fmt.Errorf("list topics: %w", err)
	}
	return f, nil
}

func (f *Follower) discover(ctx context.Context, fromStart bool) error {
	f.looked = time.Now()
	admin := kadm.NewClient(f.client)
	topics, err := admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	for name, topic := range topics {
		if !f.pattern.MatchString(name) || IsOwnTopic(name) || len(f.known[name]) == len(topic.Partitions) {
			continue
		}
		var ends kadm.ListedOffsets
		if !fromStart {
			if ends, err = admin.ListEndOffsets(ctx, name); err != nil {
				return err
			}
		}
		offsets, known := map[int32]kgo.Offset{}, map[int32]bool{}
		for partition := range topic.Partitions {
			if known[partition] = true; f.known[name][partition] {
				continue
			}
			offsets[partition] = kgo.NewOffset().AtStart()
			if end, ok := ends.Lookup(name, partition); ok && end.Err == nil {
				offsets[partition] = kgo.NewOffset().At(end.Offset)
			}
		}
		f.known[name] = known
		f.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{name: offsets})
	}
	return nil
}

// Poll returns up to limit records, or none after a short wait.
func (f *Follower) Poll(ctx context.Context, limit int) []*kgo.Record {
	if time.Since(f.looked) >= discoverEvery/2 {
		if err := f.discover(ctx, true); err != nil && ctx.Err() == nil {
			f.log.Warn("cannot list topics", "error", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, discoverEvery/2)
	defer cancel()
	return poll(ctx, f.client, limit, f.log, func(topic string) {
		f.client.PurgeTopicsFromConsuming(topic)
		delete(f.known, topic)
	}).Records()
}

// Close stops reading.
func (f *Follower) Close() { f.client.Close() }
