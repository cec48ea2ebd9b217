package condition

import (
	"fmt"
	"strings"
	"unique"

	"github.com/skysieve/skysieve/internal/data/catalog"
)

// This file has the nodes that look at an alert's rows in a table, such as its light curve.

// Rows are those of an alert's rows in a table that pass a test. Only the rows that the query's user can see count.
// The test is in two parts, and either is nil if there is nothing in it.
type Rows struct {
	Table int
	// Common is the part that many queries may have, such as band = 'g'. Key identifies the rows that pass it.
	Common *Node
	Key    Key
	// Rest is the part that few queries would have, such as a threshold.
	Rest *Node
}

// Aggregate is one of SQLite's own aggregate functions.
type Aggregate uint8

// The aggregates that a condition may use.
const (
	Count Aggregate = iota
	Least
	Greatest
	Sum
	Total
	Average
)

// aggregates has the aggregates by their names in SQL.
var aggregates = map[string]Aggregate{"count": Count, "min": Least, "max": Greatest, "sum": Sum, "total": Total, "avg": Average}

// These are the costs of looking an alert up in reference data, and of passing over its rows.
const lookupCost, rowsCost = 300, 100

// Some returns the test that at least minRows of an alert's rows in a table meet rowTest. If that is nil, every row does.
// rowTest may read the table's columns with [Cell]. It may look at the rows of a table only through values that have a Key.
func Some(stream *catalog.Stream, table, minRows int, rowTest *Node) *Node {
	if minRows < 1 {
		return nil
	}
	some := overRows(OpSome, stream, table, rowTest)
	hasRows := &Node{Op: OpHasRows, Column: some.Column, Key: unique.Make("rows " + stream.Tables[table].ID()), cost: some.cost - rowsCost}
	hasRows.fetches = some.fetches
	if rowTest == nil && minRows == 1 {
		return hasRows
	}
	some.MinRows = int32(minRows)
	some.Args = []*Node{rowTest}
	// hasRows is shared between queries, so it is a cheap way to rule out the alerts that have no rows at all.
	return And(hasRows, some)
}

// Aggregated returns an aggregate, such as "avg", over those of an alert's rows in a table that meet rowTest.
// That test must be exact, or nil to take every row. Both it and the aggregate's arguments are as in [Some].
func Aggregated(stream *catalog.Stream, table int, rowTest *Node, name string, args ...*Node) *Node {
	aggregate, isKnown := aggregates[name]
	def := stream.Tables[table]
	if !isKnown || def.Loose {
		return nil
	}
	if aggregate == Count && len(args) == 1 {
		return countOfValues(stream, table, rowTest, args[0])
	}
	n := overRows(OpAggregate, stream, table, rowTest)
	n.Aggregate, n.Kind, n.Args = aggregate, aggregateKind(aggregate, args), args
	if n.Kind == KindNone {
		return nil
	}
	n.fetches = rowTest.appendFetches(n.fetches)
	if def.Lookup != nil || n.appendFetches(nil) != nil || n.Rows.Rest != nil {
		return n
	}
	if key := commonCall(fmt.Sprintf("%s of %s where %s", name, def.ID(), commonName(rowTest)), args); key != "" {
		n.share(key)
	}
	return n
}

// countOfValues counts the rows that meet a test, and in which x is not NULL.
func countOfValues(stream *catalog.Stream, table int, rowTest, x *Node) *Node {
	isSet := Null(x, true)
	if isSet == nil && !x.isConstant() {
		return nil
	}
	return Aggregated(stream, table, And(rowTest, isSet), "count")
}

// aggregateKind returns the kind of an aggregate's result, or KindNone if it cannot be computed exactly for such arguments.
func aggregateKind(aggregate Aggregate, args []*Node) Kind {
	switch {
	case aggregate == Count && len(args) == 0:
		return KindInt
	case aggregate == Count || len(args) != 1 || !args[0].isNumber():
		return KindNone
	case aggregate == Total || aggregate == Average:
		return KindReal
	}
	return args[0].Kind
}

// overRows begins a node that looks at the rows of a table which meet a test.
func overRows(op Op, stream *catalog.Stream, table int, rowTest *Node) *Node {
	def := stream.Tables[table]
	n := &Node{Op: op, Column: catalog.Ref{Table: table}, Rows: &Rows{Table: table, Rest: rowTest}, cost: 2 + rowsCost}
	n.fetches = stream.Fetches(catalog.Ref{Table: table, Column: catalog.RowsOnly})
	if def.Lookup != nil {
		// Its rows may depend on the user, and should be looked up for few alerts. So nothing is shared.
		n.cost = lookupCost + rowsCost
		return n
	}
	var common, rest []*Node
	for _, term := range terms(rowTest) {
		if commonName(term) != "" && term.appendFetches(nil) == nil {
			common = append(common, term)
		} else {
			rest = append(rest, term)
		}
	}
	n.Rows.Common, n.Rows.Rest = And(common...), And(rest...)
	if common != nil {
		n.Rows.Key = unique.Make(def.ID() + " where " + commonName(n.Rows.Common))
	}
	return n
}

// commonName names a value or a test of a row that many queries may have. Equal names mean equal results.
// It returns "" for one that has a constant which each author would choose for themselves, as in a threshold or a sum.
func commonName(n *Node) string {
	switch {
	case n == nil:
		return "true"
	case n.HasKey():
		return n.Key.Value()
	case n.Op == OpCell:
		return fmt.Sprint("cell ", n.Column, " ", n.Kind)
	case n.Op == OpCall && n.Function.Folds:
		name := n.Function.Name
		for _, option := range n.Args[1:] {
			name += " " + option.Constant.Text()
		}
		return commonCall(name, n.Args[:1])
	case n.Op == OpCall:
		return commonCall(n.Function.Name, n.Args)
	case n.IsPredicate() && n.detail != "":
		return commonCall(n.detail, n.Args)
	case n.Op == OpCompare && n.Args[1].isConstant() && (n.Comparison == Equal || n.Comparison == Unequal):
		return commonCall(fmt.Sprint("compare ", n.Comparison, " ", n.Args[1].Constant.Text()), n.Args[:1])
	case n.Op == OpBuiltin || n.Op == OpCompare || n.Op == OpCompareColumns || n.Op == OpAnd || n.Op == OpOr:
		return commonCall(fmt.Sprint(n.Op, n.Builtin, n.Comparison), n.Args)
	}
	return ""
}

// commonCall is commonName for an operation on some arguments.
func commonCall(operation string, args []*Node) string {
	names := []string{operation}
	for _, arg := range args {
		name := commonName(arg)
		if name == "" {
			return ""
		}
		names = append(names, name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}
