package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChangesReachEveryWorker(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 2), s.addUser("ann")
	s.addWorker()
	in.awaitShared(2)
	// Each pair has an alert for each worker.
	pairs := slices.Collect(slices.Chunk(night(t, "ztf", 12), 2))
	const edited = "SELECT candid AS edited FROM alerts"
	var expected []string
	expect := func(version int, column string, alerts []alert) {
		t.Helper()
		for _, a := range alerts {
			expected = append(expected, fmt.Sprintf(`%d {%q:%d}`, version, column, a.AlertID))
		}
		found := each(s.results(ann.output("f")), func(m message) string { return m.headers["skysieve-version"] + " " + m.value })
		require.ElementsMatch(t, expected, found)
	}

	ann.addFilter("f", "ztf", allZTF)
	in.process(pairs[0]...)
	expect(1, "id", pairs[0])

	ann.ok("filter", "edit", "f", "--sql", edited)
	saved := time.Now()
	s.settle()
	assert.Less(t, time.Since(saved), time.Second)
	in.process(pairs[1]...)
	expect(2, "edited", pairs[1])

	ann.change("filter", "pause", "f")
	assert.Regexp(t, `f +ztf +2 +paused +private`, ann.ok("filter", "list"))
	in.process(pairs[2]...)
	ann.change("filter", "resume", "f")
	in.process(pairs[3]...)
	expect(2, "edited", pairs[3])

	type version struct {
		Version int
		SQL     string
	}
	shown := parse[struct{ Versions []version }](t, ann.ok("filter", "show", "f", "--versions", "--json"))
	assert.Equal(t, []version{{1, allZTF}, {2, edited}}, shown.Versions)

	ann.change("filter", "rm", "f")
	ann.fails(1, "filter", "show", "f")
	in.process(pairs[4]...)
	ann.addFilter("f", "ztf", allZTF)
	in.process(pairs[5]...)
	expect(1, "id", pairs[5])

	for _, w := range s.workers {
		assert.EqualValues(t, len(pairs), metric(t, w.url, `skysieve_alerts_total{stream="ztf"}`))
	}
}

func TestFilterIsCheckedWhenSaved(t *testing.T) {
	t.Parallel()
	ann := newStack(t, nil).addUser("ann")
	add := func(name, sql string) []string {
		return []string{"filter", "add", name, "--stream", "ztf", "--sql", sql}
	}

	assert.Equal(t, misspeltError, ann.fails(2, add("f", misspelt)...))
	ann.fails(2, add("f", "DELETE FROM alerts")...)
	ann.fails(2, add("a.b", allZTF)...)
	assert.JSONEq(t, "[]", ann.ok("filter", "list", "--json"))

	_, stderr := ann.exits(0, add("f", "SELECT fid/2 FROM alerts")...)
	assert.Contains(t, stderr, "warning: line 1, column 8: integer division")
	assert.Contains(t, ann.fails(1, add("f", allZTF)...), "already")
	assert.Equal(t, misspeltError, ann.fails(2, "filter", "edit", "f", "--sql", misspelt))
	assert.Contains(t, ann.ok("filter", "show", "f"), "SELECT fid/2 FROM alerts")
}

func TestTail(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	out := ann.addFilter("all", "ztf", allZTF)
	sub := ann.connect().subscribe(out)
	alerts := night(t, "ztf", 4)
	in.send(alerts[0])
	first := sub.next()

	tail := ann.start("filter", "tail", "all")
	tail.await("Waiting for results", 1)
	in.send(alerts[1:]...)
	tail.await(idRow(alerts[3]), 1)
	tail.stop(os.Interrupt)
	assert.Equal(t, each(alerts[1:], idRow), lines(tail.stdout.String()))

	assert.Equal(t, each(alerts, idRow), lines(ann.ok("filter", "tail", "all", "--since", "1h", "-n", "4")))
	assert.Equal(t, fmt.Sprintf(`{"name":"%s.all","id":%q,"row":%s}`+"\n", ann.name, first.headers["skysieve-id"], idRow(alerts[0])),
		ann.ok("filter", "tail", "all", "--since", "1h", "-n", "1", "--envelope"))

	tail = ann.start("filter", "tail", "all")
	tail.await("Waiting for results", 1)
	ann.ok("filter", "rm", "all")
	assert.Equal(t, 1, tail.wait())
	assert.Contains(t, tail.stderr.String(), "was removed")
}
