package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// commitFor is how long a commit is tried.
const commitFor = 30 * time.Second

// Poll waits for up to limit records. It logs fetch errors, which the client retries by itself.
func Poll(ctx context.Context, client *kgo.Client, limit int, log *slog.Logger) []*kgo.Record {
	fetches := client.PollRecords(ctx, limit)
	fetches.EachError(func(topic string, partition int32, err error) {
		if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
			log.Warn("fetch failed", "topic", topic, "partition", partition, "error", err)
		}
	})
	return fetches.Records()
}

// Commit commits the offsets after records. A failure is only logged: a later commit covers
// these records too, or else their next owner reads them again, and neither loses anything.
func Commit(ctx context.Context, client *kgo.Client, records []*kgo.Record, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(ctx, commitFor)
	defer cancel()
	if err := client.CommitRecords(ctx, records...); err != nil {
		log.Warn("commit failed; some results may be repeated", "error", err)
	}
}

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
	return Poll(ctx, f.client, limit, f.log)
}

// Close stops reading.
func (f *Follower) Close() { f.client.Close() }
