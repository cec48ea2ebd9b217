package worker

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// ownerKey matches the key of a record of the state log, which is the name of its owner: a user, or a user's shard.
var ownerKey = regexp.MustCompile(`^[\w-]{1,64}(\.[1-9]\d?\.\d{1,4})?$`)

// statePartition is one partition of the state log, for as long as this worker has it. It has a task for each owner in it.
type statePartition struct {
	*stateResources
	id batch.Partition
	// count is the number of partitions that the log has.
	count      int
	assignment int
	log        *slog.Logger
	ctx        context.Context // ends the owners' tasks
	close      context.CancelFunc

	// Only the state task uses these. taken is the position that goes with the output that it took last.
	taken            logPosition
	tookPartOfRecord bool
	// committedOffset is the offset that was last committed.
	committedOffset atomic.Int64

	// mu guards the following, and the queues of all the owners, so that their positions are read at one moment.
	mu     sync.Mutex
	owners map[string]*ownerTask
	// head is the offset after the last record that was dispatched.
	head int64
	// logBytes is the cost of replaying all the records that were dispatched.
	logBytes int64

	// indexMu is held while the partition's index is read or written. It guards trimmedTo.
	indexMu   sync.Mutex
	trimmedTo int64
}

func newStatePartition(ctx context.Context, shared *stateResources, number int32, assignment int) (*statePartition, error) {
	listing, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	topics, err := kadm.NewClient(shared.admin).ListTopics(listing, shared.cluster.StateTopic())
	if err := errors.Join(err, topics.Error()); err != nil {
		return nil, err
	}
	topic := topics[shared.cluster.StateTopic()]
	p := &statePartition{
		stateResources: shared,
		id:             batch.Partition{Topic: topic.Topic, TopicID: topic.ID, Partition: number},
		count:          len(topic.Partitions),
		assignment:     assignment,
		log:            shared.log.With("stream", kafka.StateGroup, "partition", number),
		owners:         map[string]*ownerTask{},
	}
	p.ctx, p.close = context.WithCancel(ctx)
	return p, nil
}

// storedName names the partition in NATS. It has the topic's id, so that a topic which is created again does not get the old one's state.
func (p *statePartition) storedName() string {
	return fmt.Sprintf("%x.%d", p.id.TopicID[:], p.id.Partition)
}

// begin starts the owners who are behind at a committed position. firstPolled is the offset from which the consumer reads.
func (p *statePartition) begin(committed logPosition, firstPolled int64) error {
	head := committed.Head
	if head < firstPolled {
		logStart, err := p.logStart(firstPolled)
		if err != nil {
			return err
		}
		head = max(head, logStart)
	}
	p.committedOffset.Store(committed.slowest())
	p.mu.Lock()
	p.head = head
	for name, position := range committed.Behind {
		p.owner(name).queue.goBack(position, head)
	}
	p.mu.Unlock()
	// Offsets that the consumer has passed over are nearly always an aborted transaction's. But the partition may also have left
	// and come back since the poll.
	return p.reread(head, firstPolled, func(r *kgo.Record) error {
		p.dispatch(r)
		return nil
	})
}

// logStart returns the first offset that Kafka holds of the partition, or ifEmpty.
func (p *statePartition) logStart(ifEmpty int64) (int64, error) {
	retained, err := kafka.Retained(p.ctx, p.admin, p.id.Topic)
	if err != nil {
		return 0, err
	}
	for _, r := range retained {
		if r.Partition == p.id.Partition {
			return r.First, nil
		}
	}
	return ifEmpty, nil
}

// reread reads the records from one offset to just before another, outside the consumer group.
func (p *statePartition) reread(from, to int64, handle func(*kgo.Record) error) error {
	return p.rereadStart(from, to, maxRereadBytes, handle)
}

// rereadStart is like reread, for a caller that needs only about so many bytes.
func (p *statePartition) rereadStart(from, to int64, bytes int, handle func(*kgo.Record) error) error {
	if from >= to {
		return nil
	}
	offsets := batch.Range{Topic: p.id.Topic, Partition: p.id.Partition, First: from, Last: to - 1}
	return p.cluster.RereadStart(p.ctx, offsets, 100, bytes, func(_ batch.Ranges, records []*kgo.Record) error {
		for _, r := range records {
			if err := handle(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// owner returns an owner's task, and starts it if need be. p.mu must be held.
func (p *statePartition) owner(name string) *ownerTask {
	o := p.owners[name]
	if o == nil {
		o = newOwnerTask(p, name)
		p.owners[name] = o
		p.goroutines.Go(o.run)
	}
	return o
}

// dispatch queues a record for its owner. After a takeover or an aborted transaction, the consumer reads again from the
// slowest owner's offset. Those records are in the queues already, or finished.
func (p *statePartition) dispatch(r *kgo.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Offset < p.head || p.ctx.Err() != nil { // an owner who has ended would never free the record
		return
	}
	p.head = r.Offset + 1
	if r.Attrs.IsControl() {
		return
	}
	position := positionIn(r)
	p.logBytes += int64(len(r.Value) + len(position) + recordOverhead)
	if position != nil {
		return
	}
	if !ownerKey.Match(r.Key) {
		p.log.Error("passing over a record that is not for state", "offset", r.Offset, "error", "its key is not a user's name")
		return
	}
	p.owner(string(r.Key)).queue.push(r)
}

// position returns how far the owners have got. p.mu must be held.
func (p *statePartition) position() logPosition {
	position := logPosition{Head: p.head, Behind: map[string]ownerPosition{}}
	for name, o := range p.owners {
		if at := o.queue.position(); at != (ownerPosition{Next: p.head}) {
			position.Behind[name] = at
		}
	}
	return position
}

// noteWhoIsBehind makes it a problem if an owner's next input has been waiting for long.
func (p *statePartition) noteWhoIsBehind() {
	const patience = 5 * time.Second
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.owners {
		var err error
		if input := o.queue.input; len(input) > 0 && time.Since(input[0].queuedAt) > patience && p.ctx.Err() == nil {
			err = fmt.Errorf("their input has waited for up to %s, and none of it is lost", time.Since(input[0].queuedAt).Round(time.Second))
		}
		p.problems.set(problemKey{o, behind}, err)
	}
}

// commitIsDue reports whether an owner has done something since the last commit, or the offset to commit has moved.
func (p *statePartition) commitIsDue() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.owners {
		if o.queue.hasUncommitted() {
			return true
		}
	}
	// Until its owners have finished something, a partition is worth a commit only if it has passed over all that it read.
	position := p.position()
	return len(position.Behind) == 0 && position.Head != p.committedOffset.Load()
}

// takeOutputs yields the owners' output, and leaves the position that goes with it in p.taken.
//
// An owner hands over the output of a record in parts if it is large. With wholeRecords, the sequence goes on until
// the rest of such a record has come, because a position cannot say that a part of it was published.
func (p *statePartition) takeOutputs(wholeRecords bool) iter.Seq[[]*output] {
	return func(yield func([]*output) bool) {
		for {
			p.mu.Lock()
			var outputs []*output
			p.tookPartOfRecord = false
			for _, o := range p.owners {
				outputs = append(outputs, o.queue.takeOutput())
				p.tookPartOfRecord = p.tookPartOfRecord || wholeRecords && o.queue.inRecord
			}
			p.taken = p.position()
			p.mu.Unlock()
			if !yield(outputs) || !p.tookPartOfRecord {
				return
			}
			select {
			case <-p.finished:
			case <-p.ctx.Done():
				return
			}
		}
	}
}

// confirmCommit tells the owners that all the output that was taken is committed.
func (p *statePartition) confirmCommit() {
	p.committedOffset.Store(p.taken.slowest())
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.owners {
		o.queue.confirmCommit()
	}
}
