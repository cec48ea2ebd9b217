package archiver_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/server/servertest"
	"github.com/skysieve/skysieve/internal/store/archive"
	"github.com/skysieve/skysieve/internal/store/archive/archivetest"
	"github.com/skysieve/skysieve/internal/store/archiver"
	"github.com/skysieve/skysieve/internal/store/matched"
	"github.com/skysieve/skysieve/internal/store/refcache"
	"github.com/skysieve/skysieve/publish"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const topic = "ztf_20260315_programid1"

// rig is an installation whose archiver a test starts and stops.
type rig struct {
	*servertest.Installation
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	onlyPublic := func(cfg *config.Config) { cfg.ZTFTopics = "^ztf_.*_programid1" } // or the status warns of the others
	return rig{servertest.Start(t, onlyPublic, servertest.WithArchive(t)), t}
}

// fill runs an archiver until the test ends, or until stop is called.
func (r rig) fill(a *archive.Archive, maxBytes int64) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		data := refcache.New(r.Registry, r.Tiles, slog.Default())
		(&archiver.Archiver{Archive: a, MaxBytes: maxBytes, Cluster: r.Cluster, Surveys: r.Sources.Builtin, Reference: data, Log: slog.Default()}).Run(ctx)
	})
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

// fillOnce runs an archiver until its group has reached the end of the topic.
func (r rig) fillOnce(a *archive.Archive) {
	defer r.fill(a, 0)()
	r.AwaitArchived()
}

// alert returns the alert of object number n. A higher number is observed later.
func alert(n int) string {
	return fmt.Sprintf(`{"objectId": "ZTF%d", "candid": %[1]d, "candidate": {"candid": %[1]d, "jd": %d.5, "fid": 1, "ra": 10, "dec": 20, "magpsf": 18}}`,
		n, 2460000+n)
}

func (r rig) awaitObjects(a *archive.Archive, want ...string) {
	r.t.Helper()
	servertest.Eventually(r.t, func(c *assert.CollectT) {
		var ids []string
		for o, err := range a.Scan(r.t.Context(), archive.Read{Survey: "ztf"}, archive.Selection{Order: archive.OldestFirst}) {
			require.NoError(c, err)
			ids = append(ids, o.ID)
		}
		require.Equal(c, want, ids)
	})
}

func (r rig) warnings(a *archive.Archive) string {
	warnings, err := archiver.Warnings(r.t.Context(), a)
	require.NoError(r.t, err)
	return strings.Join(warnings, "\n")
}

func (r rig) deleteBefore(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	deleted, err := kadm.NewClient(r.Kafka).DeleteRecords(r.t.Context(), offsets)
	require.NoError(r.t, err)
	require.NoError(r.t, deleted.Error())
}

func open(t *testing.T, dir string) *archive.Archive {
	a, err := archive.Open(filepath.Join(dir, "archive.db"), archive.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { a.Close() })
	return a
}

func TestARestartLosesAndReportsNothing(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1), "this is no alert")
	r.fillOnce(r.Archive)
	r.Produce(topic, alert(2))
	r.fillOnce(r.Archive)
	r.awaitObjects(r.Archive, "ZTF1", "ZTF2")
	assert.Empty(t, r.warnings(r.Archive))
	letters, err := r.Replay.DeadLetters(t.Context(), r.Admin, 10)
	require.NoError(t, err)
	assert.Zero(t, letters.Waiting, "only the filters' group makes dead letters")
}

func TestAnEmptyArchiveIsFilledAgainFromWhatKafkaHas(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1), alert(2), alert(3))
	r.fillOnce(archivetest.Open(t))
	r.deleteBefore(1)

	r.fill(r.Archive, 0)
	r.awaitObjects(r.Archive, "ZTF2", "ZTF3")
	status, err := r.Status.Get(t.Context(), r.Admin)
	require.NoError(t, err)
	require.Len(t, status.Warnings, 2)
	assert.Regexp(t, `^archive-ztf: some records left Kafka before they were stored.*\(1 in the past week\)`, status.Warnings[0])
	assert.Regexp(t, `^archive-ztf: some records had been stored and were then missing.*\(3 in the past week\)`, status.Warnings[1])
}

func TestAnOlderCopyIsBroughtUpToDate(t *testing.T) {
	r := newRig(t)
	original, backup := t.TempDir(), t.TempDir()
	a := open(t, original)
	r.Produce(topic, alert(1), alert(2))
	r.fillOnce(a)
	a.Close()
	require.NoError(t, os.CopyFS(backup, os.DirFS(original)))
	r.Produce(topic, alert(3))
	r.fillOnce(open(t, original))

	restored := open(t, backup)
	r.fill(restored, 0)
	r.awaitObjects(restored, "ZTF1", "ZTF2", "ZTF3")
	assert.Regexp(t, `^archive-ztf: some records had been stored and were then missing.*\(1 in the past week\)[^\n]*$`, r.warnings(restored))
}

func TestAnEmptyArchiveIsNotFilledFromBeforeTheChosenStart(t *testing.T) {
	r := newRig(t)
	start := time.Now().Add(-time.Hour)
	r.Produce(topic)
	require.NoError(t, r.Kafka.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(alert(1)), Timestamp: start.Add(-time.Hour)}).FirstErr())
	r.Produce(topic, alert(2))
	require.NoError(t, r.Cluster.ChooseStart(t.Context(), kafka.ArchiveGroup("ztf"), start))
	r.fillOnce(archivetest.Open(t))

	r.fill(r.Archive, 0)
	r.awaitObjects(r.Archive, "ZTF2")
	assert.Contains(t, r.warnings(r.Archive), "(1 in the past week)")
}

func TestARetriedDeadLetterIsArchived(t *testing.T) {
	r := newRig(t)
	letter := engine.Unreadable{
		Message: batch.Message{Origin: batch.Origin{Topic: topic}, Value: []byte(alert(1)), Time: time.Now()},
		Err:     errors.New("its schema was not known"),
	}
	require.NoError(t, kafka.EnsureTopics(t.Context(), r.Kafka, kafka.TopicSettings{}, kafka.DeadLettersTopic, kafka.UsageTopic))
	producer := publish.NewProducer(r.Cluster, time.Minute, slog.Default())
	defer producer.Close()
	require.NoError(t, producer.WriteOutcomes(t.Context(), nil, "ztf", fault.Produced, &engine.Outcome{Unreadable: []engine.Unreadable{letter}}))

	_, err := r.Replay.RetryDeadLetters(t.Context(), r.Admin)
	require.NoError(t, err)
	r.awaitObjects(r.Archive, "ZTF1")
}

func TestAnOperatorMayPassOverAlerts(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1))
	r.fillOnce(r.Archive)
	r.Produce(topic, alert(2), alert(3))
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 2, -1)
	servertest.Eventually(t, func(c *assert.CollectT) { // once the group is empty
		require.NoError(c, r.Cluster.SetOffsets(t.Context(), r.Kafka, kafka.ArchiveGroup("ztf"), offsets))
	})
	r.fillOnce(r.Archive)
	r.awaitObjects(r.Archive, "ZTF1", "ZTF3")
	assert.Empty(t, r.warnings(r.Archive))
}

func TestAlertsThatKafkaDeletedFirstAreReported(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1))
	r.fillOnce(r.Archive)
	r.Produce(topic, alert(2), alert(3), alert(4))
	r.deleteBefore(3)
	r.fillOnce(r.Archive)
	r.awaitObjects(r.Archive, "ZTF1", "ZTF4")
	assert.Regexp(t, `^archive-ztf: some records left Kafka before they were stored.*\(2 in the past week\)[^\n]*$`, r.warnings(r.Archive))
}

func TestATopicThatKafkaEmptiedDuringAnOutageIsReported(t *testing.T) {
	r := newRig(t)
	r.Produce("ztf_20260314_programid1", alert(1))
	r.fillOnce(r.Archive)
	r.Produce(topic, alert(2), alert(3))
	r.deleteBefore(2)
	r.fill(r.Archive, 0)
	servertest.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `^archive-ztf: some records left Kafka before they were stored.*\(2 in the past week\)[^\n]*$`, r.warnings(r.Archive))
	})
}

func TestAnArchiveThatWasDownFromTheStartReportsWhatItMissed(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1), alert(2))
	dir := filepath.Join(t.TempDir(), "archive")
	require.NoError(t, os.WriteFile(dir, nil, 0o600)) // so the folder cannot be made
	a := open(t, dir)
	r.fill(a, 0)
	servertest.Eventually(t, func(c *assert.CollectT) {
		status, err := r.Status.Get(t.Context(), r.Admin)
		require.NoError(c, err)
		assert.True(c, slices.ContainsFunc(status.Tasks, func(b *wire.Backlog) bool { return b.Name == "archive-ztf" && b.Blocked != "" }))
	})
	r.deleteBefore(1)
	require.NoError(t, os.Remove(dir))
	r.awaitObjects(a, "ZTF2")
	assert.Regexp(t, `^archive-ztf: some records left Kafka before they were stored.*\(1 in the past week\)`, r.warnings(a))
}

func TestANewArchiveDoesNotMissWhatKafkaDeletedBeforeItsTime(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1), alert(2))
	r.deleteBefore(1)
	r.fillOnce(r.Archive)
	r.Produce(topic, alert(3))
	r.fillOnce(r.Archive)
	r.awaitObjects(r.Archive, "ZTF2", "ZTF3")
	assert.Empty(t, r.warnings(r.Archive))
}

func TestAnAlertThatCannotBeStoredIsReportedAndHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1), alert(500_000), alert(3)) // the second is dated in the 34th century
	r.fillOnce(r.Archive)
	r.awaitObjects(r.Archive, "ZTF1", "ZTF3")
	assert.Regexp(t, `^archive-ztf: some records could not be stored \(1 in the past week\). The latest were `+topic, r.warnings(r.Archive))
}

func TestStatusNamesAWorkerThatFillsAnotherArchive(t *testing.T) {
	r := newRig(t)
	r.Produce(topic, alert(1))
	r.fill(archivetest.Open(t), 0)
	servertest.Eventually(t, func(c *assert.CollectT) {
		status, err := r.Status.Get(t.Context(), r.Admin)
		require.NoError(c, err)
		assert.Contains(c, status.Archive.Error, "not this server's ("+kafka.ClientID()+")")
	})
	status, err := r.Status.Get(t.Context(), r.Ann)
	require.NoError(t, err)
	assert.NotContains(t, status.Archive.Error, kafka.ClientID())
}

func TestTheOldestObjectsAreDroppedWithTheirMatches(t *testing.T) {
	r := newRig(t)
	const objects = 3000
	var alerts []string
	for n := 1; n <= objects; n++ {
		alerts = append(alerts, alert(n))
	}
	r.Produce(topic, alerts...)
	r.fillOnce(r.Archive)
	oldest, newest := "ZTF1", fmt.Sprint("ZTF", objects)
	for _, id := range []string{oldest, newest} {
		require.NoError(t, matched.Record(t.Context(), r.Archive, []matched.Match{{Survey: "ztf", Object: id, FilterUID: "f", Time: time.Now()}}))
	}
	full, err := r.Archive.Stats(t.Context())
	require.NoError(t, err)

	r.fill(r.Archive, full.Bytes*2/3)
	servertest.Eventually(t, func(c *assert.CollectT) {
		status, err := r.Status.Get(t.Context(), r.Ann)
		require.NoError(c, err)
		assert.LessOrEqual(c, status.Archive.Bytes, full.Bytes*2/3)
		require.Len(c, status.Archive.Surveys, 1)
		assert.NotZero(c, status.Archive.Surveys[0].DroppedBefore)
	})
	for id, count := range map[string]int{oldest: 0, newest: 1} {
		stored, err := r.Archive.Get(t.Context(), archive.Read{Survey: "ztf"}, []string{id})
		require.NoError(t, err)
		assert.Len(t, stored, count, id)
		filters, err := matched.Filters(t.Context(), r.Archive, "ztf", id)
		require.NoError(t, err)
		assert.Len(t, filters, count, id)
	}
}
