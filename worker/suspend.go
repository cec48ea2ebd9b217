package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// A filter is suspended when it keeps others waiting, or when it has stopped answering. One that fails on the odd alert does neither.
const (
	// Running into a limit for a whole batch earns overrunPenalty points, and every batch takes one point off.
	// So it is the third overrun in a short time that reaches maxPenalty.
	overrunPenalty = 10
	maxPenalty     = 3*overrunPenalty - overrunPenalty/2

	// A filter has stopped answering when it has failed on every alert, for at least so many alerts and so many batches.
	maxFailedAlerts  = 100
	maxFailedBatches = 3
)

// filterHealth is how one version of a filter has been doing in this worker.
type filterHealth struct {
	record  *registry.Filter
	penalty int
	// failedAlerts and failedBatches count the present run of batches in which the filter answered for no alert.
	failedAlerts, failedBatches int
	loggedAt                    time.Time
}

// suspension is a decision to suspend a filter.
type suspension struct {
	registry.Suspension
	filter *registry.Filter
}

// checkHealth takes note of an outcome. It suspends the filters that have failed too often, and returns them.
func (s *filterSet) checkHealth(o *engine.Outcome, log *slog.Logger) (suspended []*engine.Filter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(o.Failures) == 0 && len(s.troubled) == 0 {
		return nil
	}
	failures := map[*engine.Filter][]engine.Failure{}
	for _, f := range o.Failures {
		failures[f.Filter] = append(failures[f.Filter], f)
	}
	for _, run := range o.Runs {
		failed := failures[run.Filter]
		delete(failures, run.Filter) // a filter may have several runs, and its failures count once
		if failed == nil && !s.troubled[run.Filter] {
			continue
		}
		delete(s.troubled, run.Filter)
		h := s.health[run.Filter]
		version := filterVersion{run.Filter.UID, run.Filter.Version}
		if h == nil || h.record.Suspended != nil || s.unstored[version] != nil {
			continue
		}
		if len(failed) > 0 && time.Since(h.loggedAt) > time.Minute {
			h.loggedAt = time.Now()
			log.Warn("a filter missed alerts", "filter", run.Filter.Name, "alerts", len(failed[0].Alerts), "error", failed[0].Err)
		}
		reason := h.addBatch(run.Alerts, failed)
		if reason == "" {
			if h.penalty > 0 || h.failedBatches > 0 {
				s.troubled[run.Filter] = true
			}
			continue
		}
		log.Warn("suspending a filter", "filter", run.Filter.Name, "reason", reason)
		s.unstored[version] = newSuspension(h.record, reason)
		s.snapshot = nil
		*h = filterHealth{record: h.record}
		suspended = append(suspended, run.Filter)
	}
	return suspended
}

// addBatch takes note of one batch. It returns why the filter must now be suspended, or "".
func (h *filterHealth) addBatch(alerts int, failures []engine.Failure) (reason string) {
	if alerts > 0 {
		h.penalty = max(h.penalty-1, 0)
	}
	unanswered := 0
	var cause error
	for _, f := range failures {
		if errors.Is(f.Err, engine.ErrUnwritable) {
			return f.Err.Error()
		}
		if f.Withheld == 0 && !catalog.IsMissing(f.Err) {
			unanswered += len(f.Alerts)
			cause = f.Err
		}
		if f.Overran {
			h.penalty += overrunPenalty
			if h.penalty >= maxPenalty {
				return "again and again, " + f.Err.Error()
			}
		}
	}
	if alerts == 0 || unanswered < alerts {
		h.failedAlerts, h.failedBatches = 0, 0
		return ""
	}
	h.failedAlerts += alerts
	h.failedBatches++
	if h.failedAlerts >= maxFailedAlerts && h.failedBatches >= maxFailedBatches {
		return fmt.Sprintf("it gave no answer for %d alerts in a row: %v", h.failedAlerts, cause)
	}
	return ""
}

// storeSuspensions writes this worker's suspensions to the registry, where other workers and the filters' owners see them.
// While NATS is unreachable it gives up at once, and is tried again with the next batch.
func (s *filterSet) storeSuspensions(ctx context.Context, reg *registry.Registry, log *slog.Logger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for version, pending := range s.unstored {
		if err := pending.store(ctx, reg); err != nil {
			log.Debug("cannot store a suspension yet", "error", err)
			return
		}
		delete(s.unstored, version)
		s.snapshot = nil
	}
}

func newSuspension(f *registry.Filter, reason string) *suspension {
	s := registry.Suspension{Time: time.Now().UTC(), Reason: fmt.Sprintf("%.400s", reason), StateKept: f.Current.Graph != nil}
	return &suspension{s, f}
}

// store writes the suspension to the registry, unless the filter has been edited, resumed or removed meanwhile.
func (s *suspension) store(ctx context.Context, reg *registry.Registry) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	errChanged := errors.New("the filter has changed")
	_, err := reg.ChangeFilter(ctx, s.filter.Owner, s.filter.Name, func(f *registry.Filter) (*registry.Filter, error) {
		if f == nil || f.UID != s.filter.UID || f.Current.Number != s.filter.Current.Number {
			return nil, errChanged
		}
		if f.Restarts != s.filter.Restarts || f.Resumes != s.filter.Resumes {
			return nil, errChanged
		}
		f.Suspended = &s.Suspension
		return f, nil
	})
	if errors.Is(err, errChanged) {
		return nil
	}
	return err
}
