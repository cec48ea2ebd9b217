package offline_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A field's zero point changes at 00:10 and 00:20. Sighting 3 arrives out of order, and sighting 4 is of a field that has none.
const (
	zeroPoints = `{"field":1,"zp":25.9,"ts":"2026-03-01 00:00:00"}
{"field":1,"zp":26.1,"ts":"2026-03-01 00:10:00"}
{"field":1,"zp":26.2,"ts":"2026-03-01 00:20:00"}`
	fieldSightings = `{"id":1,"field":1,"ts":"2026-03-01 00:05:00"}
{"id":2,"field":1,"ts":"2026-03-01 00:10:00"}
{"id":3,"field":1,"ts":"2026-03-01 00:09:59"}
{"id":4,"field":2,"ts":"2026-03-01 00:15:00"}
{"id":5,"field":1,"ts":"2026-03-01 00:25:00"}`

	watermarked   = ", WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE"
	joinedStreams = `
		CREATE TABLE seen (id INT, field INT, ts TIMESTAMP(3)` + watermarked + `) WITH ('connector'='kafka', 'topic'='seen', 'format'='json');
		CREATE TABLE zps (field INT, zp DOUBLE, ts TIMESTAMP(3), PRIMARY KEY (field) NOT ENFORCED @)
			WITH ('connector'='upsert-kafka', 'topic'='zps', 'key.format'='json', 'value.format'='json');`
)

func TestJoinsToAChangelog(t *testing.T) {
	var inputs []string
	for _, topic := range [][2]string{{"zps", zeroPoints}, {"seen", fieldSightings}} {
		path := filepath.Join(t.TempDir(), topic[0]+".jsonl")
		require.NoError(t, os.WriteFile(path, []byte(topic[1]), 0o600))
		inputs = append(inputs, topic[0]+"="+path)
	}
	for name, c := range map[string]struct {
		watermark, sql, rows, warning string
	}{
		"each row sees the version of its time": {
			watermark: watermarked,
			sql:       "SELECT id, zp FROM seen s LEFT JOIN zps FOR SYSTEM_TIME AS OF s.ts AS z ON s.field = z.field",
			rows:      `{"id":1,"zp":25.9} {"id":2,"zp":26.1} {"id":3,"zp":25.9} {"id":4,"zp":null} {"id":5,"zp":26.2}`,
		},
		"a condition does not bring an older version back": {
			watermark: watermarked,
			sql:       "SELECT id FROM seen s JOIN zps FOR SYSTEM_TIME AS OF s.ts AS z ON s.field = z.field AND z.zp < 26.05",
			rows:      `{"id":1} {"id":3}`,
		},
		"a changelog with no event time has only its latest rows": {
			sql:     "SELECT id, zp FROM seen s JOIN zps FOR SYSTEM_TIME AS OF s.ts AS z ON s.field = z.field WHERE id = 1",
			rows:    `{"id":1,"zp":26.2}`,
			warning: "z has no event time",
		},
		"processing time asks for the latest row": {
			sql:  "SELECT id, zp FROM seen s JOIN zps FOR SYSTEM_TIME AS OF PROCTIME() AS z ON s.field = z.field WHERE id = 1",
			rows: `{"id":1,"zp":26.2}`,
		},
		"a plain join keeps its released meaning, and says so": {
			sql:     "SELECT id, zp FROM seen s JOIN zps z ON s.field = z.field WHERE id = 1",
			rows:    `{"id":1,"zp":26.2}`,
			warning: "a later change does not revise the result",
		},
		"with Flink's meaning, later changes revise it": {
			watermark: watermarked,
			sql:       "CREATE TABLE v WITH ('dialect'='flink') AS SELECT id, zp FROM seen s JOIN zps z ON s.field = z.field WHERE id < 3",
			rows:      `{"id":1,"zp":26.2} {"id":2,"zp":26.2}`,
		},
		"so they do if the changelog comes first": {
			watermark: watermarked,
			sql:       "SELECT id, zp FROM zps z RIGHT JOIN seen s ON s.field = z.field WHERE id IN (1, 4)",
			rows:      `{"id":1,"zp":26.2} {"id":4,"zp":null}`,
		},
		"IN looks at the latest rows, and gives a stream": {
			sql:  "CREATE STREAM v WITH ('dialect'='native') AS SELECT id FROM seen WHERE id > 3 AND field IN (SELECT field FROM zps)",
			rows: `{"id":5}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, batch := range []int{1, 1000} {
				sql := strings.Replace(joinedStreams, "@", c.watermark, 1) + c.sql
				out := request{sql: sql, inputs: inputs, batch: batch, final: true}.run(t)
				require.NoError(t, out.err)
				require.Empty(t, out.problems)
				require.ElementsMatch(t, strings.Fields(c.rows), out.rows)
				require.Equal(t, c.warning != "", out.warnings != nil, out.warnings)
				require.Contains(t, strings.Join(out.warnings, "\n"), c.warning)
			}
		})
	}
}

func TestTemporalJoinToAChangelogWhoseTimeCountsSeconds(t *testing.T) {
	var inputs []string
	for _, topic := range [][2]string{
		{"zps", `{"field":1,"zp":25.9,"ts":1772323200}` + "\n" + `{"field":1,"zp":26.1,"ts":1772323260}`},
		{"seen", `{"id":1,"field":1,"ts":1772323259}` + "\n" + `{"id":2,"field":1,"ts":1772323260}`},
	} {
		path := filepath.Join(t.TempDir(), topic[0]+".jsonl")
		require.NoError(t, os.WriteFile(path, []byte(topic[1]), 0o600))
		inputs = append(inputs, topic[0]+"="+path)
	}
	const options = "WITH (format = 'json', timestamp = 'ts', timestamp_format = 'seconds');"
	out := request{inputs: inputs, sql: `
		CREATE STREAM seen (id INT, field INT, ts BIGINT) ` + options + `
		CREATE CHANGELOG zps (field INT PRIMARY KEY, zp DOUBLE, ts BIGINT) ` + options + `
		SELECT id, zp FROM seen s JOIN zps FOR SYSTEM_TIME AS OF s.ts AS z ON s.field = z.field`}.run(t)
	require.NoError(t, out.err)
	require.Empty(t, out.warnings)
	require.Equal(t, []string{`{"id":1,"zp":25.9}`, `{"id":2,"zp":26.1}`}, out.rows)
}
