package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// Follower reads some topics outside any consumer group, so it commits nothing and leaves no trace on the cluster.
type Follower struct {
	client *kgo.Client
	log    *slog.Logger
	only   string
	reads  func(topic string) bool

	partitions []batch.Partition
	listedAt   time.Time
	listed     int // how many topics the last listing had
	positions  positions
}

// Follow starts reading each topic at a point. A topic that appears later is read from its start.
// It chooses the topics as [ListPartitions] does.
func (c *Cluster) Follow(ctx context.Context, only string, reads func(topic string) bool, from Point) (*Follower, error) {
	client, err := c.Client(append(readerOptions(only, readerFetchBytes), kgo.KeepControlRecords())...)
	if err != nil {
		return nil, err
	}
	f := &Follower{client: client, log: c.log, only: only, reads: reads, positions: positions{}}
	if err := f.discover(ctx, from); err != nil {
		client.Close()
		return nil, fmt.Errorf("list topics: %w", err)
	}
	return f, nil
}

// Close stops reading.
func (f *Follower) Close() { f.client.Close() }

// discover starts reading the partitions that are new since the last call.
func (f *Follower) discover(ctx context.Context, from Point) error {
	f.listedAt = time.Now()
	partitions, listed, err := listPartitions(ctx, f.client, f.only, f.reads)
	if err != nil {
		return err
	}
	f.listed = listed
	var added []topicPartition
	for _, p := range partitions {
		if p.Topic != "" && !slices.Contains(f.partitions, p) {
			added = append(added, keyOf(p))
		}
	}
	var starts map[topicPartition]int64
	if !from.Earliest && added != nil {
		starts, err = from.offsets(ctx, f.client, topicsOf(added)...)
		if err != nil {
			return err
		}
	}
	for _, p := range added {
		offset := kgo.NewOffset().AtStart()
		if start, ok := starts[p]; ok {
			offset = kgo.NewOffset().At(start)
			f.positions.advance(p, start)
		}
		f.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{p.topic: {p.id: offset}})
	}
	f.partitions = partitions
	return nil
}

// forget stops reading a deleted topic, so that a new one of the same name is discovered.
func (f *Follower) forget(topic string) {
	f.client.PurgeTopicsFromConsuming(topic)
	f.partitions = slices.DeleteFunc(slices.Clone(f.partitions), func(p batch.Partition) bool { return p.Topic == topic })
}

// Poll returns up to limit records, or none if the wait passes first.
func (f *Follower) Poll(ctx context.Context, limit int, wait time.Duration) []*kgo.Record {
	if time.Since(f.listedAt) >= discoveryPeriod(f.listed)/2 {
		if err := f.discover(ctx, Point{Earliest: true}); err != nil && ctx.Err() == nil {
			f.log.Warn("cannot list topics", "error", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	records := poll(ctx, f.client, limit, f.log, f.forget).Records()
	for _, r := range records {
		f.positions.advance(topicPartition{r.Topic, r.Partition}, r.Offset+1)
	}
	return slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
}

// Behind notes the present end of the follower's one topic. The function that it returns reports whether that is still ahead.
func (f *Follower) Behind(ctx context.Context) (func() bool, error) {
	retained, err := Retained(ctx, f.client, f.only)
	if err != nil {
		return nil, err
	}
	unread := func(r batch.Range) bool { return f.positions[topicPartition{r.Topic, r.Partition}].next <= r.Last }
	return func() bool { return slices.ContainsFunc(retained, unread) }, nil
}

// Partitions returns the partitions that the follower reads.
func (f *Follower) Partitions() []batch.Partition { return f.partitions }

// IdlePartitions returns the end offset of each partition that has been read to its end, and has had no record for the timeout.
func (f *Follower) IdlePartitions(ctx context.Context, timeout time.Duration) (map[batch.Partition]int64, error) {
	var followed []topicPartition
	for _, p := range f.partitions {
		if p.Topic != "" {
			followed = append(followed, keyOf(p))
		}
	}
	return f.positions.idle(ctx, f.client, followed, nil, f.partitions, timeout)
}
