package filterplan

import (
	"database/sql"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/tree"
)

// spelt returns the literal that the parser makes of a number.
func spelt(t *testing.T, text string) *tree.Expr {
	x, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return &tree.Expr{Kind: tree.Literal, Text: text, Value: value.Real(x)}
}

// If this fails after an upgrade of SQLite, pruning could rule out a row whose value is exactly at a limit.
func TestALongLiteralHasSQLitesValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var texts []string
	for range 10_000 {
		exponent := 20*random.Float64() - 6
		x := math.Pow(10, exponent)
		seventeen := strconv.FormatFloat(x, 'f', 16-int(math.Floor(exponent)), 64)
		texts = append(texts, seventeen, seventeen[:len(seventeen)-1]+strconv.Itoa(random.IntN(10)))
	}

	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), "VALUES ("+strings.Join(texts, "), (")+")")
	require.NoError(t, err)
	defer rows.Close()
	for _, text := range texts {
		var want float64
		require.True(t, rows.Next())
		require.NoError(t, rows.Scan(&want))
		got := exactValue(spelt(t, text)).Real()
		require.Equal(t, math.Float64bits(want), math.Float64bits(got), text)
	}
	require.NoError(t, rows.Err())
	assert.True(t, exactValue(spelt(t, "1.23456789012345678")).IsNull())
}
