package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	misspelt      = "SELECT objectId\nFROM alerts WHERE magpfs < 19"
	misspeltError = `error: line 2, column 19: no such column: magpfs
  FROM alerts WHERE magpfs < 19
                    ^
Did you mean magpsf?
`
)

func TestRunPrintsOnlyRows(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	for stream, sql := range map[string]string{"ztf": allZTF, "lsst": allLSST} {
		alerts := night(t, stream, 30)
		stdout, stderr := c.exits(0, "run", "--stream", stream, "--sql", sql+" WHERE (SELECT count(*) FROM detections) > 1", alertFiles(t, alerts))
		assert.Equal(t, each(only(alerts, func(a alert) bool { return a.Detections > 1 }), idRow), lines(stdout))
		assert.Empty(t, stderr)
	}
}

func TestRunTakesAScriptOverATopicsFile(t *testing.T) {
	t.Parallel()
	script := writeFile(t, "script.sql", `
		CREATE STREAM readings (id BIGINT) WITH (kafka_topic='t', value_format='JSON');
		CREATE STREAM large AS SELECT id FROM readings WHERE id > 1 EMIT CHANGES;`)
	readings := writeFile(t, "readings.jsonl", "{\"ID\": 1}\n{\"ID\": 2}\n")
	assert.Equal(t, "{\"id\":2}\n", newCLI(t).ok("run", "--file", script, "--input", "t="+readings))
}

func TestRunGoesOnAfterUnreadableInput(t *testing.T) {
	t.Parallel()
	alerts := night(t, "ztf", 3)
	broken := writeFile(t, "broken.avro", string(alerts[2].Packet[:len(alerts[2].Packet)-100]))

	stdout, stderr := newCLI(t).exits(1, "run", "--stream", "ztf", "--sql", allZTF, broken, alertFiles(t, alerts[:2]))

	assert.Equal(t, each(alerts[:2], idRow), lines(stdout))
	assert.Regexp(t, `broken\.avro: \w+`, stderr)
	assert.Contains(t, stderr, "1 input could not be read")
}

func TestRunRefusesBadUsageAndSQL(t *testing.T) {
	t.Parallel()
	c, dir := newCLI(t), alertFiles(t, night(t, "ztf", 1))
	assert.Equal(t, misspeltError, c.fails(2, "run", "--stream", "ztf", "--sql", misspelt, dir))
	for _, flags := range [][]string{
		{"--stream", "ztf"},
		{"--stream", "ztf", "--sql", "SELECT FROM"},
		{"--stream", "ztf", "--sql", "DELETE FROM alerts"},
		{"--stream", "ztf", "--sql", "SELECT count(*) FROM alerts"},
		{"--stream", "ztf", "--sql", allZTF, "--batch", "0"},
		{"--stream", "ztf", "--sql", allZTF, "--now", "noon"},
		{"--stream", "ztf", "--sql", allZTF, "--no-such-flag"},
		{"--stream", "sdss", "--sql", allZTF},
	} {
		stdout, stderr := c.exits(2, append([]string{"run", dir}, flags...)...)
		assert.Empty(t, stdout, flags)
		assert.Contains(t, stderr, "error: ", flags)
	}
}

func TestAMissingArgumentIsNamed(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	assert.Contains(t, c.fails(2, "filter", "add", "--sql", allZTF), "skysieve filter add NAME")
	assert.Contains(t, c.fails(2, "watchlist", "add", "novae"), "skysieve watchlist add NAME FILE")
}

func TestSchemaNeedsNoServer(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	all := c.ok("schema")
	for _, stream := range []string{"ztf", "lsst"} {
		for _, table := range []string{"alerts", "detections", "nondetections", "forced"} {
			assert.Contains(t, all, fmt.Sprintf("Stream %s, table %s.", stream, table))
		}
	}
	assert.Regexp(t, `(?m)^magpsf +FLOAT +\w`, all)
	assert.Regexp(t, `(?m)^jdnow\(\) +DOUBLE +\w`, all)

	limits := c.ok("schema", "--stream", "ztf", "nondetections")
	assert.Contains(t, limits, "diffmaglim")
	assert.NotContains(t, limits, "magpsf")
	c.fails(1, "schema", "no-such-word")
}
