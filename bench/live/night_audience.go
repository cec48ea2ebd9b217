package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/bench/synthetic"
	"github.com/skysieve/skysieve/bench/workload"
	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/infra/client"
	"github.com/skysieve/skysieve/internal/infra/wire"
)

// usersPerWebhook is how many users there are for each that has a webhook on one of their filters.
const usersPerWebhook = 10

// audience receives the notifications of all users, and times each from when its alert was due.
type audience struct {
	// One alert in sampleEvery is in the sample. hooked has the subjects of the filters that have a webhook.
	sampleEvery int
	hooked      map[string]bool

	mu  sync.Mutex
	due []time.Time // by the alert's number
	// notified counts the notifications on NATS, and owed those of them that a webhook must get too. posted counts those that it has got.
	notified, owed, posted int
	delays                 delays
	sample                 []notification
}

// notification is one result of an alert that is in the sample.
type notification struct{ filter, filterUID, object, row string }

// delays are those of the notifications on NATS, and of the requests to webhooks.
type delays struct{ nats, webhooks histogram }

// subscribe connects each user to NATS, and points some webhooks at a server in this process.
func (n *night) subscribe(ctx context.Context, tokens []string) error {
	alerts := n.VisitAlerts * int(1+(n.Visits+n.Even+3*n.Flood)/n.VisitInterval)
	n.audience = &audience{sampleEvery: alerts/1000 | 1, hooked: map[string]bool{}}
	if n.audience.sampleEvery%5 == 0 { // it would choose only some kinds of object
		n.audience.sampleEvery += 2
	}
	hooks := httptest.NewServer(n.audience)
	n.closers = append(n.closers, hooks.Close)
	for user := 0; user < len(tokens); user += usersPerWebhook {
		i := user*workload.FiltersPerUser + user/usersPerWebhook%workload.FiltersPerUser
		n.audience.hooked[subjectOf(i)] = true
		s := wire.NewSubscription{Filter: filterName(i), Kind: "webhook", Target: hooks.URL + "/" + userName(user)}
		if err := n.apiOf(tokens[user]).Call(ctx, http.MethodPost, client.Path("subscriptions"), s, nil); err != nil {
			return err
		}
	}
	for user, token := range tokens {
		conn, err := nats.Connect(n.natsURL, nats.Token(token), nats.Timeout(time.Minute))
		if err != nil {
			return fmt.Errorf("connect %s to NATS: %w", userName(user), err)
		}
		n.closers = append(n.closers, conn.Close)
		_, err = conn.Subscribe("skysieve."+userName(user)+".*", n.audience.receive)
		if err := errors.Join(err, conn.Flush(), conn.LastError()); err != nil {
			return err
		}
	}
	return nil
}

// expect notes when the next alert is due.
func (a *audience) expect(due time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.due = append(a.due, due)
}

func (a *audience) receive(m *nats.Msg) {
	id, _ := strconv.ParseInt(m.Header.Get(bus.HeaderAlert), 10, 64) // a notification without one is not counted, which fails the checks
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.time(id, &a.delays.nats) {
		return
	}
	a.notified++
	if a.hooked[m.Subject] {
		a.owed++
	}
	if synthetic.AlertNumber(id)%a.sampleEvery == 0 {
		h := m.Header
		a.sample = append(a.sample, notification{h.Get(bus.HeaderFilter), h.Get(bus.HeaderFilterUID), h.Get(bus.HeaderObject), string(m.Data)})
	}
}

// ServeHTTP is the endpoint of the webhooks.
func (a *audience) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // likewise
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.time(gjson.GetBytes(body, "data.alert").Int(), &a.delays.webhooks) {
		a.posted++
	}
}

// time adds the delay of an alert's notification to a histogram. It reports whether such an alert was sent.
func (a *audience) time(id int64, h *histogram) bool {
	n := synthetic.AlertNumber(id)
	if n < 0 || n >= len(a.due) {
		return false
	}
	h.add(int(time.Since(a.due[n]).Milliseconds()), 1)
	return true
}

// takeDelays returns the delays of the notifications that have arrived since it was last called.
func (a *audience) takeDelays() delays {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.delays
	a.delays = delays{}
	return taken
}

func (d *delays) merge(other delays) {
	d.nats.merge(other.nats)
	d.webhooks.merge(other.webhooks)
}

// histogram counts delays by their whole milliseconds.
type histogram struct {
	counts []int
	total  int
}

func (h *histogram) add(ms, count int) {
	ms = max(ms, 0)
	if ms >= len(h.counts) {
		h.counts = append(h.counts, make([]int, ms+1-len(h.counts))...)
	}
	h.counts[ms] += count
	h.total += count
}

func (h *histogram) merge(other histogram) {
	for ms, count := range other.counts {
		h.add(ms, count)
	}
}

// quantile returns the milliseconds that a share of the delays are under.
func (h *histogram) quantile(share float64) int {
	seen := 0
	for ms, count := range h.counts {
		seen += count
		if float64(seen) >= share*float64(h.total) {
			return ms + 1
		}
	}
	return 0
}

func (h *histogram) String() string {
	return fmt.Sprintf("p50 %d ms, p90 %d ms, p99 %d ms and at worst %d ms, for %d notifications",
		h.quantile(0.5), h.quantile(0.9), h.quantile(0.99), h.quantile(1), h.total)
}
