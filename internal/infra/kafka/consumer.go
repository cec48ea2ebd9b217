package kafka

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
)

const (
	// commitTimeout is how long a commit is tried.
	commitTimeout = 30 * time.Second
	// leaveTimeout is how long a broker that does not answer can delay leaving the group.
	leaveTimeout = 4 * time.Second
)

// Consumer is a member of a consumer group. It never commits by itself: see [Consumer.Run] and [Consumer.Process].
//
// A member must not commit offsets of a partition that has moved to another member. A plain consumer makes sure of that
// by blocking rebalances from its first poll in a turn until the turn ends. A transactional consumer allows a rebalance
// at any time, and its transaction then aborts.
type Consumer struct {
	group string
	log   *slog.Logger

	client  *kgo.Client
	session *kgo.GroupTransactSession // nil for a plain consumer
	cancel  context.CancelFunc        // ends all the client's waits

	assigned  assignment
	positions positions
	offsets   *offsetKeeper
	watcher   *topicWatcher
	lender    lender // its fetched is nil unless the client's records can be released

	inTransaction bool
	topicDeleted  bool
	commitFailed  bool

	// These describe the current turn. lastPolled has the last record of each partition, without its key and value.
	lastPolled map[topicPartition]*kgo.Record
	gaps       batch.Ranges
	// unread has the partitions that had further records when their last polled one was fetched.
	unread map[topicPartition]bool
	// chosen, unless it is nil, is committed in place of lastPolled.
	chosen []Commit
}

// Matching returns the options with which a consumer reads the topics that match a pattern, other than skysieve's own.
//
// The consumer finds new topics with the help of its cluster's [topicWatcher].
// It receives transaction markers, without which it could not tell that it has reached the end of a partition.
// Its records may be given to [Release].
func Matching(pattern string) []kgo.Opt {
	opts := append(workerOptions(), kgo.ConsumeRegex(), kgo.ConsumeTopics(pattern), kgo.KeepControlRecords())
	opts = append(opts, kgo.MetadataMaxAge(watchedMetadataAge))
	if namesImport(pattern) {
		return opts
	}
	return append(opts, kgo.ConsumeExcludeTopics(OwnTopics))
}

// Consumer joins the named group. The options say which topics it reads.
func (c *Cluster) Consumer(name string, opts ...kgo.Opt) (*Consumer, error) {
	return c.plainConsumer(name, nil, opts)
}

func (c *Cluster) plainConsumer(name string, rewind Rewinder, opts []kgo.Opt) (*Consumer, error) {
	consumer, groupOpts := c.newConsumer(name)
	consumer.offsets.rewind = rewind
	client, err := c.Client(slices.Concat(groupOpts, opts, []kgo.Opt{kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll()})...)
	if err != nil {
		return nil, err
	}
	return consumer.start(client)
}

// TransactionalConsumer is like Consumer, but commits its offsets in one transaction with the records that it produces.
// If the process dies, readers of those records wait until the transaction has been open for the timeout.
func (c *Cluster) TransactionalConsumer(name string, timeout time.Duration, opts ...kgo.Opt) (*Consumer, error) {
	consumer, groupOpts := c.newConsumer(name)
	// The group's generation fences a partition's former owner, so the transactional id need not outlive the client.
	transactional := []kgo.Opt{
		kgo.TransactionalID(consumer.group + "-" + rand.Text()),
		kgo.TransactionTimeout(timeout),
		kgo.Balancers(watchedBalancer{kgo.CooperativeStickyBalancer(), &consumer.assigned}),
	}
	opts, err := c.options(slices.Concat(groupOpts, opts, transactional))
	if err != nil {
		return nil, err
	}
	consumer.session, err = kgo.NewGroupTransactSession(opts...)
	if err != nil {
		return nil, err
	}
	return consumer.start(consumer.session.Client())
}

// start gives a new consumer its client.
func (c *Consumer) start(client *kgo.Client) (*Consumer, error) {
	c.client = client
	if d, isOurs := client.OptValue(kgo.WithDecompressor).(*decompressor); isOurs && d.buffers != nil {
		c.lender = lender{fetched: &d.buffers.fetched, open: map[topicPartition]*loan{}}
	}
	if err := c.offsets.start(client); err != nil {
		c.cancel()
		client.CloseAllowingRebalance()
		return nil, err
	}
	if err := c.watcher.add(client); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// newConsumer returns a consumer with no client yet, and the options that its client needs.
func (c *Cluster) newConsumer(name string) (*Consumer, []kgo.Opt) {
	lifetime, cancel := context.WithCancel(context.Background())
	consumer := &Consumer{
		group:      c.Group(name),
		log:        c.log,
		cancel:     cancel,
		watcher:    &c.watcher,
		positions:  positions{},
		lastPolled: map[topicPartition]*kgo.Record{},
		unread:     map[topicPartition]bool{},
	}
	consumer.offsets = c.newOffsetKeeper(consumer.group, &consumer.assigned)
	return consumer, []kgo.Opt{
		kgo.WithContext(lifetime),
		kgo.ConsumerGroup(consumer.group),
		kgo.MetadataMaxAge(discoverEvery),
		kgo.AdjustFetchOffsetsFn(consumer.offsets.resume),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.RewindOffset(rewindMargin)),
		kgo.SessionTimeout(c.cfg.SessionTimeout),
		kgo.HeartbeatInterval(c.cfg.SessionTimeout / 10),
		kgo.OnPartitionsAssigned(consumer.assigned.add),
		kgo.OnPartitionsRevoked(consumer.assigned.remove),
		kgo.OnPartitionsLost(consumer.assigned.remove),
	}
}

// Close aborts any transaction, records the last commits, and leaves the group.
func (c *Consumer) Close() {
	defer c.cancel()
	impatience := time.AfterFunc(leaveTimeout, c.cancel)
	defer impatience.Stop()
	if c.inTransaction {
		_, _ = c.session.End(c.client.Context(), kgo.TryAbort) // if this fails, the broker aborts it at its timeout
	}
	c.watcher.remove(c.client)
	c.offsets.close()
	c.client.CloseAllowingRebalance()
}

// Poll waits for up to limit records. It may return none.
func (c *Consumer) Poll(ctx context.Context, limit int) []*kgo.Record {
	fetches := poll(ctx, c.client, limit, c.log, func(string) { c.topicDeleted = true })
	if fetches.NumRecords() == 0 {
		return nil
	}
	committed := c.offsets.committed()
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) == 0 {
			return
		}
		c.checkForGap(p, committed[p.Topic][p.Partition].Offset)
		key := topicPartition{p.Topic, p.Partition}
		if c.lender.fetched != nil {
			c.lender.lend(key, p.Records)
		}
		last := p.Records[len(p.Records)-1]
		c.positions.advance(key, last.Offset+1)
		c.lastPolled[key] = &kgo.Record{Topic: p.Topic, Partition: p.Partition, Offset: last.Offset, LeaderEpoch: last.LeaderEpoch}
		delete(c.unread, key)
		if last.Offset+1 < p.LastStableOffset {
			c.unread[key] = true
		}
	})
	return fetches.Records()
}

// Fetched is like Poll, but returns only what has been fetched already.
func (c *Consumer) Fetched(limit int) []*kgo.Record {
	return c.Poll(nil, limit) //nolint:staticcheck // this is how the client is told not to wait
}

// HasBacklog reports whether more records are known to follow those polled in this turn.
func (c *Consumer) HasBacklog() bool { return len(c.unread) > 0 }

// checkForGap notes any offsets before the fetched ones that retention deleted before they were read.
// Transactions and compaction also leave holes between offsets, so only a hole below the start of the log counts.
func (c *Consumer) checkForGap(p kgo.FetchTopicPartition, committed int64) {
	expected := committed
	if previous := c.lastPolled[topicPartition{p.Topic, p.Partition}]; previous != nil {
		expected = max(expected, previous.Offset+1)
	}
	firstRetained := min(p.LogStartOffset, p.Records[0].Offset)
	if expected > 0 && expected < firstRetained {
		c.gaps = append(c.gaps, batch.Range{Topic: p.Topic, Partition: p.Partition, First: expected, Last: firstRetained - 1})
	}
}

// Gaps returns the offsets, just before those polled in this turn, that Kafka deleted before anyone read them.
func (c *Consumer) Gaps() batch.Ranges { return c.gaps }

// Assignment returns a number that changes whenever the consumer gains a partition, or zero if it does not have the partition.
func (c *Consumer) Assignment(topic string, id int32) int {
	return c.assigned.number(topicPartition{topic, id})
}

// ListPartitions calls [ListPartitions] with the consumer's client.
func (c *Consumer) ListPartitions(ctx context.Context, only string, reads func(topic string) bool) ([]batch.Partition, error) {
	return ListPartitions(ctx, c.client, only, reads)
}

// IdlePartitions returns the end offset of each of the consumer's partitions that has been read to its end, and has had no
// record for the timeout. all lists the stream's partitions. Every record that was polled must have been processed.
func (c *Consumer) IdlePartitions(ctx context.Context, all []batch.Partition, timeout time.Duration) (map[batch.Partition]int64, error) {
	return c.positions.idle(ctx, c.client, c.assigned.list(), c.offsets.committed(), all, timeout)
}
