package decode

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/twmb/avro"
)

// parseSchema parses a writer's schema. It allows what the specification forbids, but producers write all the same:
// any characters in a name, and a record that has two fields of one name. As in Python's readers, the last of those counts.
func parseSchema(text string) (*avro.Schema, error) {
	in := json.NewDecoder(strings.NewReader(text))
	in.UseNumber()
	var schema any
	if in.Decode(&schema) == nil && renameRepeatedFields(schema) {
		renamed, err := json.Marshal(schema)
		if err != nil {
			return nil, err
		}
		text = string(renamed)
	}
	return avro.Parse(text, avro.WithLaxNames(nil))
}

// renameRepeatedFields gives another name to each field that a later field of its record hides. It reports whether there was one.
func renameRepeatedFields(schema any) (renamed bool) {
	switch schema := schema.(type) {
	case []any:
		for _, part := range schema {
			renamed = renameRepeatedFields(part) || renamed
		}
	case map[string]any:
		fields, _ := schema["fields"].([]any)
		earlier := map[string]map[string]any{}
		for i, f := range fields {
			field, _ := f.(map[string]any)
			name, _ := field["name"].(string)
			if hidden := earlier[name]; hidden != nil {
				hidden["name"], renamed = name+"__"+strconv.Itoa(i), true
			}
			earlier[name] = field
		}
		renamed = renameRepeatedFields([]any{fields, schema["type"], schema["items"], schema["values"]}) || renamed
	}
	return renamed
}
