package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/retry"
)

// commitGrace is how long the offsets of finished work may take to commit, once the consumer has been told to stop.
const commitGrace = 2 * time.Second

const (
	// gatherPause is the time between the polls of a handler that gathers, which would otherwise fetch each record by itself.
	gatherPause = 100 * time.Millisecond
	// maxGatheredBytes ends the gathering early, as during a backlog.
	maxGatheredBytes = 16 << 20
)

// ErrTopicDeleted ends [Consumer.Run], because only a new consumer would read a new topic of the same name.
var ErrTopicDeleted = errors.New("a topic was deleted")

// Turn is one pass of a consumer's loop. It polls, and must have processed all that it polled by the time it returns.
// It may ask for a rest before the next turn.
type Turn func() (rest time.Duration, err error)

// Run is the loop of every consumer group. It takes turns until ctx is done, and lets the group rebalance between them.
// After an error the consumer can only be closed. A new one then starts from the committed offsets.
func (c *Consumer) Run(ctx context.Context, turn Turn) error {
	for ctx.Err() == nil {
		rest, err := turn()
		if err != nil {
			return err
		}
		c.client.AllowRebalance() // before the rest, which would otherwise hold up the whole group
		clear(c.lastPolled)
		clear(c.unread)
		clear(c.lender.open) // or each quiet partition would keep a buffer
		c.gaps = nil
		c.chosen = nil
		if c.topicDeleted {
			return ErrTopicDeleted
		}
		if rest > 0 {
			retry.Sleep(ctx, rest)
		}
	}
	return nil
}

// Process calls work, and only if that succeeds commits the offsets of all records polled in this turn.
// A transactional consumer passes work the client with which to produce in the transaction. A plain one passes nil.
//
// It reports whether what work produced is kept. It is not if the transaction was aborted, and the records are then polled again.
func (c *Consumer) Process(ctx context.Context, work func(transaction *kgo.Client) error) (kept bool, err error) {
	var transaction *kgo.Client
	if c.session != nil {
		if err := c.session.Begin(); err != nil {
			return false, fmt.Errorf("begin transaction: %w", err)
		}
		c.inTransaction = true
		transaction = c.client
	}
	if err := work(transaction); err != nil {
		return false, err
	}
	if c.session != nil {
		return c.commitTransaction(ctx)
	}
	committing, cancel := retry.WithGrace(ctx, commitGrace)
	defer cancel()
	c.CommitOffsets(committing)
	return true, nil
}

func (c *Consumer) commitTransaction(ctx context.Context) (committed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	defer c.offsets.noteCommit()
	c.inTransaction = false
	committed, err = c.session.End(c.withChosenCommits(ctx), kgo.TryCommit)
	if err != nil {
		return false, fmt.Errorf("end transaction: %w", err)
	}
	if !committed {
		clear(c.positions) // the client has gone back to the committed offsets
	}
	return committed, nil
}

// CommitOffsets is the last step of Process for a plain consumer. It is exported so that the fault suite can commit too early.
//
// A failure is only logged, since it loses nothing: a later commit covers these records too, or their next owner reads them again.
func (c *Consumer) CommitOffsets(ctx context.Context) {
	records := c.recordsToCommit()
	if len(records) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	defer c.offsets.noteCommit()
	if err := c.client.CommitRecords(c.withChosenCommits(ctx), records...); err != nil {
		c.commitFailed = true
		c.log.Warn("commit failed; some results may be repeated", "error", err)
	}
}

// CommitFailed reports whether a plain consumer has failed to commit since the last call.
// If so, another member may have taken over its partitions, done the same work and gone further.
func (c *Consumer) CommitFailed() bool {
	failed := c.commitFailed
	c.commitFailed = false
	return failed
}

// Handler processes the records of one topic, at least once each. It suits a consumer that writes to something other than Kafka.
type Handler struct {
	Group, Topic string
	// MaxRecords bounds the records of one call to Handle, apart from those that are gathered.
	MaxRecords int
	// Gather, if set, returns how long to collect further records before each call to Handle. The group cannot rebalance meanwhile.
	Gather func() time.Duration
	// Handle returns nil only when its work is durable, since the records' offsets are committed next.
	Handle func(ctx context.Context, records []*kgo.Record) error
	// OnGap is called with offsets that Kafka deleted before they were handled.
	OnGap func(batch.Range)
	// Rest, if set, returns how long to wait after handling so many records took so long.
	Rest func(records int, took time.Duration) time.Duration
}

// Consume joins the handler's group and runs it, until ctx is done or it fails.
func (c *Cluster) Consume(ctx context.Context, h Handler) error {
	consumer, err := c.Consumer(h.Group, kgo.ConsumeTopics(h.Topic))
	if err != nil {
		return err
	}
	defer consumer.Close()
	err = consumer.Run(ctx, func() (time.Duration, error) {
		records := consumer.Poll(ctx, h.MaxRecords)
		if len(records) == 0 {
			return 0, nil
		}
		if h.Gather != nil {
			records = append(records, consumer.gather(ctx, h.Gather())...)
		}
		for _, gap := range consumer.Gaps() {
			h.OnGap(gap)
		}
		started := time.Now()
		_, err := consumer.Process(ctx, func(*kgo.Client) error { return h.Handle(ctx, records) })
		if err != nil || h.Rest == nil {
			return 0, err
		}
		return h.Rest(len(records), time.Since(started)), nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// gather polls for some time, and returns all the records.
func (c *Consumer) gather(ctx context.Context, duration time.Duration) []*kgo.Record {
	var records []*kgo.Record
	bytes := 0
	until := time.Now().Add(duration)
	for more := duration > 0; more; {
		for _, r := range c.Fetched(math.MaxInt) {
			records = append(records, r)
			bytes += len(r.Value)
		}
		more = bytes < maxGatheredBytes && time.Now().Before(until) && retry.Sleep(ctx, gatherPause)
	}
	return records
}
