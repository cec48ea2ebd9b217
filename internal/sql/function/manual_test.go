package function_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/sql/function"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/functions.md")

func TestManualIsCurrent(t *testing.T) {
	const path, marker = "../../../docs/functions.md", "-update -->\n"
	old := readFile(t, path)
	introduction, _, found := strings.Cut(old, marker)
	require.True(t, found)

	page, topic := introduction+marker, ""
	for _, e := range function.List(survey.Functions()) {
		if title := cmp.Or(e.Topic, "Astronomy"); title != topic {
			topic = title
			page += "\n## " + title + "\n\n| Function | Type | What it gives |\n|---|---|---|\n"
		}
		if len(e.Also) > 0 {
			e.Doc += " Also named `" + strings.Join(e.Also, "`, `") + "`."
		}
		page += fmt.Sprintf("| `%s(%s)` | %s | %s |\n", e.Name, e.Params, e.Returns, strings.NewReplacer("|", `\|`, "*", `\*`).Replace(e.Doc))
	}
	differences := function.Differences()
	slices.Sort(differences)
	page += "\n## What the option `dialect` changes\n\n| Function | In | With the option |\n|---|---|---|\n" + strings.Join(differences, "")

	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
		return
	}
	require.Equal(t, page, old, "docs/functions.md is stale: run this test with -update")
}
