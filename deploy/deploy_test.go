// Package deploy has no code. Its tests keep the files here in step with the program.
package deploy

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
)

// text joins the files under the roots that are either the program's source, or not Go at all.
func text(t *testing.T, source bool, roots ...string) string {
	t.Helper()
	var all strings.Builder
	for _, root := range roots {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, ".go") != source {
				return err
			}
			content, err := os.ReadFile(path)
			all.Write(append(content, '\n'))
			return err
		}))
	}
	return all.String()
}

func named(t *testing.T, pattern string) []string {
	t.Helper()
	names := regexp.MustCompile(pattern).FindAllString(text(t, false, ".", "../docs/deploy.md"), -1)
	require.NotEmpty(t, names)
	return names
}

func TestEveryVariableExists(t *testing.T) {
	var settings []string
	for field := range reflect.TypeFor[config.Config]().Fields() {
		settings = append(settings, field.Tag.Get("envconfig"))
	}
	assert.Subset(t, settings, named(t, `SKYSIEVE_[A-Z_]+`))
}

// It searches the source, because a metric with labels is not exported until it has a value.
func TestEveryMetricExistsAndIsDocumented(t *testing.T) {
	source, manual := text(t, true, "../worker", "../publish", "../internal"), text(t, false, "../docs/operations.md")
	histogramPart := regexp.MustCompile(`_(bucket|count|sum)$`)
	for _, series := range named(t, `skysieve_[a-z_]+`) {
		name := histogramPart.ReplaceAllString(series, "")
		declared := regexp.MustCompile(`"(skysieve_)?` + strings.TrimPrefix(name, "skysieve_") + `"`)
		assert.True(t, declared.MatchString(source), "there is no metric %s", name)
		assert.True(t, strings.Contains(manual, "`"+name+"`"), "%s is not documented", name)
	}
}
