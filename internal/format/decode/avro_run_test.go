package decode

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHugeRecordHasLayoutsForOnlySomeRuns(t *testing.T) {
	fields := make([]node, 3*maxRunsWithLayouts*maxRunFields)
	for i := range fields {
		fields[i] = node{kind: kindLong, action: skipVarint}
	}
	runs := new(compiler).splitIntoRuns(fields)
	r := newReader(make([]byte, len(fields)), nil)
	r.readRuns(runs, nil)
	require.NoError(t, r.err)
	require.Equal(t, len(fields), r.pos)
	learnt := 0
	for _, u := range runs {
		learnt += len(u.layouts)
	}
	require.Equal(t, maxRunsWithLayouts, learnt)
}

func TestRunStopsLearningWhileItsLayoutsKeepChanging(t *testing.T) {
	u := run{fields: []node{{kind: kindString, action: skipBytes}}}
	// withLayout reads 1,000 texts, and returns how many of them had a layout.
	withLayout := func(length func(i int) int) (count int) {
		for i := range 1000 {
			var w window
			binary.PutVarint(w[:], int64(length(i)))
			if u.layoutOf(&w) != nil {
				count++
			}
		}
		return count
	}
	few := func(i int) int { return i % maxLayouts }
	require.Equal(t, 1000, withLayout(few))
	require.Less(t, withLayout(func(i int) int { return i % 100 }), 100)
	require.GreaterOrEqual(t, withLayout(few), 1000-2*restReads)
	require.Equal(t, 1000, withLayout(few))
}
