package offline_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/sample"
)

// runNexmark returns the rows that the SELECT of a query leaves, over the published DDL.
func runNexmark(t *testing.T, n sample.Nexmark, name string, batch int) []gjson.Result {
	setup, query := n.Query(t, name)
	sql := n.DDL(t, "unused.invalid:9092") + setup + query
	r := request{sql: sql, inputs: []string{"nexmark=" + n.EventsFile()}, batch: batch, final: true, envelope: true}
	var rows []gjson.Result
	for _, line := range r.mustRun(t) {
		rows = append(rows, gjson.Get(line, "row"))
	}
	return rows
}

func TestNexmarkLeavesFlinksRows(t *testing.T) {
	n := sample.FindNexmark(t)
	for query, want := range n.FlinksRows(t) {
		t.Run(query, func(t *testing.T) {
			for _, batch := range []int{97, 1000} {
				require.Equal(t, want, sample.ByPosition(t, runNexmark(t, n, query, batch)), "at batch size %d", batch)
			}
		})
	}
}

func TestNexmarksOtherQueriesRun(t *testing.T) {
	n := sample.FindNexmark(t)
	bids, triples := n.Counts(t)
	require.Equal(t, bids, sample.SumBids(runNexmark(t, n, "q12", 1000)), "q12 counts each bid once")
	require.Len(t, runNexmark(t, n, "q23", 1000), triples)
}
