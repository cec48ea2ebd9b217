package function

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var arrayRows = []row{
	{sig: "array(x...)", as: "array", only: flinkAndKSQL, when: hasMixedTypes, gives: arrayOfAll, extra: argumentTypes, warning: unconverted},
	{sig: "array(x?...)", gives: arrayOfAll, call: makeArray, extra: argumentTypes, doc: "An array of the arguments. Written ARRAY[x, ...]."},
	{sig: "generate_series(start INT, end INT, step INT?)", gives: arrayOf(value.Integer), call: series, doc: "An array of the whole numbers from start to end."},
	{sig: "cardinality(COLLECTION)", also: "array_length", gives: integer, call: try1(cardinality), doc: "The number of elements of an array or a map."},
	{sig: "element(ARRAY)", gives: elementOf, call: onArray(onlyElement), extra: elementType, doc: "The only element, or NULL if there is none. It fails if there are more."},
	{sig: "array_contains(ARRAY, x)", as: "ksql_array_contains", only: ksql, gives: truth, call: orElse(value.Int(0), onElement(contains)), extra: elementType},
	{
		sig: "array_contains(ARRAY, x)", gives: truth, call: onElement(contains), extra: elementType,
		doc: "Whether an array has an element, which may be NULL. In a ksqlDB query it is false for a NULL array.",
	},
	{sig: "array_position(ARRAY, x)", gives: integer, call: unlessNull(onElement(position)), extra: elementType, doc: "Where an element first occurs, from 1; 0 if it does not."},
	{sig: "array_max(ARRAY)", gives: elementOf, call: extremeElement(+1), extra: elementType, doc: "The greatest element that is not NULL."},
	{sig: "array_min(ARRAY)", gives: elementOf, call: extremeElement(-1), extra: elementType, doc: "The least element that is not NULL."},
	{sig: "array_join(ARRAY, separator=',')", as: "ksql_array_join", only: ksql, gives: text, call: try2(joinAll), inFlink: "it skips NULLs"},
	{
		sig: "array_join(ARRAY, separator TEXT=',', for_null TEXT=NULL)", gives: text, call: try3(joinElements),
		doc: "The elements as one text. It skips NULLs unless it is given a text for them, or is in a ksqlDB query.",
	},

	{sig: "array_append(ARRAY, x)", gives: extended, call: onElement(appendElement), extra: resultElementType, doc: "The array with one more element at its end."},
	{sig: "array_prepend(ARRAY, x)", gives: extended, call: onElement(prependElement), extra: resultElementType, doc: "The array with one more element at its start."},
	{sig: "array_remove(ARRAY, x)", gives: sameArray, call: onElement(removeElement), extra: elementType, doc: "The array without the elements that equal x."},
	{sig: "array_distinct(ARRAY)", gives: sameArray, call: onArray(func(a array) (array, error) { return distinct(a), nil }), extra: elementType, doc: "The array without repeats."},
	{sig: "array_reverse(ARRAY)", gives: sameArray, call: onArray(reverseArray), extra: elementType, doc: "The elements in reverse order."},
	{sig: "array_sort(ARRAY, direction SPELLING)", as: "array_sort_by", gives: sameArray, call: try3(sortByDirection), extra: elementType},
	{sig: "array_sort(ARRAY, direction='ASC')", as: "array_sort_by", only: ksql, gives: sameArray, extra: elementType, inFlink: "NULLs come first"},
	{
		sig: "array_sort(ARRAY, ascending NUMBER=1, nulls_first NUMBER=NULL)", gives: sameArray, call: try4(sortArray), extra: elementType,
		doc: "The elements in order, with NULL as the least. With 'ASC' or 'DESC', and in a ksqlDB query, NULLs come last.",
	},
	{
		sig: "array_slice(ARRAY, start INT, end INT=max)", gives: sameArray, call: try3(sliceArray),
		doc: "The elements from start to end, counted from 1. Negative places count from the end.",
	},
	{sig: "slice(ARRAY, start INT, end INT)", gives: sameArray, call: try3(sliceWithin), doc: "Like array_slice, but a NULL place is an end of the array, and a place outside it gives NULL."},

	{
		sig: "array_concat(ARRAY...)", as: "ksql_array_concat", only: ksql, gives: commonArray, call: concatArrays,
		inFlink: nullSpreads,
	},
	{sig: "array_concat(ARRAY...)", gives: commonArray, call: unlessNull(concatArrays), doc: "The arrays joined. In a ksqlDB query it skips those that are NULL."},
	{sig: "array_union(ARRAY, other ARRAY)", gives: commonArray, call: onArrays(union), extra: resultElementType, doc: "The elements of either array, without repeats."},
	{sig: "array_intersect(ARRAY, other ARRAY)", gives: sameArray, call: onArrays(selecting(true)), extra: elementType, doc: "The elements that are in both arrays, without repeats."},
	{sig: "array_except(ARRAY, other ARRAY)", gives: sameArray, call: onArrays(selecting(false)), extra: elementType, doc: "The elements that the other array lacks, without repeats."},
}

var unconverted = &catalog.Warning{Message: "these values have different types, and are not converted to one", Hint: "Cast them to one type."}

// areMixed reports whether some values are known to have no type in common.
func areMixed(args []Argument) bool {
	known := slices.DeleteFunc(slices.Clone(args), func(a Argument) bool { return a.Type.Base == value.Any })
	return len(known) > 1 && commonElement(known).Base == value.Any
}

func hasMixedTypes(c *site) bool { return areMixed(c.args) }

func arrayOf(t value.Type) func([]Argument) catalog.Type {
	return always(catalog.ArrayOf(catalog.TypeOf(t)))
}

func arrayOfFirst(args []Argument) catalog.Type { return catalog.ArrayOf(held(args[0].Type)) }

func arrayOfAll(args []Argument) catalog.Type { return catalog.ArrayOf(commonElement(args)) }

func commonElement(args []Argument) catalog.Type {
	args = slices.Clone(args)
	for i := range args {
		args[i].Type = held(args[i].Type)
	}
	return unified(args)
}

// elementOf is the type of the elements of the first argument.
func elementOf(args []Argument) catalog.Type {
	if t := args[0].Type.Element; t != nil {
		return *t
	}
	return catalog.Type{}
}

func sameArray(args []Argument) catalog.Type { return catalog.ArrayOf(elementOf(args)) }

func extended(args []Argument) catalog.Type {
	return arrayOfAll([]Argument{{Type: elementOf(args)}, args[1]})
}

func commonArray(args []Argument) catalog.Type {
	elements := slices.Clone(args)
	for i := range elements {
		elements[i].Type = elementOf(args[i:])
	}
	return arrayOfAll(elements)
}

func elementType(c *site) []value.Value { return passType(elementOf(c.args)) }

func resultElementType(c *site) []value.Value { return passType(*c.result.Element) }

// onArray makes a function of an array, whose type of element is its extra argument.
func onArray[R any](f func(array) (R, error)) implementation {
	return try2(func(text string, t value.Type) (result R, _ error) {
		a, err := readArray(text, t)
		if err != nil {
			return result, err
		}
		return f(a)
	})
}

// onElement is like onArray, for a function of an array and a value, which may be NULL.
func onElement[R any](f func(array, element) R) implementation {
	return try3(func(text string, x value.Value, t value.Type) (R, error) {
		a, err := readArray(text, t)
		return f(a, newElement(x, t)), err
	})
}

// onArrays is like onArray, for a function of two arrays.
func onArrays(f func(a, b array) array) implementation {
	return try3(func(first, second string, t value.Type) (array, error) {
		a, errFirst := readArray(first, t)
		b, errSecond := readArray(second, t)
		return f(a, b), errors.Join(errFirst, errSecond)
	})
}

func makeArray(args []value.Value) (value.Value, error) { return encodeArguments(args).value(), nil }

func series(args []value.Value) (value.Value, error) {
	step := value.Int(1)
	if args[1].Int() < args[0].Int() {
		step = value.Int(-1)
	}
	return try3(func(start, end, step int) (a array, _ error) {
		steps := (float64(end) - float64(start)) / float64(step)
		switch {
		case step == 0 || steps < 0:
			return nil, errors.New("the step must lead from the start to the end")
		case steps > maxTextBytes/2:
			return nil, errTooLong
		}
		for i := range (end-start)/step + 1 {
			a = append(a, element{raw: value.Int(int64(start + i*step)).Text()})
		}
		return a, nil
	})(append(slices.Clip(args), step))
}

func cardinality(text string) (n int, _ error) {
	parsed := gjson.Parse(text)
	if parsed.Type != gjson.JSON {
		return 0, errNotAnArray
	}
	for range parsed.ForEach {
		n++
	}
	return n, nil
}

func onlyElement(a array) (value.Value, error) {
	if len(a) > 1 {
		return value.Null, errors.New("the array has more than one element")
	}
	return lastOf(a.values()), nil
}

func (e element) equals(other element) bool { return value.Compare(e.v, other.v) == 0 }

func contains(a array, x element) bool        { return slices.ContainsFunc(a, x.equals) }
func position(a array, x element) int         { return slices.IndexFunc(a, x.equals) + 1 }
func appendElement(a array, x element) array  { return append(a, x) }
func prependElement(a array, x element) array { return slices.Insert(a, 0, x) }
func removeElement(a array, x element) array  { return slices.DeleteFunc(a, x.equals) }
func union(a, b array) array                  { return distinct(append(a, b...)) }

func reverseArray(a array) (array, error) {
	slices.Reverse(a)
	return a, nil
}

func distinct(a array) array {
	seen := map[value.Value]bool{}
	return slices.DeleteFunc(a, func(e element) bool {
		isRepeat := seen[e.v]
		seen[e.v] = true
		return isRepeat
	})
}

// selecting makes a function that gives the different elements of one array that another has, or lacks.
func selecting(wanted bool) func(a, b array) array {
	return func(a, b array) array {
		has := map[value.Value]bool{}
		for _, e := range b {
			has[e.v] = true
		}
		return slices.DeleteFunc(distinct(a), func(e element) bool { return has[e.v] != wanted })
	}
}

func extremeElement(sign int) implementation {
	return try2(func(text string, t value.Type) (value.Value, error) {
		a, err := readArray(text, t)
		return extreme(sign, t, a.values()), err
	})
}

func joinElements(text, separator string, forNull value.Value) (string, error) {
	parsed := gjson.Parse(text)
	if !parsed.IsArray() {
		return "", errNotAnArray
	}
	var parts []string
	for _, member := range parsed.ForEach {
		if member.Type != gjson.Null {
			parts = append(parts, textOf(member))
		} else if !forNull.IsNull() {
			parts = append(parts, forNull.Text())
		}
	}
	if len(parts)*len(forNull.Text()) > maxSteps {
		return "", errTooLong
	}
	return join(parts, separator)
}

func joinAll(text string, separator value.Value) (string, error) {
	return joinElements(text, separator.Text(), value.String("null"))
}

func sortArray(text string, ascending bool, nullsFirst value.Value, t value.Type) (array, error) {
	a, err := readArray(text, t)
	slices.SortStableFunc(a, func(x, y element) int { return t.Compare(x.v, y.v) })
	count := len(a) - len(slices.DeleteFunc(a.values(), value.Value.IsNull))
	nulls, others := a[:count], a[count:]
	if !ascending {
		slices.Reverse(others)
	}
	if nullsFirst.IsNull() && ascending || nullsFirst.Int() != 0 {
		return slices.Concat(nulls, others), err
	}
	return slices.Concat(others, nulls), err
}

func sortByDirection(text, direction string, t value.Type) (array, error) {
	direction = strings.TrimSuffix(strings.ToUpper(direction), "ENDING")
	if direction != "ASC" && direction != "DESC" {
		return nil, errors.New("the direction is 'ASC' or 'DESC'")
	}
	return sortArray(text, direction == "ASC", value.Int(0), t)
}

func sliceArray(text string, start, end int) (array, error) {
	a, err := readArray(text, value.Any)
	place := func(n int) int {
		if n < 0 {
			n += len(a) + 1
		}
		return max(n, 1)
	}
	end = min(place(end), len(a))
	return a[min(place(start)-1, end):end], err
}

func sliceWithin(text string, from, to value.Value) (array, error) {
	a, err := readArray(text, value.Any)
	start, end := int(from.Int()), int(to.Int())
	if from.IsNull() {
		start = 1
	}
	if to.IsNull() {
		end = len(a)
	}
	if start < 1 || end > len(a) || start-1 > end {
		return nil, cmp.Or(err, errNull)
	}
	return a[start-1 : end], err
}

// concatArrays skips the arrays that are NULL. If all are, it gives NULL.
func concatArrays(args []value.Value) (result value.Value, _ error) {
	var all array
	for _, v := range args {
		if v.IsNull() {
			continue
		}
		a, err := readArray(v.Text(), value.Any)
		if err != nil {
			return value.Null, err
		}
		all = append(all, a...)
		if result = all.value(); len(result.Text()) > maxTextBytes {
			return value.Null, errTooLong
		}
	}
	return result, nil
}
