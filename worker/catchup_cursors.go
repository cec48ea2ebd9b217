package worker

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/store/catchup"
	"github.com/skysieve/skysieve/internal/store/source"
)

// unknownOffset is the end of a partition of which the task has neither read a record nor learnt the committed offset.
const unknownOffset = -1

// cursorSet knows which units are behind in each of a stream task's partitions.
//
// A unit that is behind in a partition is left out of all that partition's batches until it has caught up, so its results stay in order.
// While the pipeline runs, its source and its sink both use the set, through the methods that lock it. Otherwise only the task does.
type cursorSet struct {
	// load returns the stored cursors of the task's group, and the term under which to write them from now on.
	load func(context.Context) ([]catchup.Cursor, catchup.Term, error)
	// list returns all the partitions of the stream, in a fixed order.
	list func(context.Context) ([]batch.Partition, error)
	// topicID returns the id of the topic in which the task reads a partition, or "" if that is not known.
	topicID func(batch.Partition) string

	mu         sync.Mutex
	partitions map[batch.Partition]*inputPartition
	// filters are those of the latest batch.
	filters *filterList
}

// inputPartition is one assignment of a partition to a stream task.
type inputPartition struct {
	batch.Partition
	// assignment is zero for a partition whose topic has been deleted.
	assignment int
	term       catchup.Term
	// end is the offset after the last record that the task has read.
	end     int64
	cursors map[engine.Unit]*cursor
	// topicID is empty until it is known. former has the cursors of an earlier topic of the same name, until they are accounted for.
	topicID string
	former  []*cursor
	// archived has, for each survey, an end that the partition has had and for which the task has then waited for that survey's archiver.
	archived map[*source.Source]int64
	// checked and deferred are the lists with which checkMembers and deferUnits have nothing more to do.
	checked, deferred *filterList
	started           startedList
}

// identify notes which topic the partition is in, and sets aside the cursors of any other. It must come before readFrom.
func (p *inputPartition) identify(topicID string) {
	if p.topicID != "" || topicID == "" || p.isDeleted() {
		return
	}
	p.topicID = topicID
	for unit, c := range p.cursors {
		if c.TopicID == "" {
			c.TopicID = topicID
		}
		if c.TopicID != topicID {
			p.former = append(p.former, c)
			delete(p.cursors, unit)
		}
	}
}

func (p *inputPartition) isDeleted() bool { return p.assignment == 0 }

// cursor is a stored cursor, with what the task knows of its catching up.
type cursor struct {
	catchup.Cursor
	in *inputPartition
	// unsaved is set if the cursor has changed since it was written.
	unsaved bool
	// savedMembers are the Queries of a shared cursor as this task last wrote them, at membersSavedAt.
	savedMembers   []string
	membersSavedAt time.Time
	// reported is set if the unit's owner may have been told that it is behind.
	reported bool
	// busy is set from the start of a slice until its results are published.
	busy    bool
	movedAt time.Time
	pace    pace

	// waitedFor says why the unit last had to wait for data, if it has had to.
	waitedFor error
	// stalls counts the slices in a row that have ended in such a wait, without an answer. The next one begins at retryAt.
	stalls  int
	retryAt time.Time
}

// noteWait takes note of how a slice has ended. reason is nil unless that was for lack of data.
func (c *cursor) noteWait(reason error, moved bool) {
	if reason != nil {
		c.waitedFor = reason
	}
	if reason == nil || moved {
		c.stalls = 0
		return
	}
	c.stalls++
	c.retryAt = time.Now().Add(waitBackoff.Delay(c.stalls))
}

// lag returns the number of offsets that the unit has yet to be run over.
func (c *cursor) lag() int64 { return max(c.in.end-c.Next.Offset, 0) }

func (c *cursor) moveTo(next engine.Position) {
	c.Next = next
	c.unsaved = true
	c.movedAt = time.Now()
}

// finish has the unit run with the other filters again. The cursor is dropped once that has been written.
func (c *cursor) finish() {
	c.Done = true
	c.unsaved = true
}

func (p *inputPartition) add(stored catchup.Cursor) *cursor {
	stored.Term = p.term
	c := &cursor{Cursor: stored, in: p, unsaved: true, movedAt: time.Now(), pace: newPace()}
	if c.Start != nil {
		c.pace.records = maxSliceRecords // it has not proved slow, and each slice costs a round
	}
	p.cursors[c.Unit] = c
	return c
}

// readFrom notes that the task reads on from an offset. A cursor can be beyond it, after a crash between writing the cursor and
// committing, or if the group was rewound. The unit must then answer those alerts again, as every other filter does.
func (p *inputPartition) readFrom(offset int64) {
	p.end = offset
	for _, c := range p.cursors {
		from := engine.Position{Offset: offset}
		if c.Start != nil {
			from.Offset = max(offset, c.Start.Offset)
		}
		if from.Before(c.Next) {
			c.moveTo(from)
		}
	}
}

// all yields the cursors that are not finished.
func (s *cursorSet) all() iter.Seq[*cursor] {
	return func(yield func(*cursor) bool) {
		for _, p := range s.partitions {
			for _, c := range p.cursors {
				if !c.Done && !yield(c) {
					return
				}
			}
		}
	}
}

// has reports whether a cursor is still one of the set's.
func (s *cursorSet) has(c *cursor) bool { return !c.Done && s.partitions[c.in.Partition] == c.in }

// forget drops all that is known, so that it is loaded again. That undoes a round whose transaction was aborted.
func (s *cursorSet) forget() { s.partitions = nil }

// follow drops the partitions that the task has lost, and loads the cursors of those that it has gained.
// assigned numbers each assignment, so that a partition which has been away and come back is loaded again.
func (s *cursorSet) follow(ctx context.Context, assigned map[batch.Partition]int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.partitions, func(key batch.Partition, p *inputPartition) bool {
		return assigned[key] != p.assignment || p.topicID != "" && p.topicID != s.topicID(key)
	})
	return s.gain(ctx, assigned)
}

// gain loads the cursors of those of some partitions that the set lacks.
// They are all written again under the new term, which overrules anything that a former owner may yet write.
func (s *cursorSet) gain(ctx context.Context, assigned map[batch.Partition]int) error {
	gained := map[batch.Partition]*inputPartition{}
	for key, assignment := range assigned {
		if s.partitions[key] == nil {
			gained[key] = &inputPartition{Partition: key, assignment: assignment, end: unknownOffset, cursors: map[engine.Unit]*cursor{}}
		}
	}
	if len(gained) == 0 {
		return nil
	}
	stored, term, err := s.load(ctx)
	if err != nil {
		return fmt.Errorf("find out which filters are behind: %w", err)
	}
	for _, p := range gained {
		p.term = term
	}
	var others []catchup.Cursor
	for _, c := range stored {
		switch p := gained[batch.Partition{Topic: c.Topic, Partition: c.Partition}]; {
		case p != nil && c.Started != nil:
			p.started.Cursor = c
		case p != nil:
			p.add(c).reported = true
		case c.Started == nil:
			others = append(others, c)
		}
	}
	if err := s.gainDeleted(ctx, gained, others); err != nil {
		return err
	}
	maps.Copy(gained, s.partitions)
	s.partitions = gained
	return nil
}

// gainDeleted adds to gained those of some cursors whose partitions the stream has lost, so that their alerts are accounted for.
// Nobody is assigned such a partition, so that falls to the worker that gains the stream's last partition.
func (s *cursorSet) gainDeleted(ctx context.Context, gained map[batch.Partition]*inputPartition, cursors []catchup.Cursor) error {
	if len(cursors) == 0 {
		return nil
	}
	all, err := s.list(ctx)
	if err != nil {
		return fmt.Errorf("list partitions: %w", err)
	}
	last := all[len(all)-1]
	if gained[batch.Partition{Topic: last.Topic, Partition: last.Partition}] == nil {
		return nil
	}
	for _, c := range cursors {
		if slices.ContainsFunc(all, func(p batch.Partition) bool { return p.Topic == c.Topic && p.Partition == c.Partition }) {
			continue
		}
		key := batch.Partition{Topic: c.Topic, Partition: c.Partition}
		if gained[key] == nil {
			// The term stays, so that if the list was wrong, the partition's owner overrules what is written here.
			gained[key] = &inputPartition{Partition: key, term: c.Term, cursors: map[engine.Unit]*cursor{}}
		}
		gained[key].end = max(gained[key].end, c.End)
		gained[key].add(c).reported = true
	}
	return nil
}

// withoutFalseIdleness removes the reports that a partition is idle from the records of some source operators, if they have yet
// to read all of it. Their windows would otherwise close without its rows. They must all be where f is, which is one of them.
func (s *cursorSet) withoutFalseIdleness(filters *filterList, f *engine.Filter, records []*stateful.LogRecord) []*stateful.LogRecord {
	for _, record := range records {
		record.Marks = slices.DeleteFunc(record.Marks, func(mark stateful.SourceProgress) bool {
			place := record.Places[mark.Place]
			p := s.partitions[batch.Partition{Topic: place.Topic, Partition: place.Partition}]
			if p == nil {
				return place.Topic != "" // its cursors are not loaded yet
			}
			if start, isPending := p.pendingStart(filters, f.OwnUnit()); isPending {
				return start < mark.Next
			}
			c := cmp.Or(p.cursorOf(f.OwnUnit()), p.cursorOf(f.Unit()))
			return c != nil && !c.Done && (c.lag() > 0 || p.end == unknownOffset)
		})
	}
	return records
}

// noteEnds has each cursor written again if the task has read further, since that is what its unit misses if the topic is deleted.
func (s *cursorSet) noteEnds() {
	for c := range s.all() {
		c.unsaved = c.unsaved || c.End < c.in.end
	}
}

// inWritingOrder puts a shared cursor after those of the units that have left it, and before those of the units that have joined it.
// So however few of the records are written before a crash, each unit has a cursor.
func inWritingOrder(a, b *cursor) int {
	rank := func(c *cursor) int {
		switch {
		case c.IsShared():
			return 1
		case c.Done:
			return 2
		}
		return 0
	}
	return cmp.Compare(rank(a), rank(b))
}

// save returns the records that store the cursor as it is now.
func (c *cursor) save(group string) []*kgo.Record {
	c.End = max(c.End, c.in.end)
	c.unsaved = false
	records := []*kgo.Record{c.Record(group)}
	// The members are written now and then even if they are the same, since Kafka deletes the topic's old records.
	if c.IsShared() && (time.Since(c.membersSavedAt) > time.Hour || !slices.Equal(c.savedMembers, c.Queries)) {
		c.savedMembers, c.membersSavedAt = slices.Clone(c.Queries), time.Now()
		records = append(records, c.MembersRecord(group))
	}
	return records
}

// takeUnsaved returns the records of the cursors that have changed, and drops those that are finished.
func (s *cursorSet) takeUnsaved(group string) (records []*kgo.Record) {
	for key, p := range s.partitions {
		// A cursor in the new topic has the same key as one in the former topic, and so replaces it.
		for _, c := range p.former {
			if c.Done && p.cursors[c.Unit] == nil {
				records = append(records, c.Record(group))
			}
		}
		p.former = slices.DeleteFunc(p.former, func(c *cursor) bool { return c.Done })
		for _, c := range slices.SortedFunc(maps.Values(p.cursors), inWritingOrder) {
			if c.unsaved {
				records = append(records, c.save(group)...)
			}
			if c.Done {
				delete(p.cursors, c.Unit)
				p.deferred = nil
			}
		}
		records = append(records, p.saveStarted(group)...)
		if p.isDeleted() && len(p.cursors) == 0 {
			delete(s.partitions, key)
		}
	}
	return records
}
