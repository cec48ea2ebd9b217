package offline_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// nexmark is the folder that has Nexmark's published queries, some events, and the rows that Flink leaves for them.
type nexmark string

func findNexmark(t *testing.T) nexmark {
	shared := os.Getenv("SKYSIEVE_TEST_SHARED")
	if shared == "" {
		t.Skip("SKYSIEVE_TEST_SHARED is not set")
	}
	return nexmark(filepath.Join(shared, "nexmark"))
}

func (n nexmark) read(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(string(n), name))
	require.NoError(t, err)
	return string(text)
}

// nexmarkSink matches the declaration of a query's sink, and the words that insert into it.
var nexmarkSink = regexp.MustCompile(`CREATE TABLE nexmark_q\d+[^;]*;|INSERT INTO nexmark_q\d+`)

// run returns the rows that the SELECT of a query leaves, over the published DDL.
func (n nexmark) run(t *testing.T, query string, batch int) []gjson.Result {
	ddl := n.read(t, "queries/ddl_kafka.sql") + n.read(t, "queries/ddl_views.sql")
	ddl = strings.NewReplacer("${NEXMARK_TABLE}", "kafka", "${BOOTSTRAP_SERVERS}", "unused.invalid:9092").Replace(ddl)
	sql := ddl + nexmarkSink.ReplaceAllString(n.read(t, "queries/"+query+".sql"), "")
	r := request{sql: sql, inputs: []string{"nexmark=" + filepath.Join(string(n), "events.jsonl")}, batch: batch, final: true, envelope: true}
	var rows []gjson.Result
	for _, line := range r.mustRun(t) {
		rows = append(rows, gjson.Get(line, "row"))
	}
	return rows
}

// byPosition returns the values of each row as a JSON array, in sorted order.
func byPosition(t *testing.T, rows []gjson.Result) (arrays []string) {
	for _, row := range rows {
		var values []any
		row.ForEach(func(_, v gjson.Result) bool {
			values = append(values, v.Value())
			return true
		})
		array, err := json.Marshal(values)
		require.NoError(t, err)
		arrays = append(arrays, string(array))
	}
	slices.Sort(arrays)
	return arrays
}

// winningBids keeps the row of q9 that has the highest price for each auction. The query gives one row for an auction.
// But Flink updates that row with no retraction before it, so its record also has the rows that were outbid later.
func winningBids(rows []gjson.Result) []gjson.Result {
	const auction, price = "0", "12"
	best := map[int64]gjson.Result{}
	for _, row := range rows {
		if id := row.Get(auction).Int(); row.Get(price).Int() > best[id].Get(price).Int() {
			best[id] = row
		}
	}
	return slices.Collect(maps.Values(best))
}

func TestNexmarkLeavesFlinksRows(t *testing.T) {
	n := findNexmark(t)
	recorded := slices.Collect(strings.Lines(n.read(t, "flink-rows.jsonl")))
	require.Len(t, recorded, 19)
	for _, line := range recorded {
		query := gjson.Get(line, "query").Str
		t.Run(query, func(t *testing.T) {
			rows := gjson.Get(line, "rows").Array()
			if query == "q9" {
				rows = winningBids(rows)
			}
			want := byPosition(t, rows)
			require.NotEmpty(t, want)
			for _, batch := range []int{97, 1000} {
				require.Equal(t, want, byPosition(t, n.run(t, query, batch)), "at batch size %d", batch)
			}
		})
	}
}

// Flink has no recorded rows for these two, so the test counts the events itself.
func TestNexmarksOtherQueriesRun(t *testing.T) {
	n := findNexmark(t)
	people, auctions, bids := map[int64]int{}, map[int64]int{}, map[int64]int{}
	for line := range strings.Lines(n.read(t, "events.jsonl")) {
		kind := gjson.Get(line, "event_type").Int()
		person := gjson.Get(line, []string{"person.id", "auction.seller", "bid.bidder"}[kind]).Int()
		[]map[int64]int{people, auctions, bids}[kind][person]++
	}

	counted := map[int64]int{}
	for _, row := range n.run(t, "q12", 1000) {
		counted[row.Get("bidder").Int()] += int(row.Get("bid_count").Int())
	}
	require.Equal(t, bids, counted, "q12 counts each bid once")

	triples := 0
	for person, count := range bids {
		triples += count * people[person] * auctions[person]
	}
	require.Positive(t, triples)
	require.Len(t, n.run(t, "q23", 1000), triples)
}
