package function

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/value"
)

var jsonRows = []row{
	{sig: "is_json(TEXT, kind='value')", also: "is_json_string", gives: truth, call: orElse(value.Int(0), fn2(isJSON)), doc: "Whether a text is JSON. Also written text IS JSON, perhaps with SCALAR, ARRAY or OBJECT."},
	{sig: "json_string(x)", gives: text, call: unlessNull(jsonText), extra: argumentTypes, doc: "A value as JSON text, with its keys in order."},
	{sig: "to_json_string(x)", gives: text, call: ksqlJSONText, extra: argumentTypes, doc: "Like json_string, but NULL gives the text null."},
	{sig: "json_quote(TEXT)", as: "flink_json_quote", only: flink, differs: "it gives a text that has the quotes in it", gives: text, call: fn1(quoteJSON)},
	{sig: "json_unquote(TEXT)", gives: text, call: fn1(unquoteJSON), doc: "The text that a JSON string spells. Any other text stays as it is."},
	{sig: "json_object(x...)", as: "json_object_on_null", when: endsWithClause, gives: document, call: objectOnNull, extra: argumentTypes},
	{sig: "json_array(x...)", as: "json_array_on_null", when: endsWithClause, gives: document, call: arrayOnNull, extra: argumentTypes},
	{sig: "json_array(x...)", as: "flink_json_array", only: flink, differs: "it leaves out NULLs", gives: document, call: arrayWithoutNulls, extra: argumentTypes},
	{sig: "json_array_length(TEXT)", as: "ksql_json_array_length", only: ksql, differs: "it gives NULL for anything but an array", gives: integer, call: try1(countItems)},
	{sig: "json_array_contains(json TEXT, x)", gives: truth, call: jsonContains, extra: argumentTypes, doc: "Whether a text is an array that has an element."},
	{sig: "json_items(json TEXT)", gives: arrayOf(value.Text), call: try1(jsonItems), doc: "The elements of an array, each as JSON text."},
	{sig: "json_keys(json TEXT)", gives: arrayOf(value.Text), call: try1(jsonKeys), doc: "The keys of an object."},
	{sig: "json_records(json TEXT)", gives: mapOfTexts, call: try1(jsonRecords), doc: "The members of an object, as a map of texts."},
	{sig: "json_concat(json TEXT...)", gives: text, call: unlessNull(concatJSON), doc: "Objects merged into one, or anything else joined into one array."},
}

func compact(raw string) string { return gjson.Get(raw, "@ugly").Raw }

// textOf returns the text of a JSON string, or else the JSON itself.
func textOf(member gjson.Result) string {
	switch member.Type {
	case gjson.String:
		return member.Str
	case gjson.JSON:
		return compact(member.Raw)
	}
	return member.Raw
}

func unquoteJSON(s string) string {
	if parsed := gjson.Parse(s); parsed.Type == gjson.String && gjson.Valid(s) {
		return parsed.Str
	}
	return s
}

// sortedJSON respells JSON with no spaces, and with the keys of each object in order.
func sortedJSON(raw string) string {
	var parsed any
	decoder := json.NewDecoder(strings.NewReader(raw))
	decoder.UseNumber()
	var sorted bytes.Buffer
	encoder := json.NewEncoder(&sorted)
	encoder.SetEscapeHTML(false)
	if decoder.Decode(&parsed) != nil || encoder.Encode(parsed) != nil {
		return raw
	}
	return strings.TrimSpace(sorted.String())
}

func isJSON(s, kind string) bool {
	parsed := gjson.Parse(s)
	isKind := map[string]bool{"value": true, "object": parsed.IsObject(), "array": parsed.IsArray(), "scalar": parsed.Type != gjson.JSON}
	return isKind[kind] && gjson.Valid(s)
}

func jsonText(args []value.Value) (value.Value, error) {
	return value.String(sortedJSON(encodeArguments(args)[0].raw)), nil
}

// ksqlJSONText also has a T between the date and the time of a timestamp.
func ksqlJSONText(args []value.Value) (value.Value, error) {
	if !args[0].IsNull() && typeOfLetter(args[1].Text()[0]) == value.Timestamp {
		return value.String(quoteJSON(strings.Replace(args[0].Text(), " ", "T", 1))), nil
	}
	return jsonText(args)
}

func endsWithClause(c *site) bool { return c.args[len(c.args)-1].Word != "" }

// withoutClause returns the arguments before NULL ON NULL or ABSENT ON NULL, and whether it is the latter.
func withoutClause(args []value.Value) (members array, dropsNulls bool) {
	all := encodeArguments(args)
	return all[:len(all)-1], strings.HasPrefix(all[len(all)-1].v.Text(), "absent")
}

func (e element) isNull() bool { return e.v.IsNull() }

func objectOnNull(args []value.Value) (value.Value, error) {
	members, dropsNulls := withoutClause(args)
	o, err := pairUp(members)
	if err != nil {
		return value.Null, err
	}
	o.keys = slices.DeleteFunc(o.keys, func(key string) bool { return dropsNulls && o.raw[key] == "null" })
	slices.Sort(o.keys)
	return o.value(), nil
}

func arrayOnNull(args []value.Value) (value.Value, error) {
	members, dropsNulls := withoutClause(args)
	if dropsNulls {
		members = slices.DeleteFunc(members, element.isNull)
	}
	return members.value(), nil
}

func arrayWithoutNulls(args []value.Value) (value.Value, error) {
	return slices.DeleteFunc(encodeArguments(args), element.isNull).value(), nil
}

func jsonContains(args []value.Value) (value.Value, error) {
	wanted := gjson.Parse(encodeArguments(args)[1].raw)
	list := gjson.Parse(args[0].Text())
	return value.Bool(list.IsArray() && slices.ContainsFunc(list.Array(), func(member gjson.Result) bool {
		return member.Type == wanted.Type && readElement(member, value.Any).equals(readElement(wanted, value.Any))
	})), nil
}

// parseAs parses a text that must be JSON or empty. Unless it is of the wanted kind, the result is NULL.
func parseAs(s string, isWanted func(gjson.Result) bool) (gjson.Result, error) {
	parsed := gjson.Parse(s)
	switch {
	case strings.TrimSpace(s) != "" && !gjson.Valid(s):
		return gjson.Result{}, errNotJSON
	case !isWanted(parsed):
		return gjson.Result{}, errNull
	}
	return parsed, nil
}

func jsonItems(s string) (items []string, err error) {
	parsed, err := parseAs(s, gjson.Result.IsArray)
	for _, member := range parsed.Array() {
		items = append(items, compact(member.Raw))
	}
	return items, err
}

func countItems(s string) (int, error) {
	parsed, err := parseAs(s, gjson.Result.IsArray)
	return len(parsed.Array()), err
}

func jsonRecords(s string) (*object, error) {
	o := &object{}
	parsed, err := parseAs(s, gjson.Result.IsObject)
	for key, member := range parsed.ForEach {
		o.set(key.Str, quoteJSON(textOf(member)))
	}
	return o, err
}

func jsonKeys(s string) ([]string, error) {
	o, err := jsonRecords(s)
	return o.keys, err
}

func concatJSON(args []value.Value) (value.Value, error) {
	var merged object
	var joined array
	allObjects := true
	for _, v := range args {
		parsed, err := parseAs(v.Text(), gjson.Result.Exists)
		if err != nil {
			return failed(err)
		}
		raw := compact(parsed.Raw)
		allObjects = allObjects && merged.merge(raw) == nil
		members, err := readArray(raw, value.Any)
		if err != nil {
			members = array{{raw: raw}}
		}
		joined = append(joined, members...)
	}
	if allObjects {
		return merged.value(), nil
	}
	return joined.value(), nil
}
