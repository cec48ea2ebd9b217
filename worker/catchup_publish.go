package worker

import (
	"context"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// publish delivers finished slices as part of a round that has taken so long already, and then writes every cursor that has changed.
//
// The next batch waits meanwhile. So it begins no further slice once its time is up, and leaves the rest for the next round.
func (u *catchUp) publish(ctx context.Context, roundTime time.Duration) error {
	publishUntil := time.Now().Add(max(minPublishTime, roundTime/4))
	u.noteWaitingQueries()
	rejoinUntil := time.Now().Add(rejoinTime)
	u.published = false
	for s := u.takeFinished(); s != nil; s = u.takeFinished() {
		u.published = true
		if err := u.publishSlice(s); err != nil {
			return err
		}
		if err := u.rejoin(ctx, s.cursor, rejoinUntil); err != nil {
			return err
		}
		if time.Now().After(publishUntil) {
			break
		}
	}
	if err := u.tidy(); err != nil {
		return err
	}
	if u.checkIsDue() {
		u.cursors.noteEnds()
	}
	u.reportLags()
	return u.saveCursors()
}

// takeFinished returns the slice that has waited longest to be published, or nil.
func (u *catchUp) takeFinished() *slice {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.finished) == 0 {
		return nil
	}
	s := u.finished[0]
	u.finished = slices.Delete(u.finished, 0, 1)
	s.cursor.busy = false
	u.busy[s.queue()]--
	return s
}

// publishSlice delivers a slice's outcomes and moves its cursor, unless the slice has been overtaken by events.
func (u *catchUp) publishSlice(s *slice) error {
	c := s.cursor
	if s.err != nil || !u.cursors.has(c) || c.Next != s.From {
		return nil
	}
	if err := u.missLeavers(c, s.filters); err != nil {
		return err
	}
	if s.expired {
		if err := u.missExpired(c, s.next.Offset); err != nil {
			return err
		}
	}
	if s.shared != nil {
		s.splitOffStopped()
	}
	for _, o := range s.outcomes {
		if err := u.task.sink().Deliver(o); err != nil {
			return err
		}
	}
	c.pace.add(s, u.task.cfg.UserShare)
	if !s.reached.IsZero() {
		c.Time = s.reached
	}
	c.noteWait(s.waiting, s.next != s.From)
	if c.stalls > 1 && time.Since(u.warnedAt) > time.Minute {
		u.warnedAt = time.Now()
		u.task.log.Warn("filters are waiting for data that cannot be read", "owner", c.Owner, "error", s.waiting)
	}
	if s.next != s.From || s.waiting == nil {
		c.moveTo(s.next)
	}
	return nil
}

// upTo returns the offsets from the cursor to just before an offset.
func (c *cursor) upTo(end int64) batch.Range {
	return batch.Range{Topic: c.Topic, Partition: c.Partition, First: c.Next.Offset, Last: end - 1}
}

// rejoin has a unit that has proved cheap run with the other filters again, if it can catch up within this round.
// A slow unit stays in the background even when it has caught up, so that it does not hold up the next batch.
// A query that has only just started need prove nothing, since it falls behind again if it is slow.
func (u *catchUp) rejoin(ctx context.Context, c *cursor, until time.Time) error {
	isWelcome := func() bool { return c.pace.isCheap() || c.Start != nil }
	if !u.cursors.has(c) || !isWelcome() || c.stalls > 0 {
		return nil
	}
	s := newSlice(c, u.filters())
	if s.readsArchive || s.end < c.in.end {
		return nil
	}
	if lag := c.lag(); lag > 0 && lag <= rejoinRecords && time.Now().Before(until) {
		s.records, s.Limit, s.Persist = rejoinRecords, rejoinTime, false
		if !s.takeRecent() {
			return nil
		}
		if err := s.filter(ctx, u.task.pipeline); err != nil {
			return err
		}
		if err := u.publishSlice(s); err != nil {
			return err
		}
	}
	if c.lag() == 0 && isWelcome() && u.mayFinish(c) {
		c.finish()
	}
	return nil
}

func (u *catchUp) saveCursors() error {
	t := u.task
	records := u.cursors.takeUnsaved(u.group())
	if len(records) == 0 {
		return nil
	}
	defer t.addPublishTime(time.Now())
	if err := t.publisher.WriteCursors(t.graceful, records); err != nil {
		return err
	}
	return t.consumer.ConfirmMembership(t.graceful)
}
