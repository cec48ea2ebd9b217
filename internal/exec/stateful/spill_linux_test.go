package stateful_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/exec/stateful"
)

// withFullDisk runs work while no file of this process can grow beyond 4 MiB. A write then fails half way, as it does on a full disk.
// No other test may be running.
func withFullDisk(t *testing.T, work func()) {
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: usual.Max}))
	defer func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()
	work()
}

func TestAFullDiskStopsOnlyTheQueryThatNeedsItAndLosesNothing(t *testing.T) {
	const keys = 600
	h := newHarness(t, 1, 1<<30,
		"SELECT count(*) AS n FROM s EMIT CHANGES",
		"CREATE TABLE wide AS SELECT k, max(printf('%09000d', v)) AS v FROM s GROUP BY k")
	defer h.close()
	h.spillAt(200_000)
	onDisk := h.watchDisk(1 << 30)
	withFullDisk(t, func() {
		for k := 0; k < keys; k += 50 {
			h.read(0, k, oneForEachKey(k, 50, 1000)...)
		}
	})
	h.requireStopped("q1", "cannot be written to disk (SKYSIEVE_STATE_DIR)")
	assert.Zero(t, *onDisk, "its file is freed")
	assert.Equal(t, []string{`{"n":600}`}, h.rows("q0"))
	require.NotEmpty(t, h.rows("q1"), "the disk filled up when the file was in use")

	h.replay(h.jobs, func(id string) bool { return id == h.jobs[0].ID })
	require.Empty(t, h.runtime.Stopped())
	require.Equal(t, keys, len(h.rows("q1")))

	saved := h.checkpoint()
	checkpoint, err := stateful.ReadCheckpoint(saved)
	require.NoError(t, err)
	size := h.runtime.Size()
	h.spillAt(200_000)
	withFullDisk(t, func() { _, err = checkpoint.Restore("", h.runtime, h.getPart) })
	require.ErrorContains(t, err, "SKYSIEVE_STATE_DIR")
	h.restore(saved)
	assert.Equal(t, size, h.runtime.Size())
}
