package decode

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/avro"
)

// parsedSchema is the schema in a container's header.
type parsedSchema struct {
	text   string
	schema *avro.Schema
	err    error
}

// maxRecentSchemas is how many schemas of containers a decoder finds without the shared cache.
const maxRecentSchemas = 8

// schemaOf returns the schema in a container's header. Every ZTF packet has one of 25 kB, and hashing that would cost as much
// as reading the alert. So it is first compared with the recent ones, of which only those of the same length cost anything.
func (s *avroState) schemaOf(text []byte) *parsedSchema {
	for _, p := range s.recent {
		if p.text == string(text) {
			return p
		}
	}
	p := sharedSchema(text)
	s.recent = slices.Insert(s.recent[:min(len(s.recent), maxRecentSchemas-1)], 0, p)
	return p
}

// sharedSchemas caches the schemas found in containers' headers, by their text. All decoders share it.
var sharedSchemas = struct {
	sync.Mutex
	byText map[string]*parsedSchema
}{byText: map[string]*parsedSchema{}}

// sharedSchema parses the schema in a container's header, or finds it in the shared cache.
func sharedSchema(text []byte) *parsedSchema {
	sharedSchemas.Lock()
	defer sharedSchemas.Unlock()
	if p := sharedSchemas.byText[string(text)]; p != nil {
		return p
	}
	p := &parsedSchema{text: string(text)}
	p.schema, p.err = parseSchema(p.text)
	if p.err != nil {
		p.err = fmt.Errorf("the container's schema: %w", p.err)
	}
	if len(sharedSchemas.byText) == maxSchemas {
		clear(sharedSchemas.byText)
	}
	sharedSchemas.byText[p.text] = p
	return p
}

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
