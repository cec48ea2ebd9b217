package function

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var mapRows = []row{
	{
		sig: "map(x...)", as: "map", only: flinkAndKSQL, when: func(c *site) bool { return areMixed(valuesOfPairs(c.args)) },
		gives: mapOfPairs, extra: argumentTypes, warning: unconverted,
	},
	{sig: "map(key?, x?...)", gives: mapOfPairs, call: makeObject, extra: argumentTypes, doc: "A map of keys and values. Written MAP[key, x, ...] or MAP(key := x, ...)."},
	{sig: "struct(name?, x?...)", as: "map", gives: structOfPairs, extra: argumentTypes, doc: "A value with named fields. Written STRUCT(name := x, ...)."},
	{sig: "row(x...)", gives: rowOfAll, call: makeRow, extra: argumentTypes, doc: "A value whose fields are named EXPR$0, EXPR$1 and so on."},
	{sig: "map_keys(MAP)", gives: arrayOf(value.Text), call: onObject(func(o *object) []string { return o.keys }), doc: "An array of the keys, which are texts."},
	{sig: "map_values(MAP)", gives: sameArray, call: onObject(valuesOf), doc: "An array of the values."},
	{
		sig: "map_entries(MAP)", gives: entriesType("key", "value"), call: onObject(func(o *object) array { return entries(o, "key", "value") }),
		doc: "An array of the entries, with the fields key and value.",
	},
	{sig: "entries(MAP, sorted NUMBER=0)", gives: entriesType("K", "V"), call: try2(sortedEntries), doc: "Like map_entries, but with the fields K and V, and perhaps in order of key."},
	{
		sig: "map_union(MAP...)", as: "ksql_map_union", only: ksql, gives: sameMap, call: mergeMaps,
		inFlink: nullSpreads,
	},
	{sig: "map_union(MAP...)", gives: sameMap, call: unlessNull(mergeMaps), doc: "The entries of all the maps. Of two with one key, the later counts."},
	{sig: "map_from_arrays(keys ARRAY, values ARRAY)", gives: mapOfSecond, call: zipping(true), doc: "A map of keys and as many values."},
	{sig: "as_map(keys ARRAY, values ARRAY)", gives: mapOfSecond, call: zipping(false), doc: "Like map_from_arrays, but a key without a value has NULL."},
	{
		sig: "str_to_map(TEXT, between REGEXP=',', within REGEXP='=')", gives: mapOfTexts, call: try3(parsePairs),
		doc: "The map that a text such as 'a=1,b=2' spells. The separators are regular expressions.",
	},
	{sig: "split_to_map(TEXT, between TEXT, within TEXT)", gives: mapOfTexts, call: try3(splitPairs), doc: "Like str_to_map, but with plain separators. It skips an entry that has no value."},
}

var mapOfTexts = always(catalog.MapOf(catalog.TypeOf(value.Text)))

func sameMap(args []Argument) catalog.Type     { return catalog.MapOf(*commonArray(args).Element) }
func mapOfSecond(args []Argument) catalog.Type { return catalog.MapOf(elementOf(args[1:])) }

func mapOfPairs(args []Argument) catalog.Type {
	return catalog.MapOf(commonElement(valuesOfPairs(args)))
}

func valuesOfPairs(args []Argument) (values []Argument) {
	for i := 1; i < len(args); i += 2 {
		values = append(values, args[i])
	}
	return values
}

func structOf(fields ...catalog.Column) catalog.Type {
	return catalog.Type{Base: value.JSON, Detail: catalog.Detail{Fields: fields}}
}

func structOfPairs(args []Argument) catalog.Type {
	var fields []catalog.Column
	for i := 1; i < len(args); i += 2 {
		fields = append(fields, held(args[i].Type).Column(args[i-1].known().Text()))
	}
	return structOf(fields...)
}

func fieldName(i int) string { return fmt.Sprintf("EXPR$%d", i) }

func rowOfAll(args []Argument) catalog.Type {
	var fields []catalog.Column
	for i, arg := range args {
		fields = append(fields, held(arg.Type).Column(fieldName(i)))
	}
	return structOf(fields...)
}

func entriesType(keyName, valueName string) func([]Argument) catalog.Type {
	return func(args []Argument) catalog.Type {
		return catalog.ArrayOf(structOf(text(nil).Column(keyName), elementOf(args).Column(valueName)))
	}
}

func onObject[R any](f func(*object) R) implementation {
	return try1(func(text string) (R, error) {
		o := &object{}
		err := o.merge(text)
		return f(o), err
	})
}

// pairUp makes an object of keys and values that alternate.
func pairUp(members array) (*object, error) {
	o := &object{}
	for pair := range slices.Chunk(members, 2) {
		if len(pair) == 1 || pair[0].v.IsNull() {
			return nil, errors.New("each key must have a value, and must not be NULL")
		}
		o.set(unquoteJSON(pair[0].raw), pair[1].raw)
	}
	return o, nil
}

func makeObject(args []value.Value) (value.Value, error) { return write(pairUp(encodeArguments(args))) }

func makeRow(args []value.Value) (value.Value, error) {
	var o object
	for i, e := range encodeArguments(args) {
		o.set(fieldName(i), e.raw)
	}
	return o.value(), nil
}

func valuesOf(o *object) (values array) {
	for _, key := range o.keys {
		values = append(values, element{raw: o.raw[key]})
	}
	return values
}

func entries(o *object, keyName, valueName string) (all array) {
	for _, key := range o.keys {
		all = append(all, element{raw: fmt.Sprintf("{%q:%s,%q:%s}", keyName, quoteJSON(key), valueName, o.raw[key])})
	}
	return all
}

func sortedEntries(text string, sorted bool) (array, error) {
	o := &object{}
	err := o.merge(text)
	if sorted {
		slices.Sort(o.keys)
	}
	return entries(o, "K", "V"), err
}

// mergeMaps skips the maps that are NULL. If all are, it gives NULL.
func mergeMaps(args []value.Value) (value.Value, error) {
	maps := slices.DeleteFunc(slices.Clone(args), value.Value.IsNull)
	if len(maps) == 0 {
		return value.Null, nil
	}
	var o object
	for _, v := range maps {
		if err := o.merge(v.Text()); err != nil {
			return value.Null, err
		}
	}
	return o.value(), nil
}

func zipping(needsEqualLengths bool) implementation {
	return try2(func(keysText, valuesText string) (*object, error) {
		keys, errKeys := readArray(keysText, value.Any)
		values, errValues := readArray(valuesText, value.Any)
		if needsEqualLengths && len(keys) != len(values) {
			return nil, errors.New("the arrays differ in length")
		}
		o := &object{}
		for i, key := range keys {
			raw := "null"
			if i < len(values) {
				raw = values[i].raw
			}
			o.set(unquoteJSON(key.raw), raw)
		}
		return o, errors.Join(errKeys, errValues)
	})
}

func parsePairs(s, between, within string) (*object, error) {
	separator, errWithin := Regexp(within, len(s))
	pairs, errBetween := splitAtMatches(s, between)
	if err := errors.Join(errWithin, errBetween); err != nil {
		return nil, err
	}
	o := &object{}
	for _, pair := range pairs {
		if parts := separator.Split(pair, 2); len(parts) == 2 {
			o.set(parts[0], quoteJSON(parts[1]))
		} else if pair != "" {
			o.set(pair, "null")
		}
	}
	return o, nil
}

func splitPairs(s, between, within string) (*object, error) {
	if between == "" || within == "" || between == within {
		return nil, errNull
	}
	o := &object{}
	for pair := range strings.SplitSeq(s, between) {
		if parts := strings.SplitN(pair, within, 3); len(parts) > 1 {
			o.set(parts[0], quoteJSON(parts[1]))
		}
	}
	return o, nil
}
