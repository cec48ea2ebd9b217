package parse

import (
	"database/sql"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/skysieve/skysieve/internal/sql/sqlite"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// randomExpression strings operators together with few brackets, so that its value depends on their precedence.
func randomExpression(r *rand.Rand, depth int) string {
	pick := func(choices string) string {
		all := strings.Split(choices, ";")
		return all[r.IntN(len(all))]
	}
	if depth == 0 {
		return pick("0;1;2;3;7;2.5;0x10;1_0;NULL;'1';'a';'A'")
	}
	form := pick("@ OR @;@ AND @;NOT @;@ = @;@ == @;@ != @;@ < @;@ >= @;@ IS @;@ IS NOT @;@ IS DISTINCT FROM @;@ IS NOT DISTINCT FROM @;" +
		"@ ISNULL;@ NOTNULL;@ NOT NULL;@ BETWEEN @ AND @;@ NOT BETWEEN @ AND @;@ IN (@, @);@ NOT IN (@);@ IN ();@ LIKE @;@ NOT GLOB @;" +
		"@ LIKE @ ESCAPE 'x';@ & @;@ | @;@ << @;@ >> @;@ + @;@ - @;@ * @;@ / @;@ % @;@ || @;@ COLLATE nocase;- @;+ @;~ @;(@);" +
		"CASE WHEN @ THEN @ ELSE @ END;CASE @ WHEN @ THEN @ END")
	for range strings.Count(form, "@") {
		form = strings.Replace(form, "@", randomExpression(r, r.IntN(depth)), 1)
	}
	return form
}

func TestOperatorsBindAsInSQLite(t *testing.T) {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	defer db.Close()
	r, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		text := randomExpression(r, 5)
		var want, got any
		if db.QueryRowContext(t.Context(), "SELECT "+text).Scan(&want) != nil {
			continue
		}
		e, err := parseAll(whole(text), native, (*parser).expr)
		require.NoError(t, err, text)
		written, err := sqlite.Write(tree.QueryOf(&tree.Select{Items: []tree.Item{{Expr: e, Name: tree.Named("x")}}}))
		require.NoError(t, err, text)
		require.NoError(t, db.QueryRowContext(t.Context(), written.SQL).Scan(&got), written.SQL)
		require.Equal(t, want, got, "%s\nwas read as\n%s", text, written.SQL)
		compared++
	}
	require.Greater(t, compared, 4000)
}
