package parse_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skysieve/skysieve/internal/sql/parse"
)

func TestTypedSQLMustBeUTF8(t *testing.T) {
	const latin1 = "SELECT 1 FROM t WHERE site = 'Pach\xf3n'"
	assert.ErrorContains(t, parse.CheckEncoding(latin1), "column 35: the text is not UTF-8")
	assert.NoError(t, parse.CheckEncoding("SELECT 'Pachón' -- Pach\xf3n"))
	_, err := parse.Script(latin1)
	assert.NoError(t, err, "a stored query still loads")
}
