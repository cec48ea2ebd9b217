package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBadFilterFailsAlone(t *testing.T) {
	t.Parallel()
	s := newStack(t, env{"QUERY_TIMEOUT": "1s"})
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	alerts := night(t, "ztf", 4)
	// It gives a row, and then looks for ever for another.
	ann.addFilter("hangs", "ztf", `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT candid, i FROM alerts CROSS JOIN n WHERE i = 1`)
	ann.addFilter("errs", "ztf", fmt.Sprintf(`%s WHERE json_extract(iif(candid = %d, 'not JSON', '1'), '$')`, allZTF, alerts[2].AlertID))
	ann.addFilter("good", "ztf", allZTF)

	in.process(alerts...)

	assert.Equal(t, each(alerts, idRow), values(s.results(ann.output("good"))))
	assert.Equal(t, each([]alert{alerts[0], alerts[1], alerts[3]}, idRow), values(s.results(ann.output("errs"))))
	assert.Empty(t, s.results(ann.output("hangs")))

	failures := s.records("skysieve-failures")
	for filter, expected := range map[string]struct {
		cause   string
		offsets []int64
	}{
		"hangs": {"time limit of 1s", []int64{0, 1, 2, 3}},
		"errs":  {"malformed JSON", []int64{2}},
	} {
		var offsets []int64
		for _, m := range only(failures, func(m message) bool { return m.key == ann.name+"."+filter }) {
			failure := parse[struct {
				Error   string
				Offsets []struct {
					Topic       string
					First, Last int64
				}
			}](t, m.value)
			assert.Contains(t, failure.Error, expected.cause)
			for _, run := range failure.Offsets {
				assert.Equal(t, in.name, run.Topic)
				for offset := run.First; offset <= run.Last; offset++ {
					offsets = append(offsets, offset)
				}
			}
		}
		assert.Equal(t, expected.offsets, offsets, filter)
		eventually(t, func() error {
			shown := ann.ok("filter", "show", filter)
			return want(strings.Contains(shown, expected.cause), "%q in:\n%s", expected.cause, shown)
		})
	}
	assert.NotContains(t, ann.ok("filter", "show", "good"), "Last failure")
}
