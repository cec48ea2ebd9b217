package live

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/report"
	"github.com/skysieve/skysieve/internal/infra/client"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
)

const (
	shardedKeys = 200
	// slidingSQL puts each event in 60 windows, so that most of the work is on state.
	slidingSQL = `SELECT k, count(*) AS n, avg(v) AS mean, max(v) AS most FROM %s GROUP BY k, HOP(ts, INTERVAL '10' SECOND, INTERVAL '10' MINUTE)`
	// eventsPerSlide is how many events there are between the ends of two windows.
	eventsPerSlide = 10_000
	// idleSQL gets no input. It keeps the workers in the state log's group between two measurements.
	idleSQL = `CREATE TABLE idle AS SELECT fid, count(*) AS n FROM ztf.alerts GROUP BY fid;`
)

// layout is one way to run a query.
type layout struct {
	name string
	// cores has a list of cores for each worker.
	cores  []string
	shards int
}

// Shards measures what one stateful query gains from a second core, and from a second worker.
func (r *Rig) Shards(ctx context.Context) ([]report.Row, error) {
	return r.onStack(ctx, 0, (*stack).shards)
}

func (s *stack) shards(ctx context.Context) ([]report.Row, error) {
	both, err := program.Cores(2)
	if err != nil {
		return nil, err
	}
	each := strings.Split(both, ",")
	events := s.size(500_000)
	if err := s.prepare(ctx, idleSQL, events+2000, shardedKeys); err != nil { // two seconds more close the last window
		return nil, err
	}
	var rows []report.Row
	var first float64
	for i, l := range []layout{
		{"one worker on one core, not split", each[:1], 1},
		{"one worker on two cores, not split", []string{both}, 1},
		{"one worker on two cores, in 4 shards", []string{both}, 4},
		{"two workers on a core each, not split", each, 1},
		{"two workers on a core each, in 16 shards", each, 16},
	} {
		took, seconds, err := s.runLayout(ctx, fmt.Sprint("run", i), l, events)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.name, err)
		}
		rate := float64(events) / took.Seconds()
		if i == 0 {
			first = rate
		}
		rows = append(rows, report.Row{
			What:     "A sliding average: " + l.name,
			Measured: fmt.Sprintf("%.0f events a second, %.2f× the first; processor time of each worker %.1f s", rate, rate/first, seconds),
		})
	}
	return rows, nil
}

// runLayout stores the query under a new name, and times it from its first batch to its last result.
// It also returns each worker's processor time.
func (s *stack) runLayout(ctx context.Context, name string, l layout, events int) (time.Duration, []float64, error) {
	var workers []*worker
	for _, cores := range l.cores {
		w, err := s.startWorkerWith([]string{"taskset", "--cpu-list", cores}, "none")
		if err != nil {
			return 0, nil, err
		}
		defer w.stop(syscall.SIGTERM)
		workers = append(workers, w)
	}
	if err := workers[0].await(ctx, "the workers to share the state log", func() bool { return s.stateReaders(ctx) == len(workers) }); err != nil {
		return 0, nil, err
	}

	// A stream that is declared anew is read from its start.
	stream := name + "_events"
	if err := s.execute(ctx, strings.Replace(eventsSQL, "events", stream, 1)); err != nil {
		return 0, nil, err
	}
	if err := s.createTopics(ctx, kafka.TopicSettings{Large: true}, "skysieve.admin."+name); err != nil {
		return 0, nil, err
	}
	query := wire.NewFilter{Name: name, Query: wire.Query{SQL: fmt.Sprintf(slidingSQL, stream)}, Parallelism: l.shards}
	if err := s.api.Call(ctx, http.MethodPost, client.Path("filters"), query, &wire.Filter{}); err != nil {
		return 0, nil, err
	}
	hasBegun := func(w *worker) bool {
		page, _ := get(ctx, w.url+"/metrics") // a worker that has ended is found by await
		return series(page, `skysieve_alerts_total{stream="admin.`+stream+`"}`) > 0
	}
	if err := workers[0].await(ctx, "the first batch", func() bool { return slices.ContainsFunc(workers, hasBegun) }); err != nil {
		return 0, nil, err
	}
	started := time.Now()
	ended, err := workers[0].awaitNotifications(ctx, events/eventsPerSlide*shardedKeys)
	if err != nil {
		return 0, nil, err
	}
	var seconds []float64
	for _, w := range workers {
		used, err := w.usage()
		if err != nil {
			return 0, nil, err
		}
		seconds = append(seconds, used.cpu)
	}
	return ended.Sub(started), seconds, s.execute(ctx, "DROP STREAM "+name+"; DROP TABLE "+stream)
}

func (s *stack) execute(ctx context.Context, script string) error {
	return s.api.Call(ctx, http.MethodPost, client.Path("statements"), wire.Script{SQL: script}, nil)
}

// stateReaders counts the workers that have partitions of the state log.
func (s *stack) stateReaders(ctx context.Context) int {
	const group = "skysieve-state"
	groups, _ := kadm.NewClient(s.producer).DescribeGroups(ctx, group) // it does not exist at first
	count := 0
	for _, member := range groups[group].Members {
		if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
			count++
		}
	}
	return count
}
