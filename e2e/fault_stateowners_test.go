//go:build unix

package e2e

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/embedded"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// newTicksAlone is newTicks on `up`, whose state log no other test shares. Exactly-once mode needs the shared Apache Kafka.
func newTicksAlone(t *testing.T, settings env) ticks {
	t.Helper()
	if settings["DELIVERY"] == exactlyOnce {
		return newTicks(t, 1, settings)
	}
	s := planStack(t, env{"STREAM_TOPICS": "ticks_.*", "SESSION_TIMEOUT": "2s", "NATS_SECRET": rand.Text()})
	s.cli = s.with(settings)
	s.up()
	k := ticks{s.newInput("ticks", "all", 1), s.addUser("ann")}
	k.declare()
	return k
}

// neighbour adds a user who reads the same ticks, and whose records share a partition of the state log with ann's.
func (k ticks) neighbour() ticks {
	k.t.Helper()
	for i := 0; ; i++ {
		if name := fmt.Sprint("bob", i); logPartition(name+"-"+k.id) == logPartition(k.ann.name) {
			other := ticks{k.input, k.addUser(name)}
			other.declare()
			return other
		}
	}
}

// tickRange sends a row for each value from first to just before end. Each has a key of its own.
func (k ticks) tickRange(first, end int) {
	var rows []string
	for v := first; v < end; v++ {
		rows = append(rows, fmt.Sprint("k", v, " ", v, " 0"))
	}
	k.tick(rows...)
}

func (k ticks) awaitSuspension(filter, reason string) {
	k.t.Helper()
	k.await(filter, func(s shownState) bool { return s.Suspended != nil && strings.Contains(s.Suspended.Reason, reason) })
}

// restartWorker replaces the only worker of newTicksAlone with one that has other settings.
func (s *stack) restartWorker(signal syscall.Signal, settings env) {
	s.t.Helper()
	s.workers[len(s.workers)-1].end(signal)
	s.cli = s.with(settings)
	if s.env["DELIVERY"] == exactlyOnce {
		s.addWorker()
	} else {
		s.up()
	}
}

// slowly is an expression that gives x, after counting up to it.
func slowly(x string) string {
	return "(WITH RECURSIVE c(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM c WHERE i < " + x + ") SELECT max(i) FROM c)"
}

// inEveryDeliveryMode runs a test in exactly-once mode too where the broker allows that.
func inEveryDeliveryMode(t *testing.T, test func(t *testing.T, settings env)) {
	t.Helper()
	modes := []string{"at-least-once"}
	if realServers() {
		modes = append(modes, exactlyOnce)
	}
	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) { test(t, env{"DELIVERY": mode, "SESSION_TIMEOUT": "2s"}) })
	}
}

func TestFaultASlowUsersStatefulQueryIsLateAlone(t *testing.T) {
	t.Parallel()
	inEveryDeliveryMode(t, func(t *testing.T, settings env) {
		ann := newTicksAlone(t, settings)
		bob := ann.neighbour()
		ann.sql("CREATE TABLE slow AS SELECT " + slowly("total") + " AS n FROM (SELECT sum(v) AS total FROM ticks)")
		bob.sql("CREATE TABLE quick AS SELECT count(*) AS n FROM ticks")
		ann.tick("a 1 0")
		ann.awaitRows("SELECT * FROM slow", `{"n":1}`)

		ann.tick("a 100000000000 1") // this would take ann's query hours
		bob.awaitRows("SELECT * FROM quick", `{"n":2}`)
		ann.tick("a -100000000000 2")
		bob.awaitRows("SELECT * FROM quick", `{"n":3}`)
		eventually(t, func() error {
			shown := ann.ann.ok("filter", "show", "slow")
			return want(strings.Contains(shown, "stateful queries are behind"), "ann to be told in %s", shown)
		})
		assert.NotContains(t, bob.ann.ok("filter", "show", "quick"), "behind")

		// The next worker finds ann where she was, and repeats nothing for bob. Its time limit ends her wait.
		ann.restartWorker(syscall.SIGKILL, env{"QUERY_TIMEOUT": "1s"})
		ann.awaitSuspension("slow", "time limit")
		ann.tick("a 1 3")
		bob.awaitRows("SELECT * FROM quick", `{"n":4}`)
		assert.Len(t, (&rig{stack: bob.stack}).readCommitted(bob.ann.output("quick")), 4)
	})
}

func TestFaultASuspendedQueryIsResumedFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	inEveryDeliveryMode(t, func(t *testing.T, settings env) {
		settings["STATE_BYTES"] = "100000"
		k := newTicksAlone(t, settings)
		k.sql(`CREATE TABLE greedy AS SELECT v, count(*) AS n FROM ticks GROUP BY v;
			CREATE TABLE total AS SELECT count(*) AS keys, sum(n) AS n FROM greedy;
			CREATE TABLE modest AS SELECT count(*) AS n FROM ticks`)
		k.tickRange(0, 100)
		k.padUntilCheckpoints(1)
		k.tickRange(0, 1000)
		k.awaitSuspension("greedy", "over the limit")
		k.awaitSuspension("total", "which has stopped")
		k.tickRange(500, 1500)
		k.awaitRows("SELECT * FROM modest", `{"n":2100}`)
		k.padUntilCheckpoints(3) // the newest two, and the one that is kept
		k.await("greedy", func(s shownState) bool { return len(s.Account.Missed) > 0 })
		assert.Contains(t, k.ann.ok("filter", "show", "greedy"), "answers the alerts that have come since it stopped")

		k.restartWorker(syscall.SIGTERM, env{"STATE_BYTES": "10000000"})
		k.ann.change("filter", "resume", "greedy")
		k.awaitRows("SELECT count(*) AS keys, sum(n) AS n FROM greedy", `{"keys":1500,"n":2100}`)
		k.await("greedy", func(s shownState) bool { return s.Suspended == nil && len(s.Account.Missed) == 0 })
		k.ann.change("filter", "resume", "total")
		k.awaitRows("SELECT * FROM total", `{"keys":1500,"n":2100}`)

		// The resumed state outlasts a takeover. Every row has changed each view exactly once.
		k.restartWorker(syscall.SIGTERM, nil)
		k.tick("a 7 0")
		k.awaitRows("SELECT * FROM total", `{"keys":1500,"n":2101}`)
		k.awaitRows("SELECT * FROM modest", `{"n":2101}`)
		for _, view := range []string{"greedy", "total", "modest"} {
			k.await(view, func(s shownState) bool { return s.Account.Delivered >= 2101 })
			assert.Equal(t, 2101, parse[shownState](t, k.ann.ok("filter", "show", view, "--json")).Account.Delivered, view)
		}
	})
}

// checkpoints returns the store of checkpoints, and the names of ann's, oldest first.
func (k ticks) checkpoints() (jetstream.ObjectStore, []string) {
	store, err := k.jetStream().ObjectStore(k.deadline(), "skysieve-state")
	require.NoError(k.t, err)
	objects, _ := store.List(k.deadline()) // an empty store is an error
	objects = only(objects, func(o *jetstream.ObjectInfo) bool { return strings.Contains(o.Name, k.ann.name+"@") })
	slices.SortFunc(objects, func(a, b *jetstream.ObjectInfo) int { return a.ModTime.Compare(b.ModTime) })
	return store, each(objects, func(o *jetstream.ObjectInfo) string { return o.Name })
}

// padUntil fills ann's log with records that change nothing, so that checkpoints fall due, until check passes.
func (k ticks) padUntil(check func() error) {
	k.t.Helper()
	const formatByte = "\x01" // a record that cannot be read is passed over
	client, err := kgo.NewClient(k.kafkaOptions()...)
	require.NoError(k.t, err)
	defer client.Close()
	eventually(k.t, func() error {
		padding := &kgo.Record{Topic: k.stateTopic(), Key: []byte(k.ann.name), Value: []byte(formatByte + strings.Repeat("x", 900_000))}
		require.NoError(k.t, client.ProduceSync(k.deadline(), padding).FirstErr())
		return check()
	})
}

func (k ticks) padUntilCheckpoints(count int) {
	k.t.Helper()
	if k.env["DELIVERY"] == exactlyOnce {
		return // checkpoints would trim a state log that other tests share
	}
	k.padUntil(func() error {
		_, names := k.checkpoints()
		return want(len(names) >= count, "%d checkpoints, and not %v", count, names)
	})
}

func (k ticks) padUntilTheLogIsTrimmed() {
	k.t.Helper()
	k.padUntil(func() error {
		retained, err := kafka.Retained(k.deadline(), k.kafka, k.stateTopic())
		require.NoError(k.t, err)
		for _, r := range retained {
			if r.First > 0 && r.Partition == int32(logPartition(k.ann.name)) {
				return nil
			}
		}
		return want(false, "the state log to be trimmed")
	})
}

func logPartition(owner string) int {
	return kgo.StickyKeyPartitioner(nil).ForTopic(kafka.DefaultStateTopic).Partition(&kgo.Record{Key: []byte(owner)}, 16)
}

func TestFaultAnUnreadableCheckpointStopsOnlyItsOwnersQueries(t *testing.T) {
	t.Parallel()
	ann := newTicksAlone(t, nil)
	bob := ann.neighbour()
	for _, k := range []ticks{ann, bob} {
		k.sql("CREATE TABLE tally AS SELECT count(*) AS n FROM ticks")
	}
	ann.tick("a 1 0")
	ann.awaitRows("SELECT * FROM tally", `{"n":1}`)
	ann.padUntilTheLogIsTrimmed()
	damage := func(newest int) {
		ann.restartWorker(syscall.SIGTERM, nil) // a worker that has just started takes no checkpoint
		store, names := ann.checkpoints()
		for _, name := range names[max(len(names)-newest, 0):] {
			_, err := store.PutString(ann.deadline(), name, "damaged")
			require.NoError(t, err)
		}
		ann.restartWorker(syscall.SIGTERM, nil)
		ann.tick("a 1 0")
	}

	damage(1)
	ann.awaitRows("SELECT * FROM tally", `{"n":2}`) // from the checkpoint before
	damage(9)
	ann.awaitSuspension("tally", "its checkpoints cannot be read")
	bob.awaitRows("SELECT * FROM tally", `{"n":3}`)
	_, said := ann.ann.exits(0, "filter", "resume", "tally")
	assert.Contains(t, said, "begins with empty state")
	ann.settle()
	ann.tick("a 1 0")
	ann.awaitRows("SELECT * FROM tally", `{"n":1}`)
}

func TestFaultAStalledMachineStopsNoStatefulQuery(t *testing.T) {
	t.Parallel()
	const limit = 2 * time.Second
	k := newTicks(t, 1, env{"QUERY_TIMEOUT": limit.String(), "BATCH_SIZE": "1"})
	k.sql("CREATE TABLE busy AS SELECT k, " + slowly("total") + " AS n FROM (SELECT k, sum(v) AS total FROM ticks GROUP BY k)")
	// Each row is a batch of its own, far within the limit. Together they keep the query at work when the worker is frozen.
	const rows = 12
	for i := range rows {
		k.tick(fmt.Sprint("k", i, " 300000 0"))
	}
	eventually(t, func() error { return want(len(k.records(k.ann.output("busy"))) > 0, "the query to begin") })
	k.workers[0].signal(syscall.SIGSTOP)
	time.Sleep(limit + limit/2) // the length of the stall is the fault
	k.workers[0].signal(syscall.SIGCONT)
	k.awaitRows("SELECT count(*) AS n FROM busy", fmt.Sprintf(`{"n":%d}`, rows))
	k.await("busy", func(s shownState) bool { return s.Suspended == nil && len(s.Account.Missed) == 0 })
}

func TestFaultStateIsBoundedForEachUserAndForTheWorker(t *testing.T) {
	t.Parallel()
	ann := newTicks(t, 1, env{"USER_STATE_BYTES": "8000000", "WORKER_STATE_BYTES": "10000000", "BATCH_SIZE": "10"}) // buffers count too
	bob := ann.neighbour()
	// Each key takes about 10 kB for each copy of the padding.
	wide := func(name string, copies int, where string) string {
		return fmt.Sprintf(`CREATE STREAM %s AS SELECT k, max(printf('%%.*c', %d, k)) AS pad FROM ticks WHERE %s
			GROUP BY k, TUMBLE(ts, INTERVAL '1' DAY);`, name, copies*10_000, where)
	}
	running := func(k ticks, name string, bytes int) {
		k.await(name, func(s shownState) bool { return s.Suspended == nil && s.Account.StateBytes > bytes })
	}
	ann.sql(wide("large", 5, "v < 100") + wide("medium", 4, "v < 100") + wide("small", 2, "v < 100"))
	bob.sql(wide("early", 1, "v < 100") + wide("late", 4, "v >= 100"))

	ann.tickRange(0, 100)
	ann.awaitSuspension("large", "over the limit of 7.6 MiB of state for one user")
	running(ann, "medium", 4_000_000)
	running(bob, "early", 1_000_000)

	ann.tickRange(100, 200) // ann has 6 MB, and bob comes to 5
	ann.awaitSuspension("medium", "for all users, and its owner has the most")
	running(ann, "small", 2_000_000)
	running(bob, "late", 4_000_000)
}

// JetStream may store three quarters of the disk that is free when it starts, so max_file_store stands in for a small disk.
func TestFaultLittleRoomInNATS(t *testing.T) {
	t.Parallel()
	s := planStack(t, env{"NATS_SECRET": rand.Text(), "STREAM_TOPICS": "ticks_.*", "SESSION_TIMEOUT": "2s"})
	stopBroker, err := embedded.StartKafka(s.env["KAFKA_BROKERS"], t.TempDir())
	require.NoError(t, err)
	t.Cleanup(stopBroker)
	accounts := s.ok("nats-config")
	stopNATS := func() {}
	t.Cleanup(func() { stopNATS() })
	restartNATS := func(room string) {
		stopNATS()
		stopNATS, err = embedded.StartNATS(s.env["NATS_URL"], s.natsDir(), accounts+"\njetstream { max_file_store: "+room+" }", slog.New(slog.DiscardHandler))
		require.NoError(t, err)
	}
	restartNATS("2GB")
	s.serve(s.cli, "server started", "server")
	first := s.addWorker()
	k := ticks{s.newInput("ticks", "all", 1), s.addUser("ann")}
	k.declare()
	k.sql("CREATE TABLE tally AS SELECT count(*) AS n FROM ticks")
	k.tick("a 1 0")
	k.awaitRows("SELECT * FROM tally", `{"n":1}`)
	store := s.jetStream()
	require.NoError(t, store.DeleteObjectStore(s.deadline(), "skysieve-state")) // as in a service that has never had a checkpoint
	first.stop(syscall.SIGTERM)

	// The stream of results reserves more than this, so JetStream creates nothing. The query runs all the same.
	restartNATS("600MB")
	w := s.addWorker()
	k.tick("a 1 0")
	k.awaitRows("SELECT * FROM tally", `{"n":2}`)

	const cause, series = "state cannot be checkpointed, so the state log grows: store checkpoint: NATS has no room", `skysieve_problems{kind="checkpoint"}`
	k.padUntil(func() error { return want(metric(t, w.url, series) == 1, "a checkpoint to fail") })
	eventually(t, func() error {
		shown := k.ann.ok("filter", "show", "tally")
		return want(strings.Contains(shown, cause), "the cause in %s", shown)
	})
	assert.Contains(t, s.fails(1, "status"), k.ann.name+": "+cause)
	s.addUser("bob").ok("status")
	status, answer := request(t, "", http.MethodGet, w.url+"/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, answer, cause)

	restartNATS("2GB")
	eventually(t, func() error { return want(metric(t, w.url, series) == 0, "a checkpoint to be stored") })
	k.tick("a 1 0")
	k.awaitRows("SELECT * FROM tally", `{"n":3}`)
}
