package stateful

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSortedStateEqualsAMapAndKeepsItsPagesSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var state sortedState[rowCount]
	model := map[string]rowCount{}
	for i := range 40_000 {
		position := fmt.Sprint(random.IntN(6000))
		// The tree grows to three levels, shrinks, and grows again.
		if removes := []int{1, 9, 3, 5}[i/10_000]; random.IntN(10) < removes {
			state.remove("key", position)
			delete(model, position)
		} else {
			state.put("key", position, rowCount(i))
			model[position] = rowCount(i)
		}
		if i%5000 == 0 {
			var positions []string
			for position := range state.all("key") {
				positions = append(positions, position)
			}
			require.Equal(t, slices.Sorted(maps.Keys(model)), positions)
		}
	}
	for position, expected := range model {
		got, _ := state.get("key", position)
		require.Equal(t, expected, got)
	}
	for name, e := range state.Pages.Entries {
		require.LessOrEqual(t, e.Value.len(), maxPageItems)
		require.Equal(t, entryBytes+len(name)+e.Value.bytes(), e.Bytes)
	}
	state.clear("key")
	require.Zero(t, state.bytes())
}
