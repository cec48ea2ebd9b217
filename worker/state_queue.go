package worker

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Records wait in memory up to these sizes. Beyond them only their offsets wait, and their owner reads them again from Kafka.
const (
	maxQueuedBytes      = 8 << 20
	maxTotalQueuedBytes = 64 << 20
	// minQueuedBytes is what an owner may queue although others have used up the total.
	minQueuedBytes = 256 << 10
	// maxRereadBytes is how much an owner reads again at once.
	maxRereadBytes = 4 << 20
)

// ownerQueue stands between the state task and one owner's task. Records go one way, and output comes back.
// The partition's mutex guards it. The state task holds that mutex when it calls, and the owner's methods take it.
type ownerQueue struct {
	p     *statePartition
	owner string
	// changed wakes the owner's task.
	changed signal

	// input has the records that are not finished, in order.
	input      []queuedInput
	inputBytes int
	// until is the Until of the owner's position.
	until int64

	output *output
	// inRecord is set if the owner has handed over a part of a record's output that must be committed with the rest, and not yet the rest.
	inRecord bool
	// These count the owner's changes to its output and position: all of them, those that were taken, and those that are committed.
	made, taken, committed int64
}

// queuedInput is a record, or a range of offsets among which the owner has records.
type queuedInput struct {
	first, end int64
	value      []byte // nil for a range
	queuedAt   time.Time
	// begun is set once the owner has begun on a range, which then stops growing.
	begun bool
}

// The state task calls the following methods.

func (q *ownerQueue) push(r *kgo.Record) {
	defer q.changed.send()
	if n := len(q.input); n > 0 && q.input[n-1].value == nil && !q.input[n-1].begun {
		q.input[n-1].end = r.Offset + 1
		return
	}
	item := queuedInput{first: r.Offset, end: r.Offset + 1, queuedAt: time.Now()}
	hasRoom := q.inputBytes < maxQueuedBytes && q.p.queuedBytes.Load() < maxTotalQueuedBytes
	if hasRoom || q.inputBytes < minQueuedBytes {
		item.value = bytes.Clone(r.Value) // the original would keep its whole fetch in memory
		q.addBytes(len(item.value))
	}
	q.input = append(q.input, item)
}

func (q *ownerQueue) addBytes(bytes int) {
	q.inputBytes += bytes
	q.p.queuedBytes.Add(int64(bytes))
}

// goBack moves the owner's position back, from the offset at which it is.
func (q *ownerQueue) goBack(to ownerPosition, from int64) {
	q.until = to.Until
	if to.Next < from {
		q.input = slices.Insert(q.input, 0, queuedInput{first: to.Next, end: from, queuedAt: time.Now()})
	}
}

func (q *ownerQueue) position() ownerPosition {
	next := q.p.head
	if len(q.input) > 0 {
		next = q.input[0].first
	}
	if next > q.until {
		return ownerPosition{Next: next}
	}
	return ownerPosition{Next: next, Until: q.until}
}

func (q *ownerQueue) hasUncommitted() bool { return q.made != q.committed }

func (q *ownerQueue) takeOutput() *output {
	out := q.output
	q.output = &output{}
	if q.taken != q.made {
		q.taken = q.made
		q.changed.send()
	}
	return out
}

func (q *ownerQueue) confirmCommit() {
	if q.committed != q.taken {
		q.committed = q.taken
		q.changed.send()
	}
}

// The owner's task calls the following methods.

// lockedPosition returns the owner's position.
func (q *ownerQueue) lockedPosition() ownerPosition {
	q.p.mu.Lock()
	defer q.p.mu.Unlock()
	return q.position()
}

func (q *ownerQueue) isInRecord() bool {
	q.p.mu.Lock()
	defer q.p.mu.Unlock()
	return q.inRecord
}

// next returns the first input that is not finished. It reports false if there is none after waiting for a while.
func (q *ownerQueue) next(patience time.Duration) (item queuedInput, ok bool) {
	timeout := time.After(patience)
	for {
		q.p.mu.Lock()
		if ok = len(q.input) > 0; ok {
			q.input[0].begun = true
			item = q.input[0]
		}
		q.p.mu.Unlock()
		if ok {
			return item, true
		}
		select {
		case <-q.changed:
		case <-timeout:
			return item, false
		case <-q.p.ctx.Done():
			return item, false
		}
	}
}

// finish hands over the output of all input before an offset.
func (q *ownerQueue) finish(out *output, next int64) {
	q.change(func() {
		q.output.add(out)
		q.inRecord = false
		q.dropBefore(next)
	})
}

// handOverPart hands over some output of a record that is not finished. A round may have to wait for the rest.
// So the first part waits for a new round, or one round could go on from record to record for ever.
//
// A part that may be repeated needs no round to wait. So state that moves between shards need not fit in one transaction.
func (q *ownerQueue) handOverPart(out *output) error {
	if out.mayBeRepeated() {
		q.change(func() { q.output.add(out) })
		return nil
	}
	if err := q.waitUntil(func() bool { return q.inRecord || !q.hasUncommitted() }); err != nil {
		return err
	}
	q.change(func() {
		q.output.add(out)
		q.inRecord = true
	})
	return nil
}

// rewind has the owner go over its records again, from an earlier offset up to the one that it is about to apply.
func (q *ownerQueue) rewind(to, from int64) {
	q.change(func() {
		q.dropBefore(from)
		q.goBack(ownerPosition{Next: to, Until: from}, from)
	})
}

func (q *ownerQueue) dropBefore(next int64) {
	for len(q.input) > 0 && q.input[0].end <= next {
		q.addBytes(-len(q.input[0].value))
		q.input[0] = queuedInput{}
		q.input = q.input[1:]
	}
	if len(q.input) > 0 {
		q.input[0].first = max(q.input[0].first, next)
	}
}

func (q *ownerQueue) change(edit func()) {
	q.p.mu.Lock()
	defer q.p.mu.Unlock()
	edit()
	q.made++
	q.p.finished.send()
}

// waitForRoom waits while much of the owner's output is still to be published.
func (q *ownerQueue) waitForRoom() error {
	return q.waitUntil(func() bool { return q.output.bytes <= maxOutputBytes })
}

// waitForCommit waits until all that the owner has done is committed.
func (q *ownerQueue) waitForCommit() error {
	return q.waitUntil(func() bool { return !q.hasUncommitted() })
}

func (q *ownerQueue) waitUntil(condition func() bool) error {
	for q.p.ctx.Err() == nil {
		q.p.mu.Lock()
		holds := condition()
		q.p.mu.Unlock()
		if holds {
			return nil
		}
		select {
		case <-q.changed:
		case <-q.p.ctx.Done():
		}
	}
	return q.p.ctx.Err()
}

// release gives the queue's share of memory back. It does not touch the position, which may still be committed.
func (q *ownerQueue) release() {
	q.p.mu.Lock()
	defer q.p.mu.Unlock()
	q.addBytes(-q.inputBytes)
}

// reread returns the owner's first records from one offset to just before another, and the offset up to which it has looked.
func (q *ownerQueue) reread(from, to int64) (records []queuedInput, next int64, err error) {
	return q.rereadUpTo(from, to, maxRereadBytes)
}

// rereadUpTo is like reread, but ends with the record that brings their size to maxBytes.
func (q *ownerQueue) rereadUpTo(from, to int64, maxBytes int) (records []queuedInput, next int64, err error) {
	if err := q.p.logReaders.Acquire(q.p.ctx, 1); err != nil {
		return nil, 0, err
	}
	defer q.p.logReaders.Release(1)
	errEnough := errors.New("enough has been read")
	size := 0
	err = q.p.rereadStart(from, to, maxBytes, func(r *kgo.Record) error {
		if string(r.Key) != q.owner || positionIn(r) != nil {
			return nil
		}
		records = append(records, queuedInput{first: r.Offset, end: r.Offset + 1, value: bytes.Clone(r.Value)})
		size += len(r.Value)
		if size >= maxBytes {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return records, records[len(records)-1].end, nil
	}
	return records, to, err
}
