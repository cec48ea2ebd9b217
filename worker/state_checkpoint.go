package worker

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skysieve/skysieve/internal/exec/spillfile"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// A checkpoint is due when replaying the log since the last one would be a good part of the work of loading one.
const (
	minBytesBetweenCheckpoints = 4 << 20
	// recordOverhead is the cost of replaying a record besides its contents, in bytes.
	recordOverhead = 2 << 10
	// otherOwnersFactor is how many bytes of other owners' records count as one of the owner's own.
	// They cost little in a replay, but the log cannot be deleted until every owner's checkpoints have moved on.
	otherOwnersFactor = 4
	// checkpointRetry is how long after a checkpoint that could not be stored the next is taken.
	checkpointRetry = 5 * time.Second
	// A large one waits retryFactor times as long as it took, so that the owner has time for its records in between.
	retryFactor = 10
)

// checkpointSaver is what an owner's task knows of its checkpoints.
type checkpointSaver struct {
	// offset is that of the last checkpoint that was loaded or taken. hasJobs is false if it is known to hold nothing.
	offset  int64
	hasJobs bool
	// retryAt is when that checkpoint is taken again, if it could not be stored.
	retryAt time.Time
	// ownBytes is the cost of replaying the owner's records since then, and logBytesAt was the partition's logBytes then.
	ownBytes   int
	logBytesAt int64
	// partBytes is the size of that checkpoint's parts.
	partBytes int
	// urgent is set if a checkpoint must be taken at once, as after a loss of state.
	urgent bool

	saving sync.WaitGroup
	// failed is set if the last checkpoint could not be stored.
	failed atomic.Bool
	// needs has the first offset of the log that a checkpoint needs, by the checkpoint's offset. It has those that this task
	// has loaded or stored. While a checkpoint is being stored, only the goroutine that stores it uses the map.
	needs map[int64]int64
	// neededFrom is the first offset that the oldest kept checkpoint needs, or zero while the log's start is needed.
	neededFrom atomic.Int64
}

func (s *checkpointSaver) restart(from loadedState, firstNeeded int64) {
	s.needs = map[int64]int64{from.offset: firstNeeded}
	s.offset = from.offset
	s.hasJobs = true
	s.ownBytes = 0
	s.partBytes = from.partBytes
	s.urgent = !from.whole
}

// firstNeeded returns the first offset of the log that a checkpoint of the present state needs, if it is taken at an offset.
func (o *ownerTask) firstNeeded(offset int64) int64 {
	if oldest, holdsRows := o.runtime.OldestHeld(); holdsRows {
		return oldest
	}
	return offset
}

func (o *ownerTask) ownCheckpoints() (*registry.Checkpoints, error) {
	return o.registry.Checkpoints(o.ctx, o.storedName()+"."+o.name)
}

// checkpointIfDue takes a checkpoint between two records, once all that the owner has applied is committed.
// A checkpoint only shortens a later replay, so it is stored in the background, and one that fails is taken again later.
func (o *ownerTask) checkpointIfDue() error {
	o.mu.Lock()
	offset, logBytes := o.queue.position().Next, o.logBytes
	o.mu.Unlock()
	if !o.checkpointIsDue(offset, logBytes) || !o.checkpointers.TryAcquire(1) {
		return nil
	}
	if err := o.queue.waitForCommit(); err != nil {
		o.checkpointers.Release(1)
		return err
	}
	started := time.Now()
	checkpoint := &stateful.Checkpoint{Revision: o.registry.Revision()}
	parts := &partSpool{file: spillfile.Log{Dir: o.cfg.StateDir}}
	spoolErr := checkpoint.Add(o.name, o.runtime, parts.put)
	data := checkpoint.Marshal()

	s := &o.saver
	s.needs[offset] = o.firstNeeded(offset)
	firstKept := o.stops.firstKept()
	o.countKeptLog(logBytes - s.logBytesAt)
	s.offset, s.hasJobs = offset, o.hasJobs()
	s.ownBytes, s.logBytesAt = 0, logBytes
	if spoolErr == nil {
		s.partBytes = int(parts.file.Size())
	}
	s.urgent = false
	s.failed.Store(false)
	s.retryAt = time.Now().Add(max(checkpointRetry, retryFactor*time.Since(started)))
	keep := 2 // the older one stands in for a newer one that cannot be read
	if !s.hasJobs {
		keep = 1
	}
	// The checkpoint that follows the removal of an owner's last job comes at any size of log. A short log is not worth trimming.
	mayTrim := s.hasJobs || logBytes >= minBytesBetweenCheckpoints
	s.saving.Go(func() {
		defer o.checkpointers.Release(1)
		defer parts.file.Close()
		err := spoolErr
		if err == nil {
			err = o.storeCheckpoint(offset, data, parts, keep, firstKept)
		}
		if err == nil && mayTrim {
			err = o.trimLog()
		}
		if o.ctx.Err() == nil {
			s.failed.Store(err != nil)
			o.problems.set(problemKey{o, unsaved}, err)
		}
	})
	return nil
}

func (o *ownerTask) checkpointIsDue(offset, logBytes int64) bool {
	s := &o.saver
	if s.urgent || s.failed.Load() && time.Now().After(s.retryAt) {
		return true
	}
	if offset <= max(s.offset, o.restoredAt.Next) {
		return false
	}
	if !o.hasJobs() {
		return s.hasJobs // so that the state of deleted jobs does not stay in NATS
	}
	cached := o.runtime.CachedSize()
	onDisk := min(o.runtime.Size()-cached, s.partBytes) // so that checkpoints write about as much as the log does
	threshold := max(fault.CheckpointEvery(minBytesBetweenCheckpoints), cached/2+onDisk)
	return s.ownBytes >= threshold || logBytes-s.logBytesAt >= otherOwnersFactor*int64(threshold)
}

// countKeptLog adds the log's growth to what is kept for stopped jobs, and for rows that are held back during a pause.
func (o *ownerTask) countKeptLog(bytes int64) {
	count := func(total *int64, isKept bool) {
		before := *total
		*total += bytes
		if !isKept {
			*total = 0
		}
		o.stops.unsaved = o.stops.unsaved || *total != before
	}
	count(&o.stops.KeptLogBytes, o.stops.firstKept() != math.MaxInt64)
	count(&o.stops.PausedLogBytes, len(o.runtime.HeldForPause()) > 0)
}

// storeCheckpoint stores the state as of an offset. It keeps the newest few checkpoints, and the last that is not past firstKept.
func (o *ownerTask) storeCheckpoint(offset int64, data []byte, parts *partSpool, newest int, firstKept int64) error {
	checkpoints, err := o.ownCheckpoints()
	if err != nil {
		return err
	}
	err = parts.store(o.ctx, checkpoints, offset)
	if err == nil {
		err = checkpoints.Put(o.ctx, offset, data)
	}
	if err != nil {
		_ = checkpoints.PruneParts(o.ctx, offset) // NATS may be full. If this fails too, the next checkpoint does it.
		return err
	}
	kept, err := checkpoints.Prune(o.ctx, func(at int64, all []int64) bool {
		i := slices.Index(all, at)
		return i < len(all)-newest && (at > firstKept || all[i+1] <= firstKept)
	})
	if err != nil {
		return err
	}
	maps.DeleteFunc(o.saver.needs, func(at, _ int64) bool { return !slices.Contains(kept, at) })
	if len(kept) >= newest && kept[0] <= firstKept {
		// What another worker's checkpoint needs is not known. The log is then left as it is until the next checkpoint.
		if needed, known := o.saver.needs[kept[0]]; known {
			o.saver.neededFrom.Store(needed)
		}
	}
	return checkpoints.PruneParts(o.ctx, offset)
}
