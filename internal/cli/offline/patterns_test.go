package offline_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/simulate"
)

func TestManualsPatterns(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/patterns.md")
	require.NoError(t, err)
	sql, err := os.ReadFile("../../../examples/rebrightening.sql")
	require.NoError(t, err)
	require.Contains(t, string(manual), string(sql))
	rows := request{sql: string(sql), paths: []string{"../../../examples/photometry.jsonl"}}.mustRun(t)
	require.Contains(t, string(manual), "photometry.jsonl\n"+strings.Join(rows, "\n")+"\n```")

	dir, _ := night(t, simulate.ZTF, 300)
	for _, example := range examples(t, "patterns.md") {
		require.NotEmpty(t, request{stream: example[2], sql: example[1], paths: []string{dir}}.mustRun(t), example[1])
	}
}
