package function

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Template describes a type to json_respelt, as JSON. A STRUCT is an object of its fields, and a plain type is its name.
// An ARRAY is an array of the type of its elements, and a MAP is the same with a second element.
func Template(t catalog.Type) string {
	switch {
	case t.Fields != nil:
		var o object
		for i := range t.Fields {
			o.set(t.Fields[i].Name, Template(t.Fields[i].FullType()))
		}
		return o.value().Text()
	case t.Keyed:
		return "[" + Template(*t.Element) + ",0]"
	case t.Element != nil:
		return "[" + Template(*t.Element) + "]"
	}
	return quoteJSON(t.Base.String())
}

// respellJSON takes JSON and a template. It converts each value to its type, puts fields in their declared order, and sorts the keys of maps.
func respellJSON(args []value.Value) (value.Value, error) {
	return value.String(respell(gjson.Parse(args[0].Text()), gjson.Parse(args[1].Text()))), nil
}

func respell(found, template gjson.Result) string {
	var o object
	switch {
	case found.Type == gjson.Null:
		return "null"
	case template.Type == gjson.String:
		t, _ := value.ParseType(template.Str)
		if t == value.Any || t == value.JSON {
			return sortedJSON(found.Raw)
		}
		if t == value.Text {
			return quoteJSON(textOf(found))
		}
		return string(value.AppendJSON(nil, readElement(found, t).v, t))
	case template.IsObject():
		for name, field := range template.ForEach {
			o.set(name.Str, respell(member(found, name.Str), field))
		}
	case found.IsObject():
		for key, entry := range found.ForEach {
			o.set(key.Str, respell(entry, template.Get("0")))
		}
		slices.Sort(o.keys)
	default:
		var a array
		for _, e := range found.Array() {
			a = append(a, element{raw: respell(e, template.Get("0"))})
		}
		return a.value().Text()
	}
	return o.value().Text()
}

// javaDigits writes a real number of so many bits as Java does.
func javaDigits(x float64, bits int) string {
	if math.IsInf(x, 0) {
		return strings.TrimPrefix(strconv.FormatFloat(x, 'f', -1, 64), "+") + "inity"
	}
	format := byte('f')
	if size := math.Abs(x); size != 0 && (size < 1e-3 || size >= 1e7) {
		format = 'E'
	}
	digits, exponent, hasExponent := strings.Cut(strconv.FormatFloat(x, format, -1, bits), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if power, _ := strconv.Atoi(exponent); hasExponent {
		digits += "E" + strconv.Itoa(power)
	}
	return digits
}
