package stateful

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/skysieve/skysieve/internal/data/batch"
)

const (
	// maxReleasedRows bounds the held rows that one log record lets a source operator pass on, so that results are committed
	// regularly. The rest follow with later records, of which even an idle stream has some.
	maxReleasedRows = 250_000
	// maxHeldParts bounds the notes of held rows that a source operator keeps, at about 100 MB.
	maxHeldParts = 1_000_000
	// minSteps is the least number of steps in which a source operator uses up its allowance.
	minSteps = 8
	// unkept is the position of the record that is being applied.
	unkept = -1
)

// Log gives a runtime back the records whose rows it has held back. See alignment.go.
type Log interface {
	// Keep returns the position, zero or more, at which Read will find the record that is being applied.
	Keep(rec *LogRecord) (position int64, err error)
	// Read returns a record that was kept. Its error is ErrNotInLog if the record has been deleted.
	Read(position int64) (*LogRecord, error)
}

// ErrNotInLog means that a record has been deleted from the state log.
var ErrNotInLog = errors.New("the state log no longer has them")

// heldPart stands for the rows that one log record has for one partition of a source operator. Its field names are stored format.
type heldPart struct {
	// Position is where the record is in the log.
	Position int64
	// Clock is the partition's clock before the record, from which the rows' watermarks are worked out again.
	Clock partitionClock
	// Rows is the number of rows, and Passed is how many of them have been passed on.
	Rows, Passed int32
	// Time and Offset are the partition's time and offset at the next row.
	Time, Offset int64

	// loaded has the rows while they are in memory.
	loaded *loadedRows
}

// loadedRows are the rows of a heldPart, with the partitions to which they refer.
type loadedRows struct {
	rows   []SourceRow
	places []batch.Partition
}

func sourceRowBytes(in *SourceRow) int {
	return 2*entryBytes + len(in.Data) + len(in.Key) + len(in.Alert)
}

// allowance returns how many bytes of rows the operator may pass on ahead of its slowest input. Zero means any number.
func (o *sourceOperator) allowance(n *node) int {
	rt := n.job.runtime
	switch {
	case rt.Log == nil:
		return 0
	case rt.opts.FixedJobs:
		return rt.opts.aheadBytes()
	}
	return o.Rules.AheadBytes
}

// countAhead notes rows that were passed on. They count against the allowance until the slowest input reaches their time.
func (o *sourceOperator) countAhead(time int64, bytes int) {
	o.Ahead.push(time, bytes)
	o.AheadBytes += bytes
}

// forgetAhead frees the allowance of the rows that the slowest input has reached.
func (o *sourceOperator) forgetAhead(slowest int64) {
	for _, bytes := range o.Ahead.drainBefore(slowest + 1) {
		o.AheadBytes -= bytes
	}
}

// admitRows gives the source operators the times and the rows of a record, and returns the rows that they do not hold back.
func admitRows(rec *LogRecord, sources []sourceRef) []SourceRow {
	if rec.isTriggered() {
		return rec.Rows
	}
	byTap := make([][]*SourceRow, len(sources))
	for i := range rec.Rows {
		tap := rec.Rows[i].Tap
		byTap[tap] = append(byTap[tap], &rec.Rows[i])
	}
	held := make([]bool, len(sources))
	for tap, source := range sources {
		if n := source.node; n != nil {
			n.job.runOrStop(func() { held[tap] = !n.op.(*sourceOperator).admit(n, rec, int32(tap), byTap[tap]) })
		}
	}
	if !slices.Contains(held, true) {
		return rec.Rows
	}
	return slices.DeleteFunc(slices.Clone(rec.Rows), func(in SourceRow) bool { return held[in.Tap] })
}

// admit takes the times of a log record, and decides what becomes of the operator's rows in it.
// It reports whether they can all be passed on at once. If not, it holds them, and release passes on as many as it may.
func (o *sourceOperator) admit(n *node, rec *LogRecord, tap int32, rows []*SourceRow) bool {
	o.Rules = rec.rulesOf(tap)
	states := make([]*partitionState, len(rec.Places))
	clocksBefore := map[*partitionState]partitionClock{}
	stateAt := func(place int32) *partitionState {
		if states[place] == nil {
			p := o.stateOf(n, rec.Places[place])
			states[place] = p
			if _, known := clocksBefore[p]; !known { // all files share one state
				clocksBefore[p] = p.clock()
			}
		}
		return states[place]
	}
	stampRows(rec, tap, rows,
		func(r *Reading) { o.readTime(n, stateAt(r.Place), &rec.Places[r.Place], r) },
		func(in *SourceRow) int64 { return stateAt(in.Place).Latest })
	if len(rows) == 0 || o.HeldParts == 0 && o.fitsAllowance(n, rows) {
		return true
	}

	parts := map[*partitionState]*loadedRows{}
	for _, in := range rows {
		p := states[in.Place]
		if parts[p] == nil {
			parts[p] = &loadedRows{places: rec.Places}
			p.Held = append(p.Held, heldPart{Position: unkept, Clock: clocksBefore[p], Time: in.Before, Offset: in.Offset, loaded: parts[p]})
			o.HeldParts++
		}
		parts[p].rows = append(parts[p].rows, *in)
		p.Held[len(p.Held)-1].Rows++
	}
	o.HeldRows += len(rows)
	return false
}

// fitsAllowance reports whether the operator may pass on all of some rows, and if so counts them.
func (o *sourceOperator) fitsAllowance(n *node, rows []*SourceRow) bool {
	allowance := o.allowance(n)
	if allowance == 0 {
		return true
	}
	slowest := o.slowestInput(n)
	o.forgetAhead(slowest)
	if slowest == maxTime {
		return true
	}
	bytes, latest := 0, int64(minTime)
	for _, in := range rows {
		bytes += sourceRowBytes(in)
		latest = max(latest, in.Before)
	}
	if o.AheadBytes+bytes > allowance {
		return false
	}
	o.countAhead(latest, bytes)
	return true
}

// release passes on held rows of all source operators, the earliest first, for as long as any may be passed on.
// An operator that has passed on limit rows waits for the next call. rec is the record that is being applied, if there is one.
func (rt *Runtime) release(rec *LogRecord, limit int) {
	var queues []*heldQueue
	for _, n := range rt.holdingNodes() {
		queues = append(queues, newHeldQueue(n))
	}
	if queues == nil {
		return
	}
	for progressed := true; progressed; {
		progressed = false
		for _, q := range queues {
			if q.released < limit && rt.sinkErr == nil {
				q.node.job.runOrStop(func() { progressed = q.step() || progressed })
			}
		}
	}
	position := sync.OnceValue(func() int64 { return rt.keep(rec) })
	for _, q := range queues {
		q.node.job.runOrStop(func() { q.finish(position) })
	}
	rt.reread = nil
}

// keep returns the position of the record that is being applied.
func (rt *Runtime) keep(rec *LogRecord) int64 {
	position, err := rt.Log.Keep(rec)
	if err != nil && rt.sinkErr == nil {
		rt.sinkErr = fmt.Errorf("hold back rows that are ahead of the other inputs: %w", err)
	}
	return position
}

// holdingNodes returns the nodes of the source operators that hold rows.
func (rt *Runtime) holdingNodes() []*node {
	var nodes []*node
	for _, j := range rt.running {
		for _, n := range j.nodes {
			if op, ok := n.op.(*sourceOperator); ok && op.HeldParts > 0 {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// OldestHeld returns the position of the oldest log record that the runtime will read again. It returns false if there is none.
// The log must keep that record, and all later ones, for as long as a checkpoint of the present state may be restored.
func (rt *Runtime) OldestHeld() (int64, bool) {
	var positions []int64
	for _, n := range rt.holdingNodes() {
		for _, p := range n.op.(*sourceOperator).Places {
			if len(p.Held) > 0 {
				positions = append(positions, p.Held[0].Position)
			}
		}
	}
	if positions == nil {
		return 0, false
	}
	return slices.Min(positions), true
}

// HeldForPause counts, by the job's ID, the rows held back by jobs that are paused or that read a paused job.
// Those rows may wait for as long as the pause lasts.
func (rt *Runtime) HeldForPause() map[string]int {
	held := map[string]int{}
	isPaused := func(j *Job) bool { return j.Paused }
	for _, j := range rt.running {
		if rows := j.heldRows(); rows > 0 && slices.ContainsFunc(j.AppendWithImports(nil), isPaused) {
			held[j.ID] = rows
		}
	}
	return held
}

// heldRows counts the rows that the job holds back.
func (j *runningJob) heldRows() int {
	rows := 0
	for _, n := range j.nodes {
		if op, ok := n.op.(*sourceOperator); ok {
			rows += op.HeldRows
		}
	}
	return rows
}

// heldOffsets returns, for each partition in which the job holds rows back, the offsets from the first of them to the last that was read.
func (j *runningJob) heldOffsets() batch.Ranges {
	var spans batch.Ranges
	for _, n := range j.nodes {
		op, ok := n.op.(*sourceOperator)
		if !ok {
			continue
		}
		for partition, p := range op.Places {
			if len(p.Held) == 0 {
				continue
			}
			first := max(p.Held[0].Offset, p.Last[0]) // the log may repeat rows that were passed on
			last := p.Next - 1
			if loaded := p.Held[len(p.Held)-1].loaded; loaded != nil && len(loaded.rows) > 0 {
				last = max(last, loaded.rows[len(loaded.rows)-1].Offset) // Next does not yet cover the record that is being applied
			}
			spans = append(spans, batch.Range{Topic: partition.Topic, Partition: partition.Partition, First: first, Last: max(first, last)})
		}
	}
	return spans.Union(nil)
}

// heldQueue takes the held rows of one source operator in order of time, during one call of release.
type heldQueue struct {
	node *node
	op   *sourceOperator
	// partitions are those that hold rows. They are sorted, so that ties are broken alike in a replay.
	partitions []batch.Partition
	// used has the partitions from which rows were taken, and released counts those rows.
	used     map[*partitionState]bool
	released int
}

func newHeldQueue(n *node) *heldQueue {
	op := n.op.(*sourceOperator)
	partitions := slices.DeleteFunc(slices.Collect(maps.Keys(op.Places)), func(p batch.Partition) bool { return len(op.Places[p].Held) == 0 })
	slices.SortFunc(partitions, func(a, b batch.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), slices.Compare(a.TopicID[:], b.TopicID[:]))
	})
	return &heldQueue{node: n, op: op, partitions: partitions, used: map[*partitionState]bool{}}
}

// step passes on some rows of the partition that is furthest behind, and advances the watermark. It reports whether it could.
func (q *heldQueue) step() bool {
	n, o := q.node, q.op
	q.partitions = slices.DeleteFunc(q.partitions, func(p batch.Partition) bool { return len(o.Places[p].Held) == 0 })
	if len(q.partitions) == 0 {
		return false
	}
	partition := slices.MinFunc(q.partitions, func(a, b batch.Partition) int {
		return cmp.Compare(o.Places[a].Held[0].Time, o.Places[b].Held[0].Time)
	})
	p := o.Places[partition]
	part := &p.Held[0]

	slowest := o.slowestInput(n)
	o.forgetAhead(slowest)
	allowance := o.allowance(n)
	if allowance > 0 && part.Time > slowest && o.AheadBytes >= allowance {
		return false
	}
	q.used[p] = true
	if part.loaded == nil && !q.load(partition, part) {
		return n.job.runtime.sinkErr == nil
	}

	// The slowest partition takes a step even if the allowance is used up. Steps are small enough that one for each
	// partition comes to one more allowance.
	room := allowance / max(len(q.partitions), minSteps)
	rest := part.loaded.rows[part.Passed:]
	count, bytes := 0, 0
	for count < len(rest) && (bytes <= room || rest[count].Ordinal > 0) {
		bytes += sourceRowBytes(&rest[count])
		count++
	}
	places := part.loaded.places
	o.countAhead(rest[count-1].Before, bytes)
	if count < len(rest) {
		part.Time, part.Offset = rest[count].Before, rest[count].Offset
	}
	q.markPassed(p, count)

	n.job.runtime.resetSteps()
	n.job.ingest(n, places, rest[:count])
	isListed := p.Heard > 0 || n.job.runtime.opts.Files // until then, the other partitions are not known either
	if isListed && !n.job.isStopped() {
		o.advanceWatermark(n)
	}
	return true
}

// markPassed takes some rows off the front of those that a partition holds.
func (q *heldQueue) markPassed(p *partitionState, count int) {
	part := &p.Held[0]
	part.Passed += int32(count)
	q.op.HeldRows -= count
	q.released += count
	if part.Passed == part.Rows {
		*part = heldPart{} // so that the array does not keep the rows alive
		p.Held = p.Held[1:]
		q.op.HeldParts--
	}
}

// load reads the rows of a part from the log, and reports whether it could. Rows that the log has lost are reported and skipped.
func (q *heldQueue) load(partition batch.Partition, part *heldPart) bool {
	n, rt := q.node, q.node.job.runtime
	rec, err := rt.readAgain(part.Position)
	if err == nil {
		part.loaded = q.rowsIn(rec, partition, part.Clock)
		if len(part.loaded.rows) == int(part.Rows) {
			return true
		}
		err = ErrNotInLog // the log was created anew, and has another record there
	}
	if !errors.Is(err, ErrNotInLog) {
		rt.sinkErr = fmt.Errorf("read rows that were held back: %w", err)
		return false
	}
	lost := int(part.Rows - part.Passed)
	n.job.reportFailure(&row{origin: originOf(partition, part.Offset)}, fmt.Errorf("%d rows from this one on were held back, and %w", lost, err))
	q.markPassed(q.op.Places[partition], lost)
	q.op.advanceWatermark(n)
	return false
}

// readAgain returns a record of the log. It remembers the last few, since one record has rows for several partitions and jobs.
func (rt *Runtime) readAgain(position int64) (*LogRecord, error) {
	const remembered = 16
	if rec := rt.reread[position]; rec != nil {
		return rec, nil
	}
	rec, err := rt.Log.Read(position)
	if err != nil {
		return nil, err
	}
	if rt.reread == nil || len(rt.reread) == remembered {
		rt.reread = map[int64]*LogRecord{}
	}
	rt.reread[position] = rec
	return rec, nil
}

// rowsIn returns the rows that a record has for one partition of the operator, with the times that admit gave them.
func (q *heldQueue) rowsIn(rec *LogRecord, partition batch.Partition, clock partitionClock) *loadedRows {
	job := q.node.job
	files := job.runtime.opts.Files
	loaded := &loadedRows{places: rec.Places}
	tap := int32(slices.Index(rec.Taps, SourceID{Job: job.ID, Step: slices.Index(job.nodes, q.node)}))
	for _, in := range rec.Rows {
		if in.Tap == tap && (files || rec.Places[in.Place] == partition) {
			loaded.rows = append(loaded.rows, in)
		}
	}
	if loaded.rows == nil {
		return loaded
	}
	rows := make([]*SourceRow, len(loaded.rows))
	for i := range rows {
		rows[i] = &loaded.rows[i]
	}
	tolerance := rec.rulesOf(tap).Tolerance
	read := func(r *Reading) {
		if (files || rec.Places[r.Place] == partition) && clock.isNew(r, files) {
			clock.advance(r, tolerance)
		}
	}
	stampRows(rec, tap, rows, read, func(*SourceRow) int64 { return clock.Latest })
	return loaded
}

// finish notes where the log has the rows of the current record that are still held, and frees the rows that will not be needed soon.
func (q *heldQueue) finish(position func() int64) {
	for _, partition := range q.partitions {
		p := q.op.Places[partition]
		if len(p.Held) == 0 {
			continue
		}
		if last := &p.Held[len(p.Held)-1]; last.Position == unkept {
			last.Position = position()
			last.loaded = nil
		}
		if !q.used[p] {
			p.Held[0].loaded = nil
		}
	}
	if q.op.HeldParts > maxHeldParts {
		panic(stopf("it has held back %d rows to wait for an input that does not advance: check that all its streams can be read", q.op.HeldRows))
	}
}
