package stateful

import (
	"cmp"
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// unlistedGrace is how long, in milliseconds, a partition may be missing from the stream's list before it is taken to be deleted.
// Until then, the list may just be out of date.
const unlistedGrace = 60_000

// sourceOperator is where the rows of a stream enter a job. It drops the rows that it has seen before,
// holds back those that are too far ahead, and derives the watermark from the progress of every partition.
type sourceOperator struct {
	ignoreWatermarks
	spec *dataflow.Source
	ids  rowIDs

	// Places has the state of each partition. The names of all the exported fields are stored format.
	Places map[batch.Partition]*partitionState
	// Rules are those of the latest log record.
	Rules engine.TimeRules
	// WaitUntil is the wall-clock time until which the watermark waits for more topics to appear. It is zero once that has passed.
	WaitUntil int64

	// Ahead has the sizes of the rows that were passed on ahead of the slowest input, by their time. AheadBytes is their sum.
	Ahead      timeQueue[int]
	AheadBytes int
	// HeldParts and HeldRows count what all the partitions hold back.
	HeldParts, HeldRows int

	// ReadersTime is the last ReaderTime that the log had for the operator, if HasReadersTime is set. See readers.go.
	ReadersTime    int64
	HasReadersTime bool
	// awaitsReaderTime is set while a later one is on its way through the log.
	awaitsReaderTime bool

	// ended is set once the stream has no more rows. It is not stored, since a worker ends each partition through the log instead.
	ended bool
}

// partitionState is what a source operator knows of one partition. Its field names are stored format.
type partitionState struct {
	// Last is the position of the last row that was accepted: its offset, index and ordinal.
	Last [3]int64
	// Next is the offset up to which the partition has been read.
	Next int64
	// Latest is the latest event time in the partition.
	Latest int64
	// Floor is the event time that the partition is taken to have reached while it was idle.
	Floor int64
	// Promised is the next Floor. It takes effect if the partition is found idle once more.
	Promised int64
	// Heard is the wall-clock time at which the partition was last listed among those of the stream.
	Heard int64
	// Begun is set once the job has read a record of the partition.
	Begun bool
	// FirstQuiet is the wall-clock time at which the partition was first found idle, or zero. It matters only until Begun is set.
	FirstQuiet int64
	// IdleReports counts the times that the partition was found idle since its last record. IdleAt is the last of those times.
	IdleReports int
	IdleAt      int64
	// Ended is set once the partition is known to have no more records.
	Ended bool

	// Clock decides which event times are believed. JumpOrigin is the record of its Jump, unless that was reported already.
	Clock      *partitionClock
	JumpOrigin *batch.Origin
	// Held stands for the rows that are held back, in the order of their offsets.
	Held []heldPart
}

func newSourceOperator(spec *dataflow.Source) *sourceOperator {
	return &sourceOperator{spec: spec, Places: map[batch.Partition]*partitionState{}}
}

// stateBytes returns zero, because the state does not grow with the rows.
func (o *sourceOperator) stateBytes() int { return 0 }

// processRows passes on the rows that accept has made.
func (*sourceOperator) processRows(n *node, _ int, rows []row) { n.buffer = append(n.buffer, rows...) }

// stateOf returns the state of a partition, and creates it if need be. All files count as one partition.
func (o *sourceOperator) stateOf(n *node, partition batch.Partition) *partitionState {
	if n.job.runtime.opts.Files {
		partition = batch.Partition{}
	}
	p := o.Places[partition]
	if p == nil {
		p = &partitionState{Last: [3]int64{-1}, Latest: minTime, Floor: minTime, Promised: minTime}
		o.Places[partition] = p
	}
	return p
}

// accept turns rows of a log record into rows for the operators, and appends them to dst. It leaves out duplicates,
// which the log holds when a partition was read again after a crash.
func (o *sourceOperator) accept(dst []row, n *node, partitions []batch.Partition, rows []SourceRow) []row {
	needsIDs := n.needsIDs()
	nodeIndex := slices.Index(n.job.nodes, n)
	var p *partitionState
	for i := range rows {
		in := &rows[i]
		partition := &partitions[in.Place]
		if in.Triggered {
			dst = append(dst, triggeredRow(n, *partition, in))
			continue
		}
		if p == nil || in.Place != rows[i-1].Place {
			p = o.stateOf(n, *partition)
		}
		position := [3]int64{in.Offset, int64(in.Index), int64(in.Ordinal)}
		if !n.job.runtime.opts.Files && slices.Compare(position[:], p.Last[:]) <= 0 {
			continue
		}
		p.Last = position
		dst = append(dst, row{})
		r := &dst[len(dst)-1]
		o.fillRow(n, r, partition, in)
		if needsIDs {
			r.id = o.ids.of(nodeIndex, partition, in)
		}
	}
	return dst
}

// fillRow sets all of a new row but its id.
func (o *sourceOperator) fillRow(n *node, r *row, partition *batch.Partition, in *SourceRow) {
	r.data, r.key = in.Data, in.Key
	r.time, r.clock = in.Time, in.Clock
	r.deleted, r.ordinal = in.Gone, in.Ordinal
	r.origin = originOf(*partition, in.Offset)
	r.watermark = o.watermarkAt(n, in.Before)
	r.partitionTime = max(in.Before, plausibleTime(in.Time, in.Clock))
	if o.Rules.Tolerance > 0 {
		r.unconfirmed = r.partitionTime - in.Before // the partition's clock has been given this row, and Before is what it believes
	}
}

func originOf(partition batch.Partition, offset int64) batch.Origin {
	return batch.Origin{Topic: partition.Topic, Partition: partition.Partition, Offset: offset}
}

// updatePartitions takes the list of the stream's partitions at the wall-clock time now.
// The watermark then waits for every partition on the list, and stops waiting for those that have been deleted.
func (o *sourceOperator) updatePartitions(n *node, listed []batch.Partition, now int64) {
	for _, partition := range listed {
		p := o.stateOf(n, partition)
		if p.Heard == 0 && partition.Topic != "" && o.Rules.TopicWait > 0 {
			o.WaitUntil = now + o.Rules.TopicWait
		}
		p.Heard = max(p.Heard, now)
	}
	if now >= o.WaitUntil {
		o.WaitUntil = 0
	}
	if len(listed) == 0 || n.job.runtime.opts.Files {
		return
	}
	for partition, p := range o.Places {
		// The zero partition only stands in for a stream that has none, so it is given no grace.
		isPlaceholder := partition == batch.Partition{}
		isDeleted := p.Heard < now-unlistedGrace || isPlaceholder && p.Heard < now
		if isDeleted && len(p.Held) == 0 {
			delete(o.Places, partition)
		}
	}
}

// recordProgress notes how far a partition had been read at the wall-clock time now.
func (o *sourceOperator) recordProgress(n *node, partition batch.Partition, progress SourceProgress, now int64) {
	p := o.stateOf(n, partition)
	switch {
	case !progress.Quiet:
		if o.Rules.Tolerance > 0 {
			progress.Latest = p.Latest // the partition's clock has decided which times to believe
		}
		if n.job.runtime.opts.Files && p.Clock != nil {
			p.Clock.Last = noPosition
		}
		p.recordRead(&n.job.jobState, progress, now)
	case progress.Next < p.Next:
		return // this out-of-date report comes from a worker that has been replaced
	default:
		p.confirmLastJump(&n.job.jobState, now, o.Rules.Tolerance)
		p.recordIdle(&n.job.jobState, now)
		p.Ended = p.Ended || progress.Ended
	}
	p.Next = max(p.Next, progress.Next)
}

// recordRead notes that some records of the partition were read.
func (p *partitionState) recordRead(job *jobState, progress SourceProgress, now int64) {
	if !p.Begun && progress.First > 0 {
		// The job has missed the partition's earlier records. It missed none while the partition was known to be idle.
		idleFor := now - cmp.Or(p.FirstQuiet, now)
		job.Since = max(job.Since, progress.Earliest-idleFor)
	}
	if progress.Earliest != minTime || progress.First == 0 {
		p.Begun = true
	}
	p.Latest = max(p.Latest, progress.Latest)
	p.Promised = minTime
	p.IdleReports = 0
	job.Latest = max(job.Latest, progress.Latest)
	job.LatestAt = max(job.LatestAt, now)
}

// markActive makes the watermark wait for a partition again, however far it was moved along while it was idle.
func (p *partitionState) markActive() {
	p.Floor, p.Promised = minTime, minTime
	p.IdleReports = 0
}

// recordIdle notes that the partition has no new records.
//
// An idle partition must not hold back the watermark, so it follows the job's time. That is the latest event time of any
// partition, and it runs on with the wall clock while no record comes.
//
// The partition follows one report behind. By then it has been found empty a second time. So when a burst is sent to all
// partitions at once, its rows are not late merely because another partition was read first.
func (p *partitionState) recordIdle(job *jobState, now int64) {
	p.Floor = max(p.Floor, p.Promised)
	p.FirstQuiet = cmp.Or(p.FirstQuiet, now)
	p.IdleReports++
	p.IdleAt = now
	if job.Latest != minTime {
		p.Promised = job.Latest + max(now-job.LatestAt, 0)
	}
}

// slowestPartition returns the event time up to which every partition's rows have been passed on.
// It is minTime while partitions may be missing, and maxTime once no partition is left to wait for.
//
// An idle partition follows only its own job's time. So another job, which may be years ahead, must ask to skip it.
func (o *sourceOperator) slowestPartition(skipIdle bool) int64 {
	if !o.ended && (len(o.Places) == 0 || o.WaitUntil != 0) {
		return minTime
	}
	slowest := int64(maxTime)
	for _, p := range o.Places {
		switch {
		case len(p.Held) > 0:
			slowest = min(slowest, p.Held[0].Time) // it has unread rows, so it is not idle
		case o.ended, p.Ended, skipIdle && p.IdleReports > 1:
		default:
			slowest = min(slowest, max(p.Latest, p.Floor))
		}
	}
	return slowest
}

// advanceWatermark passes on the watermark of the slowest partition.
func (o *sourceOperator) advanceWatermark(n *node) {
	watermark := o.slowestPartition(false)
	if watermark != maxTime {
		watermark = o.watermarkAt(n, watermark)
	}
	n.receiveWatermark(0, watermark)
}

// end notes that the stream has no more rows. Once the held rows have been passed on, the watermark closes all windows.
func (o *sourceOperator) end(n *node) {
	o.ended = true
	o.advanceWatermark(n)
}

// watermarkAt returns the watermark of a partition that has reached the given event time.
// Files have no watermark unless their stream declares one, because they may be in any order.
func (o *sourceOperator) watermarkAt(n *node, latest int64) int64 {
	if latest == minTime || n.job.runtime.opts.Files && !o.spec.Stated {
		return minTime
	}
	return latest - o.spec.Delay
}
