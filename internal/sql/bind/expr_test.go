package bind_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/bind"
)

func TestValuesFromJSONCompareAsTheyRead(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"j->'score' > 0.9", "0", ""},
		{"0.9 < j->'score'", "0", ""},
		{"j->'score' BETWEEN 0.1 AND 0.3", "1", ""},
		{"j->'score' IN (0.2, 1)", "1", ""},
		{"j->'class' = 'SN'", "1", ""},
		{`j->'class' = '"SN"'`, "1", ""},
		{"j->'class' IN ('AGN', 'SN')", "1", ""},
		{"CASE j->'class' WHEN 'SN' THEN 1 ELSE 0 END", "1", ""},
		{"j->'flag' = TRUE", "1", ""},
		{"iif(j->'flag', 1, 0)", "1", ""},
		{"j->'text' * 4", "1", ""},
		{"j->'class' LIKE 'S%'", "0", "Write ->>"},
		{"j->'score' < j->>'text'", "1", "Write ->>"},
		{"j->>'text' > 0.9", "0", ""},
		{"j->>'text' = 0.25", "1", ""},
		{"json_extract(j, '$.text') < 0.9", "1", ""},
		{"coalesce(j->>'text', 0) > 0.9", "0", ""},
		{"j->text > 0.9", "0", ""},
		{"j->>'class' > 0.9", "null", ""},
		{"j->>'class' <> 0.9", "1", ""},
		{"0.1 IN (SELECT 7 UNION SELECT value FROM json_each(j, '$.list'))", "1", ""},
		{"j->>'text' IN (SELECT 0.25)", "1", ""},
		{"(SELECT count(*) FROM json_each(j, '$.list') WHERE value > 1)", "1", ""},
		{"(SELECT s > 0.9 FROM (SELECT j->>'text' AS s))", "0", ""},
		{"(SELECT s > 0.9 FROM (SELECT j->'score' AS s))", "0", ""},
		{"(SELECT max(j->'score') FROM (SELECT j))", "0.2", "Write ->>"},
		{"flags['a.b'] < 10", "1", ""},
		{"j->>'score' > '0.1'", "0", "leave out the quotes"},
		{"abs(x) > '5'", "1", ""},
		{"4 IN (VALUES (n), (big))", "1", ""},
		{"(SELECT count(*) FROM (VALUES (n)" + strings.Repeat(", (1)", 1000) + "))", "1001", ""},
		{"price > '4.5'", "1", ""},
		{"name > 3", "0", "name is text"},
		{"x = NULL", "null", "IS NULL"},
		{"1 < n < 2", "1", "BETWEEN"},
		{"(1 < n) < 2", "1", ""},
	})
}

func TestTimesCompareInAnySpelling(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"ts + INTERVAL '1' HOUR > '2026-03-01T00:00:00'", "1", ""},
		{"coalesce(ts, at) = '2026-03-01T06:00+02:00'", "1", ""},
		{"'2026/03/01' < max(ts, at)", "1", ""},
		{"max(ts, at) BETWEEN '2026-03-01T03:00Z' AND '2026-03-01T05:00Z'", "1", ""},
		{"datetime(ts) > '2026-03-01T00:00:00'", "1", ""},
		{"datetime(ts) = ts", "1", ""},
		{"date(ts) >= '2026-03-01T00:00:00'", "1", ""},
		{"day = '2026/03/01'", "1", ""},
		{"day < ts", "1", ""},
		{"(SELECT count(*) FROM (SELECT day AS k) JOIN (SELECT CAST(day AS TIMESTAMP) AS k) USING (k))", "1", ""},
		{"ts IN (SELECT '2026-03-01T04:00Z')", "1", ""},
		{"day IN (VALUES ('2026-02-28'), ('2026/03/01'))", "1", ""},
		{"(n, ts) > (3, '2026-03-01T03:00Z')", "1", ""},
		{"(day, j->>'text') IN (('2026/03/01', 0.25), (day, 1))", "1", ""},
		{"clock = '23:30'", "1", ""},
		{"ts > '2026-02'", "1", ""},
		{"ts > '03/15/2026'", "1", "with the year first"},
		{"(SELECT ts, n) = (ts, 3)", "1", ""},
		{"ROWTIME < ts", "1", ""},
		{"ROWTIME + INTERVAL '1' DAY < '2026-03-01'", "1", ""},
	})
}

func TestArithmeticOnTimes(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"ts - INTERVAL '5' HOUR", `"2026-02-28 23:00:00.000"`, ""},
		{"INTERVAL '1' DAY + ts", `"2026-03-02 04:00:00.000"`, ""},
		{"ts + n * INTERVAL '1' MINUTE", `"2026-03-01 04:03:00.000"`, ""},
		{"ts - INTERVAL '1' HOUR * 1.5", `"2026-03-01 02:30:00.000"`, ""},
		{"ts + (INTERVAL '1' HOUR - INTERVAL '1' SECOND)", `"2026-03-01 04:59:59.000"`, ""},
		{"ts - INTERVAL '1' MONTH", `"2026-02-01 04:00:00.000"`, ""},
		{"2461100.5 + INTERVAL '12' HOUR", "2461101", ""},
		{"clock + INTERVAL '1' HOUR", `"00:30:00"`, ""},
		{"FLOOR(ts TO DAY)", `"2026-03-01 00:00:00.000"`, ""},
		{"INTERVAL '1' YEAR", "error: vary in length", ""},
		{"ts - 1", "2025", "only its year"},
	})
	chile, err := time.LoadLocation("America/Santiago") // three hours behind UTC in March
	require.NoError(t, err)
	check(t, native, bind.Options{Zone: chile}, []example{
		{"CAST(at AS DATE)", `"2026-02-28"`, ""},
		{"CAST(at AS TIMESTAMP)", `"2026-02-28 23:00:00.000"`, ""},
		{"CAST(ts AS TIMESTAMP_LTZ)", `"2026-03-01 07:00:00.000"`, ""},
		{"CAST('2026-03-01T04:00Z' AS TIMESTAMP_LTZ)", `"2026-03-01 04:00:00.000"`, ""},
		{"CAST(ts AS DATE)", `"2026-03-01"`, ""},
	})
}

func TestCasts(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"CAST(word AS DOUBLE)", "null", ""},
		{"CAST('' AS INT)", "null", ""},
		{"CAST(word AS DECIMAL(4, 1))", "null", ""},
		{"CAST(word AS UNSIGNED INT)", "null", ""},
		{"CAST(name AS INT)", "2026", ""},
		{"TRY_CAST(name AS INT)", "null", ""},
		{"CAST(' 18.2 ' AS DOUBLE)", "18.2", ""},
		{"CAST('1e3' AS INT)", "1000", ""},
		{"CAST(j->'text' AS REAL)", "0.25", ""},
		{"CAST(x AS INT)", "18", ""},
		{"CAST(ts AS BIGINT)", "2026", "TIMESTAMPDIFF"},
		{"CAST(datetime(ts) AS REAL)", "2026", "unix_timestamp"},
		{"CAST(n AS NUMBER)", "3", "takes this type to mean a number"},
		{"CAST(n AS STRING)", `"3"`, ""},
		{"CAST(ok AS STRING)", `"1"`, ""},
		{"CAST('TRUE' AS BOOLEAN)", "true", ""},
		{"CAST(n AS BOOLEAN)", "true", ""},
		{"CAST(word AS BOOLEAN)", "null", ""},
		{"CAST('a' AS BYTES)", `"YQ=="`, ""},
		{"CAST('2026-03-01T04:00Z' AS TIMESTAMP)", `"2026-03-01 04:00:00.000"`, ""},
		{"CAST(word AS TIMESTAMP)", "error: a time is", ""},
		{"TRY_CAST(word AS TIMESTAMP)", "null", ""},
		{"CAST(ts AS TIME)", `"04:00:00"`, ""},
		{"CAST('[1, 2]' AS ARRAY<STRING>)[2]", `"2"`, ""},
		{"CAST(event->inner AS ROW<m INT>).m", "7", ""},
	})
	check(t, flink, bind.Options{}, []example{
		{"CAST(name AS INT)", "null", ""},
		{"CAST(ok AS STRING)", `"1"`, "'dialect' = 'flink'"},
	})
	check(t, strictFlink, bind.Options{}, []example{
		{"CAST(n > 1 AS STRING)", `"TRUE"`, ""},
		{"CAST(1 / 3e0 AS FLOAT)", "0.33333334", ""},
	})
}

func TestDecimalsAreExact(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"CAST(n AS DECIMAL(10, 2)) / big", "0.75", ""},
		{"CAST(n AS NUMERIC) / big", "0.75", ""},
		{"CAST(x AS DECIMAL(4, 1))", "18.4", ""},
		{"CAST(f AS DECIMAL(4, 1))", "0.4", ""},
		{"CAST(-2.5 AS DECIMAL(4, 0))", "-3", ""},
		{"CAST(x AS DECIMAL(2, 1))", "18.4", ""},
		{"price / 2", "2.5", ""},
		{"price / 3", "1.6666666666667", ""},
		{"min(price / 7 / big, 1) < 0.2", "1", ""},
		{"max(-id, 1.5)", "1.5", ""},
		{"abs(-id)", "99999999999999999999", ""},
		{"json_array(id, price)", "[99999999999999999999,5]", ""},
		{"price < 10 AND price = 5 AND price IN (5.0) AND price < x", "1", ""},
		{"price / 0", "null", ""},
		{"price * 0.1 + 0.2 = 0.7", "1", ""},
		{"price % 1.5", "0.5", ""},
		{"price * 1e-1", "0.5", ""},
		{"coalesce(price, 0.0) / 2", "2.5", ""},
		{"coalesce(price, x) / 2", "2.5", ""},
		{"CASE WHEN ok THEN price ELSE x END / 2", "2.5", ""},
		{"floor(price) / 2", "2.5", ""},
		{"'$' || price", `"$5.00"`, ""},
		{"id + 2", "100000000000000000001", ""},
		{"-id", "-99999999999999999999", ""},
		{"id * id", "error: 38 digits", ""},
		{"id = 99999999999999999999", "1", ""},
		{"id = 99999999999999999998", "0", ""},
		{"id < 100000000000000000000", "1", ""},
		{"-id BETWEEN -100000000000000000000 AND -5", "1", ""},
		{"id < 1e30", "1", ""},
		{
			"(SELECT group_concat(d, ' ') FROM (SELECT id AS d FROM (SELECT id UNION ALL SELECT id + 1 UNION ALL SELECT -id UNION ALL SELECT 7) ORDER BY d))",
			`"-99999999999999999999 7 99999999999999999999 100000000000000000000"`, "",
		},
	})
	check(t, flink, bind.Options{}, []example{
		{"CAST(x AS DECIMAL(2, 1))", "null", ""},
		{"0.1 * n", "0.30000000000000004", "'dialect' = 'flink'"},
	})
	check(t, strictFlink, bind.Options{}, []example{
		{"0.1 * n", "0.3", ""},
		{"n / 2", "1", ""},
		{"n / 2.0", "1.5", ""},
		{"x % 2.0 < 0.44", "1", ""},
		{"CAST(x AS DECIMAL)", "18", ""},
	})
}

func TestOperatorsOnText(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"'SN ' + name", `"SN 2026a"`, ""},
		{"name + '-' + word", `"2026a-n/a"`, ""},
		{"'5' + 3", "8", ""},
		{"name + word", "2026", "write ||"},
		{"word * 2", "0", "counts as 0"},
	})
	check(t, ksql, bind.Options{}, []example{{"name + word", `"2026an/a"`, ""}})
}

func TestFieldsAndSubscripts(t *testing.T) {
	check(t, ksql, bind.Options{}, []example{
		{"-a[1]", "-4", ""},
		{"a[n - 1] * 2", "10", ""},
		{"a[-1]", "5", ""},
		{"a[3]", "null", ""},
		{"a[0]", "error: a subscript is a number from 1", ""},
		{"'band ' || bands[2]", `"band r"`, ""},
		{"flags['seen'] IS 'false'", "1", ""},
		{"flags['Seen']", `"x"`, ""},
		{"flags['SEEN']", "null", ""},
		{"events[1]['dt']", "1.5", ""},
		{"events[1]->pos->ra", "17.5", ""},
		{"events[1].pos.ra", "17.5", ""},
		{"events[1].good", "true", ""},
		{"events[1].pos", `{"RA": 17.5}`, ""},
		{"events[2].pos.ra", "null", ""},
		{"events[1].pos.rb", "error: pos has no field rb", ""},
		{"event->skymap", `"U0lNUExFICA9"`, ""},
		{"t.event.inner.n", "7", ""},
		{"event.cost", "1.3", ""},
		{"(SELECT e.inner.n FROM (SELECT event AS e))", "7", ""},
		{"(SELECT e->m FROM (SELECT event AS e))", "null", "e has no field m"},
		{"j['list'][1]", "5", ""},
		{"(SELECT json(j)->p FROM (SELECT '$.score' AS p))", "0.2", ""},
		{"SELECT event->inner->n, a[1], event.inner.* , 1 AS m FROM t", "error: two selected columns are named n", ""},
		{"SELECT events[1].DT, a[1], event.inner.* FROM t", `{"DT":1.5,"a[1]":4,"n":7}`, ""},
	})
	check(t, flink, bind.Options{}, []example{{"a[-1]", "null", ""}})
}

func TestUnnestAndExplode(t *testing.T) {
	check(t, native, bind.Options{}, []example{
		{"SELECT band FROM t CROSS JOIN UNNEST(bands) AS u (band)", `{"band":"g"} {"band":"r"} {"band":null}`, ""},
		{"SELECT u.* FROM t, UNNEST(a) WITH ORDINALITY AS u (v, i)", `{"v":4,"i":1} {"v":5,"i":2}`, ""},
		{"SELECT e FROM t, UNNEST(a) AS e WHERE e > 4", `{"e":5}`, ""},
		{"SELECT dt, pos.ra, good FROM t, UNNEST(events) u", `{"dt":1.5,"ra":17.5,"good":true} {"dt":2,"ra":null,"good":null}`, ""},
		{"SELECT e.dt FROM t, UNNEST(events) AS u (e)", `{"dt":1.5} {"dt":2}`, ""},
		{"SELECT k, v FROM t, UNNEST(flags) AS u (k, v) WHERE k <> 'Seen'", `{"k":"seen","v":"false"} {"k":"a.b","v":"7"}`, ""},
		{"SELECT n, v FROM t LEFT JOIN UNNEST(a) AS u (v) ON v > 9", `{"n":3,"v":null}`, ""},
		{"SELECT v FROM t, UNNEST(n) AS u (v)", "error: only an ARRAY or a MAP has elements", ""},
		{"SELECT v FROM t, UNNEST(a) AS u (v, w)", "error: has 1 values for 2 columns", ""},
		{"SELECT n, EXPLODE(a) * 2 AS v FROM t", `{"n":3,"v":8} {"n":3,"v":10}`, ""},
		{"SELECT EXPLODE(events)->dt FROM t", `{"dt":1.5} {"dt":2}`, ""},
		{"SELECT EXPLODE(a) v, EXPLODE(bands) b FROM t", `{"v":4,"b":"g"} {"v":5,"b":"r"} {"v":null,"b":null}`, ""},
		{"SELECT n FROM t WHERE EXPLODE(a) > 1", "error: only be in the select list", ""},
	})
}

func TestTruthValues(t *testing.T) {
	const sql = "SELECT ok, n > 1 a, TRUE b, name LIKE 'x' c, (n > 1) + 1 d, json_valid(j) e FROM t"
	check(t, native, bind.Options{}, []example{{sql, `{"ok":true,"a":1,"b":1,"c":0,"d":2,"e":1}`, ""}})
	check(t, native, bind.Options{Booleans: true}, []example{
		{sql, `{"ok":true,"a":true,"b":true,"c":false,"d":2,"e":true}`, ""},
		{"coalesce(ok, FALSE)", "true", ""},
		{"(SELECT CASE WHEN n > 5 THEN TRUE ELSE x IS NULL END)", "false", ""},
	})
}
