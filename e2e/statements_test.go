package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The shell sends each statement alone, so it must carry what SET and the flags have chosen.
func TestTheShellsSettingsReachTheWorkers(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	ann.change("sql", "--stream", "ztf", "--booleans", "--sql", `SET dialect = 'flink';
		CREATE STREAM strict AS SELECT 1 < 2 AS sure, 'A' LIKE 'a' AS alike FROM alerts;
		SET booleans = false; SET dialect = 'native';
		CREATE STREAM usual AS SELECT 1 < 2 AS sure, 'A' LIKE 'a' AS alike FROM alerts`)
	alerts := night(t, "ztf", 2)
	in.process(alerts[0])
	assert.Equal(t, []string{`{"sure":true,"alike":false}`}, values(s.awaitResults(ann.output("strict"), 1)))

	ann.change("sql", "--sql", "ALTER STREAM usual SET (booleans = true)")
	assert.Contains(t, ann.ok("filter", "show", "usual"), "true and false")
	in.process(alerts[1])
	assert.ElementsMatch(t, []string{`{"sure":1,"alike":1}`, `{"sure":true,"alike":true}`}, values(s.awaitResults(ann.output("usual"), 2)))
}
