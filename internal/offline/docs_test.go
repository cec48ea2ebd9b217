package offline_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/simulate"
)

// TestManualsFilters runs each example that begins with its stream's name, as in "-- ztf: ...".
func TestManualsFilters(t *testing.T) {
	manual, err := os.ReadFile("../../docs/filters.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```sql\n(-- (ztf|lsst):.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		dir, _ := night(t, simulate.Survey(example[2]), 300)
		require.NotEmpty(t, request{stream: example[2], sql: example[1], paths: []string{dir}}.mustRun(t), example[1])
	}
}
