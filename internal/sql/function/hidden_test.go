package function

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/value"
)

func TestDecimalKeysSortAsTheirNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() (decimal.Decimal, string) {
		d := decimal.New(random.Int64N(241)-120, random.Int32N(7)-3)
		if random.IntN(2) == 0 {
			d = d.Add(decimal.New(random.Int64N(3)-1, 25))
		}
		key, err := decimalKey([]value.Value{value.Exact(d)})
		require.NoError(t, err)
		return d, key.Text()
	}
	for range 20_000 {
		x, xKey := number()
		y, yKey := number()
		require.Equal(t, x.Cmp(y), strings.Compare(xKey, yKey), "%v and %v", x, y)
	}
}
