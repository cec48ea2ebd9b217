//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
)

// tickEpoch is the Kafka timestamp of the tick whose value is zero.
var tickEpoch = time.Now().UTC().Add(-24 * time.Hour).Truncate(time.Minute)

// tickSeconds sends a tick for each value from first to just before end. Its event time and its timestamp are so many seconds on.
func (k ticks) tickSeconds(first, end int) {
	var records []*kgo.Record
	for v := first; v < end; v++ {
		at := tickEpoch.Add(time.Duration(v) * time.Second)
		records = append(records, &kgo.Record{Timestamp: at, Value: fmt.Appendf(nil, `{"k": "a", "v": %d, "ts": %d}`, v, at.UnixMilli())})
	}
	k.produce(records...)
}

// awaitValues waits until the column v of a query's remaining rows has the values from first to just before end, in steps.
func (k ticks) awaitValues(query string, first, end, step int) {
	k.t.Helper()
	var expected []int64
	for v := first; v < end; v += step {
		expected = append(expected, int64(v))
	}
	eventually(k.t, func() error {
		got := each(k.remainingRows(k.ann.output(query)), func(row gjson.Result) int64 { return row.Get("v").Int() })
		slices.Sort(got)
		return want(slices.Equal(got, expected), "%s to have %d values from %d, and not %d: %v", query, len(expected), first, len(got), got[:min(len(got), 9)])
	})
}

// fullWindows gives the first value of each ten seconds. A window that lacks a row gives nothing.
func fullWindows(condition string) string {
	return "SELECT min(v) AS v FROM ticks WHERE " + condition + " GROUP BY TUMBLE(ts, INTERVAL '10' SECOND) HAVING count(*) = 10"
}

// The partitions have nothing new all the while, and must not be taken for idle by a query that has yet to read them.
func TestAStartOutlastsARebalanceWhileItsOwnerIsBehind(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 4, env{"USER_SHARE": "1us"})
	k.tickSeconds(0, 2000)
	slow := slowly("v % 2 + 500") + " > 0"
	k.ann.ok("filter", "add", "older", "--sql", fullWindows(slow))
	k.awaitResults(k.ann.output("older"), 1)
	k.ann.ok("filter", "add", "whole", "--sql", fullWindows(slow), "--start", "earliest")
	k.ann.ok("filter", "add", "since", "--sql", fullWindows("true"), "--start", tickEpoch.Add(1500*time.Second).Format(time.DateTime))
	k.addWorker()
	k.awaitValues("older", 0, 2000, 10)
	k.awaitValues("whole", 0, 2000, 10)
	k.awaitValues("since", 1500, 2000, 10)
}

func TestQueriesStartWhereTheyAreTold(t *testing.T) {
	t.Parallel()
	inEveryDeliveryMode(t, func(t *testing.T, settings env) {
		const count = "SELECT count(*) AS v FROM ticks"
		maps.Copy(settings, env{"IDLE_TIMEOUT": "1h"})
		k := newTicks(t, 3, settings)
		k.ann.change("filter", "add", "older", "--sql", count)
		k.tickSeconds(0, 3000)
		k.awaitValues("older", 3000, 3001, 1)

		from := tickEpoch.Add(1000 * time.Second).Format(time.DateTime)
		k.ann.ok("filter", "add", "next", "--sql", "SELECT v FROM ticks", "--start", "latest")
		k.ann.ok("filter", "add", "whole", "--sql", "SELECT v FROM ticks", "--start", "earliest")
		k.ann.ok("filter", "add", "since", "--sql", "SELECT v FROM ticks", "--start", from)
		k.ann.ok("filter", "add", "windows", "--sql", fullWindows("true"), "--start", "earliest")
		k.ann.ok("sql", "--sql", "SET 'auto.offset.reset' = 'earliest'; CREATE TABLE counted AS "+count)
		k.tickSeconds(3000, 3300)
		k.replaceWorker()
		k.tickSeconds(3300, 3600)
		k.awaitValues("whole", 0, 3600, 1)
		k.awaitValues("counted", 3600, 3601, 1)
		k.tickSeconds(3600, 3603) // once these are answered, the cursors of the earlier rounds are stored
		k.awaitValues("whole", 0, 3603, 1)

		// Neither an edit of a filter nor a new worker starts it again. An edited view is built again.
		k.ann.ok("filter", "edit", "whole", "--sql", "SELECT v, k FROM ticks")
		k.ann.ok("filter", "edit", "counted", "--sql", "SELECT count(*) * 2 AS v FROM ticks")
		k.replaceWorker()
		k.tickSeconds(3603, 3900)
		k.awaitRows("SELECT * FROM counted", `{"v":7800}`)
		k.awaitValues("older", 3900, 3901, 1)
		k.awaitValues("next", 3000, 3900, 1)
		k.awaitValues("since", 1000, 3900, 1)
		k.awaitValues("windows", 0, 3890, 10) // the last is still open
		k.await("windows", func(s shownState) bool { return s.Account.Late == 0 })
		edited := only(k.remainingRows(k.ann.output("whole")), func(row gjson.Result) bool { return row.Get("k").Exists() && row.Get("v").Int() < 10 })
		assert.Empty(t, edited)
	})
}

func TestADeclarationGivesItsQueriesAStart(t *testing.T) {
	t.Parallel()
	k := newTicks(t, 2, nil)
	k.tickSeconds(0, 100)
	k.sql(`CREATE OR REPLACE TABLE ticks (k STRING, v INT) WITH ('topic' = '` + k.name + `', 'format' = 'json', 'scan.startup.mode' = 'latest-offset')`)
	k.sql("CREATE STREAM fresh AS SELECT v FROM ticks; CREATE TABLE counted AS SELECT count(*) AS v FROM ticks")
	k.tickSeconds(100, 110) // their timestamps are long past, and must not matter
	k.awaitValues("fresh", 100, 110, 1)
	k.awaitValues("counted", 10, 11, 1)

	live := k.ann.start("sql", "--start", tickEpoch.Add(108*time.Second).Format(time.RFC3339), "--sql", "SELECT v FROM ticks EMIT CHANGES")
	live.await(`{"v":108}`, 1)
	live.await(`{"v":109}`, 1)
	live.stop(os.Interrupt)
	assert.Len(t, lines(live.stdout.String()), 2)

	assert.Contains(t, k.ann.fails(2, "filter", "add", "never", "--sql", "SELECT v FROM ticks", "--start", "2999-01-01"), "in the future")
	_, said := k.ann.exits(0, "filter", "edit", "fresh", "--start", "earliest")
	assert.Contains(t, said, "its new start has no effect")
	_, said = k.ann.exits(0, "filter", "add", "reader", "--sql", "SELECT v FROM counted", "--start", "earliest")
	assert.Contains(t, said, "its start has no effect on counted")

	k.ann.ok("filter", "add", "slow", "--sql", "SELECT "+slowly("v * 100000")+" AS n FROM ticks", "--start", "earliest")
	eventually(t, func() error {
		shown := k.ann.ok("filter", "show", "slow")
		return want(strings.Contains(shown, "it began with earlier records"), "slow to be catching up in %s", shown)
	})
}

func TestAFilterOnASurveyStartsFromTheEarliestAlert(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 2), s.addUser("ann")
	alerts := night(t, "ztf", 12)
	in.process(alerts[:8]...)
	topic := ann.addFilter("all", "ztf", allZTF, "--start", "earliest")
	in.send(alerts[8:]...)
	assert.ElementsMatch(t, each(alerts, idRow), values(s.awaitResults(topic, len(alerts))))
}
