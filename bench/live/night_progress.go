package live

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/retry"
)

// progress says how far each stage of a night has got.
type progress struct {
	// These count alerts.
	sent, filtered, archived int
	// results counts those that Kafka has acknowledged. The others are as in audience.
	results, notified, owed, posted int
	// behind is how many filters are catching up.
	behind int
	// archiveLag is how long ago the first alert that the archive lacks was due.
	archiveLag time.Duration
}

// progress asks the workers and the audience. It fails if a process has ended.
func (n *night) progress(ctx context.Context) (progress, error) {
	p := progress{filtered: n.retired.filtered, archived: n.retired.archived, results: n.retired.results}
	for _, part := range n.parts() {
		if err := part.checkAlive(); err != nil {
			n.fail(err)
			return p, err
		}
	}
	for _, w := range n.workers {
		page, err := get(ctx, w.url+"/metrics")
		if err != nil {
			return p, err
		}
		p.filtered += total(page, "skysieve_alerts_total")
		p.archived += total(page, "skysieve_archive_alerts_total")
		p.results += total(page, "skysieve_results_total")
		p.behind += total(page, "skysieve_behind_filters")
	}
	a := n.audience
	a.mu.Lock()
	defer a.mu.Unlock()
	p.sent, p.notified, p.owed, p.posted = len(a.due), a.notified, a.owed, a.posted
	if p.archived < p.sent {
		p.archiveLag = time.Since(a.due[p.archived])
	}
	return p, nil
}

// total returns the sum of all the series of a metric, from a page of Prometheus metrics.
func total(page, name string) (sum int) {
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ") {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64) // the workers write only numbers
			sum += int(value)
		}
	}
	return sum
}

// isNotified reports whether the subscribers have all the results of all alerts.
func (p progress) isNotified() bool {
	return p.filtered >= p.sent && p.behind == 0 && p.notified >= p.results && p.posted >= p.owed
}

func (p progress) String() string {
	return fmt.Sprintf("of %d alerts, %d are filtered and %d archived; of %d results, %d have come on NATS; webhooks have %d of %d; %d filters are behind",
		p.sent, p.filtered, p.archived, p.results, p.notified, p.posted, p.owed, p.behind)
}

// unrecordedNotices returns how many notices the archive has yet to record as matches.
func (n *night) unrecordedNotices(ctx context.Context) (lag int64, _ error) {
	admin := kadm.NewClient(n.producer)
	ends, err := admin.ListEndOffsets(ctx, kafka.NoticesTopic)
	if err != nil {
		return 0, err
	}
	committed, err := admin.FetchOffsets(ctx, "skysieve-"+kafka.MatchesGroup)
	ends.Each(func(end kadm.ListedOffset) {
		at, _ := committed.Lookup(end.Topic, end.Partition) // it is zero before the first commit
		lag += max(end.Offset-max(at.At, 0), 0)
	})
	return lag, err
}

// settleLimit is how long a phase waits for its work to be done. An overloaded service is a result, and must not hang the run.
const settleLimit = 75 * time.Second

// settle waits until the subscribers have every result, and the archive every alert and match, if the workers fill one.
// It says so if that takes too long, and then waits less the next time.
func (n *night) settle(ctx context.Context) (progress, error) {
	if err := n.producer.Flush(ctx); err != nil {
		return progress{}, err
	}
	limit := settleLimit
	if n.isOverloaded {
		limit /= 5
	}
	deadline := time.Now().Add(limit)
	for {
		p, err := n.progress(ctx)
		if err != nil {
			return p, err
		}
		isDone, notices := p.isNotified() && (!n.isArchiving || p.archived >= p.sent), int64(0)
		if isDone && n.isArchiving {
			if notices, err = n.unrecordedNotices(ctx); err != nil {
				return p, err
			}
		}
		n.isOverloaded = !isDone || notices > 0
		if !n.isOverloaded {
			return p, nil
		}
		if time.Now().After(deadline) {
			n.printf("OVERLOADED: after a wait of %v, %v; at least %d notices are not archived.", limit, p, notices)
			return p, nil
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return p, context.Cause(ctx)
		}
	}
}
