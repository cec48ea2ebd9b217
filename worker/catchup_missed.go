package worker

import (
	"errors"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/source"
	"github.com/skysieve/skysieve/internal/store/usage"
)

var (
	errExpired = errors.New("the filter was behind, and Kafka deleted the alerts before it reached them")
	errLeft    = errors.New("the filter was behind when it was paused, or changed to read something else")
)

// tidy finishes the cursors of units that have stopped running, those of deleted topics, and those that have caught up in a quiet partition.
// It then has those units share a cursor that can.
func (u *catchUp) tidy() error {
	if err := u.missFormerTopics(); err != nil || u.cursors.isEmpty() {
		return err
	}
	filters := u.filters()
	u.cursors.checkMembers(filters)
	for c := range u.cursors.all() {
		if c.in.end == unknownOffset {
			continue
		}
		if !c.busy { // a slice that is running may still answer some alerts for a query that has left
			if err := u.missLeavers(c, filters.byUnit[c.Unit]); err != nil {
				return err
			}
		}
		switch {
		case c.awaitsResume(filters):
		case !filters.runsAt(c) && filters.snapshot.Revision() >= c.Revision: // an older registry may just not know it yet
			if err := u.miss(u.waitingAt(c), c.upTo(c.in.end), errLeft); err != nil {
				return err
			}
			c.finish()
		case c.in.isDeleted() && filters.runsAt(c):
			if err := u.missExpired(c, c.in.end); err != nil {
				return err
			}
			c.finish()
		case c.lag() == 0 && (c.Start != nil || time.Since(c.movedAt) > quietAfter) && u.mayFinish(c):
			c.finish()
		}
	}
	u.shareCursors(filters)
	return nil
}

// missFormerTopics records what units had not reached in topics that have been deleted and created again.
func (u *catchUp) missFormerTopics() error {
	for _, p := range u.cursors.partitions {
		for _, c := range p.former {
			offsets := c.upTo(c.End)
			offsets.Topic = batch.FormerTopic(c.Topic) // so that a replay does not read the new topic at these offsets
			if offsets.First <= offsets.Last {
				u.task.log.Error("a topic was replaced before a filter that is behind had read it", "owner", c.Owner, "gap", offsets.String())
			}
			if err := u.miss(u.waitingAt(c), offsets, errExpired); err != nil {
				return err
			}
			u.reportLag(c, 0)
			c.finish()
		}
	}
	return nil
}

// noteWaitingQueries gives each new cursor of source operators the queries that were running when it fell behind.
func (u *catchUp) noteWaitingQueries() {
	for c := range u.cursors.all() {
		if c.UID == "" && c.Queries == nil {
			c.Queries = queriesOf(c.Unit, u.roundFilters)
		}
	}
}

// missLeavers records what is lost to the stateful queries that wait at a cursor, but are not among the filters with which it goes on.
func (u *catchUp) missLeavers(c *cursor, filters []*engine.Filter) error {
	if c.UID != "" {
		return nil
	}
	running := queriesOf(c.Unit, filters)
	if slices.Equal(running, c.Queries) {
		return nil
	}
	leavers := slices.DeleteFunc(u.waitingAt(c), func(f *engine.Filter) bool { return slices.Contains(running, f.UID) })
	for _, f := range leavers {
		u.task.counters.SetLag(f.UID, c.in.Partition, usage.Lag{})
	}
	c.Queries = running
	c.unsaved = true
	return u.miss(leavers, c.upTo(c.in.end), errLeft)
}

// queriesOf returns the sorted UIDs of those of some filters that belong to a unit.
func queriesOf(unit engine.Unit, filters []*engine.Filter) (uids []string) {
	for _, f := range filters {
		if f.Unit() == unit {
			uids = append(uids, f.UID)
		}
	}
	slices.Sort(uids)
	return slices.Compact(uids)
}

// waitingAt returns the stored queries that wait at a cursor, whether or not they still run. It leaves out those that have been removed.
func (u *catchUp) waitingAt(c *cursor) (filters []*engine.Filter) {
	snapshot := u.task.registry.Snapshot()
	for _, f := range snapshot.Filters() {
		if f.UID == c.UID || slices.Contains(c.Queries, f.UID) {
			filters = append(filters, source.Filter(snapshot, f, u.task.src.Stream))
		}
	}
	return filters
}

// missExpired records that Kafka has deleted the records from a cursor to just before an offset.
func (u *catchUp) missExpired(c *cursor, end int64) error {
	if end <= c.Next.Offset {
		return nil
	}
	u.task.log.Error("Kafka deleted records before a filter that is behind reached them", "owner", c.Owner, "gap", c.upTo(end).String())
	return u.miss(u.filters().at(c), c.upTo(end), errExpired)
}

// miss records that some filters will give no answer for a range of offsets. It does not count toward suspending them.
func (u *catchUp) miss(filters []*engine.Filter, offsets batch.Range, cause error) error {
	const perOutcome = 20_000
	for _, f := range onePerQuery(filters) {
		for first := offsets.First; first <= offsets.Last; first += perOutcome {
			failure := engine.Failure{Filter: f, Err: cause}
			for offset := first; offset <= min(offsets.Last, first+perOutcome-1); offset++ {
				origin := batch.Origin{Topic: offsets.Topic, Partition: offsets.Partition, Offset: offset}
				failure.Alerts = append(failure.Alerts, &batch.Alert{Origin: origin})
			}
			if err := u.task.publish(&engine.Outcome{Failures: []engine.Failure{failure}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// onePerQuery drops all but the first of each query's source operators, which are next to each other.
func onePerQuery(filters []*engine.Filter) []*engine.Filter {
	return slices.CompactFunc(slices.Clone(filters), func(a, b *engine.Filter) bool { return a.UID == b.UID })
}
