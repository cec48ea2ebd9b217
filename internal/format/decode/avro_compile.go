package decode

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/skysieve/skysieve/internal/data/value"
)

// A writer's schema is compiled, for one shape, into a tree of nodes that says what to do with each
// value: skip it, keep it, or descend. Decoding into structs with the Avro library would need a Go
// type for every set of wanted columns, and a second pass to turn structs into columns.

// kind is an Avro type. Types that are encoded alike share a kind.
type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBytes
	kindFixed
	kindEnum
	kindRecord
	kindArray
	kindMap
	kindUnion
)

var kinds = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindLong, "long": kindLong, "float": kindFloat,
	"double": kindDouble, "string": kindString, "bytes": kindBytes, "fixed": kindFixed, "enum": kindEnum,
	"record": kindRecord, "error": kindRecord, "array": kindArray, "map": kindMap, "union": kindUnion,
}

// action is what a reader does with a value. The skips are the hot path.
type action uint8

const (
	skipFixed action = iota
	skipVarint
	skipBytes
	descend // into a record, array, map or union
	keep
)

// node says how to read one value of a schema.
type node struct {
	action action
	// optional is set for the usual union of null with one other type, which the rest of the node
	// then describes. nullTag is the byte that means null.
	optional bool
	nullTag  byte
	kind     kind
	// exact is set if a kept value needs no conversion to the type of its field.
	exact bool
	// size is the number of bytes in a value of fixed size.
	size int
	// section is the section to which a record adds a row, or -1.
	section int
	// field is the field of the shape that a kept value belongs to.
	field *field
	// name is the value's name in its record.
	name string
	// parts is nil for a value that has none. It is a pointer so that a record can contain itself.
	parts *parts
	// symbols are those of an enum.
	symbols []string
	// time is set for a date, a time of day or a timestamp.
	time *logicalTime
	// isUUID is set for a UUID that is held as 16 bytes.
	isUUID bool
	// scale is the scale of a decimal, or -1.
	scale int
}

// parts has a record's fields, a union's branches, or the one item of an array or a map.
type parts struct {
	nodes []node
	// runs divides a record's fields.
	runs []run
}

type compiler struct {
	// named has the types that the schema defines, by full name.
	named map[string]*avro.SchemaNode
	// skipped has the compiled fields of the records from which nothing is wanted. Sharing them ends the recursion of a recursive type.
	skipped map[*avro.SchemaNode]*parts
	// runsWithLayouts counts the runs so far that may have layouts.
	runsWithLayouts int
}

// compile returns the node that reads a whole record of the schema.
func compile(schema *avro.Schema, shape *Shape) (*node, error) {
	root := schema.Root()
	c := compiler{named: map[string]*avro.SchemaNode{}, skipped: map[*avro.SchemaNode]*parts{}}
	c.collectNames(root)
	program, err := c.compileValue(root, "", shape.root)
	if err == nil && program.kind != kindRecord {
		err = fmt.Errorf("the Avro schema describes a %s, not a record", root.Type)
	}
	return &program, err
}

// collectNames adds to c.named every type that is defined in s.
func (c *compiler) collectNames(s *avro.SchemaNode) {
	if s == nil {
		return
	}
	if _, defines := kinds[s.Type]; defines && s.Name != "" {
		c.named[fullName(s.Namespace, s.Name)] = s
	}
	for i := range s.Fields {
		c.collectNames(&s.Fields[i].Type)
	}
	for i := range s.Branches {
		c.collectNames(&s.Branches[i])
	}
	c.collectNames(s.Items)
	c.collectNames(s.Values)
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// resolve returns the definition of a type if s only names it, and otherwise s.
func (c *compiler) resolve(s *avro.SchemaNode, namespace string) (*avro.SchemaNode, error) {
	if _, ok := kinds[s.Type]; ok {
		return s, nil
	}
	definition := cmp.Or(c.named[fullName(namespace, s.Type)], c.named[s.Type])
	if definition == nil {
		return nil, fmt.Errorf("the Avro schema does not define the type %s", s.Type)
	}
	return definition, nil
}

// compileValue returns the node for a value. at is the value's position in the shape, or nil if nothing in it is wanted.
func (c *compiler) compileValue(s *avro.SchemaNode, namespace string, at *pathNode) (node, error) {
	s, err := c.resolve(s, namespace)
	if err != nil {
		return node{}, err
	}
	n := node{kind: kinds[s.Type], action: descend, section: -1, scale: -1, symbols: s.Symbols, time: logicalTimes[s.LogicalType]}
	n.isUUID = s.LogicalType == "uuid" && s.Size == len(uuid.UUID{})
	if s.LogicalType == "decimal" && s.Precision > 0 {
		n.scale = s.Scale
	}
	switch n.kind {
	case kindNull, kindBoolean, kindFloat, kindDouble, kindFixed:
		n.action = skipFixed
		n.size = map[kind]int{kindNull: 0, kindBoolean: 1, kindFloat: 4, kindDouble: 8, kindFixed: s.Size}[n.kind]
	case kindLong, kindEnum:
		n.action = skipVarint
	case kindString, kindBytes:
		n.action = skipBytes
	case kindRecord:
		err := c.compileRecord(&n, s, at)
		return n, err
	case kindArray:
		item, err := c.compileValue(s.Items, namespace, at)
		n.parts = &parts{nodes: []node{item}}
		return n, err
	case kindMap:
		item, err := c.compileValue(s.Values, namespace, nil)
		n.parts = &parts{nodes: []node{item}}
		return n, err
	case kindUnion:
		return c.compileUnion(n, s, namespace, at)
	}
	return n, nil
}

// compileUnion completes n. A union of null and one other type becomes an optional node of that type.
func (c *compiler) compileUnion(n node, s *avro.SchemaNode, namespace string, at *pathNode) (node, error) {
	branches := make([]node, len(s.Branches))
	for i := range s.Branches {
		branch, err := c.compileValue(&s.Branches[i], namespace, at)
		if err != nil {
			return n, err
		}
		branches[i] = branch
	}
	for i, branch := range branches {
		if len(branches) == 2 && branch.kind == kindNull {
			n = branches[1-i]
			n.optional = true
			n.nullTag = byte(2 * i) // the branch's index as a zigzag varint
			return n, nil
		}
	}
	n.parts = &parts{nodes: branches}
	return n, nil
}

// compileRecord completes n with the fields of a record.
func (c *compiler) compileRecord(n *node, s *avro.SchemaNode, at *pathNode) error {
	if at == nil && c.skipped[s] != nil {
		n.parts = c.skipped[s]
		return nil
	}
	fields := make([]node, len(s.Fields))
	n.parts = &parts{nodes: fields}
	if at == nil {
		c.skipped[s] = n.parts
		at = newPathNode()
	}
	n.section = at.section
	namespace := s.Namespace
	if dot := strings.LastIndexByte(s.Name, '.'); dot >= 0 {
		namespace = s.Name[:dot]
	}
	for i := range s.Fields {
		name := strings.ToLower(s.Fields[i].Name)
		child, err := c.compileValue(&s.Fields[i].Type, namespace, at.children[name])
		if err != nil {
			return err
		}
		child.name = s.Fields[i].Name
		if f := at.fields[name]; f != nil {
			child.exact = needsNoConversion(&child, f.typ)
			// A value that is not wanted must still be read if it might be of the wrong type. See Shape.Expect.
			if f.slot >= 0 || !child.exact && !f.lenient {
				child.action = keep
				child.field = f
			}
		}
		fields[i] = child
	}
	n.parts.runs = c.splitIntoRuns(fields)
	return nil
}

// needsNoConversion reports whether every value that n reads is already a value of the type.
func needsNoConversion(n *node, t value.Type) bool {
	switch n.kind {
	case kindBoolean:
		return t == value.Boolean
	case kindLong:
		return t == value.Integer
	case kindFloat:
		return t == value.Float || t == value.Double
	case kindDouble:
		return t == value.Double
	case kindString:
		return t == value.Text
	default:
		return n.kind == kindNull
	}
}
