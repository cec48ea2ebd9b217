package control

import (
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/registry"
)

// Schema is all that a query can name.
type Schema struct {
	Streams   []Stream   `json:"streams"`
	Functions []Function `json:"functions"`
}

// Stream describes a stream.
type Stream struct {
	Name    string  `json:"name"`
	Meaning string  `json:"meaning"`
	Tables  []Table `json:"tables"`
}

// Table describes a table.
type Table struct {
	Name    string   `json:"name"`
	Meaning string   `json:"meaning"`
	Columns []Column `json:"columns"`
}

// Column describes a column.
type Column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Meaning string `json:"meaning"`
}

// Function describes a function.
type Function struct {
	Name       string `json:"name"`
	Parameters string `json:"parameters"`
	Type       string `json:"type"`
	Meaning    string `json:"meaning"`
}

// SchemaOf describes some streams.
func SchemaOf(streams []*catalog.Stream) *Schema {
	schema := &Schema{}
	for _, stream := range streams {
		described := Stream{Name: stream.Name, Meaning: stream.Doc}
		for _, t := range stream.Tables {
			table := Table{Name: t.Name, Meaning: t.Doc}
			for _, c := range t.Columns {
				table.Columns = append(table.Columns, Column{c.Name, c.Type.String(), c.Doc})
			}
			described.Tables = append(described.Tables, table)
		}
		schema.Streams = append(schema.Streams, described)
	}
	for _, f := range streams[0].Functions {
		if !f.Hidden {
			schema.Functions = append(schema.Functions, Function{f.Name, f.Params, f.Returns.String(), f.Doc})
		}
	}
	return schema
}

// Schema describes the built-in streams and a user's own.
func (s *Service) Schema(by *registry.User) (*Schema, error) {
	scope, err := s.scope(by.Name, "")
	if err != nil {
		return nil, err
	}
	return SchemaOf(scope.Streams().All), nil
}
