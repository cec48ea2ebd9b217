package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/token"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/value"
)

// maxColumns bounds a declared stream.
const maxColumns = 1000

// Declaration is a stream that a user declares over a topic.
type Declaration struct {
	Topic       string
	TopicOffset int
	// Partitions is how many the topic gets if it has to be created. Zero is the default.
	Partitions int32
	Replicas   int16
	Input      bool
	format     catalog.Format
	table      *catalog.Table
}

// Stream returns the declared stream, which has one table of its own name.
func (d *Declaration) Stream(functions []*catalog.Function) *catalog.Stream {
	return &catalog.Stream{
		Name: d.table.Name, Doc: "The " + string(d.format) + " records of the topic " + d.Topic + ".",
		Format: d.format, Tables: []*catalog.Table{d.table}, Functions: functions,
	}
}

var columnTypes = map[string]value.Type{
	"BOOLEAN": value.Boolean, "BOOL": value.Boolean,
	"TINYINT": value.Integer, "SMALLINT": value.Integer, "INT": value.Integer, "INTEGER": value.Integer, "BIGINT": value.Integer,
	"FLOAT": value.Float, "REAL": value.Double, "DOUBLE": value.Double, "DECIMAL": value.Double, "NUMERIC": value.Double,
	"VARCHAR": value.Text, "STRING": value.Text, "TEXT": value.Text, "CHAR": value.Text, "DATE": value.Text, "TIME": value.Text,
	"TIMESTAMP": value.Timestamp, "BYTES": value.Bytes,
	"JSON": value.JSON, "ARRAY": value.JSON, "MAP": value.JSON, "STRUCT": value.JSON, "ROW": value.JSON,
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ValidTopic reports whether Kafka allows a topic of this name.
func ValidTopic(name string) bool { return topicName.MatchString(name) && name != "." && name != ".." }

func parseDeclaration(in *scanner, name, kind string, virtual bool) *Declaration {
	d := &Declaration{table: &catalog.Table{Name: name, Doc: "One row for each record.", Single: true, Main: true, From: []catalog.Source{{}}}}
	in.expect("(")
	for more := true; more; more = in.accept(",") {
		d.column(in)
	}
	if !in.done() && !in.is(")") {
		in.fail("%.30s is not supported in a column's definition", in.text()).hint("A column is a name and a type.")
	}
	in.expect(")")
	with := in.offset()
	if !in.accept("WITH", "(") {
		in.fail("expected WITH (kafka_topic='...', value_format='JSON')")
	}
	for more := true; more; more = in.accept(",") {
		d.option(in)
	}
	in.expect(")")
	switch {
	case d.Topic == "":
		in.failAt(with, "the option kafka_topic is missing")
	case d.format == catalog.AnyFormat:
		in.failAt(with, "the option value_format is missing: give 'JSON' or 'AVRO'")
	}
	return d
}

func (d *Declaration) column(in *scanner) {
	name, at := in.name()
	switch {
	case name == "":
		in.failAt(at, "a column needs a name")
	case d.table.Column(name) >= 0:
		in.failAt(at, "there are two columns named %.60s; names match in any letter case", name)
	case len(d.table.Columns) == maxColumns:
		in.failAt(at, "a stream may have at most %d columns", maxColumns)
	}
	typ, known := columnTypes[strings.ToUpper(in.text())]
	if !known {
		typed := in.text()
		in.fail("expected the column's type, found %.30s", typed).suggest(typed, slices.Sorted(maps.Keys(columnTypes)))
	}
	in.next()
	in.accept("PRECISION")
	// A length, a precision or an element type changes nothing in how a value is held.
	nesting := map[token.Kind]int{token.LP: 1, token.LT: 1, token.RP: -1, token.GT: -1, token.RSHIFT: -2}
	for depth := 0; !in.done() && (depth > 0 || nesting[in.tokens[0].Kind] > 0); in.next() {
		depth += nesting[in.tokens[0].Kind]
	}
	d.table.Columns = append(d.table.Columns, catalog.Column{Name: name, Type: typ})
}

func (d *Declaration) option(in *scanner) {
	key, keyAt := in.name()
	in.expect("=")
	at, text := in.offset(), in.text()
	if in.tokens[0].Kind == token.INTEGER {
		in.next()
	} else {
		text, _ = in.name()
	}
	switch strings.ToLower(key) {
	case "kafka_topic":
		if d.Topic, d.TopicOffset = text, at; !ValidTopic(text) {
			in.failAt(at, "a topic's name has 1 to 249 letters, digits, dots, hyphens and underscores")
		}
	case "value_format":
		if d.format = catalog.Format(strings.ToUpper(text)); d.format != catalog.JSON && d.format != catalog.Avro {
			in.failAt(at, "the value_format %.30s is not supported: give 'JSON' or 'AVRO'", text)
		}
	case "partitions":
		n, err := value.Integer.Convert(value.String(text))
		if err != nil || n.Int() < 1 || n.Int() > 1000 {
			in.failAt(at, "partitions must be from 1 to 1000")
		}
		d.Partitions = int32(n.Int())
	default:
		in.failAt(keyAt, "the option %.40s is not supported", key).
			hint("The options are kafka_topic, value_format and partitions.")
	}
}
