package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/store/source"
)

// nest puts a text in place of a template's @, so many times over.
func nest(levels int, template, innermost string) string {
	for range levels {
		innermost = strings.Replace(template, "@", innermost, 1)
	}
	return innermost
}

// withChain returns a query over the last of some WITH tables. In the template of each, @ is the one before it.
func withChain(levels int, template string) string {
	sql := "WITH c0 AS (SELECT magpsf AS a FROM alerts)"
	for i := range levels {
		sql += fmt.Sprintf(", c%d AS (%s)", i+1, strings.ReplaceAll(template, "@", fmt.Sprint("c", i)))
	}
	return fmt.Sprintf("%s SELECT a FROM c%d", sql, levels)
}

func TestAQueryThatMultipliesAtEachLevelIsRefused(t *testing.T) {
	const tooLarge = "too large for SQLite to compile"
	subqueries := nest(25, "SELECT a+a+a AS a FROM (@) t", "SELECT magpsf AS a FROM alerts")
	for name, c := range map[string]struct {
		definition source.Definition
		want       string
	}{
		"subqueries":        {native(subqueries), tooLarge},
		"MariaDB's dialect": {source.Definition{SQL: diag.Whole("", subqueries), Dialect: source.MySQL}, tooLarge},
		"WITH tables":       {native(withChain(25, "SELECT a+a+a AS a FROM @")), tooLarge},
		"aliases":           {native("SELECT " + nest(25, "(SELECT @ AS a WHERE a+a+a)", "ra") + " AS x FROM alerts"), tooLarge},
		"ORDER BY":          {native("SELECT " + nest(25, "(SELECT @ ORDER BY 1, 1, 1)", "ra") + " AS x FROM alerts"), tooLarge},
		"tolerated errors":  {native("SELECT ra FROM alerts WHERE " + strings.Repeat("(x AND 0) OR ", 10_000) + "1"), tooLarge},
		"many tables":       {native("SELECT * FROM alerts" + strings.Repeat(", forced", 10_000)), "at most 200 tables"},
		"a long chain":      {native(withChain(5000, "SELECT a FROM @")), "nested too deeply"},
	} {
		_, err := builtinScope(t).Check(c.definition)
		var mistake *diag.Diagnostic
		require.ErrorAs(t, err, &mistake, name)
		assert.Contains(t, mistake.Message, c.want, name)
	}
}

func TestADeepOrLongQueryThatDoesNotMultiplyIsAccepted(t *testing.T) {
	var ids []string
	for i := range 40_000 {
		ids = append(ids, fmt.Sprint(i))
	}
	for name, sql := range map[string]string{
		"subqueries":   nest(40, "SELECT a+1 AS a FROM (@)", "SELECT magpsf AS a FROM alerts"),
		"WITH tables":  withChain(40, "SELECT a+1 AS a FROM @"),
		"VALUES":       "SELECT " + nest(50, "(VALUES (@))", "ra") + " AS x FROM alerts",
		"a few uses":   nest(8, "SELECT a+a+a AS a FROM (@)", "SELECT magpsf AS a FROM alerts"),
		"a dense list": "SELECT ra FROM alerts WHERE candid IN (" + strings.Repeat("1,", 50_000) + "1)",
		"a long list":  "SELECT ra FROM alerts WHERE candid IN (" + strings.Join(ids, ",") + ")",
	} {
		_, err := builtinScope(t).Check(native(sql))
		assert.NoError(t, err, name)
	}
}

func TestAChainOfUnionsIsPlannedAndOutlined(t *testing.T) {
	sql := "BEGIN APPLICATION doubling CREATE VIRTUAL STREAM v0 AS SELECT jd FROM alerts;"
	for i := range 45 {
		sql += fmt.Sprintf("CREATE VIRTUAL STREAM v%d AS SELECT jd FROM v%d UNION ALL SELECT jd FROM v%[2]d;", i+1, i)
	}
	q, err := builtinScope(t).Check(native(sql + "CREATE STREAM last AS SELECT jd FROM v45; END APPLICATION"))
	require.NoError(t, err)
	outlines, err := q.Outlines()
	require.NoError(t, err)
	assert.NotEmpty(t, outlines)
}

func TestOddQueriesGetAMessage(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT fid FROM (detections d JOIN forced USING (fid)) JOIN (SELECT 1 FROM alerts GROUP BY fid) ON 1": "a join in brackets",
		"SELECT mİn(jd) FROM alerts": "no such function: mİn",
	} {
		_, err := builtinScope(t).Check(native(sql))
		assert.ErrorContains(t, err, want)
	}
}
