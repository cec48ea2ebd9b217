package tabular

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestALongDecimalIsTextInAVOTable(t *testing.T) {
	for number, want := range map[string]string{"1234567890123.4567": voText, "2461100.7012346": "double", "1.50": "double", "1e-30": "double"} {
		var kinds valueKinds
		kinds.add(gjson.Parse(number))
		assert.Equal(t, want, kinds.datatype(), number)
	}
}
