package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/retry"
	"github.com/skysieve/skysieve/internal/store/catchup"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

const (
	// quietAfter is how long a slow unit that has caught up keeps its cursor in a partition that has no new records.
	quietAfter = time.Minute
	// A round may spend rejoinTime on running cheap units over their last few records, up to rejoinRecords of them.
	// Without that, a unit could never catch up with a stream that does not pause.
	rejoinTime    = 10 * time.Millisecond
	rejoinRecords = 1000
	// minPublishTime is how long even a short round goes on publishing slices.
	minPublishTime = 3 * time.Millisecond
	// batchPatience is how long a batch waits for data that some of its filters need, such as the tiles of a large catalogue.
	// After that, those filters fall behind, and the others go on.
	batchPatience = 200 * time.Millisecond
)

// waitBackoff paces the slices of a unit that cannot go on, because its data is unavailable.
var waitBackoff = retry.Backoff{First: 50 * time.Millisecond, Max: 5 * time.Second}

// catchUp runs the units of one stream task that are over their owner's share of processor time, or that have had to wait for data.
// It also runs those that read the archive, which are always behind, and the queries that begin with earlier records:
// see catchup_archive.go and catchup_start.go.
//
// It filters slices of their input in the background, where nothing is published. The task publishes each finished slice in
// one of its own rounds, together with the unit's new cursor. So a partition has one writer, and needs no further consumer group.
// It lasts for one call of [streamTask.run].
type catchUp struct {
	task *streamTask
	// shares are for the task's own batches, and archiveShares for the slices of shared cursors. Both are nil if users have no shares.
	shares, archiveShares *engine.Shares
	cursors               cursorSet
	slicer                *slicer

	// ctx ends the slices that are running.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// busy counts each owner's slices that have been started and not yet published.
	busy map[sliceQueue]int
	// servedAt is when each unit last began a slice.
	servedAt map[engine.Unit]time.Time
	// waits has the waits for archivers that are under way, by survey. waitStartedAt says when the latest of each began.
	waits         map[*source.Source]*archiverWait
	waitStartedAt map[*source.Source]time.Time

	// roundFilters are those of the current round's first batch.
	roundFilters []*engine.Filter
	// published is set if the latest round had slices, which may have got a filter suspended.
	published bool
	// checkedAt is when lags were last reported, and lagging is set while the metrics show any.
	checkedAt time.Time
	lagging   bool
	// warnedAt is when a wait for data was last logged.
	warnedAt time.Time

	mu       sync.Mutex
	finished []*slice
	// wake, if set, ends the task's wait for input.
	wake context.CancelFunc
}

func (t *streamTask) newCatchUp(ctx context.Context, opts engine.Options) *catchUp {
	u := &catchUp{
		task: t, busy: map[sliceQueue]int{}, servedAt: map[engine.Unit]time.Time{},
		waits: map[*source.Source]*archiverWait{}, waitStartedAt: map[*source.Source]time.Time{},
	}
	u.ctx, u.cancel = context.WithCancel(ctx)
	if t.cfg.UserShare > 0 {
		u.shares = engine.NewShares(t.cfg.UserShare)
		u.archiveShares = engine.NewShares(t.cfg.UserShare)
	}
	u.cursors.load = u.loadCursors
	u.cursors.list = func(ctx context.Context) ([]batch.Partition, error) {
		return t.consumer.ListPartitions(ctx, t.src.Stream.Topic, t.src.Reads)
	}
	u.cursors.topicID = func(p batch.Partition) string { return t.consumer.TopicID(p) }
	u.slicer = &slicer{
		pipeline:        pipeline.New(t.src.Stream, opts, pipeline.Inline),
		archivePipeline: pipeline.New(t.src.Stream, opts, pipeline.Inline),
		reader:          &rereader{cluster: t.cluster.Of(t.src.Cluster)},
		log:             t.log,
	}
	return u
}

func (u *catchUp) close() {
	u.cancel()
	u.running.Wait()
	u.slicer.pipeline.Close()
	u.slicer.archivePipeline.Close()
	observeBehind(u.task.name, 0, 0)
}

func (u *catchUp) group() string { return u.task.cluster.Group(u.task.group) }

func (u *catchUp) loadCursors(ctx context.Context) ([]catchup.Cursor, catchup.Term, error) {
	t := u.task
	defer t.progress.begin(t.name + " (reading " + kafka.CatchUpTopic + ")")()
	generation := t.consumer.Generation()
	cursors, end, err := catchup.Load(ctx, t.cluster, t.admin, u.group())
	if err != nil {
		err = fmt.Errorf("read the cursors in %s: %w", kafka.CatchUpTopic, err)
	}
	return cursors, catchup.Term{End: end, Generation: generation}, err
}

// follow brings the cursors into line with the partitions that the task has, and with the queries that are to start.
func (u *catchUp) follow() error {
	consumer := u.task.consumer
	if err := u.cursors.follow(u.task.graceful, consumer.Assignments()); err != nil {
		return err
	}
	filters := u.filters()
	committed := sync.OnceValue(consumer.CommittedOffsets)
	for _, p := range u.cursors.partitions {
		if p.end == unknownOffset && (len(p.cursors) > 0 || p.hasPendingStart(filters)) {
			offset := committed()[p.Partition] // once this is known, so is the topic's id
			p.identify(consumer.TopicID(p.Partition))
			if offset > 0 {
				p.readFrom(offset)
			}
		}
		p.beginStarts(filters)
	}
	return nil
}

// schedule gives a batch that is about to be filtered its filters. It has the batch keep to the shares, and leave out the units that are behind.
func (u *catchUp) schedule(input *pipeline.Input, snapshot *registry.Snapshot) error {
	filters := u.task.filtersAt(snapshot)
	input.Filters = filters.immediate
	behind, err := u.cursors.read(u.task.graceful, input.Messages(), filters, u.task.consumer.Assignments)
	if u.roundFilters == nil {
		u.roundFilters = input.Filters
	}
	input.Schedule = engine.Schedule{Shares: u.shares, Behind: behind, Patience: batchPatience}
	return err
}

// narrow is the [pipeline.Sink]'s Narrow for those batches.
func (u *catchUp) narrow(o *engine.Outcome) []*engine.Outcome {
	return u.cursors.narrow(o, u.task.registry.Revision())
}

// wakeWith has a function called as soon as a slice waits to be published, or a wait for an archiver is over.
func (u *catchUp) wakeWith(wake context.CancelFunc) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.wake = wake
	if len(u.finished) > 0 || u.hasEndedWait() {
		wake()
	}
}

// isDue reports whether there is something to publish, even if there is no input.
func (u *catchUp) isDue() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.finished) > 0 || u.hasEndedWait() || u.cursors.hasUnsavedStarts() {
		return true
	}
	return u.checkIsDue() && (u.lagging || !u.cursors.isEmpty() || u.cursors.hasFormer())
}

func (u *catchUp) checkIsDue() bool { return time.Since(u.checkedAt) >= reportLagEvery }

// endRound goes on catching up after a round that was kept. After any other, the stored cursors count.
func (u *catchUp) endRound(ctx context.Context, kept bool) {
	u.roundFilters = nil
	if !kept {
		u.cursors.forget()
		return
	}
	if u.published {
		u.task.filters.storeSuspensions(ctx, u.task.registry, u.task.log)
	}
	u.startSlices()
}

// startSlices starts a slice for each owner who has none, or several if the worker has cores to spare.
// An owner's units take turns. Each reads the partition in which it is furthest back in time, which keeps its partitions in step.
func (u *catchUp) startSlices() {
	if u.cursors.isEmpty() && len(u.waits) == 0 {
		return
	}
	filters := u.filters()
	u.cursors.checkMembers(filters)
	u.followArchivers(filters)
	var waiting []*slice
	for c := range u.cursors.all() {
		if c.busy || time.Now().Before(c.retryAt) || c.in.isDeleted() || !filters.runsAt(c) {
			continue
		}
		if s := newSlice(c, filters); s.From.Offset < s.end && u.hasRoomFor(s) {
			waiting = append(waiting, s)
		}
	}
	slices.SortFunc(waiting, func(a, b *slice) int {
		return cmp.Or(u.servedAt[a.cursor.Unit].Compare(u.servedAt[b.cursor.Unit]), a.cursor.Time.Compare(b.cursor.Time))
	})
	consumer := u.task.consumer
	for _, s := range waiting {
		if !u.hasRoomFor(s) {
			continue
		}
		if s.cursor.IsShared() {
			s.shared = newSharedSlice(filters.at(s.cursor), u.archiveShares)
		}
		s.cursor.busy = true
		u.busy[s.queue()]++
		u.servedAt[s.cursor.Unit] = time.Now()
		u.running.Go(func() {
			u.slicer.run(u.ctx, s, consumer)
			u.finish(func() { u.finished = append(u.finished, s) })
		})
	}
}

func (u *catchUp) hasRoomFor(s *slice) bool {
	if s.readsArchive {
		return u.busy[s.queue()] < max(archiveSlices, archiveCores.size)
	}
	return u.busy[s.queue()] < spareCores.size
}

// finish calls record with the mutex held, and wakes the task. It is how work in the background ends.
func (u *catchUp) finish(record func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	record()
	if u.wake != nil {
		u.wake()
	}
}

// filters returns the stream's filters as they are now.
func (u *catchUp) filters() *filterList { return u.task.filtersAt(u.task.registry.Snapshot()) }
