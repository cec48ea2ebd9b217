package worker

import (
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/exec/engine"
)

// Kafka's work for a write depends far more on its number of topics than on its number of results. So during a backlog,
// the outcomes of many batches are held, and published together. These limits bound them.
const (
	maxHoldTime  = time.Second
	maxHeldBytes = 32 << 20
)

// holdTime returns how long outcomes may be held. That is no longer than the backlog has lasted, so the first results
// of a burst are published at once, and holding at most doubles the delay of the others.
func (t *streamTask) holdTime() time.Duration {
	limit := min(maxHoldTime, t.transactionTimeout/6)
	if !t.catchUp.cursors.isEmpty() {
		limit = min(limit, maxRoundTime) // each round publishes only one slice for an owner who is behind
	}
	return min(time.Since(t.backlogSince), limit)
}

// heldOutcomes collects outcomes, to deliver them together.
type heldOutcomes struct {
	deliver  func(...*engine.Outcome) error
	outcomes []*engine.Outcome
	bytes    int
}

// add holds an outcome. One in which a filter has overrun a limit is delivered at once, so that the filter is soon suspended.
func (h *heldOutcomes) add(o *engine.Outcome) error {
	const runBytes, alertBytes = 32, 160
	h.outcomes = append(h.outcomes, o)
	h.bytes += o.Size() + runBytes*len(o.Runs) + alertBytes*len(o.Batch)
	if h.bytes >= maxHeldBytes || slices.ContainsFunc(o.Failures, func(f engine.Failure) bool { return f.Overran }) {
		return h.flush()
	}
	return nil
}

func (h *heldOutcomes) flush() error {
	outcomes := h.outcomes
	h.outcomes, h.bytes = nil, 0
	if len(outcomes) == 0 {
		return nil
	}
	return h.deliver(outcomes...)
}
