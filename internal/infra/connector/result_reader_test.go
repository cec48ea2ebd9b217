package connector_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/infra/connector"
)

func TestResultReaderGivesWhatATripThroughJSONDoes(t *testing.T) {
	values := []value.Value{
		value.Null, value.Int(0), value.Int(1), value.Int(-7), value.Int(1<<53 + 1), value.Int(math.MinInt64),
		value.Real(0.1), value.Real(float64(float32(0.1))), value.Real(2), value.Real(-12.345), value.Real(1e300), value.Real(1e-9), value.Real(math.Inf(-1)),
		value.String(""), value.String(" "), value.String("é\"\n\x00"), value.String("\xff"), value.String("12"), value.String("true"), value.String("null"),
		value.String(`{"a": [1]}`), value.String(`"x"`), value.String("12345678901234567890.125"), value.String("YQ=="),
		value.String("2026-03-15 04:00:00.000"), value.String("2026-03-15T04:00Z"), value.String("04:00:00"), value.Blob(""), value.Blob("\xff1"),
	}
	targets := []catalog.Column{
		{Type: value.Decimal, Detail: catalog.Detail{Precision: 4, Scale: 2}},
		{Type: value.Integer, Required: true},
	}
	for typ := value.Any; typ <= value.TimeOfDay; typ++ {
		targets = append(targets, catalog.Column{Type: typ})
	}
	for _, target := range targets {
		target.Name = "x"
		table := &connector.Table{Columns: []catalog.Column{{Name: "unselected", Type: value.Text}, target}}
		for from := value.Any; from <= value.TimeOfDay; from++ {
			reader := table.NewResultReader([]catalog.Column{{Name: "x", Type: from}, {Name: "computed"}})
			for _, v := range values {
				want, wantErr := table.ParseRow(fmt.Appendf(nil, `{"x":%s,"computed":1}`, value.AppendJSON(nil, v, from)))
				got := make(connector.Row, 2)
				err := reader.Read(got, []value.Value{v, value.Int(1)})
				if wantErr != nil {
					assert.EqualError(t, err, wantErr.Error(), "%v from %s to %s", v, from, target.FullType())
				} else if assert.NoError(t, err) {
					assert.Equal(t, want, got, "%v from %s to %s", v, from, target.FullType())
				}
			}
		}
	}
}
