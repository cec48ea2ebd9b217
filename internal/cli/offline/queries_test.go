package offline_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
)

var envelopeID = regexp.MustCompile(`"id":"\w+",`)

// TestQueries runs the cases in testdata/queries, whose form ztf.txt describes.
func TestQueries(t *testing.T) {
	t.Chdir("../../../testdata/queries")
	files, err := filepath.Glob("*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		base := strings.TrimSuffix(file, ".txt")
		r := request{paths: []string{base + ".jsonl"}}
		if survey.Stream(base) != nil {
			r.stream = base
		}
		for _, section := range strings.Split(string(text), "\n== ")[1:] {
			name, rest, _ := strings.Cut(section, "\n")
			sql, want, _ := strings.Cut(rest, "\n--\n")
			t.Run(base+"/"+name, func(t *testing.T) {
				for _, batch := range []int{1, 1000} {
					r.sql, r.batch, r.final = sql, batch, strings.HasPrefix(sql, "-- final")
					out := r.run(t)
					got := slices.Concat(out.warnings, out.problems, out.rows)
					if base == "streaming" {
						got = []string{envelopeID.ReplaceAllString(strings.Join(append(got, out.remarks...), "\n"), "")}
					}
					if out.err != nil {
						got = []string{"error: " + out.err.Error()}
					}
					want := strings.TrimRight(want, "\n")
					require.Equal(t, want, elide(strings.Join(got, "\n"), want), "at batch size %d", batch)
				}
			})
		}
	}
}

// elide shortens got wherever want has "...": at the end of a line, or on a last line of its own.
func elide(got, want string) string {
	lines := strings.Split(got, "\n")
	for i, line := range strings.Split(want, "\n") {
		if prefix, ok := strings.CutSuffix(line, "..."); ok && i < len(lines) && strings.HasPrefix(lines[i], prefix) {
			if lines[i] = line; prefix == "" {
				lines = lines[:i+1]
			}
		}
	}
	return strings.Join(lines, "\n")
}
