package stateful

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// When a job's parallelism changes, its state moves through the log, as messages:
//
//  1. The home finds the new parallelism in a record, and recalls every shard. From then on, rows for the shards wait at the home.
//  2. Each shard finishes the rows that it has had, and sends all its state to the home, followed by a handover.
//  3. The home deals that state out to the new shards as it comes, or keeps it if there is to be only one.
//  4. After the last handover, the home sends each new shard a handover of its own, and then the rows that have waited.
//
// A job that is whole has its state at the home already, and goes straight to step 3. Each step is the ordinary effect of a record
// of the log. So a crash in the middle of a move needs no recovery of its own, and no runtime reads another's checkpoints.

// handover is what goes with a job's state, besides its entries. Its field names are stored format.
type handover struct {
	// Shards and Places are those of the new splitState.
	Shards int
	Places []dataflow.Placement
	// Watermarks has, for each node, those of its inputs and then its own. All shards have the same, since they get the same.
	Watermarks [][]int64
	// Changes has the number of each sink's last result.
	Changes []int64
}

func (j *runningJob) newHandover() *handover {
	h := &handover{Shards: j.Split.Shards, Places: j.Split.Places, Changes: slices.Clone(j.Changes)}
	for _, n := range j.nodes {
		h.Watermarks = append(h.Watermarks, append(slices.Clone(n.inputWatermarks), n.watermark))
	}
	return h
}

// takeOver continues the watermarks and the numbers of results of the sharded nodes.
func (j *runningJob) takeOver(h *handover) {
	for i, n := range j.nodes {
		if !h.Places[i].Sharded {
			continue
		}
		copy(n.inputWatermarks, h.Watermarks[i])
		n.watermark = h.Watermarks[i][len(n.inputWatermarks)]
		for _, sink := range n.sinks {
			j.Changes[sink] = max(j.Changes[sink], h.Changes[sink])
		}
	}
}

// followParallelism takes the job's parallelism from the record that is being applied, unless an earlier record had a newer one.
func (j *runningJob) followParallelism() {
	rec := j.runtime.applying
	if rec == nil || !j.isHome() {
		return
	}
	wanted, given := rec.Parallelism[j.ID]
	if !given && j.Split != nil && slices.Contains(rec.Start, j.ID) {
		wanted, given = 1, true // the registry has gone back to before the job was split, as when a backup is restored
	}
	if given && rec.Revision >= j.split().Revision {
		j.Split.Wanted, j.Split.Revision = wanted, rec.Revision
	}
	j.beginMoveIfDue()
}

// beginMoveIfDue is step 1. One move ends before the next begins.
func (j *runningJob) beginMoveIfDue() {
	s := j.Split
	if s == nil || s.Wanted == s.Shards || s.MovingTo != 0 || len(s.Awaited) > 0 {
		return
	}
	s.MovingTo, s.Returned = s.Wanted, 0
	if j.isSplit() {
		j.sendToAll(s.Shards, step{Kind: recallStep})
		return
	}
	j.awaitCommit()
	s.Places = j.Graph.Place()
	j.drainState(j.forwardState)
	j.finishMove()
}

// awaitCommit waits until the job's results so far are committed. If a crash made it publish them again after it had given
// their keys away, they would land on top of the newer results of whoever has those keys now.
func (j *runningJob) awaitCommit() {
	rt := j.runtime
	hasResults := slices.ContainsFunc(j.Changes, func(count int64) bool { return count > 0 })
	if hasResults && j.reports() && rt.AwaitCommit != nil {
		rt.sinkErr = rt.AwaitCommit()
	}
}

// returnState is step 2.
func (j *runningJob) returnState() {
	j.awaitCommit()
	j.drainState(func(head step, entries []row) { j.sendRows(Home, head, entries) })
	j.sendStep(Home, step{Kind: handoverStep, Handover: j.newHandover()})
	j.Split.Shards, j.Split.Places = 0, nil
	j.reportedBytes = -1
}

// forwardState is step 3, for some entries of one part of a node's state.
func (j *runningJob) forwardState(head step, entries []row) {
	if j.Split.MovingTo == 1 {
		j.nodes[head.Node].putState(head, entries)
		return
	}
	j.dealRows(j.Split.MovingTo, head, entries, ownKey)
}

// noteReturned takes the handover of one of the old shards.
func (j *runningJob) noteReturned(h *handover) {
	j.takeOver(h)
	j.Split.Returned++
	if j.Split.Returned < j.Split.Shards {
		return
	}
	j.finishMove()
	j.recallIfDue()
}

// recallIfDue begins a move that was put off, if the job is split. A whole job may just have given results,
// which must be committed before it gives their keys away. So its move is left to the next record.
func (j *runningJob) recallIfDue() {
	if j.isSplit() {
		j.beginMoveIfDue()
	}
}

// finishMove is step 4.
func (j *runningJob) finishMove() {
	s := j.Split
	s.Shards, s.MovingTo = s.MovingTo, 0
	for _, in := range s.Inboxes {
		in.Watermarks, in.StateBytes = nil, 0
	}
	if s.Shards > 1 {
		j.sendToAll(s.Shards, step{Kind: handoverStep, Handover: j.newHandover()})
		j.endWait()
		return
	}
	s.Places = nil
	readers := j.awaitingReaders()
	for _, reader := range readers {
		reader.runOrStop(func() { reader.loadImportsFrom(j) })
	}
	j.endWait()
	for _, reader := range readers {
		reader.runOrStop(func() { reader.stopAwaiting(j) })
	}
}

// beginShard puts a shard to use, once it has been sent its state.
func (j *runningJob) beginShard(h *handover) {
	j.Split.Shards, j.Split.Places = h.Shards, h.Places
	j.takeOver(h)
	stride := j.changeStride()
	for sink, last := range j.Changes {
		j.Changes[sink] = last/stride*stride + int64(j.runtime.Shard)
	}
}
