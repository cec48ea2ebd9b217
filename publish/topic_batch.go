package publish

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// topicBatch is the records that are to be written to one topic, in order.
// They are given to the client together, so that the broker appends them in one go.
type topicBatch struct {
	topic   string
	records []*kgo.Record

	// oneByOne is set if the topic has refused records for their size. Its limit is on a batch, so each may fit if it is sent alone.
	oneByOne bool
	// failed has the records that the last attempt did not write, and err is the first of their errors.
	failed map[*kgo.Record]bool
	err    error
}

func groupByTopic(records []*kgo.Record) []*topicBatch {
	var batches []*topicBatch
	byTopic := map[string]*topicBatch{}
	for len(records) > 0 {
		topic := records[0].Topic
		end := 1
		for end < len(records) && records[end].Topic == topic {
			end++
		}
		b := byTopic[topic]
		if b == nil {
			b = &topicBatch{topic: topic}
			byTopic[topic] = b
			batches = append(batches, b)
		}
		b.records = append(b.records, records[:end]...)
		records = records[end:]
	}
	return batches
}

func countRecords(batches []*topicBatch) (count int) {
	for _, b := range batches {
		count += len(b.records)
	}
	return count
}

// prepare readies the batch for an attempt. timesTooLarge is how often its topic has refused records for their size.
func (b *topicBatch) prepare(timesTooLarge int) {
	b.oneByOne = timesTooLarge > 0
	b.failed = nil
	b.err = nil
	now := time.Now()
	for _, r := range b.records {
		r.Timestamp = now
		r.Context = nil // the client has set it in any earlier attempt
		if b.topic == kafka.DeadLettersTopic && timesTooLarge > 1 {
			truncateDeadLetter(r)
		}
	}
}

// noteAnswer records whether the broker has taken a record.
func (b *topicBatch) noteAnswer(r *kgo.Record, err error) {
	if err == nil {
		return
	}
	if b.failed == nil {
		b.failed = map[*kgo.Record]bool{}
	}
	b.failed[r] = true
	b.err = cmp.Or(b.err, err)
}

// keepRefused leaves only the records that must be sent again, after an attempt that has failed.
// In a view's topic the last record of a key is the one that counts, so those after a refused one are sent again too.
func (b *topicBatch) keepRefused(isView bool) {
	if isView {
		first := slices.IndexFunc(b.records, func(r *kgo.Record) bool { return b.failed[r] })
		b.records = b.records[first:]
		return
	}
	b.records = slices.DeleteFunc(b.records, func(r *kgo.Record) bool { return !b.failed[r] })
}

// produceAll has each client send its batches, and returns when every record has been answered.
func produceAll(ctx context.Context, byClient map[*kgo.Client][]*topicBatch) {
	var senders sync.WaitGroup
	for client, batches := range byClient {
		senders.Go(func() { produce(ctx, client, batches) })
	}
	senders.Wait()
}

// produce waits for each record's own answer, because the client's Flush returns nil even after a record has failed.
// Flush would also visit every topic that the client knows.
func produce(ctx context.Context, client *kgo.Client, batches []*topicBatch) {
	var answers sync.WaitGroup
	for i, b := range batches {
		if b.oneByOne {
			b.produceOneByOne(ctx, client)
			continue
		}
		isLast := i == len(batches)-1
		records := b.records
		if isLast {
			records = records[:len(records)-1]
		}
		answers.Add(len(records))
		answer := func(r *kgo.Record, err error) { // the client calls this for one record at a time
			b.noteAnswer(r, err)
			answers.Done()
		}
		for _, r := range records {
			client.Produce(ctx, r, answer)
		}
		if isLast {
			// ProduceSync does not linger, and its request takes along all the records that wait for the same broker.
			last := client.ProduceSync(ctx, b.records[len(records)])[0]
			answers.Wait()
			b.noteAnswer(last.Record, last.Err)
		}
	}
	answers.Wait()
}

// produceOneByOne sends each record alone, until one is refused. Those after it fail too.
func (b *topicBatch) produceOneByOne(ctx context.Context, client *kgo.Client) {
	var err error
	for _, r := range b.records {
		if err == nil {
			err = client.ProduceSync(ctx, r).FirstErr()
		}
		b.noteAnswer(r, err)
	}
}
