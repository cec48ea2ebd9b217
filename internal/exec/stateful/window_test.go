package stateful

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// keyAndCounts are the calls of these tests, whose rows are a key and a value.
var keyAndCounts = []dataflow.Call{
	{Function: dataflow.Latest},
	{Function: dataflow.Count, Column: 1},
	{Function: dataflow.Count, Column: 1, Distinct: true},
}

// windowRow returns the result of keyAndCounts for the values in a window.
func windowRow(key, start, end int64, values []int64) []int64 {
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	return []int64{key, int64(len(values)), int64(len(distinct)), start, end, end - 1, start, end}
}

func TestCumulatingWindowsHaveAllRowsSinceTheirPeriodBegan(t *testing.T) {
	w := dataflow.Window{Size: 100, Slide: 20, Offset: -7}
	opts := dataflow.WindowOptions{Cumulates: true}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, &dataflow.Aggregate{Keys: 1, Calls: keyAndCounts, Window: &w, WindowOptions: opts}, 0, seed%3 == 0)
		assigner := newRig(t, &dataflow.Assign{Window: w, WindowOptions: opts}, 0, false)
		windows := map[[3]int64][]int64{}
		copies, late := 0, 0
		for now := int64(1000); now < 1600; now += 6 {
			r.advance(now)
			key, v, time := random.Int64N(3), random.Int64N(5), now-25+random.Int64N(70)
			r.send(0, rowOf(time, key, v))
			assigner.send(0, rowOf(time, key, v))
			start := (time+7)/100*100 - 7
			for end := start + 20; end <= start+100; end += 20 {
				if end > time {
					copies++
				}
				if name := [3]int64{key, start, end}; end > time && end > now {
					windows[name] = append(windows[name], v)
				}
			}
			if start+100 <= now {
				late++
			}
			if now == 1300 {
				r.failOver()
			}
		}
		r.advance(maxTime)

		var expected [][]int64
		for name, values := range windows {
			expected = append(expected, windowRow(name[0], name[1], name[2], values))
		}
		require.Equal(t, sorted(expected), r.current(), "seed %d", seed)
		require.Len(t, r.out, len(expected))
		require.Len(t, r.outcome.Late, late)
		require.Len(t, assigner.out, copies)
		require.Zero(t, r.runtime.Size())
	}
}

func TestStaggerWindowOpensAtTheFirstRowOfItsKey(t *testing.T) {
	spec := &dataflow.Aggregate{Keys: 1, Calls: keyAndCounts, Window: &dataflow.Window{Size: 60}}
	spec.Staggers = true
	r := newRig(t, spec, 0, false)
	r.send(0, rowOf(10, 1, 5), rowOf(30, 2, 5))
	r.failOver()
	r.send(0, rowOf(69, 1, 6), rowOf(70, 1, 7))
	r.advance(90)
	require.Equal(t, [][]int64{windowRow(1, 10, 70, []int64{5, 6}), windowRow(2, 30, 90, []int64{5})}, r.appended())
	r.advance(130)
	require.Equal(t, windowRow(1, 70, 130, []int64{7}), r.appended()[2])
	require.Zero(t, r.runtime.Size())
}

// In 2026 the clocks of New York go forward at 07:00 UTC on 8 March, and back at 06:00 UTC on 1 November.
func TestWindowsFollowTheClocksOfTheirZone(t *testing.T) {
	const hour = 3_600_000
	zone, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	at := func(text string) int64 {
		parsed, err := time.Parse("2006-01-02 15:04", "2026-"+text)
		require.NoError(t, err)
		return parsed.UnixMilli()
	}
	for name, c := range map[string]struct {
		hours, offset                         int64
		row, start, end, shownStart, shownEnd string
	}{
		"a night from noon":   {24, 12, "07-02 03:00", "07-01 16:00", "07-02 16:00", "07-01 12:00", "07-02 12:00"},
		"a day of 23 hours":   {24, 0, "03-08 12:00", "03-08 05:00", "03-09 04:00", "03-08 00:00", "03-09 00:00"},
		"a day of 25 hours":   {24, 0, "11-02 04:30", "11-01 04:00", "11-02 05:00", "11-01 00:00", "11-02 00:00"},
		"before the gap":      {1, 0, "03-08 06:30", "03-08 06:00", "03-08 07:00", "03-08 01:00", "03-08 02:00"},
		"after the gap":       {1, 0, "03-08 07:00", "03-08 07:00", "03-08 08:00", "03-08 03:00", "03-08 04:00"},
		"before the repeat":   {1, 0, "11-01 04:59", "11-01 04:00", "11-01 05:00", "11-01 00:00", "11-01 01:00"},
		"the hour, once":      {1, 0, "11-01 05:30", "11-01 05:00", "11-01 07:00", "11-01 01:00", "11-01 02:00"},
		"the same hour again": {1, 0, "11-01 06:30", "11-01 05:00", "11-01 07:00", "11-01 01:00", "11-01 02:00"},
	} {
		for _, cumulates := range []bool{false, true} {
			spec := &dataflow.Aggregate{Window: &dataflow.Window{Size: c.hours * hour, Slide: c.hours * hour, Offset: c.offset * hour}}
			spec.WindowOptions = dataflow.WindowOptions{Zone: zone, LocalBounds: true, Cumulates: cumulates}
			r := newRig(t, spec, 0, false)
			r.send(0, rowOf(at(c.row), 0))
			r.advance(at(c.end) - 1)
			require.Empty(t, r.out, name)
			r.advance(at(c.end))
			require.Equal(t, [][]int64{{at(c.shownStart), at(c.shownEnd), at(c.end) - 1, at(c.start), at(c.end)}}, r.appended(), name)
		}
	}
}

func TestRowsWaitForTheBoundsOfTheirSession(t *testing.T) {
	r := newRig(t, &dataflow.Assign{Keys: []int{0}, Window: dataflow.Window{Size: 10}}, 0, false)
	r.send(0, rowOf(0, 1), rowOf(5, 2), rowOf(10, 1))
	r.failOver()
	r.advance(20)
	require.Equal(t, [][]int64{{2, 5, 15, 14, 5, 15}}, r.appended())
	r.send(0, rowOf(21, 1))
	r.advance(32)
	require.Equal(t, [][]int64{{1, 0, 20, 19, 0, 20}, {1, 0, 20, 19, 0, 20}, {1, 21, 31, 30, 21, 31}}, r.appended()[1:])
	require.Zero(t, r.runtime.Size())
}
