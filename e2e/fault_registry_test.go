package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/embedded"
)

const (
	heldMetric   = "skysieve_registry_held"
	registryLost = "the registry is lost"
	objectAndID  = "SELECT objectId, candid FROM alerts"
)

// awaitServerHeld waits until a server refuses changes for a cause. It must stay ready, so that an administrator can reach it.
func (s *stack) awaitServerHeld(cause string) {
	s.t.Helper()
	url := s.env["URL"]
	eventually(s.t, func() error {
		ready, _ := request(s.t, "", http.MethodGet, url+"/readyz", "")
		status, answer := request(s.t, s.env["TOKEN"], http.MethodDelete, url+"/api/users/nobody", "")
		isHeld := status == http.StatusServiceUnavailable && strings.Contains(answer, cause) && metric(s.t, url, heldMetric) == 1
		return want(isHeld && ready == http.StatusOK, "a ready server that says %q, and not %d and %q", cause, ready, answer)
	})
}

// awaitHeld waits until a worker says why it cannot use the registry, in its readiness check and in its metrics.
func awaitHeld(t *testing.T, url, cause string) {
	t.Helper()
	eventually(t, func() error {
		status, answer := request(t, "", http.MethodGet, url+"/readyz", "")
		isHeld := status == http.StatusServiceUnavailable && strings.Contains(answer, cause) && metric(t, url, heldMetric) == 1
		return want(isHeld, "%s to say %q, and not %q", url, cause, answer)
	})
}

// awaitNoMembers waits until the workers have left every consumer group. They can then commit nothing.
func (s *stack) awaitNoMembers() {
	s.t.Helper()
	groups := each([]string{"ztf", "relay", "ledger", "state"}, func(name string) string { return s.env["KAFKA_GROUP"] + "-" + name })
	eventually(s.t, func() error {
		described, err := s.admin.DescribeGroups(s.deadline(), groups...)
		for _, group := range described {
			if len(group.Members) > 0 {
				return want(false, "the workers to leave %s", group.Group)
			}
		}
		return err
	})
}

// objectAlert returns an alert whose object has a one-letter name.
func objectAlert(object string, candid int) string { return jsonAlert("ZTF"+object, candid, 10, 5, "") }

// sendJSON produces JSON messages, and does not wait for the workers.
func (in *input) sendJSON(messages ...string) {
	in.t.Helper()
	in.produce(each(messages, func(m string) *kgo.Record { return &kgo.Record{Value: []byte(m)} })...)
}

func objectRow(object string, candid int) string {
	return fmt.Sprintf(`{"objectId":"ZTF%s","candid":%d}`, object, candid)
}

// planService chooses the settings of an installation whose NATS the test starts itself.
func planService(t *testing.T, settings env) *stack {
	s := planStack(t, env{"KAFKA_BROKERS": lonelyBroker(t), "NATS_SECRET": rand.Text()})
	s.cli = s.with(env{"ZTF_TOPICS": "^" + s.topic("ztf", ""), "LSST_TOPICS": "^" + s.topic("lsst", "")}).with(settings)
	return s
}

// swappableNATS is a NATS server whose store a test can replace while skysieve runs.
type swappableNATS struct {
	*stack
	stop func()
}

// newStackWithSwappableNATS starts a server and a worker.
func newStackWithSwappableNATS(t *testing.T, settings env) (*stack, *swappableNATS) {
	s := planService(t, settings)
	n := &swappableNATS{stack: s, stop: func() {}}
	t.Cleanup(func() { n.stop() })
	n.restartWith(s.natsDir())
	s.serve(s.cli, "server started", "server")
	s.addWorker()
	return s, n
}

func (n *swappableNATS) restartWith(dir string) {
	n.t.Helper()
	n.stop()
	stop, err := embedded.StartNATS(n.env["NATS_URL"], dir, n.ok("nats-config"), slog.New(slog.DiscardHandler))
	require.NoError(n.t, err)
	n.stop = stop
}

// awaitRecorded waits until Kafka's record of the registry has every change so far.
func (s *stack) awaitRecorded() {
	s.t.Helper()
	revision := fmt.Sprintf(`"revision":%.0f`, metric(s.t, s.env["URL"], "skysieve_registry_revision"))
	eventually(s.t, func() error {
		own := only(s.records("skysieve-identity"), func(m message) bool { return m.key == s.env["KAFKA_GROUP"] })
		recorded := strings.Join(values(own), "\n")
		return want(strings.Contains(recorded, revision), "%s in %s", revision, recorded)
	})
}

func TestFaultNATSLosesItsStoreUnderARunningService(t *testing.T) {
	t.Parallel()
	s, nats := newStackWithSwappableNATS(t, localHooks)
	in, ann, hook := s.newInput("ztf", "night", 1), s.addUser("ann"), newEndpoint(t)
	all := ann.addFilter("all", "ztf", objectAndID)
	once := ann.addFilter("once", "ztf", objectAndID, "--repeats", "once")
	ann.addFilter("late", "ztf", objectAndID+" WHERE candid = 4")
	ann.addFilter("edited", "ztf", objectAndID, "--repeats", "once")
	in.processJSON(objectAlert("a", 1), objectAlert("b", 2))
	s.awaitResults(once, 2)
	ann.ok("subscription", "add", "late", "--webhook", hook.url)
	file := s.backup()
	ann.change("filter", "edit", "edited", "--sql", objectAndID+" WHERE candid > 0")
	s.awaitRecorded()

	nats.restartWith(t.TempDir())
	awaitHeld(t, s.workers[0].url, registryLost)
	s.awaitServerHeld(registryLost)
	s.workers[0].await(registryLost, 1)
	s.awaitNoMembers()
	in.sendJSON(objectAlert("a", 3), objectAlert("c", 4))
	awaitHeld(t, s.addWorker().url, registryLost)

	eventually(t, func() error { // until the server has made the administrator again
		status, _ := request(t, s.env["TOKEN"], http.MethodGet, s.env["URL"]+"/api/me", "")
		return want(status == http.StatusOK, "the administrator's token to work")
	})
	for _, refused := range [][]string{{"status"}, {"user", "add", "eve"}, {"filter", "list"}, {"backup", file}} {
		assert.Contains(t, s.fails(1, refused...), registryLost, refused)
	}
	assert.Contains(t, ann.fails(1, "filter", "list"), registryLost)
	foreign := writeFile(t, "foreign", resealed(readFile(t, file), `"identity.registry","value":{"format":1,"record":{"id":"`,
		`"identity.registry","value":{"format":1,"record":{"id":"x`))
	assert.Contains(t, s.fails(1, "restore", foreign), "another installation")
	assert.EqualValues(t, 2, in.committed())

	_, said := s.exits(0, "restore", file)
	assert.Contains(t, said, "The registry was changed after this backup")
	assert.Contains(t, said, "is gone: "+ann.name+".edited.")
	in.drain()
	assert.Equal(t, []string{objectRow("a", 1), objectRow("b", 2), objectRow("a", 3), objectRow("c", 4)}, values(s.results(all)))
	assert.Equal(t, []string{objectRow("a", 1), objectRow("b", 2), objectRow("c", 4)}, values(s.awaitResults(once, 3)))
	assert.Len(t, s.results(ann.output("edited")), 2)
	assert.Contains(t, ann.ok("filter", "show", "edited"), "whose state is gone")
	assert.Equal(t, []string{objectRow("c", 4)}, rowsPosted(t, hook.await(1)))
	s.ok("status")
}

// sendUntilStateLogIsTrimmed sends alerts of the object "a" until the log alone could not rebuild the state, and returns their number.
// It needs the build with fault injection, which takes checkpoints often.
func (in *input) sendUntilStateLogIsTrimmed() (sent int) {
	in.t.Helper()
	eventually(in.t, func() error {
		sent++
		in.processJSON(objectAlert("a", sent))
		starts, err := in.admin.ListStartOffsets(in.deadline(), in.stateTopic())
		for _, start := range starts[in.stateTopic()] {
			if start.Offset > 0 {
				return nil
			}
		}
		return errors.Join(err, want(false, "the state log to be trimmed"))
	})
	return sent
}

func TestFaultUpLosesItsNATSFolder(t *testing.T) {
	t.Parallel()
	s := planStack(t, env{"FAULT_DIR": t.TempDir()})
	up := s.up()
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	once := ann.addFilter("once", "ztf", objectAndID, "--repeats", "once")
	file := s.backup()
	sent := in.sendUntilStateLogIsTrimmed()
	up.stop(syscall.SIGTERM)
	require.NoError(t, os.RemoveAll(s.natsDir()))

	up = s.up()
	s.awaitServerHeld(registryLost)
	in.sendJSON(objectAlert("a", sent+1), objectAlert("b", sent+2))
	up.stop(syscall.SIGTERM)
	s.up()
	s.awaitServerHeld(registryLost) // a restart does not end the wait
	assert.EqualValues(t, sent, in.committed())

	s.ok("restore", file)
	assert.Equal(t, []string{objectRow("a", 1), objectRow("b", sent+2)}, values(s.awaitResults(once, 2)))
}

func TestFaultNATSComesBackWithAnOlderStore(t *testing.T) {
	t.Parallel()
	s, nats := newStackWithSwappableNATS(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	kept := ann.addFilter("kept", "ztf", objectAndID)
	older := filepath.Join(t.TempDir(), "nats")
	nats.stop()
	require.NoError(t, os.CopyFS(older, os.DirFS(s.natsDir())))
	nats.restartWith(s.natsDir())
	eventually(t, func() error { return want(s.start("user", "add", "bob").wait() == 0, "the server to reach NATS") })
	ann.addFilter("later", "ztf", objectAndID)
	s.awaitRecorded()

	nats.restartWith(older)
	awaitHeld(t, s.workers[0].url, "the registry is out of date")
	s.awaitServerHeld("the registry is out of date")
	s.awaitNoMembers()
	in.sendJSON(objectAlert("a", 1))
	assert.Contains(t, ann.ok("filter", "list"), "kept")
	assert.Contains(t, ann.fails(1, "filter", "rm", "kept"), "out of date")
	assert.Contains(t, ann.fails(1, "reset", "--yes"), "only an administrator")
	assert.Contains(t, s.fails(1, "reset"), "confirm with --yes")
	assert.Zero(t, in.committed())

	s.ok("reset", "--yes")
	in.drain()
	assert.Equal(t, []string{objectRow("a", 1)}, values(s.results(kept)))
	assert.Contains(t, s.fails(1, "reset", "--yes"), "nothing to reset")
}

func TestFaultUnreadableDataStopsOnlyTheFiltersThatNeedIt(t *testing.T) {
	t.Parallel()
	s := newStackOn(t, lonelyBroker(t), nil)
	s.workers[0].stop(syscall.SIGTERM) // a worker that starts later has read nothing yet
	in, ann, bob := s.newInput("ztf", "night", 1), s.addUser("ann"), s.addUser("bob")
	cones := writeFile(t, "a.csv", "10,5,x,2\n")
	ann.ok("watchlist", "add", "broken", cones)
	ann.ok("watchlist", "add", "whole", cones)
	bob.ok("watchlist", "add", "his", cones)
	const hits = "SELECT alerts.objectId, candid FROM alerts, watchlist_hits"
	needsIt := ann.addFilter("needs", "ztf", hits+" WHERE wl_id = 1")
	unharmed := []string{
		ann.addFilter("other", "ztf", hits+" WHERE wl_id = 2"), ann.addFilter("plain", "ztf", objectAndID), bob.addFilter("his", "ztf", hits),
	}
	cutShort := ann.addFilter("cut", "ztf", objectAndID)

	records, err := s.jetStream().KeyValue(s.deadline(), "skysieve-registry")
	require.NoError(t, err)
	list, err := records.Get(s.deadline(), "dataset.watchlist.1")
	require.NoError(t, err)
	blobs, err := s.jetStream().ObjectStore(s.deadline(), "skysieve-blobs")
	require.NoError(t, err)
	_, err = blobs.PutString(s.deadline(), parse[struct{ Record struct{ Content string } }](t, string(list.Value())).Record.Content, "damaged")
	require.NoError(t, err)
	filter, err := records.Get(s.deadline(), "filter."+ann.name+".cut")
	require.NoError(t, err)
	before, _, _ := strings.Cut(string(filter.Value()), "FROM")
	_, err = records.PutString(s.deadline(), filter.Key(), before)
	require.NoError(t, err)

	s.addWorker()
	in.processJSON(objectAlert("a", 1))
	for _, topic := range unharmed {
		assert.Equal(t, []string{objectRow("a", 1)}, values(s.results(topic)), topic)
	}
	for name, cause := range map[string]string{"needs": "load watchlist 1: its stored content is damaged", "cut": "its stored record is damaged"} {
		eventually(t, func() error {
			shown := ann.ok("filter", "show", name)
			return want(strings.Contains(shown, cause) && strings.Contains(shown, "partition 0, offsets 0 to 0"), "the cause and the missed alert in:\n%s", shown)
		})
	}

	assert.Contains(t, ann.fails(1, "watchlist", "add", "whole", cones, "--id", "2"), "already")
	ann.ok("watchlist", "add", "broken", cones, "--id", "1")
	ann.change("filter", "edit", "cut", "--sql", objectAndID)
	ann.ok("filter", "replay", "needs")
	ann.ok("filter", "replay", "cut")
	assert.Equal(t, []string{objectRow("a", 1)}, values(s.results(needsIt)))
	assert.Equal(t, []string{objectRow("a", 1)}, values(s.results(cutShort)))
}
