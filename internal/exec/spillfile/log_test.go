package spillfile_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/exec/spillfile"
)

func TestALogGivesBackItsRecordsAndLeavesNothingBehind(t *testing.T) {
	log := &spillfile.Log{Dir: t.TempDir()}
	records := []string{"first", "", "third"}
	for i, record := range records {
		number, err := log.Append([]byte(record))
		require.NoError(t, err)
		require.Equal(t, i, number)
	}
	for i, record := range records {
		read, err := log.Read(i)
		require.NoError(t, err)
		assert.Equal(t, record, string(read))
	}
	assert.EqualValues(t, 10, log.Size())

	log.Close()
	assert.Zero(t, log.Size())
	left, err := os.ReadDir(log.Dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
