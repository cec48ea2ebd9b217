package live

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// worker is a `skysieve worker` process that reads one topic.
type worker struct {
	*process
	stack          *stack
	topic, url     string
	notifiedBefore int // notifications that the subscriber had received before this worker started
}

func (s *stack) startWorker(topic string, settings ...string) (*worker, error) {
	return s.startWorkerWith(nil, topic, settings...)
}

// startWorkerWith starts a worker through another command, such as taskset.
func (s *stack) startWorkerWith(launcher []string, topic string, settings ...string) (*worker, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	w := &worker{stack: s, topic: topic, url: "http://127.0.0.1:" + ports[0], notifiedBefore: s.subscriber.total()}
	env := slices.Concat(s.env, []string{"SKYSIEVE_ZTF_TOPICS=^" + topic + "$", "SKYSIEVE_WORKER_LISTEN=127.0.0.1:" + ports[0]}, settings)
	command := slices.Concat(launcher, []string{s.binary(), "worker"})
	w.process, err = s.start(env, command[0], command[1:]...)
	return w, err
}

// reading is a worker's resource usage and its count of processed alerts at one moment.
type reading struct {
	usage
	at     time.Time
	alerts int
}

// awaitAlerts waits until the worker has published the results of that many alerts. If notified is set, it also waits until the
// subscriber has received as many notifications as there are results.
func (w *worker) awaitAlerts(ctx context.Context, alerts int, notified bool) (r reading, err error) {
	err = w.await(ctx, fmt.Sprint(alerts, " alerts and their notifications"), func() bool {
		page, _ := get(ctx, w.url+"/metrics") // it may not be listening yet
		r.at, r.alerts = time.Now(), counter(page, "skysieve_alerts_total")
		return r.alerts >= alerts && (!notified || w.stack.subscriber.total()-w.notifiedBefore == counter(page, "skysieve_results_total"))
	})
	if err == nil {
		r.usage, err = w.usage()
	}
	return r, err
}

// counter returns a counter's value for the stream ztf from a page of Prometheus metrics.
func counter(page, name string) int { return series(page, name+`{stream="ztf"}`) }

// series returns a value from a page of Prometheus metrics.
func series(page, name string) int {
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseFloat(line, 64) // it is absent before the first batch
	return int(n)
}

func get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Accept-Encoding", "identity") // compressing would cost the worker more than the page
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", url, response.Status)
	}
	return string(body), err
}
