package parse

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
)

func mustParse(t *testing.T, sql string) *Statement {
	t.Helper()
	statements, err := Script(sql)
	require.NoError(t, err)
	require.Len(t, statements, 1)
	return statements[0]
}

func TestEachDialectsSpellingOfASetting(t *testing.T) {
	const noon = "2026-03-01T12:00:00Z"
	for sql, want := range map[string]map[string]string{
		"SET 'auto.offset.reset' = 'EARLIEST'":          {"start": "earliest"},
		"set start = '2026-03-01 12:00:00'":             {"start": noon},
		"SET 'table.local-time-zone' = 'Asia/Shanghai'": {"time_zone": "Asia/Shanghai"},
		"SET 'table.exec.state.ttl' = '5000'":           {"retention": "5000 ms"},
		"SET 'parallelism.default' = '4'":               {"parallelism": "4"},

		"SELECT 1 FROM s WITH ('starting.position' = 'latest') x":                                                                 {"start": "latest"},
		"CREATE STREAM q WITH (dialect = KSQL, booleans = true, time_zone = '-03:00') AS SELECT 1":                                {"dialect": "ksqldb", "booleans": "true", "time_zone": "-03:00"},
		"CREATE STREAM q WITH ('scan.startup.timestamp-millis' = '1772366400000', 'scan.startup.mode' = 'timestamp') AS SELECT 1": {"start": noon},
	} {
		assert.Equal(t, want, mustParse(t, sql).Options.Texts(), sql)
	}
}

func TestADeclarationsOptionsGiveItsMeaning(t *testing.T) {
	for options, want := range map[string]catalog.Meaning{
		"format = 'json'":                          {},
		"VALUE_FORMAT = 'json'":                    {Dialect: catalog.KSQL},
		"'connector' = 'kafka', 'format' = 'json'": {Dialect: catalog.Flink},
		"'connector' = 'kafka', 'format' = 'json', 'properties.bootstrap.servers' = 'k:9092'": {Dialect: catalog.Flink, Strict: true},
		"'connector' = 'kafka', 'format' = 'json', 'dialect' = 'ksqldb'":                      {Dialect: catalog.KSQL, Strict: true},
	} {
		assert.Equal(t, want, mustParse(t, "CREATE TABLE s (a INT) WITH ("+options+")").Declaration.Stream(nil).Meaning, options)
	}
}

func TestColumnTypes(t *testing.T) {
	for typed, want := range map[string]string{
		"ROW<a DECIMAL(5, 2) NOT NULL, b MAP<STRING, ARRAY<DATE>>>": "STRUCT<a DECIMAL(5, 2), b MAP<TEXT, ARRAY<DATE>>>",
		"TIME(3) ARRAY":    "ARRAY<TIME>",
		"DOUBLE PRECISION": "DOUBLE",
		// Stored declarations may have parameters that were never read.
		"VARCHAR(MAX)": "TEXT", "ARRAY<UUID>": "JSON", "DECIMAL(99, 2)": "DECIMAL",
	} {
		stream := mustParse(t, "CREATE STREAM s (c "+typed+") WITH (format = 'json')").Declaration.Stream(nil)
		assert.Equal(t, want, stream.Tables[0].Columns[0].FullType().String(), typed)
	}
}

func TestAlteringADeclarationEditsItsText(t *testing.T) {
	const stored = "CREATE STREAM IF NOT EXISTS s (a INT -- the first\n) COMMENT 'mine' WITH (kafka_topic='t', value_format='JSON', partitions=2)"
	for change, want := range map[string]string{
		"ADD COLUMN b ROW<c INT>, ADD d AS a + 1":    "(a INT, b ROW<c INT>, d AS a + 1 -- the first\n) COMMENT 'mine' WITH (kafka_topic = 't', ",
		"ADD (ts TIMESTAMP, WATERMARK FOR ts AS ts)": "(a INT, ts TIMESTAMP, WATERMARK FOR ts AS ts --",
		"SET ('topic' = 'it''s')":                    "a topic's name has",
		"SET ('topic' = 'u')":                        "WITH (value_format = 'JSON', partitions = 2, 'topic' = 'u')",
		"RESET ('topic.partitions')":                 "WITH (kafka_topic = 't', value_format = 'JSON')",
		"RESET (replicas)":                           "s does not have the option replicas",
		"RESET (format)":                             "value_format is missing",
		"ADD A INT":                                  "two columns named A",
	} {
		altered, err := mustParse(t, "ALTER STREAM s "+change).Alteration.OfDeclaration(stored)
		if err != nil {
			assert.ErrorContains(t, err, want, change)
			continue
		}
		assert.Contains(t, altered.Source.SQL, want, change)
		assert.True(t, altered.Replace && !altered.Lenient)
	}
}

const kinesis = `CREATE OR REPLACE STREAM "mid" (k INT); CREATE OR REPLACE STREAM "out" (k INT);
	CREATE OR REPLACE PUMP "first" AS INSERT INTO "mid" SELECT STREAM k FROM s;
	CREATE OR REPLACE PUMP "second" AS INSERT INTO "out" SELECT STREAM k FROM "mid";`

func TestPumpsAndTheirStreamsAreOneApplication(t *testing.T) {
	statements, err := Script("USE s; " + kinesis + " SHOW STREAMS")
	require.NoError(t, err)
	require.Len(t, statements, 3)
	stored, err := Query(whole(statements[1].Source.SQL))
	require.NoError(t, err)
	assert.Equal(t, Application, stored.Verb)
	assert.Len(t, stored.Body, 4)
	assert.Equal(t, "first", stored.Name)
	assert.True(t, strings.HasPrefix(stored.Source.SQL[stored.NameOffset:], `"first"`))
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "SELECT 1; -- done": true, "SELECT 1": false, "SELECT ';": false, "SELECT a[';'];": true, "SELECT [;": false,
		"BEGIN APPLICATION a SELECT 1;": false, "BEGIN APPLICATION a SELECT 1; END APPLICATION;": true,
		kinesis: true, kinesis[:strings.LastIndexByte(kinesis, '\n')]: false, "CREATE STREAM s (k INT);": true,
	} {
		assert.Equal(t, want, Complete(text), text)
	}
}

func TestMistakesInStatements(t *testing.T) {
	for sql, want := range map[string]string{
		"SET 'pipeline.name' = 'x'":          "there is no setting pipeline.name",
		"SET lateness = '1 minute'":          "belong to a query",
		"SET time_zone = 'Mars/Olympus'":     "is not a time zone",
		"SET start = 'soon'":                 "give earliest, latest or a time",
		"SET parallelism = 17":               "from 1 to 16",
		"ALTER STREAM s RENAME TO t":         "CREATE OR REPLACE",
		"CREATE STREAM s (k INT)":            "expected WITH",
		"INSERT INTO s VALUES (1) LIMIT 1":   "nothing may follow",
		"EXPLAIN EXPLAIN SELECT 1":           "only a query can be explained",
		"CREATE STREAM s WITH (topic = 't')": "must be listed",

		"CREATE VIRTUAL STREAM s (k INT, j AS k + 1)":                                                              "cannot compute a column",
		"CREATE TABLE s (k INT) WITH ('scan.startup.mode' = 'timestamp')":                                          "the time to start from is missing",
		"CREATE TABLE s (k INT) WITH ('scan.startup.mode' = 'latest-offset', 'scan.startup.timestamp-millis' = 1)": "to be 'timestamp'",
		"SELECT 1 FROM a WITH (start = 'latest') JOIN b WITH (start = 'earliest')":                                 "from one start",
	} {
		_, err := Script(sql)
		assert.ErrorContains(t, err, want, sql)
	}
}

// A mistake that the parser does not expect would come out as an internal error.
func TestDamagedStatementsGetAMessage(t *testing.T) {
	var words []string
	scripts := []string{kinesis,
		"ALTER TABLE IF EXISTS s ADD ( c MAP < TEXT , ROW ( a DECIMAL ( 5 , 2 ) ) > , WATERMARK FOR a . b AS a . b - 1 SECOND )",
		"CREATE TABLE s ( a INT PRIMARY KEY , t AS TO_TIMESTAMP_LTZ ( a , 3 ) , u AS a + 1 ) WITH ( format = 'json' , timestamp = 'u' )",
		"BEGIN APPLICATION a INSERT INTO s ( k ) VALUES ( ARRAY [ 1 ] ) ; END APPLICATION ; EXPLAIN a ; SET start = latest ; SHOW FUNCTIONS LIKE 'a'",
		"( SELECT JSON_VALUE ( j , 'p' DEFAULT 1 ON ERROR ) , CAST ( DATE '2026-01-01' AS TEXT ) FROM HOP ( s , SIZE 1 DAY , ADVANCE BY 1 HOUR ) ) UNION VALUES ( 1 )",
		"WITH w AS ( SELECT sum ( a ) OVER ( ROWS 1 PRECEDING ) FROM s MATCH_RECOGNIZE ( PATTERN ( A { 1 , } | ( B ) ? ) ) ) SELECT TRIM ( BOTH FROM a ) EMIT CHANGES",
	}
	for _, script := range scripts {
		_, err := Script(script)
		require.NoError(t, err)
		words = append(words, strings.Fields(script)...)
	}
	r := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		damaged := strings.Fields(scripts[r.IntN(len(scripts))])
		damaged[r.IntN(len(damaged))] = words[r.IntN(len(words))]
		if r.IntN(2) == 0 {
			damaged = damaged[r.IntN(2) : 1+r.IntN(len(damaged))]
		}
		text := strings.Join(damaged, " ")
		_, asScript := Script(text)
		_, asMariaDB := Select(whole(text), catalog.MariaDB)
		for _, err := range []error{asScript, asMariaDB} {
			if err != nil {
				require.NotContains(t, err.Error(), "internal error", text)
			}
		}
	}
}
