package stateful_test

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"
)

// queryPair is a streaming query, and a plain SQLite query over the whole input that must give the same rows.
// In both, $a and $b stand for durations.
type queryPair struct{ streaming, batch string }

// withDurations fills in the $a and $b of a query.
func withDurations(query, a, b string) string {
	return strings.NewReplacer("$a", a, "$b", b).Replace(query)
}

// equivalentQueries are by name. The names and the streaming queries must not change, because frozen state goes with them.
var equivalentQueries = map[string]queryPair{
	"tumble": {
		"SELECT k, timestampdiff(MILLISECOND, 0, TUMBLE_START(ts, $a)) AS w, count(*) AS n, sum(v) AS s, count(DISTINCT v) AS d FROM s GROUP BY k, TUMBLE(ts, $a) HAVING min(v) < 8",
		"SELECT k, t / $a * $a AS w, count(*) AS n, sum(v) AS s, count(DISTINCT v) AS d FROM s GROUP BY k, w HAVING min(v) < 8",
	},
	"hop": {
		"SELECT timestampdiff(MILLISECOND, 0, HOP_START(ts, $a, $b)) AS w, count(v) AS n, max(v) AS m FROM s GROUP BY HOP(ts, $a, $b)",
		"SELECT (t / $a - value) * $a AS w, count(v) AS n, max(v) AS m FROM s, json_each('[0,1,2,3,4,5,6,7,8,9]') WHERE t < w + $b GROUP BY w",
	},
	"session": {
		"SELECT k, min(t) AS w, count(*) AS n FROM s GROUP BY k, SESSION(ts, $a)",
		`SELECT k, min(t) AS w, count(*) AS n FROM (SELECT *, total(opens) OVER (PARTITION BY k ORDER BY t) AS session FROM
			(SELECT *, t - lag(t) OVER (PARTITION BY k ORDER BY t) > $a AS opens FROM s)) GROUP BY k, session`,
	},
	"range": {
		"SELECT id, sum(v) OVER w AS s, min(v) OVER w AS m FROM s WINDOW w AS (PARTITION BY k ORDER BY ts RANGE $b PRECEDING)",
		"SELECT id, sum(v) OVER w AS s, min(v) OVER w AS m FROM s WINDOW w AS (PARTITION BY k ORDER BY t RANGE $b PRECEDING)",
	},
	"rows": {
		"SELECT id, max(v) OVER (PARTITION BY k ROWS 2 PRECEDING) AS m, lag(v) OVER (PARTITION BY k) AS l FROM s",
		"SELECT id, max(v) OVER (PARTITION BY k ORDER BY t ROWS 2 PRECEDING) AS m, lag(v) OVER (PARTITION BY k ORDER BY t) AS l FROM s",
	},
	"outer join": {
		"SELECT x.id AS x, y.id AS y FROM s x FULL JOIN s y ON x.k = y.k AND y.ts BETWEEN x.ts - $a AND x.ts + $b AND x.v < y.v",
		"SELECT x.id AS x, y.id AS y FROM s x FULL JOIN s y ON x.k = y.k AND y.t BETWEEN x.t - $a AND x.t + $b AND x.v < y.v",
	},
	"join, then another key": {
		"SELECT y.v AS v, count(*) AS n FROM s x JOIN s y ON x.k = y.k AND y.ts BETWEEN x.ts AND x.ts + $b GROUP BY y.v EMIT CHANGES",
		"SELECT y.v AS v, count(*) AS n FROM s x JOIN s y ON x.k = y.k AND y.t BETWEEN x.t AND x.t + $b GROUP BY y.v",
	},
	"join, then a window": {
		"SELECT min(x.t) AS w, count(*) AS n FROM s x JOIN s y ON x.k = y.k AND y.ts BETWEEN x.ts AND x.ts + $b GROUP BY TUMBLE(x.ts, $a)",
		"SELECT min(x.t) AS w, count(*) AS n FROM s x JOIN s y ON x.k = y.k AND y.t BETWEEN x.t AND x.t + $b GROUP BY x.t / $a",
	},
	"an aggregate of an aggregate": {
		"SELECT n, count(*) AS c, max(k) AS k FROM (SELECT k, count(v) AS n FROM s GROUP BY k) GROUP BY n HAVING c < 3 EMIT CHANGES",
		"SELECT n, count(*) AS c, max(k) AS k FROM (SELECT k, count(v) AS n FROM s GROUP BY k) GROUP BY n HAVING c < 3",
	},
	"first row": {
		"SELECT k, id FROM (SELECT k, id, row_number() OVER (PARTITION BY k ORDER BY ts) AS n FROM s) WHERE n = 1",
		"SELECT k, id FROM (SELECT k, id, row_number() OVER (PARTITION BY k ORDER BY t) AS n FROM s) WHERE n = 1",
	},
	"top three": {
		"SELECT * FROM (SELECT k, id, row_number() OVER (PARTITION BY k ORDER BY v DESC, id) AS n FROM s) WHERE n <= 3 EMIT CHANGES",
		"SELECT * FROM (SELECT k, id, row_number() OVER (PARTITION BY k ORDER BY v DESC, id) AS n FROM s) WHERE n <= 3",
	},
	"ranks of an aggregate": {
		"SELECT * FROM (SELECT v, rank() OVER (ORDER BY c DESC) AS n FROM (SELECT v, count(*) AS c FROM s GROUP BY v)) WHERE n <= 4 EMIT CHANGES",
		"SELECT * FROM (SELECT v, rank() OVER (ORDER BY c DESC) AS n FROM (SELECT v, count(*) AS c FROM s GROUP BY v)) WHERE n <= 4",
	},
	"regular join": {
		`SELECT x.id AS x, y.v AS y FROM (SELECT k, v, count(*) AS c FROM s GROUP BY k, v) y FULL JOIN s x ON x.v = y.c AND x.k < y.k
			EMIT CHANGES`,
		"SELECT x.id AS x, y.v AS y FROM (SELECT k, v, count(*) AS c FROM s GROUP BY k, v) y FULL JOIN s x ON x.v = y.c AND x.k < y.k",
	},
	"temporal join": {
		`SELECT x.id AS x, y.id AS y FROM s x LEFT JOIN
			(SELECT * FROM (SELECT id, k, v, ts, row_number() OVER (PARTITION BY id ORDER BY ts DESC) AS n FROM s) WHERE n = 1)
			FOR SYSTEM_TIME AS OF x.ts AS y ON x.v = y.v AND x.k < y.k`,
		"SELECT x.id AS x, y.id AS y FROM s x LEFT JOIN s y ON x.v = y.v AND x.k < y.k AND y.t <= x.t",
	},
	"cumulate": {
		`SELECT k, timestampdiff(MILLISECOND, 0, window_end) AS w, count(DISTINCT v) AS n
			FROM TABLE(CUMULATE(TABLE s, DESCRIPTOR(ts), INTERVAL '0.5' SECOND, $b)) GROUP BY k, window_start, window_end`,
		`SELECT k, t / $b * $b + value * 500 AS w, count(DISTINCT v) AS n FROM s, json_each('[1,2,3,4,5,6,7,8,9]')
			WHERE t < w AND value * 500 <= $b GROUP BY k, w`,
	},
	"pattern": {
		`SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES A.id AS a, C.id AS c AFTER MATCH SKIP TO NEXT ROW
			PATTERN (A B C) WITHIN $b DEFINE B AS v > PREV(v), C AS C.v < A.v + B.v)`,
		`SELECT k, a, id AS c FROM (SELECT *, lag(id, 2) OVER w AS a, lag(t, 2) OVER w AS since, lag(v, 2) OVER w AS av, lag(v) OVER w AS bv
			FROM s WINDOW w AS (PARTITION BY k ORDER BY t)) WHERE bv > av AND v < av + bv AND t - since < $b`,
	},
}

// randomEvents returns events with distinct times. They are out of order by less than the watermark's delay, so none is late.
func randomEvents(random *rand.Rand) (events []event) {
	arrival := map[int]int64{}
	for id, t := 0, int64(100_000); id < 120; id++ {
		t += 1 + random.Int64N(1+random.Int64N(900))
		e := event{ID: id, K: random.IntN(4), V: new(random.IntN(10)), T: t}
		if random.IntN(8) == 0 {
			e.V = nil
		}
		events = append(events, e)
		arrival[id] = t + random.Int64N(watermarkDelay)
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(arrival[a.ID], arrival[b.ID]) })
	return events
}

// queryWholeTable runs a query in plain SQLite, on a table s of all the events. It returns the rows as JSON, sorted.
func queryWholeTable(t *testing.T, events []event, query string) (answer []string) {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	defer db.Close()
	all, err := json.Marshal(events)
	require.NoError(t, err)
	const table = `WITH s AS MATERIALIZED (
		SELECT value ->> 'id' AS id, value ->> 'k' AS k, value ->> 'v' AS v, value ->> 't' AS t FROM json_each(?)) `
	rows, err := db.Query(table+query, string(all))
	require.NoError(t, err)
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		cells := make([]any, len(names))
		members := make([]string, len(names))
		for i := range cells {
			cells[i] = new(any)
		}
		require.NoError(t, rows.Scan(cells...))
		for i, cell := range cells {
			text, err := json.Marshal(cell)
			require.NoError(t, err)
			members[i] = fmt.Sprintf("%q:%s", names[i], text)
		}
		answer = append(answer, "{"+strings.Join(members, ",")+"}")
	}
	require.NoError(t, rows.Err())
	slices.Sort(answer)
	return answer
}

// Partitions are read in any order and in batches of any size. Some batches are read again, and the state is restored from checkpoints.
// With every other seed, the state spills to disk.
func TestStreamedResultsEqualOneQueryOverAllInput(t *testing.T) {
	for name, queries := range equivalentQueries {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(6) { // each size of batch, with and without spilling
				random := rand.New(rand.NewPCG(seed, 0))
				events := randomEvents(random)
				partitions := make([][]event, 1+random.IntN(3))
				for _, e := range events {
					i := random.IntN(len(partitions))
					partitions[i] = append(partitions[i], e)
				}
				a := 500 * (1 + random.IntN(4))
				b := a + 500*random.IntN(6)
				interval := func(ms int) string { return fmt.Sprintf("INTERVAL '%.1f' SECOND", float64(ms)/1000) }
				h := newHarness(t, len(partitions), 1<<30, withDurations(queries.streaming, interval(a), interval(b)))
				if seed%2 == 1 {
					h.spillAt(300 * int(seed))
				}
				next := make([]int, len(partitions))
				maxBatch := []int{1, 7, 1000}[seed%3]
				for left := len(events); left > 0; {
					i := random.IntN(len(partitions))
					from := next[i]
					to := min(from+1+random.IntN(maxBatch), len(partitions[i]))
					switch random.IntN(8) {
					case 0:
						from = random.IntN(from + 1)
					case 1:
						h.failOver()
					}
					h.read(i, from, partitions[i][from:to]...)
					left -= to - next[i]
					next[i] = to
				}
				h.end()

				expected := queryWholeTable(t, events, withDurations(queries.batch, fmt.Sprint(a), fmt.Sprint(b)))
				require.NotEmpty(t, expected)
				require.Equal(t, expected, h.rows("q0"), "seed %d", seed)
				require.Empty(t, h.out.Late)
				require.Empty(t, h.out.Failures)
				h.close()
			}
		})
	}
}
