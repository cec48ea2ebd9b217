package live

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/report"
	"github.com/skysieve/skysieve/internal/infra/client"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
)

// Events are a millisecond apart, and go round their keys. So each key has ten in each window.
const (
	eventKeys = 1000
	eventsSQL = `CREATE TABLE events (k STRING, v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH ('topic' = 'events', 'format' = 'json');`
	countSQL  = `CREATE STREAM counts AS SELECT k, count(*) AS n FROM events GROUP BY k, TUMBLE(ts, INTERVAL '10' SECOND);`
)

func appendEvent(dst []byte, n, keys int) []byte {
	at := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * time.Millisecond)
	return fmt.Appendf(dst, `{"k":"key%d","v":%d,"ts":%q}`, n%keys, n, at.Format("2006-01-02 15:04:05.000"))
}

// Windows measures a keyed tumbling count: over a file on one core, and through Kafka.
func (r *Rig) Windows(ctx context.Context) ([]report.Row, error) {
	events := r.size(2_000_000)
	took, err := r.countFile(ctx, events)
	if err != nil {
		return nil, err
	}
	rate := float64(events) / took.Seconds()
	rows, err := r.onStack(ctx, 0, (*stack).countTopic)
	return append([]report.Row{{
		What:     "A keyed tumbling count over a file, on one core",
		Measured: fmt.Sprintf("%.0f events a second", rate),
		Target:   "at least 100,000", Met: rate >= 100_000,
	}}, rows...), err
}

func (r *Rig) countFile(ctx context.Context, events int) (time.Duration, error) {
	file, err := os.Create(filepath.Join(r.scratch, "events.jsonl"))
	if err != nil {
		return 0, err
	}
	w := bufio.NewWriter(file)
	for n := range events {
		_, _ = w.Write(append(appendEvent(w.AvailableBuffer(), n, eventKeys), '\n')) // Flush gives any error again
	}
	core, err := program.Cores(1)
	if err := errors.Join(err, w.Flush(), file.Close()); err != nil {
		return 0, err
	}
	started := time.Now()
	out, err := exec.CommandContext(ctx, "taskset", "--cpu-list", core, r.binary(), "run", "--sql", eventsSQL+countSQL, file.Name()).CombinedOutput()
	took := time.Since(started)
	if lines := bytes.Count(out, []byte("\n")); err != nil || lines != events/10 || bytes.Count(out, []byte(`"n":10}`)) != lines {
		return 0, errors.Join(err, fmt.Errorf("skysieve run gave %d rows, and not %d counts of ten: %.300s", lines, events/10, out))
	}
	return took, nil
}

// prepare stores queries on the stream of events, and sends it a backlog.
func (s *stack) prepare(ctx context.Context, queries string, events, keys int) error {
	if err := s.createTopics(ctx, kafka.TopicSettings{Partitions: 4}, "events"); err != nil {
		return err
	}
	if err := s.api.Call(ctx, http.MethodPost, client.Path("statements"), wire.Script{SQL: eventsSQL + queries}, nil); err != nil {
		return err
	}
	for n := range events {
		s.producer.Produce(ctx, &kgo.Record{Topic: "events", Value: appendEvent(nil, n, keys)}, func(_ *kgo.Record, err error) {
			if err != nil {
				s.fail(fmt.Errorf("send an event: %w", err))
			}
		})
	}
	return s.producer.Flush(ctx)
}

func (w *worker) awaitNotifications(ctx context.Context, notifications int) (time.Time, error) {
	err := w.await(ctx, fmt.Sprint(notifications, " notifications"), func() bool { return w.stack.subscriber.total()-w.notifiedBefore >= notifications })
	return time.Now(), err
}

func (s *stack) countTopic(ctx context.Context) ([]report.Row, error) {
	events := s.size(2_000_000)
	if err := s.prepare(ctx, countSQL, events+2000, eventKeys); err != nil { // two seconds more close the last window
		return nil, err
	}
	started := time.Now()
	w, err := s.startWorker("none")
	if err != nil {
		return nil, err
	}
	defer w.stop(syscall.SIGTERM)
	ended, err := w.awaitNotifications(ctx, events/10)
	used, usageErr := w.usage()
	return []report.Row{{
		What:     "The same from Kafka to NATS, with start-up",
		Measured: fmt.Sprintf("%.0f events a second; worker %.1f µs an event", float64(events)/ended.Sub(started).Seconds(), 1e6*used.cpu/float64(events)),
	}}, errors.Join(err, usageErr)
}

// Takeover measures how soon a new worker answers from state that another built.
func (r *Rig) Takeover(ctx context.Context) ([]report.Row, error) {
	return r.onStack(ctx, 0, (*stack).takeover)
}

func (s *stack) takeover(ctx context.Context) ([]report.Row, error) {
	events := s.size(500_000)
	// One query holds a key for each event. The other gives a result only once it has counted all the events,
	// which shows that the second worker has restored the state.
	queries := fmt.Sprintf(`CREATE STREAM large AS SELECT k, count(*), max(v) FROM events GROUP BY k, TUMBLE(ts, INTERVAL '1' DAY);
		CREATE TABLE tally AS SELECT count(*) AS n FROM events HAVING n >= %d;`, events)
	if err := s.prepare(ctx, queries, events, events); err != nil {
		return nil, err
	}
	first, err := s.startWorker("none")
	if err != nil {
		return nil, err
	}
	_, err = first.awaitNotifications(ctx, 1)
	first.stop(syscall.SIGTERM)
	if err != nil {
		return nil, err
	}
	if err := s.producer.ProduceSync(ctx, &kgo.Record{Topic: "events", Value: appendEvent(nil, events, events)}).FirstErr(); err != nil {
		return nil, err
	}
	started := time.Now()
	second, err := s.startWorker("none")
	if err != nil {
		return nil, err
	}
	defer second.stop(syscall.SIGTERM)
	ended, err := second.awaitNotifications(ctx, 1)
	used, usageErr := second.usage()
	var large wire.Filter
	if err := errors.Join(err, usageErr, s.api.Call(ctx, http.MethodGet, client.Path("filters", "-", "large"), nil, &large)); err != nil {
		return nil, err
	}
	if large.Account.StateBytes == nil {
		return nil, errors.New("the query shows no state")
	}
	megabytes, took := float64(*large.Account.StateBytes)/1e6, ended.Sub(started).Seconds()
	return []report.Row{{
		What:     "From a worker's start to its first answer from state that it took over",
		Measured: fmt.Sprintf("%.1f s for %.0f MB; peak memory %.0f MiB", took, megabytes, used.peak),
		Target:   "100 MB in under 10 s", Met: megabytes >= 100 && took < 10,
	}}, nil
}
