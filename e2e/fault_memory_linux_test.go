package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The limits are those in deploy/. This test gives the figures in docs/deploy.md.
func TestFaultGreedyUsersTogetherStayWithinTheMemoryLimits(t *testing.T) {
	if !realServers() || slices.Contains(buildFlags, "-race") {
		t.Skip("needs SKYSIEVE_TEST_REAL=1 and no race detector, because it takes gigabytes")
	}
	requireWithin := func(t *testing.T, p *process, gibibytes int) {
		peak := peakMB(t, p)
		t.Logf("the peak of %s was %d MB", p.cmd.Args[1], peak)
		assert.Less(t, peak, gibibytes<<30/1_000_000)
	}
	t.Run("a server and a worker", func(t *testing.T) {
		k := newTicks(t, 1, env{"GOMEMLIMIT": "1400MiB", "STATE_DISK_BYTES": "0"})
		serveGreedyUsers(t, k)
		requireWithin(t, k.server, 2)
		requireWithin(t, k.workers[0].process, 2)
	})
	t.Run("up", func(t *testing.T) {
		k := newTicksAlone(t, env{"GOMEMLIMIT": "2100MiB", "STATE_DISK_BYTES": "0"})
		serveGreedyUsers(t, k)
		requireWithin(t, k.workers[0].process, 3)
	})
}

// serveGreedyUsers has several users fill an installation's memory in every way at once, and checks that another is still served.
func serveGreedyUsers(t *testing.T, first ticks) {
	const users, tailsEach, windowsEach = 4, 25, 6
	s, alerts := first.stack, night(t, "ztf", 41)
	in := s.newInput("ztf", "night", 1)
	healthy := s.addUser("healthy").addFilter("all", "ztf", allZTF)

	var greedy []ticks
	for i := range users {
		k := ticks{first.input, s.addUser(fmt.Sprint("greedy", i))}
		k.declare()
		k.ann.addFilter("wide", "ztf", "SELECT candid, hex(zeroblob(150000)) AS padding FROM alerts")
		k.sql("CREATE TABLE seen AS SELECT count(*) AS n FROM ticks")
		for w := range windowsEach { // each key takes 50 kB
			k.sql(fmt.Sprintf(`CREATE STREAM w%d AS SELECT k, max(printf('%%.*c', 50000, k)) AS pad FROM ticks
				GROUP BY k, TUMBLE(ts, INTERVAL '1' DAY)`, w))
		}
		greedy = append(greedy, k)
	}
	in.process(alerts[:40]...)
	first.tick("first 0 0")

	for _, k := range greedy {
		k.awaitRows("SELECT * FROM seen", `{"n":1}`)                         // over an empty view, an endless query would give no rows
		k.ann.ok("filter", "tail", "wide", "--since", "1h", "--count", "40") // so all are in NATS
		for range tailsEach {
			k.ann.openFeed(http.MethodGet, "/api/filters/-/wide/results?since=2000-01-01T00:00:00Z", "")
		}
		k.ann.openFeed(http.MethodPost, "/api/query", `{"stream": "ztf", "sql": "SELECT candid FROM alerts"}`)
	}

	// The windows grow to 2.4 GB in all, unless they are stopped. Meanwhile each user keeps asking for endless answers.
	const steps, keysInStep = 8, 250
	for step := range steps {
		first.tickRange(step*keysInStep, (step+1)*keysInStep)
		var requests sync.WaitGroup
		for _, k := range greedy {
			requests.Go(func() { askForTooMuch(t, k.ann) })
		}
		requests.Wait()
	}
	for _, k := range greedy {
		k.awaitRows("SELECT * FROM seen", fmt.Sprintf(`{"n":%d}`, 1+steps*keysInStep))
		assert.Contains(t, k.ann.ok("filter", "list"), "suspended")
	}

	in.process(alerts[40])
	require.Equal(t, each(alerts, idRow), values(s.results(healthy)))
}

// askForTooMuch makes two requests that would take all memory, and checks that both are refused.
func askForTooMuch(t *testing.T, u *user) {
	const endless = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT x, hex(zeroblob(10000 + n)) AS pad FROM seen, c"
	status, answer := u.call(http.MethodPost, "/api/pull", fmt.Sprintf(`{"sql": %q}`, endless))
	assert.Contains(t, []int{http.StatusConflict, http.StatusUnprocessableEntity}, status, "%.300s", answer)

	const depth = 17
	nested := strings.Repeat("SELECT a+a+a AS a FROM (", depth) + "SELECT magpsf AS a FROM alerts" + strings.Repeat(")", depth)
	_, answer = u.call(http.MethodPost, "/api/check", fmt.Sprintf(`{"stream": "ztf", "sql": %q}`, nested))
	assert.Contains(t, answer, "too large for SQLite to compile")
}
