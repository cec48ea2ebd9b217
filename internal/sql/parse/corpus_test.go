package parse

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlc-dev/meyer/ast"
	meyer "github.com/sqlc-dev/meyer/parser"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/diag"
)

// sqliteSelects returns the SELECTs of SQLite's own tests that meyer, another parser of SQLite's grammar, accepts. Its module has them.
func sqliteSelects(t *testing.T) (selects []string) {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/sqlc-dev/meyer").Output()
	if err != nil {
		t.Skipf("cannot find meyer's module: %v", err)
	}
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "parser", "testdata", "*.test"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for example := range strings.SplitSeq("\n"+string(text), "\n==== ") {
			_, example, _ = strings.Cut(example, "\n")
			script, _, _ := strings.Cut(example, "\n----\n")
			for span := range statementSpans(script) {
				sql := script[span.start:span.end]
				if statement, err := meyer.ParseStatement(sql); err == nil {
					if _, isSelect := statement.(*ast.SelectStmt); isSelect {
						selects = append(selects, sql)
					}
				}
			}
		}
	}
	if len(selects) < 5000 {
		t.Fatalf("found only %d queries in %s", len(selects), dir)
	}
	return selects
}

func TestEverySelectOfSQLitesOwnTestsIsRead(t *testing.T) {
	// SQLite refuses these too, but only after its grammar has accepted them.
	later := []string{"Expected JOIN", "c(x COLLATE binary) AS", "c(x ASC) AS", "unknown join type", "a JOIN clause is required", "a NATURAL join may not", "hex literal too big", "can only follow the last SELECT"}
	for _, sql := range sqliteSelects(t) {
		_, err := Select(diag.Whole("", sql), catalog.Native)
		if err != nil && !containsAny(err.Error(), later) {
			t.Errorf("%.300s\n%v", sql, err)
		}
	}
}

func containsAny(text string, parts []string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
