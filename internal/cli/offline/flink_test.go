package offline_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// rounded returns a row with its members in order of name, and its numbers to nine digits.
func rounded(t require.TestingT, row string) string {
	var members map[string]any
	require.NoError(t, json.Unmarshal([]byte(row), &members), row)
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if number, ok := members[name].(float64); ok {
			members[name] = fmt.Sprintf("%.9g", number+0)
		}
		fmt.Fprintf(&text, "%s=%v ", name, members[name])
	}
	return text.String()
}

// finalRows returns the sorted rows of a script's last SELECT once all input is read, and checks that the batch size changes no result.
func finalRows(t require.TestingT, r request, batches ...int) (rows []string) {
	last := strings.LastIndex(strings.TrimRight(r.sql, "; \n"), ";") + 1
	r.sql = r.sql[:last] + "\nCREATE MATERIALIZED VIEW answer AS " + strings.TrimRight(r.sql[last:], "; \n") + ";\nSELECT * FROM answer"
	var firstResults, firstRows []string
	for i, batch := range batches {
		r.batch, rows = batch, nil
		out := r.run(t)
		require.NoError(t, out.err)
		require.Empty(t, slices.Concat(out.problems, out.remarks))
		var results []string
		for _, line := range out.rows {
			var envelope struct {
				Name string
				Row  json.RawMessage
			}
			require.NoError(t, json.Unmarshal([]byte(line), &envelope))
			if envelope.Name == "answer" {
				results = append(results, line)
			} else {
				rows = append(rows, rounded(t, string(envelope.Row)))
			}
		}
		slices.Sort(rows)
		if slices.Sort(results); i == 0 {
			firstResults, firstRows = results, rows
		}
		require.Equal(t, firstResults, results, "at batch size %d", batch)
		require.Equal(t, firstRows, rows, "at batch size %d", batch)
	}
	return rows
}

// needFlinksMeaning names the cases that have another answer, and a warning, unless the dialect is stated. docs/streaming-sql.md says why.
var needFlinksMeaning = []string{"avg of an INT column", "regular join of a stream to an aggregate"}

func TestFlinksAnswers(t *testing.T) {
	t.Chdir("../../../testdata/flink")
	sources, err := os.ReadFile("sources.sql")
	require.NoError(t, err)
	cases, err := os.ReadFile("cases.txt")
	require.NoError(t, err)
	sections := strings.Split(string(cases), "\n== ")[1:]
	require.Greater(t, len(sections), 40)
	for _, section := range sections {
		name, rest, _ := strings.Cut(section, "\n")
		sql, answer, _ := strings.Cut(rest, "\n--\n")
		t.Run(name, func(t *testing.T) {
			var want []string
			for line := range strings.Lines(strings.TrimSpace(answer)) {
				want = append(want, rounded(t, line))
			}
			slices.Sort(want)
			inputs := []string{"sightings=sightings.jsonl", "triggers=triggers.jsonl"}
			strict := request{sql: strings.ReplaceAll(string(sources), "'json'", "'json', 'dialect' = 'flink'") + sql, inputs: inputs}
			require.Equal(t, want, finalRows(t, strict, 1, 1000), sql)

			plain := request{sql: string(sources) + sql, inputs: inputs}
			if slices.Contains(needFlinksMeaning, name) {
				require.NotEqual(t, want, finalRows(t, plain, 1000))
				require.Contains(t, strings.Join(plain.run(t).warnings, "\n"), "'dialect' = 'flink'")
			} else {
				require.Equal(t, want, finalRows(t, plain, 7, 1000), sql)
			}
		})
	}
}
