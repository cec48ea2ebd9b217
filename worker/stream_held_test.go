package worker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

func TestOutcomesAreHeldUntilTheyAreLargeOrOverdueOrAFilterOverruns(t *testing.T) {
	var calls [][]*engine.Outcome
	held := heldOutcomes{until: time.Now().Add(time.Hour), deliver: func(outcomes ...*engine.Outcome) error {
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

	calls = nil
	require.NoError(t, held.add(half))
	held.until = time.Now()
	require.NoError(t, held.add(small))
	require.NoError(t, held.add(small))
	require.Equal(t, [][]*engine.Outcome{{half, small}, {small}}, calls)
}
