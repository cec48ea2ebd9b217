//go:build unix

package e2e

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/infra/fault"
)

// The fault suite checks that no result is lost or wrong when processes fail. docs/faults.md describes the method.
//
// A test starts a rig (fault_rig_test.go), which feeds alerts to an installation. It injects faults (fault_inject_test.go)
// and then audits what was delivered (fault_audit_test.go). To add a fault, write a method of rig and list it in a round.

// faultSetting returns the number in an environment variable, or otherwise if the variable is not set.
func faultSetting(t *testing.T, variable string, otherwise int) int {
	t.Helper()
	if os.Getenv(variable) == "" {
		return otherwise
	}
	n, err := strconv.Atoi(os.Getenv(variable))
	require.NoError(t, err, variable)
	return n
}

// injectFaults starts the feed, injects the faults of a round in random order, and audits the results. After each fault it
// waits for the workers to make progress. SKYSIEVE_TEST_FAULTS sets the number of faults, which is one round by default.
func (r *rig) injectFaults(round func(*rand.Rand) []injection) {
	seed := uint64(faultSetting(r.t, "SKYSIEVE_TEST_SEED", 1))
	random, workers := rand.New(rand.NewPCG(seed, 0)), len(r.runningWorkers())
	var injections []injection
	count := faultSetting(r.t, "SKYSIEVE_TEST_FAULTS", len(round(random)))
	for len(injections) < count {
		next := round(random)
		random.Shuffle(len(next), func(i, j int) { next[i], next[j] = next[j], next[i] })
		injections = append(injections, next...)
	}
	r.feed(seed)
	for i, s := range injections[:count] {
		began := time.Now()
		r.t.Logf("seed %d, fault %d of %d: %s at %s", seed, i+1, count, s.name, s.step)
		if r.stateOwners != nil {
			r.changeParallelism(i)
		}
		s.do(r, s.step)
		r.keepWorkers(workers)
		r.awaitProgress()
		r.t.Logf("flowing again after %.1f s", time.Since(began).Seconds())
	}
	for r.stateOwners != nil && r.ends(r.in.name)[0] < roundsForWindows {
		r.awaitProgress()
	}
	if r.stateOwners != nil {
		r.awaitTrimmedStateLog()
	}
	r.requireCleanAudit()
}

// inBothModes runs a test once for each delivery mode. It skips the test unless SKYSIEVE_TEST_REAL is set.
func inBothModes(t *testing.T, test func(t *testing.T, delivery string)) {
	switchedOn(t, "SKYSIEVE_TEST_REAL")
	t.Parallel()
	for _, delivery := range []string{atLeastOnce, exactlyOnce} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			test(t, delivery)
		})
	}
}

func TestFaultsOnApacheKafka(t *testing.T) {
	inBothModes(t, func(t *testing.T, delivery string) {
		newApacheRig(t, 3, env{"DELIVERY": delivery, "SESSION_TIMEOUT": "2s"}).injectFaults(apacheRound)
	})
}

func TestFaultsOnUp(t *testing.T) {
	t.Parallel()
	newUpRig(t, nil).injectFaults(upRound)
}

func TestFaultSuiteFindsWhatAnEarlyCommitLoses(t *testing.T) {
	t.Parallel()
	r := newUpRig(t, env{"FAULT_COMMIT_EARLY": "1"})
	r.feed(1)
	r.killUp(fault.Filtered)
	r.awaitProgress()

	a := r.audit()
	t.Logf("%d alerts; Kafka %+v; NATS %+v", a.Alerts, a.Kafka, a.NATS)
	assert.Positive(t, a.Kafka.Lost)
	assert.Positive(t, a.NATS.Lost)
}

// With the default time-outs, one worker is killed and then the other is told to stop.
func TestFaultHandOverWithDefaultSettings(t *testing.T) {
	inBothModes(t, func(t *testing.T, delivery string) {
		r := newApacheRig(t, 2, env{"DELIVERY": delivery})
		r.feed(1)

		r.killWorker(fault.Published) // the worst step, for it leaves a transaction open
		killed := time.Now()
		r.awaitFiltering()
		t.Logf("a killed worker's partitions were being committed again after %.1f s", time.Since(killed).Seconds())
		assert.Less(t, time.Since(killed), 30*time.Second, "the promise is 15 s, and the rest is for a busy machine")
		r.awaitProgress()

		w, release := r.faultAt("hold", fault.Polled)
		committed := r.in.committed()
		r.stopHeld(w, release)
		assert.Greater(t, r.in.committed(), committed, "the batch being processed was not finished")
		assert.Empty(t, r.members(), "the worker did not leave its group")

		r.addWorker()
		r.requireCleanAudit()
	})
}

func TestUpRefusesExactlyOnce(t *testing.T) {
	t.Parallel()
	refusal := planStack(t, env{"DELIVERY": exactlyOnce}).fails(1, "up")
	assert.Regexp(t, "SKYSIEVE_DELIVERY.*embedded.*transactions", refusal)
}
