//go:build !race

package e2e

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The cap is on writable memory. One on address space would mostly count what Go reserves and never uses.
func TestRunawaySQLEndsInAMessageUnderATwoGigabyteCap(t *testing.T) {
	t.Parallel()
	c, dir := newCLI(t).with(env{"QUERY_TIMEOUT": "3s"}), alertFiles(t, night(t, "ztf", 2))
	const endless = "WITH RECURSIVE c(x, pad) AS MATERIALIZED (SELECT 1, 'a' UNION ALL SELECT x + 1, "
	for _, sql := range []string{
		endless + "zeroblob(900000) FROM c) SELECT (SELECT count(DISTINCT pad) FROM c) FROM alerts",
		endless + "pad || pad FROM c) SELECT (SELECT max(length(pad)) FROM c) FROM alerts",
		endless + "hex(blank) FROM c, (SELECT zeroblob(200000) AS blank)) SELECT x, pad FROM alerts, c ORDER BY -x",
	} {
		cmd := c.command("run", "--stream", "ztf", "--sql", sql, dir)
		capped := exec.Command("sh", append([]string{"-c", `ulimit -d 2097152 && exec "$@"`, "sh"}, cmd.Args...)...)
		capped.Env = cmd.Env
		p := start(t, capped)
		assert.Equal(t, 1, p.wait(), sql)
		assert.Regexp(t, "gave no answer.*(limit|memory)", p.stderr.String())
	}
}
