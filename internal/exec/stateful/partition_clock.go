package stateful

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// maxClockSkew is how far an event time may be ahead of its record's arrival before it says nothing at all about the time.
const maxClockSkew = int64(time.Hour / time.Millisecond)

// plausibleTime returns eventTime, or minTime if eventTime is too far ahead of the row's arrival.
func plausibleTime(eventTime, arrival int64) int64 {
	if eventTime > arrival+maxClockSkew {
		return minTime
	}
	return eventTime
}

// partitionClock follows the event time of one partition, in such a way that no single record can move it far.
//
// Comparing a record with its Kafka timestamp is not enough. A producer with a wrong clock gets both times wrong, and the
// timestamps of copied data are far later than all its event times. So a jump of more than the tolerance counts only when
// the next record agrees with it. A real gap, such as the day between two nights, is then crossed one record later.
//
// The clock depends only on the sequence of records, so it is the same live, in a backlog and at any batch size.
// Its field names are stored format.
type partitionClock struct {
	// Latest is the latest event time that is believed.
	Latest int64
	// Jump is the time of the last record if that is still to be confirmed, and otherwise minTime.
	Jump int64
	// Last is the position of the last record, or noPosition. See isNew.
	Last [2]int64
}

var noPosition = [2]int64{-1}

// isNew notes the position of a record, and reports whether it is after the last. A duplicate must not be able to confirm itself.
// The offsets of files start again with each file, so there the position is that in the batch, and is reset after each batch.
func (c *partitionClock) isNew(r *Reading, files bool) bool {
	offset, index := r.Offset, int64(r.Index)
	if files {
		offset, index = int64(r.Number), 0
	}
	if offset < c.Last[0] || offset == c.Last[0] && index <= c.Last[1] {
		return false
	}
	c.Last[0], c.Last[1] = offset, index
	return true
}

// advance takes the partition's next record. It reports whether the record was too far ahead of its arrival to be believed.
func (c *partitionClock) advance(r *Reading, tolerance int64) (aheadOfArrival bool) {
	t := r.Time
	switch {
	case t == minTime:
		return false
	case t > r.Clock+max(tolerance, maxClockSkew):
		return true
	case t > r.Clock+tolerance && t > c.Latest+tolerance:
		// The arrival stands in for the event time, so that windows still close if every record is this far ahead.
		t = r.Clock
		aheadOfArrival = true
	}
	if c.Jump != minTime && t > c.Latest+tolerance && t >= c.Jump-tolerance {
		c.Latest = c.Jump
	}
	c.Jump = minTime
	if t > c.Latest+tolerance {
		c.Jump = t
	} else {
		c.Latest = max(c.Latest, t)
	}
	return aheadOfArrival
}

// clock returns the partition's clock. State that was stored without one gives it its latest time.
func (p *partitionState) clock() partitionClock {
	c := partitionClock{Latest: minTime, Jump: minTime, Last: noPosition}
	if p.Clock != nil {
		c = *p.Clock
	}
	c.Latest = max(c.Latest, p.Latest)
	return c
}

// setClock stores the partition's clock, and lets the job's time follow it.
func (p *partitionState) setClock(job *jobState, c partitionClock) {
	if p.Clock == nil {
		p.Clock = &partitionClock{}
	}
	*p.Clock = c
	p.Latest = c.Latest
	job.Latest = max(job.Latest, c.Latest)
}

// readTime moves a partition's clock by one record, and reports any record that thereby turns out to be from the future.
func (o *sourceOperator) readTime(n *node, p *partitionState, partition *batch.Partition, r *Reading) {
	if p.Clock == nil {
		p.Clock = new(p.clock())
	}
	clock := p.Clock // this runs for every record, so the clock is changed in place
	clock.Latest = max(clock.Latest, p.Latest)
	if !clock.isNew(r, n.job.runtime.opts.Files) {
		return
	}
	tolerance := o.Rules.Tolerance
	jump, jumpOrigin := clock.Jump, p.JumpOrigin
	aheadOfArrival := clock.advance(r, tolerance)
	p.Latest = clock.Latest
	n.job.Latest = max(n.job.Latest, clock.Latest)
	p.markActive()

	if aheadOfArrival {
		o.reportAhead(n, originOf(*partition, r.Offset), r.Time, r.Clock)
		if clock.Jump != jump {
			p.JumpOrigin = nil
		}
		return
	}
	if r.Time == minTime {
		return
	}
	// A jump that would have made this record late is more than the disorder that the query expects.
	if jumpOrigin != nil && jump > r.Time+tolerance+o.spec.Delay {
		o.reportAhead(n, *jumpOrigin, jump, r.Time)
	}
	p.JumpOrigin = nil
	if clock.Jump != minTime {
		p.JumpOrigin = new(originOf(*partition, r.Offset))
	}
}

// confirmLastJump believes the last record of an idle partition, if the whole job has had no record since the partition was
// last found idle. Nothing else could confirm that record, and its window would stay open. A time that the wall clock
// has not reached is still not believed.
func (p *partitionState) confirmLastJump(job *jobState, now, tolerance int64) {
	clock := p.clock()
	jobIsIdle := p.IdleReports > 0 && job.LatestAt <= p.IdleAt
	if clock.Jump == minTime || !jobIsIdle || clock.Jump > now+tolerance {
		return
	}
	clock.Latest, clock.Jump = max(clock.Latest, clock.Jump), minTime
	p.setClock(job, clock)
	p.JumpOrigin = nil
}

// stampRows gives each of a source operator's rows in a record, as its Before, the time of its partition at that row.
// It calls read for each of the operator's readings, and timeAt for each row, in the order of their alerts.
func stampRows(rec *LogRecord, tap int32, rows []*SourceRow, read func(*Reading), timeAt func(*SourceRow) int64) {
	rules := rec.rulesOf(tap)
	timeline := rec.timelineOf(tap)
	readings := timeline.Readings
	for _, in := range rows {
		for len(readings) > 0 && readings[0].Number <= in.Number {
			read(&readings[0])
			readings = readings[1:]
		}
		if rules.Tolerance == 0 {
			in.Before = max(in.Before, timeAt(in))
		} else {
			in.Before = timeAt(in)
		}
	}
	if timeline.Unfinished {
		return
	}
	for i := range readings {
		read(&readings[i])
	}
}

// reportAhead reports a record whose event time was not allowed to move the watermark, and the time with which it disagreed.
func (*sourceOperator) reportAhead(n *node, origin batch.Origin, eventTime, expected int64) {
	rt := n.job.runtime
	if !n.job.reports() || n.job.Muted || !rt.usesWatermarkOf(n) {
		return
	}
	rt.pending.Ahead = append(rt.pending.Ahead, engine.Ahead{
		Filter: n.job.Filter, Origin: origin, Time: time.UnixMilli(eventTime), Expected: time.UnixMilli(expected),
	})
}
