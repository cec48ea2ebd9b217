// Package dataflow describes a stateful query as a graph of operators. Package statefulplan builds such graphs, and
// package exec/stateful runs them.
//
// Rows enter a [Graph] at its source operators, which are ordinary filters on streams. They pass through operators that
// keep state, such as [Aggregate] and [Join], and through [Map] operators, which run SQL on one row at a time. They leave
// at a [Sink]. All times and lengths of time in a graph are in milliseconds.
package dataflow

import (
	"math"
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

// Graph is the plan of a stateful query.
type Graph struct {
	// Nodes are in an order in which each comes after its inputs. A node's state is stored under its index,
	// so this order is part of the stored format. See [Graph.Shape].
	Nodes []*Node
	Sinks []*Sink
	// Plain is set if the query turned out to be a filter that needs no graph. Nodes and Sinks are then not used.
	Plain *filterplan.Query
	// Meaning says how the query's SQL was read. For an application, it is that of the last statement.
	Meaning catalog.Meaning
	// Uses names what the query depends on: declared streams, and the relations that other stored queries define.
	Uses     []string
	Warnings []*diag.Diagnostic
}

// AllRanks, as the Limit of a [TopN], keeps every row.
const AllRanks = math.MaxInt32

// Node is an operator together with its inputs.
type Node struct {
	Operator Operator
	Inputs   []*Node
	// Key describes, for EXPLAIN, the key by which the operator keeps its state.
	Key string
	// Retention is how long the state of a key is kept after the key's last row. Zero means for ever.
	Retention int64
	// Selected is the select list of a node whose SQL the planner generated, and is nil for any other node.
	// Its length is part of the stored format.
	Selected []catalog.Column
}

// Columns returns the select list of the nearest node, at or before n, that has one. Each column is named for its SQL.
func (n *Node) Columns() []catalog.Column {
	if n.Selected == nil {
		return n.Inputs[0].Columns()
	}
	return n.Selected
}

// readers returns the nodes that take n as an input.
func (g *Graph) readers(n *Node) []*Node {
	var readers []*Node
	for _, other := range g.Nodes {
		if slices.Contains(other.Inputs, n) {
			readers = append(readers, other)
		}
	}
	return readers
}

// Sink is an output of a graph: a stream or a view, whose rows are written to a topic.
type Sink struct {
	// Name is set only in an application, which may have several outputs.
	Name    string
	Node    *Node
	Columns []catalog.Column
	// IsTime says of each column whether it is a time that follows the watermark. It may be nil if none is.
	IsTime []bool
	// EndsWindow says of each such time whether it is the end of its row's window. It may be nil if none is.
	EndsWindow []bool
	// Meaning is that of the sink's query. The queries that read the sink take it over.
	Meaning catalog.Meaning
	// View is set if pull queries can ask for the current rows.
	View bool
	// Keyed is set if a row stands for its key, in place of any earlier row with that key.
	Keyed bool
	// Updating is set if rows really are replaced or deleted. The results of a window are Keyed, but not Updating.
	Updating bool
	// Into is the declared stream whose topic takes the rows, for INSERT INTO.
	Into    *catalog.Stream
	Options parse.Options
}

// TimeColumn returns the index of a column that holds the event time of the sink's rows, or -1.
func (s *Sink) TimeColumn() int {
	for i, isTime := range s.IsTime {
		if isTime && s.Columns[i].Type != value.Double {
			return i
		}
	}
	return -1
}
