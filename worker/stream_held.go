package worker

import (
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/exec/engine"
)

// Kafka's work for a write depends far more on its number of topics than on its number of results. So during a backlog,
// the outcomes of many batches are held, and published together. These limits bound them.
const (
	// briefBacklog is how long a backlog must last to be more than a hiccup. Until then, delay matters more than throughput.
	briefBacklog  = 100 * time.Millisecond
	maxGatherTime = time.Second
	maxHeldBytes  = 32 << 20
)

// gatherTime returns how long to go on reading batches whose outcomes are published together. It is zero at first,
// and then grows with the backlog's age. So results are only held up by about as long as they have waited already.
func (t *streamTask) gatherTime() time.Duration {
	limit := min(maxGatherTime, t.transactionTimeout/6)
	if !t.catchUp.cursors.isEmpty() {
		limit = min(limit, maxRoundTime) // each round publishes only one slice for an owner who is behind
	}
	return min(max(time.Since(t.backlogSince)-briefBacklog, 0), limit)
}

// heldOutcomes collects outcomes, to deliver them together.
type heldOutcomes struct {
	deliver func(...*engine.Outcome) error
	// until is when holding ends. Later outcomes are delivered as they come.
	until    time.Time
	outcomes []*engine.Outcome
	bytes    int
}

// add holds an outcome. One in which a filter has overrun a limit is delivered at once, so that the filter is soon suspended.
func (h *heldOutcomes) add(o *engine.Outcome) error {
	const runBytes, alertBytes = 32, 160
	h.outcomes = append(h.outcomes, o)
	h.bytes += o.Size() + runBytes*len(o.Runs) + alertBytes*len(o.Batch)
	overran := slices.ContainsFunc(o.Failures, func(f engine.Failure) bool { return f.Overran })
	if overran || h.bytes >= maxHeldBytes || !time.Now().Before(h.until) {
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
