package condition

import (
	"slices"
	"unique"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Node is a part of a condition: either a value, such as a column, or a test, such as a comparison.
// Only the builders of this package make nodes, and a node never changes afterwards.
// The comment on each [Op] says which of the other fields it uses.
type Node struct {
	Op         Op
	Kind       Kind
	Comparison Comparison
	Builtin    Builtin
	MinRows    int32
	Args       []*Node
	Key        Key
	Negated    bool
	Aggregate  Aggregate
	// Computed is set if a feature computes Column, so that the column's vector may not hold the value yet.
	Computed bool

	Constant value.Value
	Column   catalog.Ref
	Function *catalog.Function
	Set      map[value.Value]bool
	Bloom    BloomFilter
	Rows     *Rows

	// cost estimates the nanoseconds that the node takes for one row. It decides the order of the tests in And and Or.
	cost int
	// name is set for a cell, or a fold of one, that has one value for an alert and is the same for every user.
	// Its tests are shared between queries. The value itself has no Key, since it would then be looked up for every alert.
	name string
	// detail is set for a predicate that many queries may have. It tells that from other predicates on the same value.
	detail string
	// fetches has the tables that must be fetched before the node's own column or table can be read.
	fetches []int
}

// appendFetches appends the tables that must be fetched before the node can be evaluated, unless they are listed already.
func (n *Node) appendFetches(tables []int) []int {
	if n == nil {
		return tables
	}
	for _, table := range n.fetches {
		if !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	for _, arg := range n.Args {
		tables = arg.appendFetches(tables)
	}
	return tables
}

// Op says what a node computes.
type Op uint8

// The operations that give a value.
const (
	OpConstant  Op = iota // Constant
	OpColumn              // Column, of a table that has one row for each alert
	OpCell                // Column, in the row that an enclosing OpSome or OpAggregate is looking at
	OpCall                // Function, which is one of the stream's own, applied to Args
	OpBuiltin             // Builtin applied to Args
	OpAggregate           // Aggregate of Args[0] over Rows; a count of the rows has no Args
	OpCase                // Args has pairs of a test and a result, and then the result for when no test holds
)

// The operations that are tests. A NULL value fails all of them except OpIsNull, even if they are Negated.
const (
	OpCompare        Op = OpCase + 1 + iota // Comparison of two numbers, Args[0] and Args[1], as float64
	OpCompareInt                            // Comparison of Args[0] with Constant, as int64
	OpCompareText                           // Comparison of Args[0] with Constant, byte by byte
	OpIsNull                                // Args[0], a text, is NULL
	OpIsNotNull                             // Args[0], a text, is not NULL
	OpIn                                    // Args[0] is in Set, or is not if Negated; Bloom may summarise Set, and a lone item is in Constant too
	OpLike                                  // Args[0] LIKE Constant, which is in lower case and has no wildcard; may be Negated
	OpLikePrefix                            // as OpLike, with % after Constant
	OpEqualFold                             // Args[0] = Constant COLLATE NOCASE, where Constant is in lower case
	OpCompareColumns                        // Comparison of Args[0] with Args[1], which are both texts or both stored integers
	OpAnd                                   // all of Args hold; the cheapest comes first
	OpOr                                    // one of Args holds; the cheapest comes first
	OpHasRows                               // the table Column.Table has a row for the alert
	OpSome                                  // at least MinRows of the alert's rows in Column.Table meet Args[0], which may be nil; see also Rows
)

// Kind is the storage class in which SQLite would hold a node's value, when that is not NULL.
type Kind uint8

// The kinds.
const (
	KindNone     Kind = iota // a test, which has no value
	KindInt                  // an integer
	KindReal                 // a floating-point number
	KindMixed                // an integer in some rows, and a real in others
	KindLargeInt             // an integer constant whose magnitude is ExactLimit or more
	KindText                 // a text
)

// ExactLimit bounds the integers that a float64 holds exactly, and on which its arithmetic agrees with that of an int64.
const ExactLimit = 1 << 53

// Key identifies a node across queries: nodes with the same key give the same result, which need be computed only once.
// A node that few queries would have in common, such as arithmetic with a constant, has the zero Key.
type Key = unique.Handle[string]

// HasKey reports whether the node's result can be shared between queries.
func (n *Node) HasKey() bool { return n.Key != Key{} }

// sharedName returns the name under which tests of a value are shared between queries, or "" if they are not.
func (n *Node) sharedName() string {
	if n.HasKey() {
		return n.Key.Value()
	}
	return n.name
}

// IsStored reports whether the node reads its value straight from a table.
func (n *Node) IsStored() bool { return n != nil && (n.Op == OpColumn || n.Op == OpCell) }

func (n *Node) isStoredInt() bool { return n.IsStored() && n.Kind == KindInt }

func (n *Node) isConstant() bool { return n != nil && n.Op == OpConstant }

// isNumber reports whether the node is a number that can be computed as a float64.
func (n *Node) isNumber() bool {
	return n != nil && (n.Kind == KindInt || n.Kind == KindReal || n.Kind == KindMixed)
}

// isVariableText reports whether the node is a text column, or a function that folds one.
func (n *Node) isVariableText() bool { return n != nil && n.Kind == KindText && n.Op != OpConstant }

// share gives a value a key. It then counts as free, because it is computed once for all queries.
func (n *Node) share(key string) {
	n.Key = unique.Make(key)
	n.cost = 0
}
