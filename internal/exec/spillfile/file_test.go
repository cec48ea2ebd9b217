package spillfile_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/exec/spillfile"
)

// The file is large enough for its mapping to grow, and for its pages to be released while they are being read.
func TestAFileGivesBackWhatWasWrittenAndLeavesNothingBehind(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	f, err := spillfile.Create(dir)
	require.NoError(t, err)
	const count = 2500
	key := func(i int) []byte { return fmt.Appendf(nil, "%05d", i) }
	value := func(i int) []byte { return bytes.Repeat(key(i), 6000) }
	write := func(step int, value func(int) []byte) {
		require.NoError(t, f.Write("a", func(yield func(key, value []byte) bool) {
			for i := 0; i < count && yield(key(i), value(i)); i += step {
			}
		}))
	}
	write(1, value)
	write(2, func(int) []byte { return nil })
	assert.Greater(t, f.Size(), int64(64<<20))

	next := 101
	for k, v := range f.Scan("a", key(100)) {
		require.Equal(t, key(next), k)
		require.Equal(t, value(next), v)
		require.Nil(t, f.Get("a", key(next-1)))
		next += 2
	}
	assert.Equal(t, count+1, next)
	assert.Equal(t, value(1), f.Get("a", key(1)))
	assert.Nil(t, f.Get("b", key(1)))

	f.Close()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
