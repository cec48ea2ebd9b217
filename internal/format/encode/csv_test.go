package encode

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var awkwardValues = []value.Value{
	value.Null, value.Int(0), value.Int(-1), value.Int(101), value.Int(math.MinInt64), value.Real(2), value.Real(-0.5), value.Real(math.Inf(1)),
	value.String(""), value.String(" "), value.String(" a"), value.String("a b"), value.String("a\u00a0"), value.String("#a"), value.String("a,b"),
	value.String(`a"b`), value.String("a\tb"), value.String("a\r\n"), value.String("a§b"), value.String("\xff"), value.String("NULL"), value.String("-1"),
	value.String("2026-03-15 04:00:00.000"), value.String("2026-02-30 04:00:00.000"), value.String("2026-03-15T04:00Z"), value.Blob("a"),
}

// plainCSVField writes a field by the rules that [CSV] states, with no quick way for any value.
func plainCSVField(c *catalog.Column, v value.Value, opts CSVOptions) (string, error) {
	text, err := csvText(c, v)
	switch {
	case errors.Is(err, errNull):
		return opts.Null, nil
	case err != nil:
		return "", err
	case text == "" || text == opts.Null || text[0] == '#' || strings.ContainsAny(text, string(opts.Delimiter)+"\"\r\n") || strings.TrimSpace(text) != text:
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`, nil
	}
	return text, nil
}

func TestCSVQuotesEveryKindOfValueByTheSameRules(t *testing.T) {
	columns := []catalog.Column{{Type: value.Timestamp, Detail: catalog.Detail{Zoned: true}}}
	for typ := value.Any; typ <= value.TimeOfDay; typ++ {
		columns = append(columns, catalog.Column{Type: typ})
	}
	for _, delimiter := range ", \t-0:§" {
		for _, null := range []string{"", "NULL", "-1"} {
			opts := CSVOptions{Delimiter: delimiter, Null: null}
			for _, c := range columns {
				record := CSV([]catalog.Column{c, c}, opts)
				for _, v := range awkwardValues {
					field, wantErr := plainCSVField(&c, v, opts)
					got, err := record(nil, []value.Value{v, v})
					require.Equal(t, wantErr, err)
					if err == nil {
						require.Equal(t, field+string(delimiter)+field, string(got), "%v as %s with %+v", v, c.Type, opts)
					}
				}
			}
		}
	}
}

func TestAValueThatFitsIsOneThatConversionLeavesAlone(t *testing.T) {
	for typ := value.Any; typ <= value.TimeOfDay; typ++ {
		for _, v := range awkwardValues {
			if isFit(typ, v) {
				converted, err := typ.Convert(v)
				require.NoError(t, err)
				require.Equal(t, v, converted, typ)
			}
		}
	}
}
