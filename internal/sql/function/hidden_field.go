package function

import (
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/value"
)

// field returns a function that reads a field of some type from JSON. Its arguments are the JSON text and then the names
// on the path to the field, in any letter case.
func field(typ value.Type) implementation {
	return func(args []value.Value) (value.Value, error) {
		found := gjson.Parse(args[0].Text())
		for _, name := range args[1:] {
			found = member(found, name.Text())
		}
		switch {
		case found.Type == gjson.Null:
			return value.Null, nil
		case found.Type == gjson.String && typ == value.Bytes:
			if data, err := base64.StdEncoding.DecodeString(found.Str); err == nil {
				return value.Blob(string(data)), nil
			}
			return value.Blob(found.Str), nil
		case found.Type == gjson.String && typ != value.JSON:
			return typ.Convert(value.String(found.Str))
		case typ != value.Any || found.Type == gjson.JSON:
			return typ.Convert(value.String(found.Raw))
		case found.Type != gjson.Number:
			return value.Bool(found.Bool()), nil
		}
		number, _ := NumberIn(found.Raw)
		return number, nil
	}
}

// member returns the first member of a JSON object that has a name, in any letter case. If there is none, the result is null.
func member(object gjson.Result, name string) (found gjson.Result) {
	object.ForEach(func(key, v gjson.Result) bool {
		if key.Type == gjson.String && strings.EqualFold(key.Str, name) {
			found = v
		}
		return !found.Exists()
	})
	return found
}

// elementAt returns the JSON text of an element. It takes an object and a key, or an array and a place from 1.
// The third argument says whether a negative place counts from the end.
func elementAt(args []value.Value) (value.Value, error) {
	container, key := gjson.Parse(args[0].Text()), args[1]
	var found gjson.Result
	switch {
	case key.IsNull():
	case container.IsObject():
		container.ForEach(func(name, v gjson.Result) bool {
			if name.Str == key.Text() {
				found = v
			}
			return !found.Exists()
		})
	case container.IsArray():
		elements := container.Array()
		place := key.Int()
		if place < 0 && args[2].Int() == 1 {
			place += int64(len(elements)) + 1
		}
		if place >= 1 && place <= int64(len(elements)) {
			found = elements[place-1]
		}
	}
	if !found.Exists() {
		return value.Null, nil
	}
	return value.String(found.Raw), nil
}

// jsonOfEach takes the columns value and type of json_each, and returns the JSON text of that element.
func jsonOfEach(args []value.Value) (value.Value, error) {
	switch kind := args[1].Text(); kind {
	case "true", "false":
		return value.String(kind), nil
	case "array", "object":
		return args[0], nil
	}
	return value.String(string(value.AppendJSON(nil, args[0], value.Any))), nil
}

// paddedToMatch takes two arrays. It returns the first, with nulls added until it is as long as the second.
func paddedToMatch(args []value.Value) (value.Value, error) {
	var elements []string
	for _, element := range gjson.Parse(args[0].Text()).Array() {
		elements = append(elements, element.Raw)
	}
	for range len(gjson.Parse(args[1].Text()).Array()) - len(elements) {
		elements = append(elements, "null")
	}
	return value.String("[" + strings.Join(elements, ",") + "]"), nil
}
