package pipeline

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
)

// Sink is where the outcomes of a pipeline go.
//
// A stateful query reads a stream through source operators, which run as filters beside all the others.
// Their rows are not results. They are taken out of each outcome, and go to State as records of the state log.
type Sink struct {
	// Narrow, if set, sees each outcome first, and returns the outcomes to deliver in its place.
	Narrow func(*engine.Outcome) []*engine.Outcome
	// Results receives each outcome.
	Results func(*engine.Outcome) error
	// Flush is for a sink that holds outcomes back. It is called when FlushTimer fires, so that a batch which is slow or blocked
	// does not keep the results before it waiting. Both may be nil. An [Inline] pipeline ignores them.
	Flush      func() error
	FlushTimer <-chan time.Time
	// State receives the records for stateful queries. It may be nil if there are no such queries.
	State func([]*stateful.LogRecord) error
	// StateFirst has State called before Results, and not after. A worker sets it, so that while the state log refuses records
	// it does not publish the same batch's results again and again.
	StateFirst bool
	// Partitions lists all the stream's partitions, including any that the outcome is the first to mention.
	// A watermark waits for each of them. If Partitions is nil, the input is files, which count as one partition.
	Partitions func(*engine.Outcome) ([]batch.Partition, error)
}

// Deliver passes one outcome to the sink.
func (s Sink) Deliver(o *engine.Outcome) error {
	if s.Narrow == nil {
		return s.deliver(o)
	}
	for _, narrowed := range s.Narrow(o) {
		if err := s.deliver(narrowed); err != nil {
			return err
		}
	}
	return nil
}

func (s Sink) deliver(o *engine.Outcome) error {
	if !o.FeedsState() {
		return s.Results(o)
	}
	splitter := stateful.Splitter{Files: s.Partitions == nil}
	if s.Partitions != nil {
		partitions, err := s.Partitions(o)
		if err != nil {
			return err
		}
		splitter.Partitions = partitions
	}
	records := splitter.Split(o)
	if s.StateFirst {
		if err := s.State(records); err != nil {
			return err
		}
		return s.Results(o)
	}
	if err := s.Results(o); err != nil {
		return err
	}
	return s.State(records)
}
