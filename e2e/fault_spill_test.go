package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The state log is trimmed before the kill, so the state can come back only from the parts of a checkpoint.
// When NATS has lost those, it comes back from their copies in Kafka.
func TestFaultStateOnDiskOutlastsAKillAndTheLossOfNATS(t *testing.T) {
	t.Parallel()
	settings := env{"STATE_BYTES": "50000", "STATE_DISK_BYTES": "100000000", "STATE_DIR": t.TempDir()}
	k := newTicksAlone(t, settings)
	k.sql("CREATE TABLE counts AS SELECT k, count(*) AS n FROM ticks GROUP BY k")
	backup := k.backup()
	const histogram = "SELECT n, count(*) AS keys FROM counts GROUP BY n ORDER BY n"
	k.tickRange(0, 2000)
	k.awaitRows(histogram, `{"n":1,"keys":2000}`)
	k.padUntilTheLogIsTrimmed()
	_, names := k.checkpoints()
	require.NotEmpty(t, only(names, func(name string) bool { return strings.HasPrefix(name, "part:") }))

	k.tickRange(0, 500)
	k.awaitRows(histogram, `{"n":1,"keys":1500}`, `{"n":2,"keys":500}`)
	k.restartWorker(syscall.SIGKILL, settings)
	k.tickRange(400, 2100)
	k.awaitRows(histogram, `{"n":1,"keys":100}`, `{"n":2,"keys":1900}`, `{"n":3,"keys":100}`)

	k.workers[len(k.workers)-1].end(syscall.SIGTERM)
	require.NoError(t, os.RemoveAll(k.natsDir()))
	k.up()
	k.awaitServerHeld(registryLost)
	k.ok("restore", backup)
	k.tickRange(1900, 2100)
	k.awaitRows(histogram, `{"n":2,"keys":1900}`, `{"n":3,"keys":200}`)
}
