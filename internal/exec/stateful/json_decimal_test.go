package stateful

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

func TestAViewsRowKeepsTheDigitsOfADecimal(t *testing.T) {
	columns := []catalog.Column{{Name: "d", Type: value.Decimal}}
	for _, row := range []string{`{"d":1234567890123.4567}`, `{"d":99999999999999999999}`, `{"d":1.5}`, `{"d":null}`} {
		assert.Equal(t, row, string(AppendObject(nil, columns, parseObject(row, columns))))
	}
}
