package cli

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyASmallHeapIsCollectedLessOften(t *testing.T) {
	for liveMiB, percent := range map[uint64]int{0: 1200, 16: 1200, 48: 400, 192: 100, 4000: 100} {
		require.Equal(t, percent, gcPercent(liveMiB<<20, 192<<20), "%d MiB", liveMiB)
	}
}
