package worker

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

func TestOutcomesAreHeldUntilTheyAreLargeOrAFilterOverruns(t *testing.T) {
	var calls [][]*engine.Outcome
	held := heldOutcomes{deliver: func(outcomes ...*engine.Outcome) error {
		calls = append(calls, outcomes)
		return nil
	}}
	small := &engine.Outcome{Alerts: 1}
	half := &engine.Outcome{Unreadable: []engine.Unreadable{{Message: batch.Message{Value: make([]byte, maxHeldBytes/2)}}}}
	overran := &engine.Outcome{Failures: []engine.Failure{{Overran: true}}}
	for _, o := range []*engine.Outcome{small, half, half, half, overran, small} {
		require.NoError(t, held.add(o))
	}
	require.NoError(t, held.flush())
	require.NoError(t, held.flush())
	require.Equal(t, [][]*engine.Outcome{{small, half, half}, {half, overran}, {small}}, calls)
}
