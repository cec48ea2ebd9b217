package archive

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/value"
)

func TestARowIsReadAsItWasWritten(t *testing.T) {
	samples := map[value.Type][]value.Value{
		value.Float:   {value.Real(0), value.Real(-1.5), value.Real(math.MaxFloat32)},
		value.Double:  {value.Real(0), value.Real(0.1), value.Real(math.Inf(-1))},
		value.Integer: {value.Int(0), value.Int(1<<53 + 1), value.Int(math.MinInt64)},
		value.Boolean: {value.Bool(false), value.Bool(true)},
		value.Text:    {value.String(""), value.String("g\xff")},
		value.Bytes:   {value.Blob(""), value.Blob("\x00")},
	}
	types := []value.Type{value.Float, value.Double, value.Integer, value.Boolean, value.Text, value.Bytes}
	random := rand.New(rand.NewPCG(1, 1))
	var writer rowWriter
	for range 200 {
		const rows = 5
		layout := &tableLayout{}
		var columns []value.Series
		for range random.IntN(20) {
			typ, nullsInTwo := types[random.IntN(len(types))], random.IntN(3)
			vector := value.NewVector(typ)
			for range 1 + rows { // the first row is another alert's
				v := samples[typ][random.IntN(len(samples[typ]))]
				if random.IntN(2) < nullsInTwo {
					v = value.Null
				}
				vector.Append(v)
			}
			layout.Columns = append(layout.Columns, columnLayout{Type: storedType(typ)})
			columns = append(columns, vector.Slice(1, 1+rows))
		}
		writer.reset(layout, columns)
		for i := range rows {
			const before = "earlier bytes"
			encoded := writer.appendRow([]byte(before), i)
			values := Row{layout: layout, encoded: string(encoded[len(before):])}.reader()
			for j, series := range columns {
				require.Equal(t, series.At(i), values.next(j))
			}
			require.Empty(t, values.rest)
			require.False(t, values.failed)
		}
	}
}
