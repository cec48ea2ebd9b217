package worker

import (
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/catchup"
)

// A query that has a start is given a cursor at that offset, once in each partition. If the group has read further, the query is
// behind, and catches up as a slow one does. If the group has not got there yet, the cursor keeps the query from the earlier records.
//
// The cursor is the query's own, also if it is stateful. Its source operators then leave their owner's unit until they have caught up,
// so the owner's other queries neither wait nor read anything again. They may rejoin a unit that is further behind than they are,
// since a runtime drops the rows that it has had before.

var errOldRegistry = errors.New("another worker has started a query that this one's copy of the registry lacks")

// startedList is a partition's stored list of the starts that have been carried out.
type startedList struct {
	catchup.Cursor
	// savedAt is zero if the list has changed since it was written.
	savedAt time.Time
	// checked is the list of filters with which beginStarts has nothing more to do.
	checked *filterList
}

// pendingStart returns the offset at which a query is to begin in the partition, unless it has begun already.
func (p *inputPartition) pendingStart(filters *filterList, unit engine.Unit) (offset int64, isPending bool) {
	start := filters.starts[unit]
	if start == nil || slices.Contains(p.started.Started, start.ID) {
		return 0, false
	}
	return start.Streams[filters.stream].In(p.Partition, p.topicID)
}

func (p *inputPartition) hasPendingStart(filters *filterList) bool {
	for unit := range filters.starts {
		if _, isPending := p.pendingStart(filters, unit); isPending {
			return true
		}
	}
	return false
}

// beginStarts gives a cursor to each query that has yet to begin in the partition, once the partition's end is known.
func (p *inputPartition) beginStarts(filters *filterList) {
	revision := filters.snapshot.Revision()
	if p.started.checked == filters || p.end == unknownOffset || p.isDeleted() || revision < p.started.Revision {
		return
	}
	p.started.checked = filters
	for unit, start := range filters.starts {
		offset, isPending := p.pendingStart(filters, unit)
		if !isPending {
			continue
		}
		p.begin(unit, catchup.Start{Offset: offset}, revision)
		isRemoved := func(id string) bool { return !filters.startIDs[id] }
		p.started.Started = append(slices.DeleteFunc(p.started.Started, isRemoved), start.ID)
		p.started.Revision, p.started.savedAt = revision, time.Time{}
	}
}

// begin puts a unit's cursor at its start, in place of any that an earlier version has left.
func (p *inputPartition) begin(unit engine.Unit, start catchup.Start, revision uint64) {
	old := p.cursors[unit]
	if old == nil && start.Offset == 0 && p.end == 0 {
		return // the group reads the whole partition anyway
	}
	if old != nil {
		old.finish() // so that a slice which is under way is dropped
	}
	c := p.add(catchup.Cursor{
		Unit: unit, Topic: p.Topic, TopicID: p.topicID, Partition: p.Partition.Partition,
		Next: engine.Position{Offset: start.Offset}, Revision: revision, Start: &start,
	})
	c.reported = old != nil && old.reported
	p.checked = nil // the unit may have shared a cursor
}

// isApart reports whether a source operator must be left out of the work of its owner's unit in the partition.
func (p *inputPartition) isApart(filters *filterList, f *engine.Filter) bool {
	own := f.OwnUnit()
	_, isPending := p.pendingStart(filters, own)
	return own != f.Unit() && (isPending || p.cursors[own] != nil)
}

// isOutdated reports whether a cursor's query has a start that the cursor knows nothing of, or an older one than the cursor's.
func (c *cursor) isOutdated(filters *filterList) bool {
	_, isPending := c.in.pendingStart(filters, c.Unit)
	return isPending || c.Start != nil && filters.snapshot.Revision() < c.Revision
}

// awaitsResume reports whether a cursor is that of a query which was paused before it had caught up from its start.
// It keeps its place, since all of a stream's past would be too much to record as missed.
func (c *cursor) awaitsResume(filters *filterList) bool {
	return c.Start != nil && !c.in.isDeleted() && filters.paused[c.UID]
}

// mayFinish reports whether a unit that has caught up can do without its cursor. It cannot while the group, or its owner's unit,
// may still come to records from before its start.
func (u *catchUp) mayFinish(c *cursor) bool {
	if c.Start == nil {
		return true
	}
	owners := c.in.cursors[u.filters().enclosing(c.Unit)]
	if owners != nil && owners.Next.Offset < c.Start.Offset {
		return false
	}
	return c.in.end >= c.Start.Offset && u.task.consumer.CommittedOffsets()[c.in.Partition] >= c.Start.Offset
}

// saveStarted returns the record of the partition's starts, if that is due. It must be written after the cursors that they were given.
// It is written now and then even if it is the same, since Kafka deletes the topic's old records.
func (p *inputPartition) saveStarted(group string) []*kgo.Record {
	if !p.started.isDue() {
		return nil
	}
	p.started.savedAt = time.Now()
	p.started.Topic, p.started.Partition, p.started.Term = p.Topic, p.Partition.Partition, p.term
	return []*kgo.Record{p.started.StartedRecord(group)}
}

// hasUnsavedStarts reports whether saveStarted would return anything for some partition.
func (s *cursorSet) hasUnsavedStarts() bool {
	for _, p := range s.partitions {
		if p.started.isDue() {
			return true
		}
	}
	return false
}

func (l *startedList) isDue() bool { return l.Started != nil && time.Since(l.savedAt) > time.Hour }
