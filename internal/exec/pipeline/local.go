package pipeline

import (
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
)

// LocalState runs stateful queries in this process, with no state log and no checkpoints. Their state ends with it.
// It is not safe for concurrent use.
type LocalState struct {
	*stateful.Runtime
	spill *spillLog
}

// maxServerSpill limits the temporary file in which a server keeps the rows that one request holds back.
const maxServerSpill = 1 << 30

// NewLocalState returns the state of some jobs, which send their outcomes to results.
// A job begins at Start, or with its first rows.
func NewLocalState(opts stateful.Options, jobs []*stateful.Job, results func(*engine.Outcome) error) *LocalState {
	spill := &spillLog{}
	if !opts.Files {
		spill.limit = maxServerSpill
	}
	opts.FixedJobs = true
	runtime := stateful.NewRuntime(opts)
	runtime.Log = spill
	runtime.Sink = results
	runtime.SetJobs(jobs)
	return &LocalState{runtime, spill}
}

// Close frees all state.
func (s *LocalState) Close() {
	s.Runtime.Close()
	s.spill.close()
}

// ServerOptions returns the options for state that a server keeps for one request.
// Its limit is a quarter of a worker's, since a server runs several such queries and has other work.
// It never spills, because a live query could hold the server's disk for as long as it stays open.
func ServerOptions(worker stateful.Options) stateful.Options {
	worker.StateBytes /= 4
	worker.DiskBytes = 0
	return worker
}

// Start begins some jobs. Each is first given the present rows of the views that it reads.
func (s *LocalState) Start(jobs ...*stateful.Job) error {
	start := &stateful.LogRecord{}
	for _, job := range jobs {
		start.Start = append(start.Start, job.ID)
	}
	return s.Process([]*stateful.LogRecord{start})
}

// Process applies records to the state, and delivers the results. It serves as a [Sink]'s State.
func (s *LocalState) Process(records []*stateful.LogRecord) error {
	for _, record := range records {
		if err := s.Apply(record); err != nil {
			return err
		}
	}
	if _, holdsRows := s.OldestHeld(); !holdsRows {
		s.spill.close()
	}
	s.TakeWrittenKeys() // only a worker needs them, and they would otherwise pile up
	return s.Flush()
}
