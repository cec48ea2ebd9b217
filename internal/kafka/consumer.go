package kafka

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// commitFor is how long a commit is tried.
const commitFor = 30 * time.Second

// Consumer is a member of a consumer group. It commits only when told to, and keeps its partitions
// from a Poll until Release, so what it commits is its own to commit.
type Consumer struct {
	client *kgo.Client
	open   func() (*kgo.Client, error)
	stale  bool
	log    *slog.Logger
}

// Consumer joins the named group, to read the topics that match a pattern.
func (c *Cluster) Consumer(name, pattern string, opts ...kgo.Opt) (consumer *Consumer, err error) {
	consumer = &Consumer{log: c.log, open: func() (*kgo.Client, error) {
		return c.Client(append([]kgo.Opt{
			kgo.ConsumerGroup(c.Group(name)),
			kgo.ConsumeRegex(), kgo.ConsumeTopics(pattern),
			kgo.MetadataMaxAge(discoverEvery),
			kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
			kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
			kgo.SessionTimeout(c.session), kgo.HeartbeatInterval(c.session / 10),
		}, opts...)...)
	}}
	consumer.client, err = consumer.open()
	return consumer, err
}

// Poll waits for up to limit records. It may return none.
func (c *Consumer) Poll(ctx context.Context, limit int) []*kgo.Record {
	return poll(ctx, c.client, limit, c.log, func(string) { c.stale = true })
}

// poll tells deleted of each topic whose id the broker no longer knows. The client retries all other
// errors by itself, but it would never turn to a new topic of the same name.
func poll(ctx context.Context, client *kgo.Client, limit int, log *slog.Logger, deleted func(topic string)) []*kgo.Record {
	fetches, failed := client.PollRecords(ctx, limit), false
	fetches.EachError(func(topic string, partition int32, err error) {
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return
		}
		if failed = true; errors.Is(err, kerr.UnknownTopicID) {
			deleted(topic)
		}
		log.Warn("fetch failed", "topic", topic, "partition", partition, "error", err)
	})
	if failed && fetches.NumRecords() == 0 {
		select {
		case <-ctx.Done():
		case <-time.After(500 * time.Millisecond):
		}
	}
	return fetches.Records()
}

// Commit commits the offsets after records. A failure is only logged: a later commit covers
// these records too, or else their next owner reads them again, and neither loses anything.
func (c *Consumer) Commit(ctx context.Context, records []*kgo.Record) {
	ctx, cancel := context.WithTimeout(ctx, commitFor)
	defer cancel()
	if err := c.client.CommitRecords(ctx, records...); err != nil {
		c.log.Warn("commit failed; some results may be repeated", "error", err)
	}
}

// Release lets the group move partitions. All that was polled must have been dealt with.
func (c *Consumer) Release() error {
	c.client.AllowRebalance()
	if !c.stale {
		return nil
	}
	fresh, err := c.open()
	if err == nil {
		c.client.CloseAllowingRebalance()
		c.client, c.stale = fresh, false
	}
	return err
}

// Close leaves the group.
func (c *Consumer) Close() { c.client.CloseAllowingRebalance() }
