package stateful

import "slices"

// Input for a node waits at the home in two cases: while the node's state is moving, and while the state of a job that its own
// job imports is on its way home. What waits counts as the node's state, so it is checkpointed and spills like the rest.

// waitingSteps is the input that waits for one node. Its field names are stored format.
type waitingSteps struct {
	// Steps all have the same time, and so stay in order.
	Steps timeQueue[step]
	Bytes int
}

// waiting returns the input that waits for the node, or nil if none ever has.
func (n *node) waiting() *waitingSteps {
	if s := n.job.Split; s != nil && s.Waiting != nil {
		return s.Waiting[n.index()]
	}
	return nil
}

// wait keeps a step for its node until endWait.
func (j *runningJob) wait(s step, rows []row) {
	for i := range rows {
		s.Rows = appendRow(s.Rows, &rows[i])
	}
	s.Count = len(rows)
	if j.Split.Waiting == nil {
		j.Split.Waiting = map[int]*waitingSteps{}
	}
	w := j.Split.Waiting[s.Node]
	if w == nil {
		w = &waitingSteps{}
		j.Split.Waiting[s.Node] = w
	}
	w.Steps.push(0, s)
	w.Bytes += s.bytes()
}

func (s *step) bytes() int { return 2*entryBytes + len(s.Rows) }

// endWait passes on the steps that have waited. It begins with the last node, because an earlier one may give rows to a later,
// and those must not overtake the rows that were already waiting there.
func (j *runningJob) endWait() {
	for _, n := range slices.Backward(j.nodes) {
		w := n.waiting()
		if w == nil {
			continue
		}
		for _, s := range w.Steps.drainBefore(1) {
			w.Bytes -= s.bytes()
			j.runtime.resetSteps()
			n.resume(&s)
			n.settleIfFull()
		}
	}
}

func (n *node) resume(s *step) {
	rows := decodeRows(s.Rows, s.Count)
	switch s.Kind {
	case rowsStep:
		n.receiveRows(s.Port, rows)
	case watermarkStep:
		n.receiveWatermark(s.Port, s.Watermark)
	default:
		n.job.republish(s.staleKeys(rows))
	}
}

// A job that others import has a parallelism of 1, from the record in which its first reader starts. If it was split until then,
// the reader waits for the state to come home, so that it begins with all the rows of a view.

// await has a new job wait for one that it imports.
func (j *runningJob) await(upstream *runningJob) {
	if s := j.split(); !slices.Contains(s.Awaited, upstream.ID) {
		s.Awaited = append(s.Awaited, upstream.ID)
	}
}

func (j *runningJob) awaitingReaders() []*runningJob {
	return slices.DeleteFunc(slices.Clone(j.runtime.running), func(reader *runningJob) bool {
		return reader.Split == nil || !slices.Contains(reader.Split.Awaited, j.ID)
	})
}

func (j *runningJob) stopAwaiting(upstream *runningJob) {
	s := j.Split
	s.Awaited = slices.DeleteFunc(s.Awaited, func(id string) bool { return id == upstream.ID })
	if len(s.Awaited) == 0 {
		j.endWait()
		j.recallIfDue()
	}
}
