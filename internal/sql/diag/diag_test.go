package diag_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/diag"
)

func TestABugInAPlannerBecomesADiagnostic(t *testing.T) {
	plan := func() (err error) {
		defer diag.Catch(&err)
		panic("a bug")
	}
	var mistake *diag.Diagnostic
	require.ErrorAs(t, plan(), &mistake)
	assert.Equal(t, "internal error: a bug", mistake.Message)
}

func TestPositionsInALongTextCountCharacters(t *testing.T) {
	text := strings.Repeat("é\n", 1000) + strings.Repeat("é€", 1000) + "x" + strings.Repeat("€", 1000)
	d := diag.Whole("", text).At(strings.Index(text, "x"), "")
	assert.Equal(t, 1001, d.Line)
	assert.Equal(t, 2001, d.Column)
	assert.Equal(t, "..."+strings.Repeat("é€", 35)+"x"+strings.Repeat("€", 69)+"...\n"+strings.Repeat(" ", 73)+"^", d.Excerpt)
}
