package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/skysieve/skysieve/bench/daemon"
	"github.com/skysieve/skysieve/bench/synthetic"
	"github.com/skysieve/skysieve/bench/workload"
	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/infra/client"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
)

// NightPlan gives the sizes of a night. A phase whose size is zero is left out.
type NightPlan struct {
	Users int
	// A visit has VisitAlerts alerts, which arrive in the first 10 of the 36 parts of VisitInterval.
	VisitAlerts   int
	VisitInterval time.Duration
	// Visits, Even and Flood are the lengths of the first three phases.
	Visits, Even, Flood time.Duration
	// Backlog is how many alerts one worker is timed on, and then two.
	Backlog int
}

// night is a service as the manual deploys it, with the users who subscribe to it and the telescope that feeds it.
type night struct {
	*stack
	NightPlan
	out      io.Writer
	alerts   *synthetic.Night
	queries  []wire.Query
	files    skyFiles
	postgres *daemon.Daemon
	audience *audience
	workers  []*worker
	// sentBytes is the size of the alerts so far, before compression.
	sentBytes int
	// isArchiving is set while the workers fill the archive.
	isArchiving bool
	// isOverloaded is set if the last phase ended with work left to do.
	isOverloaded bool
	// retired has the totals of the workers that have been stopped.
	retired progress
	// freeDisk is the free space at the start, and leastDisk the least that has been seen since, in bytes.
	freeDisk, leastDisk uint64
}

const (
	nightTopic = "lsst-alerts-v10"
	noZTF      = "SKYSIEVE_ZTF_TOPICS="
)

// nightBroker has Kafka keep a gigabyte of each partition, and delete the rest promptly.
var nightBroker = []string{
	"log.retention.bytes=1073741824", "log.segment.bytes=268435456", "log.retention.check.interval.ms=30000", "log.segment.delete.delay.ms=5000",
}

// Night runs a night of Rubin's alerts, and writes each figure as soon as it is known. It fails if anything was lost.
func (r *Rig) Night(ctx context.Context, plan NightPlan, out io.Writer) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	n := &night{NightPlan: plan, out: out, isArchiving: true, queries: workload.Night(plan.Users), files: skyFiles{r.scratch, plan.Users}}
	n.freeDisk = freeSpace(r.scratch)
	n.leastDisk = n.freeDisk
	started := time.Now()
	if err := n.startServers(ctx, r); err != nil {
		return err
	}
	defer n.close()
	n.fail = fail
	defer n.stopWorkers()
	if err := n.setUp(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	n.printf("Set-up took %.0f s.", time.Since(started).Seconds())

	// A night is long, so a step that fails does not cost the figures of the others.
	var failures []error
	for _, step := range []func(context.Context) error{n.timeVisits, n.timeEvenRate, n.timeFlood, n.checkService, n.checkSample, n.timeWorkers} {
		if err := step(ctx); err != nil {
			n.printf("FAILED: %v", err)
			failures = append(failures, err)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	n.printf("The run took %.1f minutes, and at most %s of disk.", time.Since(started).Minutes(), humanize.Bytes(n.freeDisk-n.leastDisk))
	return errors.Join(failures...)
}

func (n *night) printf(format string, args ...any) { fmt.Fprintf(n.out, format+"\n", args...) }

// startServers starts everything but the worker. Unless it fails, the caller must close the stack.
func (n *night) startServers(ctx context.Context, r *Rig) (err error) {
	natsServer, err := exec.LookPath("nats-server")
	if err != nil {
		return err
	}
	if n.alerts, err = synthetic.NewNight(r.shared, synthetic.Sky{VisitAlerts: n.VisitAlerts}); err != nil {
		return err
	}
	if n.postgres, err = daemon.StartPostgres(ctx, filepath.Join(r.scratch, "postgres"), 0); err != nil {
		return err
	}
	n.stack, err = r.startStackWith(ctx, stackOptions{broker: nightBroker, natsServer: natsServer, settings: []string{
		"SKYSIEVE_ARCHIVE=" + n.postgres.URL("postgres"), "SKYSIEVE_LSST_SCHEMAS=" + n.alerts.Schemas, "SKYSIEVE_WEBHOOK_NETWORKS=127.0.0.1/32",
		"SKYSIEVE_ENCRYPTION_KEYS=" + rand.Text() + rand.Text(), noZTF,
	}})
	if err != nil {
		n.postgres.Stop()
		return err
	}
	n.closers = slices.Insert(n.closers, 0, n.postgres.Stop)
	return nil
}

// setUp adds the users with all that is theirs, starts the worker, and warms everything up with one visit.
func (n *night) setUp(ctx context.Context) error {
	// The input is stamped with its time of observation, and must be accepted and kept whatever today's date is.
	input := kafka.TopicSettings{Partitions: 4, Large: true, Configs: map[string]string{
		"retention.ms": "-1", "retention.bytes": "1610612736", "message.timestamp.after.max.ms": "9223372036854775807",
	}}
	if err := errors.Join(n.files.write(n.alerts.Sky), n.createTopics(ctx, input, nightTopic)); err != nil {
		return err
	}
	tokens := make([]string, n.Users)
	for user := range tokens {
		var added wire.User
		if err := n.api.Call(ctx, http.MethodPost, client.Path("users"), wire.NewUser{Name: userName(user)}, &added); err != nil {
			return err
		}
		tokens[user] = added.Token
	}
	if err := n.files.load(ctx, n.stack, tokens); err != nil {
		return err
	}
	if err := n.saveFilters(ctx, tokens); err != nil {
		return err
	}
	if err := n.subscribe(ctx, tokens); err != nil {
		return err
	}
	if err := n.addWorker(ctx, nil); err != nil {
		return err
	}
	if _, err := n.flood(ctx, func() bool { return n.sent < n.VisitAlerts }); err != nil {
		return err
	}
	syscall.Sync() // or the kernel would write the set-up out on the night's time
	return nil
}

func userName(user int) string { return fmt.Sprint("user", user) }

// filterName returns the full name of the i-th filter, and subjectOf its subject and topic.
func filterName(i int) string { return fmt.Sprint(userName(i/workload.FiltersPerUser), ".f", i) }
func subjectOf(i int) string  { return "skysieve." + filterName(i) }

func (n *night) apiOf(token string) *client.Client {
	return client.New(&config.Config{URL: n.url, Token: token})
}

func (n *night) saveFilters(ctx context.Context, tokens []string) error {
	var topics []string
	for i := range n.queries {
		topics = append(topics, subjectOf(i))
	}
	for some := range slices.Chunk(topics, 1000) { // Kafka is far slower at making them one by one
		if err := n.createTopics(ctx, kafka.TopicSettings{Large: true}, some...); err != nil {
			return err
		}
	}
	saves, ctx := errgroup.WithContext(ctx)
	saves.SetLimit(32)
	for user, token := range tokens {
		saves.Go(func() error {
			api := n.apiOf(token)
			for i := user * workload.FiltersPerUser; i < (user+1)*workload.FiltersPerUser; i++ {
				f := wire.NewFilter{Name: fmt.Sprint("f", i), Query: n.queries[i]}
				if err := api.Call(ctx, http.MethodPost, client.Path("filters"), f, nil); err != nil {
					return fmt.Errorf("save %s: %w", filterName(i), err)
				}
			}
			return nil
		})
	}
	return saves.Wait()
}

// addWorker starts a worker, through a launcher if there is one, and waits until it is ready.
func (n *night) addWorker(ctx context.Context, launcher []string, settings ...string) error {
	w, err := n.startWorkerWith(launcher, nightTopic, append(settings, noZTF)...)
	if err != nil {
		return err
	}
	n.workers = append(n.workers, w)
	return w.await(ctx, "the worker", func() bool { _, err := get(ctx, w.url+"/readyz"); return err == nil })
}

func (n *night) stopWorkers() {
	for _, w := range n.workers {
		w.stop(syscall.SIGTERM)
	}
	n.workers = nil
}
