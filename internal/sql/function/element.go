package function

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// An ARRAY, a MAP and a STRUCT are held as JSON text. This file takes them apart, and puts them together.

// element is a member of an array or an object.
type element struct {
	// raw is its JSON, and v is the value by which it is compared.
	raw string
	v   value.Value
}

// newElement returns the element for a value of some type.
func newElement(v value.Value, t value.Type) element {
	raw := string(value.AppendJSON(nil, v, t))
	if t == value.Any && v.Kind() == value.KindText {
		return element{raw, v}
	}
	return readElement(gjson.Parse(raw), t)
}

// readElement reads an element as some type. One that is not of that type is compared as it is.
func readElement(member gjson.Result, t value.Type) element {
	var v value.Value
	switch member.Type {
	case gjson.Null:
		return element{raw: "null"}
	case gjson.String:
		v = value.String(member.Str)
	case gjson.JSON:
		v = value.String(sortedJSON(member.Raw))
	case gjson.Number:
		if v, _ = value.Decimal.Convert(value.String(member.Raw)); v.Kind() == value.KindText && t != value.Decimal {
			v = value.Real(member.Num)
		}
	default:
		v = value.Bool(member.Bool())
	}
	if t == value.Bytes {
		decoded, _ := fromBase64(member.Str)
		return element{member.Raw, value.Blob(decoded)}
	}
	if converted, err := t.Convert(v); err == nil {
		v = converted
	}
	return element{member.Raw, v}
}

type array []element

var (
	errNotAnArray  = errors.New("the value is not an array")
	errNotAnObject = errors.New("the value is not a map")
)

// readArray reads an array whose elements are of some type.
func readArray(text string, t value.Type) (a array, _ error) {
	parsed := gjson.Parse(text)
	if !parsed.IsArray() {
		return nil, errNotAnArray
	}
	for _, member := range parsed.ForEach {
		a = append(a, readElement(member, t))
	}
	return a, nil
}

func (a array) value() value.Value {
	raw := make([]string, len(a))
	for i, e := range a {
		raw[i] = e.raw
	}
	return value.String("[" + strings.Join(raw, ",") + "]")
}

func (a array) values() []value.Value {
	values := make([]value.Value, len(a))
	for i, e := range a {
		values[i] = e.v
	}
	return values
}

func quoteJSON(s string) string { return string(value.AppendJSONString(nil, s)) }

func arrayOfTexts(texts []string) value.Value {
	a := make(array, len(texts))
	for i, s := range texts {
		a[i].raw = quoteJSON(s)
	}
	return a.value()
}

// object has keys in the order in which they were first set, and the JSON of their values.
type object struct {
	keys []string
	raw  map[string]string
}

func (o *object) set(key, raw string) {
	if o.raw == nil {
		o.raw = map[string]string{}
	}
	if _, seen := o.raw[key]; !seen {
		o.keys = append(o.keys, key)
	}
	o.raw[key] = raw
}

// merge sets the members of a JSON object.
func (o *object) merge(text string) error {
	parsed := gjson.Parse(text)
	if !parsed.IsObject() {
		return errNotAnObject
	}
	for key, member := range parsed.ForEach {
		o.set(key.Str, member.Raw)
	}
	return nil
}

func (o *object) value() value.Value {
	members := make([]string, len(o.keys))
	for i, key := range o.keys {
		members[i] = quoteJSON(key) + ":" + o.raw[key]
	}
	return value.String("{" + strings.Join(members, ",") + "}")
}

// held returns the type that a value has inside an array or an object, where the result of a condition is true or false.
func held(t catalog.Type) catalog.Type {
	if t.Truth {
		return catalog.TypeOf(value.Boolean)
	}
	return t
}

// argumentTypes passes the types of all the arguments, as a text with a letter for each.
func argumentTypes(c *site) []value.Value {
	letters := make([]byte, len(c.args))
	for i, arg := range c.args {
		letters[i] = 'a' + byte(held(arg.Type).Base)
	}
	return []value.Value{value.String(string(letters))}
}

func typeOfLetter(letter byte) value.Type { return value.Type(letter - 'a') }

// encodeArguments returns the arguments of a function that has argumentTypes as its extra. Their values are as they were given.
func encodeArguments(args []value.Value) array {
	letters := lastOf(args).Text()
	encoded := make(array, len(letters))
	for i := range encoded {
		encoded[i] = element{string(value.AppendJSON(nil, args[i], typeOfLetter(letters[i]))), args[i]}
	}
	return encoded
}
