//go:build unix

package e2e

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// rigState is the stateful application that each of four users stores. The rig's alerts are ten minutes apart. The lateness is
// longer than the skew from sending to the partitions in turn, and longer than any pause of the test.
const rigState = `BEGIN APPLICATION app
	CREATE STREAM windows WITH (lateness = '6 hours') AS
	SELECT fid, TUMBLE_START(ROWTIME, INTERVAL '5' HOUR) AS start, count(*) AS n, max(candid) AS last FROM alerts GROUP BY fid, TUMBLE(ROWTIME, INTERVAL '5' HOUR);

	CREATE STREAM pairs WITH (lateness = '6 hours') AS
	SELECT a.candid AS earlier, b.candid AS later, b.fid FROM alerts a JOIN alerts b WITHIN 1 DAY ON a.objectId = b.objectId WHERE a.jd < b.jd;

	CREATE MATERIALIZED VIEW bands AS SELECT fid, count(*) AS pairs, max(later) AS last FROM pairs GROUP BY fid;
END APPLICATION`

// roundsForWindows is how many alerts in each partition close enough windows to compare.
const roundsForWindows = 60

// stateRound returns faults at each step of the loop that runs stateful queries, and at some steps of the filtering loop that
// feeds it.
func stateRound(random *rand.Rand) []injection {
	inState := each(append(slices.Clone(midBatch), fault.Committed), fault.OfState)
	return append(each(append(slices.Clone(inState), fault.Filtered, fault.Published), func(step fault.Step) injection { return injection{"kill a worker", step, (*rig).killWorker} }),
		injection{"freeze a worker", pick(random, inState[:4]), (*rig).freezeWorker},
		injection{"freeze a worker", fault.Polled, (*rig).freezeWorker},
		injection{"add a worker", pick(random, inState[:4]), (*rig).joinWorker},
		injection{"remove a worker", pick(random, inState[:4]), (*rig).removeWorker})
}

func TestFaultsWithStateOnApacheKafka(t *testing.T) {
	inBothModes(t, func(t *testing.T, delivery string) {
		r := newApacheRig(t, 3, env{"DELIVERY": delivery, "SESSION_TIMEOUT": "2s"})
		r.addState()
		r.injectFaults(func(random *rand.Rand) []injection {
			return append(stateRound(random),
				injection{"kill NATS", fault.OfState(fault.Polled), func(r *rig, step fault.Step) { r.endNATS(step, syscall.SIGKILL) }},
				injection{"stall every worker", fault.OfState(pick(random, midBatch)), (*rig).stallWorkers},
				injection{"restart the broker", fault.OfState(pick(random, midBatch)), (*rig).restartBroker})
		})
	})
}

func TestFaultsWithStateOnUp(t *testing.T) {
	t.Parallel()
	r := newUpRig(t, env{"SESSION_TIMEOUT": "2s"})
	r.addState()
	r.injectFaults(func(*rand.Rand) []injection {
		return each([]fault.Step{fault.Published, fault.OfState(fault.Filtered), fault.OfState(fault.Published), fault.OfState(fault.Committed)},
			func(step fault.Step) injection { return injection{"kill up", step, (*rig).killUp} })
	})
}

// Here `up` provides the broker and is spared from faults. They are injected into three further workers.
func TestFaultsWithStateOnTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	r := &rig{stack: planStack(t, env{"NATS_SECRET": "0123456789abcdef0123456789", "SESSION_TIMEOUT": "2s"})}
	r.up()
	r.workers, r.spared = nil, 1
	r.cli = r.with(env{"FAULT_DIR": t.TempDir()})
	r.keepWorkers(3)
	r.addFilters()
	r.addState()
	r.injectFaults(stateRound)
}

func (r *rig) addState() {
	r.stateOwners = []*user{r.owner, r.addUser("bob"), r.addUser("cat"), r.addUser("dan")}
	for _, u := range r.stateOwners {
		u.change("sql", "--stream", "ztf", "--sql", rigState)
	}
	r.stateOwners[2].change("filter", "edit", "app", "--parallelism", "3")
}

// changeParallelism gives the last owner's application another number of shards. The next fault strikes while its state moves.
func (r *rig) changeParallelism(fault int) {
	shards := []string{"2", "4", "1", "3"}
	r.stateOwners[3].ok("filter", "edit", "app", "--parallelism", shards[fault%len(shards)])
}

// awaitState waits until the workers have committed every partition of the state log up to its present end.
func (r *rig) awaitState() {
	r.t.Helper()
	last := map[int32]int64{}
	for partition, end := range r.ends(r.stateTopic()) {
		last[partition] = end - 3 // the partition may end in transaction markers
	}
	r.awaitCommits(r.env["KAFKA_GROUP"]+"-state", r.stateTopic(), last)
}

// requireStateMatchesRun compares each owner's stateful results with those of `skysieve run` over the same alerts. The last
// windows may be missing, because they are still open.
func (r *rig) requireStateMatchesRun(files string) {
	r.t.Helper()
	expected, bands := map[string][]string{}, map[int]string{}
	for _, line := range lines(r.ok("run", "--stream", "ztf", "--sql", rigState, files)) {
		e := parse[struct {
			Name string
			Row  json.RawMessage
		}](r.t, line)
		expected[e.Name] = append(expected[e.Name], string(e.Row))
		if e.Name == "bands" {
			bands[parse[struct{ Fid int }](r.t, string(e.Row)).Fid] = string(e.Row)
		}
	}
	const mostOpen = 4 * 3 // in each band, the windows within the lateness plus one round of alerts
	closed := len(expected["windows"]) - mostOpen
	require.Greater(r.t, closed, mostOpen)
	for _, u := range r.stateOwners {
		eventually(r.t, func() error {
			got := slices.Sorted(slices.Values(lines(u.ok("sql", "--sql", "SELECT * FROM bands"))))
			return want(slices.Equal(got, slices.Sorted(maps.Values(bands))), "the view %v to be %v", got, bands)
		})
		for name, whole := range map[string][]string{"pairs": expected["pairs"], "windows": expected["windows"][:closed]} {
			var all []*kgo.Record
			var got []string
			eventually(r.t, func() error { // a new topic holds the watermark back for some seconds
				all = r.readCommitted(u.output(name))
				got = distinctResults(all)
				lost := surplus(whole, got)
				return want(lost == 0, "%d lost %s of %s", lost, name, u.name)
			})
			r.t.Logf("%s of %s: %d results in %d records", name, u.name, len(got), len(all))
			assert.Zero(r.t, surplus(got, expected[name]), "%s of %s that are wrong, split or repeated under a new id", name, u.name)
			assert.True(r.t, len(all) == len(got) || r.env["DELIVERY"] != exactlyOnce, "%s of %s are repeated", name, u.name)
		}
	}
	assert.Empty(r.t, r.readCommitted(kafka.LateTopic))
}

// awaitTrimmedStateLog lets alerts flow until the state log has been trimmed. That takes a worker two checkpoints, so a short run may not get there.
func (r *rig) awaitTrimmedStateLog() {
	r.t.Helper()
	eventually(r.t, func() error {
		r.awaitProgress()
		starts, err := r.admin.ListStartOffsets(r.deadline(), r.stateTopic())
		require.NoError(r.t, err)
		isTrimmed := slices.ContainsFunc(slices.Collect(maps.Values(starts[r.stateTopic()])), func(o kadm.ListedOffset) bool { return o.Offset > 0 })
		return want(isTrimmed, "the state log to be trimmed after a checkpoint")
	})
}

// distinctResults returns the value of one record for each result id.
func distinctResults(records []*kgo.Record) []string {
	rows := map[string]string{}
	for _, record := range records {
		for _, h := range record.Headers {
			if h.Key == bus.HeaderID {
				rows[string(h.Value)] = string(record.Value)
			}
		}
	}
	return slices.Collect(maps.Values(rows))
}
