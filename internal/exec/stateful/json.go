package stateful

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// AppendObject appends a row as a JSON object that has one member for each value.
func AppendObject(dst []byte, columns []catalog.Column, values []value.Value) []byte {
	dst = append(dst, '{')
	for i, v := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = value.AppendJSONString(dst, columns[i].Name)
		dst = append(dst, ':')
		dst = value.AppendJSON(dst, v, columns[i].Type)
	}
	return append(dst, '}')
}

// appendArray appends values of one type as a JSON array.
func appendArray(dst []byte, values []value.Value, typ value.Type) []byte {
	dst = append(dst, '[')
	for i, v := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = value.AppendJSON(dst, v, typ)
	}
	return append(dst, ']')
}

// parseObject is the inverse of AppendObject. It matches members to columns by position, because two columns may share a name.
// Columns for which there is no member are NULL.
func parseObject(object string, columns []catalog.Column) []value.Value {
	values := make([]value.Value, 0, len(columns))
	gjson.Parse(object).ForEach(func(_, member gjson.Result) bool {
		values = append(values, parseValue(member, columns[len(values)].Type))
		return len(values) < len(columns)
	})
	return append(values, slices.Repeat([]value.Value{value.Null}, len(columns)-len(values))...)
}

// parseValue is the inverse of value.AppendJSON.
func parseValue(member gjson.Result, typ value.Type) value.Value {
	switch {
	case member.Type == gjson.Null:
		return value.Null
	case member.Type == gjson.JSON || typ == value.JSON:
		return value.String(member.Raw)
	case member.Type == gjson.String:
		return value.String(member.Str)
	case member.Type != gjson.Number:
		return value.Bool(member.Bool())
	case typ == value.Float:
		return value.Real(float64(float32(member.Num)))
	case typ == value.Double:
		return value.Real(member.Num)
	case typ == value.Decimal:
		if exact, ok := value.String(member.Raw).Exact(); ok {
			return value.Exact(exact)
		}
	}
	if whole, err := strconv.ParseInt(member.Raw, 10, 64); err == nil {
		return value.Int(whole)
	}
	return value.Real(member.Num)
}
