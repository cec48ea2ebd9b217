package offline_test

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"
)

var relationalQueries = flag.Int("relational", 60, "how many random queries TestAnyQueryLeavesSQLitesRows tries")

// relationalSteps each make a table of the columns a, b and c from one or two others, which stand in place of each @.
var relationalSteps = []string{
	"SELECT b AS a, c AS b, a + 1 AS c FROM @ t WHERE a <> 2",
	"SELECT coalesce(a, 0) AS a, b, c % 2 AS c FROM @ t WHERE b IS NULL OR c > 1",
	"SELECT DISTINCT a, b, c % 2 AS c FROM @ t",
	"SELECT a, count(*) AS b, sum(c) AS c FROM @ t GROUP BY a",
	"SELECT b AS a, min(a) AS b, count(DISTINCT c) AS c FROM @ t GROUP BY b HAVING count(*) <> 2",
	"SELECT a, b, max(c) AS c FROM @ t GROUP BY a, b",
	"SELECT x.a, y.b, x.c + y.c AS c FROM @ x JOIN @ y ON x.a = y.a AND x.b = y.c",
	"SELECT x.a, y.b, x.c FROM @ x, @ y WHERE x.b = y.b AND x.c < y.c AND y.a = 1",
	"SELECT x.a, y.b, x.c FROM @ x LEFT JOIN @ y ON x.a = y.b AND x.c = y.c AND x.b > 1",
	"SELECT x.a, x.b, x.c FROM @ x LEFT JOIN @ y ON x.a = y.a AND y.c > 2 WHERE y.a IS NULL",
	"SELECT x.a, y.b, y.c FROM @ x RIGHT JOIN @ y ON x.a = y.a AND x.c = y.b WHERE y.c > 0",
	"SELECT a, x.b, y.c FROM @ x FULL JOIN @ y USING (a, c) WHERE x.b IS NOT 1",
	"SELECT x.a, y.b, z.c FROM @ x JOIN @ y ON x.a = y.a AND x.b = y.b RIGHT JOIN s z ON z.c = y.c AND z.a = x.a WHERE x.c IS NOT 2",
	"SELECT a, b, c FROM @ t UNION ALL SELECT b, c, a FROM @ t",
	"SELECT a, b, c FROM @ t UNION SELECT a, b, 1 FROM @ t",
	"SELECT a, b, c % 2 AS c FROM @ t EXCEPT SELECT a, b, 1 FROM @ t",
	"SELECT a, b, 0 AS c FROM @ t INTERSECT SELECT b, a, 0 FROM @ t",
	"SELECT a, b, c FROM (SELECT *, row_number() OVER (PARTITION BY a ORDER BY b DESC, c) AS n FROM @ t) WHERE n <= 2",
	"SELECT a, b, n AS c FROM (SELECT *, row_number() OVER (PARTITION BY a ORDER BY b DESC) AS n FROM @ t) WHERE n = 1",
	"SELECT a, n AS b, c FROM (SELECT *, rank() OVER (PARTITION BY b ORDER BY c NULLS LAST) AS n FROM @ t) WHERE n < 4",
	"SELECT a, b, c FROM (SELECT *, dense_rank() OVER (ORDER BY c DESC) AS n FROM @ t) WHERE n = 2",
	"SELECT a, b, c FROM (SELECT a, sum(b) AS b, rank() OVER (ORDER BY sum(b) DESC) AS c FROM @ t GROUP BY a) WHERE c <= 3",
	"SELECT a, b, c FROM @ t ORDER BY c DESC, b, a LIMIT 7 OFFSET 1",
	"SELECT a, b, c FROM @ x WHERE b IN (SELECT c FROM @ y WHERE y.a = x.a)",
	"SELECT a, b, c FROM @ x WHERE c = 0 OR NOT EXISTS (SELECT 1 FROM @ y WHERE y.a = x.b AND y.c > 2)",
	"SELECT a, b, (SELECT count(*) + coalesce(max(y.c), 9) FROM @ y WHERE y.a = x.b) AS c FROM @ x",
	"SELECT a, b, c FROM @ x WHERE c >= (SELECT min(b) + 1 FROM @ y)",
}

// relationalQuery returns a random query over the tables s and u. It may read some tables of its WITH clause several times.
func relationalQuery(random *rand.Rand) string {
	tables := []string{"s", "u"}
	var step func(depth int) string
	step = func(depth int) string {
		query := relationalSteps[random.IntN(len(relationalSteps))]
		for strings.Contains(query, "@") {
			table := tables[random.IntN(len(tables))]
			if depth > 0 && random.IntN(2) == 0 {
				table = "(" + step(depth-1) + ")"
			}
			query = strings.Replace(query, "@", table, 1)
		}
		return query
	}
	with := "WITH w AS (" + step(0) + ") "
	tables = append(tables, "w")
	return with + step(2)
}

// When its input ends, a streaming query must be left with the rows that a database gives for all of that input.
func TestAnyQueryLeavesSQLitesRows(t *testing.T) {
	// The SQL runner must be the first to start SQLite, so that it can limit its memory.
	request{stream: "ztf", sql: "SELECT 1 FROM alerts", paths: []string{"../../../testdata/queries/ztf.jsonl"}}.run(t)
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "oracle.db"))
	require.NoError(t, err)
	defer db.Close()
	random := rand.New(rand.NewPCG(1, 2))
	var declarations string
	var inputs []string
	for _, name := range []string{"s", "u"} {
		var records, values []string
		for range 20 {
			var row []any
			for range 3 {
				row = append(row, []string{"null", "0", "1", "1", "2", "2", "3", "4"}[random.IntN(8)])
			}
			records = append(records, fmt.Sprintf(`{"a":%s,"b":%s,"c":%s}`, row...))
			values = append(values, fmt.Sprintf("(%s, %s, %s)", row...))
		}
		path := filepath.Join(t.TempDir(), name+".jsonl")
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(records, "\n")), 0o600))
		inputs = append(inputs, name+"="+path)
		table := "CREATE TABLE " + name + " (a BIGINT, b BIGINT, c BIGINT)"
		declarations += table + " WITH ('connector'='kafka', 'topic'='" + name + "', 'format'='json', 'dialect'='flink');\n"
		_, err := db.ExecContext(t.Context(), table+"; INSERT INTO "+name+" VALUES "+strings.Join(values, ", "))
		require.NoError(t, err)
	}
	for range *relationalQueries {
		query := relationalQuery(random)
		var want string
		oracle := "SELECT coalesce(group_concat(json_object('a', a, 'b', b, 'c', c), ' '), '') FROM (" + query + ")"
		require.NoError(t, db.QueryRowContext(t.Context(), oracle).Scan(&want), query)
		out := request{sql: declarations + query, inputs: inputs, batch: 1 + random.IntN(25), final: true}.run(t)
		require.NoError(t, out.err, query)
		require.Empty(t, out.problems, query)
		require.ElementsMatch(t, strings.Fields(want), out.rows, query)
	}
}
