package bind_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/function"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/sqlite"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

const threeTables = `
	CREATE TABLE p (k INTEGER, a INTEGER, s TEXT); INSERT INTO p VALUES (1, 30, 'b'), (2, 20, 'A'), (2, 10, '7'), (NULL, 5, NULL);
	CREATE TABLE q (k INTEGER, b INTEGER); INSERT INTO q VALUES (2, 1), (3, 2), (3, 7);
	CREATE TABLE r (k INTEGER, b INTEGER, c INTEGER); INSERT INTO r VALUES (3, 2, 9), (4, 0, 8);`

func threeTablesScope() bind.Scope {
	table := func(name string, integers ...string) *catalog.Table {
		t := &catalog.Table{Name: name}
		for _, column := range integers {
			t.Columns = append(t.Columns, catalog.Column{Name: column, Type: value.Integer})
		}
		return t
	}
	p := table("p", "k", "a")
	p.Columns = append(p.Columns, catalog.Column{Name: "s", Type: value.Text})
	stream := &catalog.Stream{Name: "main", Functions: function.With(), Tables: []*catalog.Table{p, table("q", "k", "b"), table("r", "k", "b", "c")}}
	return bind.Scope{Streams: bind.Streams{All: []*catalog.Stream{stream}}}
}

// namings has a query on each line. Some are wrong.
const namings = `SELECT k, a + 1, (s), -a, true, false FROM p
SELECT main.p.a, p.k FROM main.p
SELECT a AS k FROM p WHERE k = 2
SELECT a AS z FROM p WHERE z > 10 ORDER BY -z
SELECT a AS k FROM p ORDER BY k
SELECT a AS k FROM p ORDER BY k + 0, 1
SELECT a AS k, count(*) FROM p GROUP BY k
SELECT k AS z, count(*) AS n FROM p GROUP BY z HAVING n > 1
SELECT k, sum(a) AS a FROM p GROUP BY 1 HAVING a > 10
SELECT 2 AS z, k FROM p GROUP BY z
SELECT 2 AS z, a FROM p ORDER BY +z, a
SELECT * FROM p ORDER BY 3 COLLATE nocase DESC NULLS FIRST
SELECT s FROM p GROUP BY 1 COLLATE nocase ORDER BY s COLLATE nocase
SELECT a FROM p ORDER BY 2
SELECT a FROM p ORDER BY -1
SELECT a FROM p ORDER BY 5000000000, 1.5, true
SELECT a AS z, z + 1 FROM p
SELECT a AS z FROM p WHERE EXISTS (SELECT 1 FROM q WHERE b * 10 = z)
SELECT k, count(*) AS n FROM p GROUP BY k HAVING EXISTS (SELECT 1 FROM q WHERE b = n + 5)
SELECT k, count(*) AS n FROM p GROUP BY k ORDER BY (SELECT -n FROM q), k
SELECT (SELECT max(a)) FROM p
SELECT (SELECT count(*) FROM q WHERE k = p.k AND b < a) FROM p
SELECT (SELECT v FROM (SELECT a + b AS v FROM q)) FROM p
SELECT 1 FROM p, (SELECT a)
SELECT a FROM p LIMIT k
SELECT a FROM p ORDER BY a LIMIT 1, (SELECT 2)
SELECT k FROM p, q
SELECT p.k FROM p AS x
SELECT a, b FROM p AS x, q AS x
SELECT a + 1 AS z, b FROM p JOIN q ON z = b + 4
SELECT a, c FROM p JOIN q ON c = 9 JOIN r
SELECT * FROM p JOIN q USING (k)
SELECT q.*, k FROM p LEFT JOIN q USING (k)
SELECT *, k + 0 FROM p RIGHT JOIN q USING (k)
SELECT p.*, k + 0, p.k + 0 FROM p FULL JOIN q USING (k)
SELECT * FROM p FULL JOIN q USING (k) FULL JOIN r USING (k)
SELECT * FROM p, q JOIN r USING (b)
SELECT * FROM q NATURAL LEFT JOIN r
SELECT * FROM p JOIN q USING (a)
SELECT a, b, c FROM p LEFT JOIN (q JOIN r USING (k, b)) ON a > 20
SELECT x.c, q.b FROM p JOIN (q JOIN r ON q.k = r.k) AS x ON a = 5
SELECT x.a FROM (p) AS x
SELECT 1 FROM (p x JOIN q y ON 1) JOIN r ON 1
SELECT * FROM (SELECT p.k, q.k, r.k, a + 1 FROM p, q, r)
SELECT "k:1" FROM (SELECT p.k, q.k FROM p, q)
SELECT s FROM (SELECT s COLLATE nocase FROM p) WHERE s = 'a'
SELECT * FROM (VALUES (1, 'a'), (2, 'b')) WHERE column1 > 1
VALUES (1), (2, 3)
SELECT rowid + 0, p.oid + 0 FROM p WHERE _rowid_ > 1
SELECT rowid FROM p, q
SELECT * FROM p WHERE rowid = 2
SELECT 1 AS "true" FROM p WHERE true = 1 AND NOT false
SELECT a IS TRUE, a IS NOT FALSE FROM p
SELECT "nothing" FROM p WHERE nope
SELECT a FROM p WHERE s = 7 OR a = '30'
SELECT a FROM p WHERE +s = 7 OR (k, a) IN (SELECT k, b * 20 FROM q)
SELECT k FROM p UNION SELECT b FROM q ORDER BY b DESC
SELECT a + 1 AS z FROM p EXCEPT SELECT b * 3 FROM q ORDER BY b * 3 DESC
SELECT p.k FROM p INTERSECT SELECT k FROM q ORDER BY p.k
SELECT k FROM p UNION SELECT b FROM q ORDER BY a
SELECT k, a FROM p UNION SELECT b FROM q
WITH p AS (SELECT b FROM q) SELECT * FROM p, main.p AS o
WITH x AS (SELECT * FROM y), y (v) AS (SELECT c FROM r), unused AS (SELECT nope) SELECT * FROM x
WITH x (v, w) AS (SELECT c FROM r) SELECT * FROM x
WITH x AS (SELECT 1), x AS (SELECT 2) SELECT * FROM x
WITH x AS (SELECT * FROM x) SELECT * FROM x
WITH RECURSIVE x (i) AS (SELECT 1 UNION ALL SELECT i * 2 FROM x WHERE i < (SELECT max(a) FROM p)) SELECT * FROM x
WITH x (i) AS (VALUES (3) UNION SELECT i - 1 FROM x LIMIT 4) SELECT a FROM p WHERE k IN x
WITH x AS (SELECT b FROM q WHERE k = o.k) SELECT (SELECT count(*) FROM x), (SELECT (SELECT max(b) FROM x) FROM r AS o) FROM p AS o
WITH x AS (SELECT 1 AS v) SELECT (WITH x AS (SELECT 2 AS v) SELECT v FROM x), v FROM x
SELECT * FROM json_each('[1, {"a": 2}]')
SELECT e.json, root, key FROM p, json_tree(json_array(a), '$') AS e
SELECT f.value FROM json_each('[[1, 2]]') AS e, json_each(e.value) AS f
SELECT value FROM json_each WHERE json = '[4]'
SELECT json_object('j', json_array(a)), json_array(j), json_array(j -> 0) FROM (SELECT a, json_array(json_array(a)) AS j FROM p)
SELECT sum(a) OVER w, rank() OVER (v ORDER BY a) FROM p WINDOW v AS (PARTITION BY k), w AS (v ORDER BY a DESC ROWS 1 PRECEDING)
SELECT a AS z, count(*) OVER (ORDER BY 1) FROM p ORDER BY sum(z) OVER (ORDER BY z) DESC
SELECT sum(a) OVER nope FROM p
SELECT group_concat(DISTINCT k ORDER BY k DESC) FILTER (WHERE a > 5), abs(DISTINCT -1), min(1, 2) FROM p
SELECT x.* FROM p
SELECT *`

// answer returns the names and the rows that SQLite gives for a query.
func answer(db *sql.DB, query string) (names, rows []string, err error) {
	result, err := db.Query(query)
	if err != nil {
		return nil, nil, err
	}
	defer result.Close()
	names, _ = result.Columns()
	for result.Next() {
		row := make([]any, len(names))
		cells := make([]any, len(names))
		for i := range row {
			cells[i] = &row[i]
		}
		if err := result.Scan(cells...); err != nil {
			return nil, nil, err
		}
		rows = append(rows, fmt.Sprintf("%#v", row))
	}
	return names, rows, result.Err()
}

// SQLite is given each query both as it was typed and as it is written once it has been bound.
func TestNamesMeanWhatTheyDoInSQLite(t *testing.T) {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.Exec(threeTables)
	require.NoError(t, err)

	for query := range strings.SplitSeq(namings, "\n") {
		wantNames, wantRows, refusal := answer(db, query)
		bound, err := bindText(query, threeTablesScope())
		if refusal != nil {
			assert.Error(t, err, "%s: %v", query, refusal)
			assert.NotContains(t, fmt.Sprint(err), "internal error", query)
			continue
		}
		if !assert.NoError(t, err, query) {
			continue
		}
		written, err := sqlite.Write(bound.Query)
		require.NoError(t, err, query)
		_, rows, err := answer(db, written.SQL)
		assert.NoError(t, err, query)
		assert.Equal(t, wantRows, rows, query)
		for i, column := range bound.Query.Columns() {
			assert.Equal(t, wantNames[i], column.Name, query)
		}
	}
}

func TestAQueryThatDoublesAtEachLevelIsRefused(t *testing.T) {
	aliases, tables := "a", "WITH t0 AS (SELECT a)"
	for i := range 40 {
		aliases = "(SELECT " + aliases + " AS z WHERE z + z)"
		tables += fmt.Sprintf(", t%d AS (SELECT 1 FROM t%d, t%[2]d)", i+1, i)
	}
	for _, value := range []string{aliases, "(" + tables + " SELECT 1 FROM t40)"} {
		_, err := bindText("SELECT "+value+" FROM p", threeTablesScope())
		require.ErrorContains(t, err, "too large")
	}
}

func TestMeaningComesFromTheStreamsThatAreRead(t *testing.T) {
	scope := threeTablesScope()
	scope.All = append(scope.All, sampleStream(t, strictFlink))
	scope.Derived = func(name string) (*bind.DerivedTable, error) {
		if name != "v" {
			return nil, nil
		}
		return &bind.DerivedTable{Name: "v", Columns: []catalog.Column{{Name: "m"}}, Meaning: flink}, nil
	}
	for from, want := range map[string]catalog.Meaning{"t": strictFlink, "v": flink, "db.schema.v, t": strictFlink, "t, p": native} {
		bound, err := bindText("SELECT 1 FROM "+from, scope)
		require.NoError(t, err)
		assert.Equal(t, want, bound.Meaning, from)
	}
	bound, err := bindText("WITH t AS (SELECT n FROM t), p AS (SELECT 1) SELECT n FROM t, p", scope)
	require.NoError(t, err)
	assert.Equal(t, strictFlink, bound.Meaning)

	scope.Meaning = &ksql
	bound, err = bindText("SELECT 1 FROM t", scope)
	require.NoError(t, err)
	assert.Equal(t, ksql, bound.Meaning)
}

func TestColumnsOfStreamingTables(t *testing.T) {
	const pattern = " FROM t MATCH_RECOGNIZE (PARTITION BY name ORDER BY ts MEASURES LAST(up.x) AS peak, count(up.*) AS m PATTERN (up+ down) DEFINE "
	scope := bind.Scope{Streams: bind.Streams{All: []*catalog.Stream{sampleStream(t, native)}}}
	for query, want := range map[string]string{
		"SELECT *" + pattern + "up AS x < PREV(x))":                                                     "name TEXT, peak DOUBLE, m INTEGER",
		"SELECT *" + pattern + "upp AS x < 1)":                                                          "Did you mean up?",
		"SELECT n, window_end, windowend FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY))": "n INTEGER, window_end TIMESTAMP, windowend INTEGER",
		"SELECT window_start, sum(price) s FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)":                "window_start TIMESTAMP, s DECIMAL(38, 2)",
		"SELECT windowstart FROM t":                                                                     "no such column",
		"SELECT STREAM ROWTIME FROM t":                                                                  "ROWTIME TIMESTAMP",
		"SELECT * FROM (SELECT a.n, b.n, b.ROWTIME FROM t a JOIN t b WITHIN 1 DAY ON a.x = b.x)":        "n INTEGER, n0 INTEGER, ROWTIME INTEGER",
	} {
		bound, err := bindText(query, scope)
		if err != nil {
			assert.ErrorContains(t, err, want, query)
			continue
		}
		var columns []string
		for _, c := range bound.Query.Columns() {
			columns = append(columns, c.Name+" "+c.FullType().String())
		}
		assert.Equal(t, want, strings.Join(columns, ", "), query)
	}
}

// An earlier release accepted these mistakes, so stored queries may have them.
func TestHarmlessMistakesInStatefulQueriesOnlyWarn(t *testing.T) {
	scope := threeTablesScope()
	scope.All = append(scope.All, sampleStream(t, native))
	for query, warning := range map[string]string{
		"SELECT TUMBLE_END(tss, INTERVAL '1' DAY) FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)": "no such column: tss",
		"SELECT 1 FROM t JOIN p FOR SYSTEM_TIME AS OF t.proctime ON n = k":                      "latest version",
		"SELECT 1 FROM t JOIN p ON n = k JOIN t AS u ON u.n = k WHERE x > 1":                    "that of the first",
		"SELECT u.ROWTIME FROM t": "no table is called u",
	} {
		bound, err := bindText(query, scope)
		require.NoError(t, err, query)
		assertWarning(t, query, warning, bound.Warnings)
	}
}

func TestExpressionOverOneTable(t *testing.T) {
	stream := sampleStream(t, native)
	rows := tree.TableOf(stream, stream.Tables[0]).Rows
	bindOne := func(text string) (*tree.Expr, error) {
		q, err := parse.Select(diag.Whole("", "SELECT "+text), catalog.Native)
		require.NoError(t, err)
		e, _, err := bind.Expression(q.Arms[0].Items[0].Expr, rows, stream.Functions, bind.Options{})
		return e, err
	}
	e, err := bindOne("price * event.cost")
	require.NoError(t, err)
	assert.Equal(t, "DECIMAL(15, 3)", e.Type.String())
	for text, cause := range map[string]string{"sum(n)": "combines rows", "(SELECT 1)": "subquery", "pricee": "Did you mean price?"} {
		_, err := bindOne(text)
		assert.ErrorContains(t, err, cause)
	}
}
