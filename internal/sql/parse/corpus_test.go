package parse

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
				if first := (&lexer{grammar: native, text: sql}).next(); otherStatements[first.key] {
					continue
				}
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

// refusedLater matches the errors for what meyer accepts, but SQLite refuses once its grammar has done with it.
var refusedLater = regexp.MustCompile(`unknown join type|Expected JOIN|a JOIN clause is required|a NATURAL join may not|hex literal too big|` +
	`can only follow the last SELECT|c\(x (COLLATE binary|ASC)\) AS`)

func TestEverySelectOfSQLitesOwnTestsIsRead(t *testing.T) {
	for _, sql := range sqliteSelects(t) {
		_, err := Select(diag.Whole("", sql), catalog.Native)
		if err != nil && !refusedLater.MatchString(err.Error()) {
			t.Errorf("%.300s\n%v", sql, err)
		}
	}
}
