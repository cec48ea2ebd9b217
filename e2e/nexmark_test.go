//go:build unix

package e2e

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	shared "github.com/skysieve/skysieve/internal/data/sample"
)

// nexmarkEnd is in none of Nexmark's views, but its time closes all windows. Idleness would do that too, but only after a wait,
// and a worker that was slow to come back from a kill would then find the next events late.
const nexmarkEnd = `{"event_type": 3, "bid": {"dateTime": "2026-03-02 01:00:00.000"}}`

// Half of the queries are stored before the first event. The others begin with the earliest record, as the DDL says.
func TestNexmarkThroughKafkaWithKills(t *testing.T) {
	t.Parallel()
	n := shared.FindNexmark(t)
	recorded := n.FlinksRows(t)
	names := append(slices.Sorted(maps.Keys(recorded)), "q12", "q23")
	parallelism := map[string]int{"q3": 2, "q4": 3, "q5": 2, "q9": 2, "q11": 3, "q16": 2, "q17": 4, "q19": 2, "q20": 3}

	inEveryDeliveryMode(t, func(t *testing.T, settings env) {
		maps.Copy(settings, env{"STREAM_TOPICS": "nexmark_.*", "IDLE_TIMEOUT": "1h"})
		maps.Copy(settings, env{"STATE_BYTES": "50000", "STATE_DISK_BYTES": "100000000", "STATE_DIR": t.TempDir()})
		s := newStack(t, settings)
		in, ann := s.newInput("nexmark", "all", 2), s.addUser("ann")
		ann.change("sql", "--sql", strings.Replace(n.DDL(t, s.env["KAFKA_BROKERS"]), "'topic' = 'nexmark'", "'topic' = '"+in.name+"'", 1))
		storeHalf := func(first int) {
			for i := first; i < len(names); i += 2 {
				setup, query := n.Query(t, names[i])
				if setup != "" {
					ann.ok("sql", "--sql", setup)
				}
				ann.ok("filter", "add", names[i], "--sql", query, "--parallelism", strconv.Itoa(max(parallelism[names[i]], 1)))
			}
		}
		arrived := time.Now().Add(-time.Hour) // q12 goes by these times
		events := each(n.Events(t), func(event string) *kgo.Record {
			arrived = arrived.Add(50 * time.Millisecond)
			return &kgo.Record{Value: []byte(event), Timestamp: arrived}
		})

		storeHalf(0)
		in.produce(events[:500]...)
		s.awaitResults(ann.output("q0"), 1)
		s.replaceWorker()
		in.produce(events[500:1000]...)
		storeHalf(1)
		s.replaceWorker()
		in.produce(events[1000:]...)
		s.awaitResults(ann.output("q5"), 1)
		s.replaceWorker()
		for range 2 * in.partitions { // one record alone does not move a partition's time so far
			events = append(events, &kgo.Record{Value: []byte(nexmarkEnd)})
		}
		in.produce(events[len(events)-int(2*in.partitions):]...)

		for name, flinks := range recorded {
			eventually(t, func() error {
				rows := shared.ByPosition(t, s.remainingRows(ann.output(name)))
				surplus := only(rows, func(row string) bool { return !slices.Contains(flinks, row) })
				return want(slices.Equal(rows, flinks), "%s to have Flink's %d rows, and not %d, with %.3q", name, len(flinks), len(rows), surplus)
			})
		}
		bids, triples := n.Counts(t)
		eventually(t, func() error {
			return want(maps.Equal(bids, shared.SumBids(s.remainingRows(ann.output("q12")))), "q12 to count each bid once")
		})
		eventually(t, func() error {
			rows := s.remainingRows(ann.output("q23"))
			return want(len(rows) == triples, "q23 to have %d rows, and not %d", triples, len(rows))
		})
		eventually(t, func() error {
			return want(metric(t, s.workers[len(s.workers)-1].url, "skysieve_state_disk_bytes") > 0, "some state to be on disk")
		})
		assert.Contains(t, ann.ok("sql", "--sql", "EXPLAIN q17"), "run in 4 shards")
	})
}
