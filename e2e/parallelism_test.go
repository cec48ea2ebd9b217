//go:build unix

package e2e

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

const sumOfCounts = "SELECT count(*) AS keys, sum(n) AS n FROM counts"

func TestASplitViewKeepsItsStateThroughChangesAndKills(t *testing.T) {
	t.Parallel()
	inEveryDeliveryMode(t, func(t *testing.T, settings env) {
		k := newTicksAlone(t, settings)
		k.sql("CREATE TABLE counts AS SELECT k, count(*) AS n FROM ticks GROUP BY k")
		k.tickRange(0, 300)
		k.awaitRows(sumOfCounts, `{"keys":300,"n":300}`)

		k.ann.change("filter", "edit", "counts", "--parallelism", "4")
		k.tickRange(200, 500)
		k.awaitRows(sumOfCounts, `{"keys":500,"n":600}`)
		assert.Contains(t, k.ann.ok("sql", "--sql", "EXPLAIN counts"), "run in 4 shards")
		assert.Contains(t, k.ann.ok("filter", "show", "counts"), "4 shards")

		k.ann.ok("filter", "edit", "counts", "--parallelism", "2")
		k.tickRange(0, 500)
		k.restartWorker(syscall.SIGKILL, nil)
		k.awaitRows(sumOfCounts, `{"keys":500,"n":1100}`)

		// A reader brings the state home, and begins with all of the view.
		k.sql("CREATE TABLE total AS " + sumOfCounts)
		assert.Contains(t, k.ann.ok("filter", "show", "counts"), "it is not split while total reads it")
		k.tick("k7 7 0")
		k.awaitRows("SELECT * FROM total", `{"keys":500,"n":1101}`)
		k.awaitRows(sumOfCounts, `{"keys":500,"n":1101}`)

		changes := (&rig{stack: k.stack}).readCommitted(k.ann.output("counts"))
		assert.Len(t, distinctResults(changes), 1101, "each row has changed the view once, under one id")
		assert.True(t, len(changes) == 1101 || settings["DELIVERY"] != exactlyOnce, "%d changes", len(changes))
	})
}

func TestAStoppedShardSuspendsItsQueryAndIsResumed(t *testing.T) {
	t.Parallel()
	k := newTicksAlone(t, env{"STATE_BYTES": "100000", "STATE_DISK_BYTES": "0"})
	k.ann.change("filter", "add", "counts", "--parallelism", "2", "--sql", "SELECT k, count(*) AS n FROM ticks GROUP BY k")
	k.tickRange(0, 200)
	k.awaitRows(sumOfCounts, `{"keys":200,"n":200}`)
	k.await("counts", func(s shownState) bool { return s.Account.StateBytes > 0 })
	k.tickRange(0, 1000)
	k.awaitSuspension("counts", "over the limit")
	k.tickRange(500, 1500)
	k.await("counts", func(s shownState) bool { return len(s.Account.Missed) > 0 })

	k.restartWorker(syscall.SIGTERM, env{"STATE_BYTES": "10000000"})
	k.ann.change("filter", "resume", "counts")
	k.awaitRows(sumOfCounts, `{"keys":1500,"n":2200}`)
	k.await("counts", func(s shownState) bool { return s.Suspended == nil && len(s.Account.Missed) == 0 })
	assert.Len(t, distinctResults((&rig{stack: k.stack}).readCommitted(k.ann.output("counts"))), 2200)
}

func TestASplitViewGoesOnAfterABackupFromBeforeTheSplitIsRestored(t *testing.T) {
	t.Parallel()
	k := newTicksAlone(t, nil)
	k.sql("CREATE TABLE counts AS SELECT k, count(*) AS n FROM ticks GROUP BY k")
	file := k.backup()
	k.ann.change("filter", "edit", "counts", "--parallelism", "2")
	k.tickRange(0, 100)
	k.awaitRows(sumOfCounts, `{"keys":100,"n":100}`)

	k.ok("restore", file, "--replace")
	k.settle()
	k.tickRange(50, 150)
	k.awaitRows(sumOfCounts, `{"keys":150,"n":200}`)
}
