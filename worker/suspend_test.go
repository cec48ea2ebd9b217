package worker

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/registry"
)

func TestWhenAFilterIsSuspended(t *testing.T) {
	failure := func(alerts int) engine.Failure {
		return engine.Failure{Err: errors.New("no"), Alerts: make([]*batch.Alert, alerts)}
	}
	overran, quota := failure(1), failure(50)
	overran.Overran, quota.Withheld = true, 50
	// A letter is a batch of 50 alerts: good, overran, all failed, some failed, or over its quota.
	kinds := map[rune][]engine.Failure{'.': nil, 'O': {overran}, 'A': {failure(50)}, 's': {failure(49)}, 'q': {quota}}
	for batches, suspendedAt := range map[string]int{
		"OOO": 2, "O.O.O": 4, "O..........O..........O..........O": -1, "AAA": 2, "AA.AA.AA": -1, "ssssssss": -1, "qqqqqqqq": -1,
	} {
		filter, other := &engine.Filter{UID: "f"}, &engine.Filter{UID: "other"}
		set, at := newFilterSet(nil, nil, nil), -1
		set.health = map[*engine.Filter]*filterHealth{filter: {record: &registry.Filter{}}, other: {record: &registry.Filter{}}}
		for i, kind := range batches {
			o := &engine.Outcome{Runs: []engine.Run{{Filter: other, Alerts: 50}, {Filter: filter, Alerts: 50}}}
			for _, f := range kinds[kind] {
				f.Filter = filter
				o.Failures = append(o.Failures, f)
			}
			if set.checkHealth(o, slog.New(slog.DiscardHandler)) != nil && at < 0 {
				at = i
			}
		}
		require.Equal(t, suspendedAt, at, batches)
	}
}
