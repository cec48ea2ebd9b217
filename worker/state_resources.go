package worker

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// stateResources is what all the owners in a worker's state task share.
type stateResources struct {
	*worker
	goroutines   sync.WaitGroup
	memory, disk *stateLimit
	// finished tells the state task that an owner has something to publish or to commit.
	finished signal
	// queuedBytes is the size of the records that wait in all owners' queues.
	queuedBytes atomic.Int64

	// logReaders limits the Kafka clients, each with its buffers, that read the log for owners who are behind.
	logReaders *semaphore.Weighted
	// checkpointers limits the checkpoints that are on their way to NATS, and loaders those on their way back.
	checkpointers, loaders *semaphore.Weighted
}

func newStateResources(w *worker) *stateResources {
	return &stateResources{
		worker:        w,
		memory:        newMemoryLimit(w.cfg),
		disk:          newDiskLimit(w.cfg),
		finished:      newSignal(),
		logReaders:    semaphore.NewWeighted(3),
		loaders:       semaphore.NewWeighted(2),
		checkpointers: semaphore.NewWeighted(1),
	}
}

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
