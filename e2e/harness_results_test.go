//go:build unix

package e2e

import (
	"strconv"
	"syscall"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/infra/bus"
)

// replaceWorker kills the latest worker, and starts another. On `up`, the broker, NATS and the server go with it.
func (s *stack) replaceWorker() {
	s.t.Helper()
	s.workers[len(s.workers)-1].end(syscall.SIGKILL)
	if s.server == nil {
		s.up()
	} else {
		s.addWorker()
	}
}

// remainingRows returns the rows that are left of a topic's results after their updates and deletes, in no order.
// It drops repeats, or in exactly-once mode requires that there are none.
func (s *stack) remainingRows(topic string) (rows []gjson.Result) {
	s.t.Helper()
	type keyed struct {
		change int
		row    []byte
	}
	seen, latest := map[string]bool{}, map[string]keyed{}
	for _, record := range (&rig{stack: s}).readCommitted(topic) {
		header := map[string]string{}
		for _, h := range record.Headers {
			header[h.Key] = string(h.Value)
		}
		id := header[bus.HeaderID]
		require.False(s.t, seen[id] && s.env["DELIVERY"] == exactlyOnce, "%s repeats %s", topic, record.Value)
		change, _ := strconv.Atoi(header["skysieve-change"])
		switch {
		case seen[id]:
		case header["skysieve-op"] == "":
			rows = append(rows, gjson.ParseBytes(record.Value))
		case change > latest[string(record.Key)].change:
			latest[string(record.Key)] = keyed{change, record.Value}
		}
		seen[id] = true
	}
	for _, last := range latest {
		if last.row != nil {
			rows = append(rows, gjson.ParseBytes(last.row))
		}
	}
	return rows
}
