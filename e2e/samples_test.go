package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sample is a line from scripts/describe_samples.py.
type sample struct {
	Stream string
	Alert  struct {
		Candid, DiaSourceID int64 // a survey has one or the other
	}
	Detections            []float64
	Nondetections, Forced int
}

func (s sample) row() string {
	return fmt.Sprintf(`{"id":%d,"detections":%d,"nondetections":%d,"forced":%d}`,
		s.Alert.Candid+s.Alert.DiaSourceID, len(s.Detections), s.Nondetections, s.Forced)
}

func TestRealAlertsPassThroughKafka(t *testing.T) {
	t.Parallel()
	data := filepath.Join(switchedOn(t, "SKYSIEVE_TEST_SHARED"), "data")
	// The counts are those in the samples' README.
	for stream, survey := range map[string]struct {
		id     string
		alerts int
	}{"ztf": {"candid", 373}, "lsst": {"diaSourceId", 65}} {
		t.Run(stream, func(t *testing.T) {
			t.Parallel()
			s := newStack(t, env{"LSST_SCHEMAS": filepath.Join(data, "schemas", "lsst")})
			out := s.addUser("ann").addFilter("all", stream, `SELECT `+survey.id+` AS id,
				(SELECT count(*) FROM detections) AS detections,
				(SELECT count(*) FROM nondetections) AS nondetections,
				(SELECT count(*) FROM forced) AS forced FROM alerts`)
			in := &input{stack: s, stream: stream, name: s.topic(stream, "samples"), partitions: 3}

			s.ok("send", "--topic", in.name, "--partitions", "3", filepath.Join(data, stream))
			in.drain()

			rows := values(s.results(out))
			assert.Empty(t, headers(in.deadLetters(), "skysieve-error"))
			require.Len(t, rows, survey.alerts)

			t.Run("as fastavro reads them", func(t *testing.T) {
				oracle := start(t, exec.Command(switchedOn(t, "SKYSIEVE_TEST_PYTHON"), "../scripts/describe_samples.py", data))
				require.Zero(t, oracle.wait())
				samples := each(lines(oracle.stdout.String()), func(line string) sample { return parse[sample](t, line) })
				assert.ElementsMatch(t, each(only(samples, func(s sample) bool { return s.Stream == stream }), sample.row), rows)
			})
		})
	}
}
