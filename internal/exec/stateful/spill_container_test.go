package stateful

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/exec/spillfile"
)

func newDiskTable(t *testing.T) diskTable {
	file, err := spillfile.Create(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(file.Close)
	return diskTable{node: &node{job: &runningJob{runtime: &Runtime{}, file: file}}, name: "table"}
}

// copySpilled gives one container the entries that another has only on disk, as a checkpoint does.
func copySpilled(t *testing.T, from, to container) {
	require.NoError(t, splitIntoParts(from, &checkpointPart{}, func(part *checkpointPart) error {
		to.restore(part.Types, part.Keys, part.Values)
		return nil
	}))
}

func TestAMapThatSpillsActsAsAPlainOne(t *testing.T) {
	newMap := func(cache map[string]string) stateMap[string] {
		return stateMap[string]{cache: &cache, disk: &diskMap[string]{}, size: textEntrySize}
	}
	keys := []string{"", "\x00", strings.Repeat("a", longKeyBytes), strings.Repeat("a", longKeyBytes+1), strings.Repeat("b", 2*spillfile.MaxKeyBytes)}
	for i := range 3 * readAhead {
		keys = append(keys, fmt.Sprint(i))
	}
	random := rand.New(rand.NewPCG(1, 2))
	table, m, want := newDiskTable(t), newMap(nil), map[string]string{}
	for step := range 20_000 {
		key := keys[random.IntN(1+random.IntN(len(keys)))]
		got, ok := m.get(key)
		expected, isPresent := want[key]
		require.Equal(t, []any{expected, isPresent, len(want)}, []any{got, ok, m.len()}, "step %d", step)
		switch choice := random.IntN(1000); {
		case choice < 700:
			want[key] = strings.Repeat("v", choice%5)
			m.add(key, want[key])
		case choice < 985:
			delete(want, key)
			m.remove(key)
		case choice < 997:
			m.spill(table)
		case choice < 999:
			restored := newMap(maps.Clone(*m.cache))
			copySpilled(t, m, restored)
			table, m = newDiskTable(t), restored
		default:
			m.unspill()
			table = newDiskTable(t)
		}
	}

	m.spill(table)
	for _, key := range keys[:100] { // so that the entries are in both places
		m.get(key)
	}
	var drained []string
	for key, v := range m.all() {
		m.get(key)
		m.remove(key)
		require.Equal(t, want[key], v)
		drained = append(drained, key)
		if len(drained)%70 == 0 {
			m.spill(table)
		}
	}
	require.Equal(t, slices.Sorted(maps.Keys(want)), drained)
	require.Zero(t, m.len())
}

func TestAQueueThatSpillsKeepsItsOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	table, q := newDiskTable(t), &timeQueue[int]{}
	var want []timedItem[int]
	for step := range 20_000 {
		pushes := 700 - 400*(step/5000%2) // the queue grows and shrinks by turns
		switch choice := random.IntN(1000); {
		case choice < pushes:
			item := timedItem[int]{At: random.Int64N(400) - 200, Item: step}
			at, _ := slices.BinarySearchFunc(want, item.At+1, func(i timedItem[int], at int64) int { return cmp.Compare(i.At, at) })
			want = slices.Insert(want, at, item)
			q.push(item.At, item.Item)
		case choice < 990:
			got, ok := q.popBefore(maxTime)
			require.Equal(t, len(want) > 0, ok)
			if ok {
				got.Number = 0
				require.Equal(t, want[0], got, "step %d", step)
				want = want[1:]
			}
		case choice < 998:
			q.spill(table)
		case choice < 999:
			restored := &timeQueue[int]{Items: slices.Clone(q.Items), Added: q.Added}
			copySpilled(t, q, restored)
			table, q = newDiskTable(t), restored
		default:
			q.unspill()
			table = newDiskTable(t)
		}
		require.Equal(t, len(want), q.len())
	}
}

func TestAQueueKeepsItsOrderWhenItsTimesStopRising(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	q := &timeQueue[int]{}
	for range 200 {
		var want, got []int
		rising, more := random.IntN(30), random.IntN(3)
		for i := range rising {
			q.push(int64(i/2*2), i/2*2)
			want = append(want, i/2*2)
		}
		for _, item := range q.drainBefore(5) {
			got = append(got, item)
		}
		for range more {
			item := 5 + random.IntN(30)
			q.push(int64(item), item)
			want = append(want, item)
		}
		for _, item := range q.drainBefore(maxTime) {
			got = append(got, item)
		}
		slices.Sort(want)
		require.Equal(t, want, got)
	}
}
