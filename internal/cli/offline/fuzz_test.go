package offline_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/service/diagnose"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/store/source"
)

// showsABug matches the message of a panic, and SQLite's errors about the text that the compiler wrote, whose names begin with #.
var showsABug = regexp.MustCompile(`internal error|no such (column|table): "?#\d`)

// checkRefusal requires that an error, if there is one, blames the query and not the compiler.
func checkRefusal(t *testing.T, q question, err error) {
	if err == nil {
		return
	}
	message := err.Error()
	if d, ok := errors.AsType[*diag.Diagnostic](err); ok {
		message = d.Message
		assert.Positive(t, d.Line, q.SQL)
	}
	if !strings.Contains(q.SQL, "#") && !strings.Contains(q.SQL, "internal error") {
		assert.NotRegexp(t, showsABug, message, q.SQL)
	}
}

// checkCompiler gives a text to every part of the compiler: as a script, as a query to explain, and as a query of the archive.
func checkCompiler(t *testing.T, q question) (isAccepted bool) {
	job, err := newJob(t, q)
	checkRefusal(t, q, err)
	for _, plan := range job.Plans() {
		_, err := diagnose.NewWhy("ZTF25aaa", plan)
		checkRefusal(t, q, err)
	}
	if q.Stream != "" {
		sources, err := source.Open(&config.Config{}, nil, nil)
		require.NoError(t, err)
		scope, err := sources.Scope()
		require.NoError(t, err)
		scope.Default = q.Stream
		_, err = scope.CheckArchiveQuery(q.definition(), 100)
		checkRefusal(t, q, err)
	}
	return err == nil
}

// fuzzDialect checks that any text is compiled, or refused with a message. It begins with generated queries.
func fuzzDialect(f *testing.F, dialect string, seeds ...string) {
	g := newGenerator(f, 1)
	for len(seeds) < 40 {
		if q := g.question(); q.Dialect == dialect {
			seeds = append(seeds, q.SQL)
		}
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkCompiler(t, question{SQL: text, Stream: "ztf", Dialect: dialect, Declared: true})
	})
}

func FuzzScript(f *testing.F) {
	fuzzDialect(f, "",
		"SELECT 1 FROM (detections d JOIN forced f ON 1) JOIN alerts a ON 1",
		"SELECT count(window_start) FROM TUMBLE(sightings, SIZE 1 MINUTE) GROUP BY window_start, window_end",
		"SELECT s.id FROM sightings s JOIN triggers t WITHIN 1 MINUTE ON s.id = t.id OR s.field = t.field",
		"CREATE STREAM s (a ARRAY<INT>, `b` DECIMAL(4,2)) WITH (kafka_topic='t', value_format='JSON', partitions=2); SELECT -a[1], b / 3 FROM s",
		"CREATE TABLE s (a ROW<b ROW(c INT), d ARRAY<INT>>, n BIGINT, t AS TO_TIMESTAMP_LTZ(n, 3), PRIMARY KEY (n), "+
			"WATERMARK FOR t AS t - INTERVAL '1:30' MINUTE TO SECOND) WITH ('format'='csv', 'timestamp'='t', 'key.fields'='n')",
		"CREATE OR REPLACE STREAM o AS WITH c AS (SELECT max(jd) j FROM detections) SELECT a.*, j / 2 FROM alerts a NATURAL JOIN c EMIT CHANGES;",
		"SET 'auto.offset.reset' = 'earliest'; SELECT CASE WHEN fid IN (1) THEN iif(1, 2) END FROM ztf.alerts UNION ALL VALUES (1)",
		"SELECT fid, count(*), avg(magpsf) FILTER (WHERE rb > 0.5) FROM detections GROUP BY 1 ORDER BY 2 DESC LIMIT 3",
	)
}

func FuzzMariaDB(f *testing.F) { fuzzDialect(f, "mysql") }

func FuzzLasairBoxes(f *testing.F) { fuzzDialect(f, "lasair") }

// This is the quick, repeatable kind of fuzzing.
func TestAQueryWithASlipIsCompiledOrRefusedWithAMessage(t *testing.T) {
	g := newGenerator(t, *releaseSeed+1)
	accepted := 0
	for range *releaseCases {
		if checkCompiler(t, g.mutated()) {
			accepted++
		}
	}
	assert.Greater(t, accepted, *releaseCases/20)
}
