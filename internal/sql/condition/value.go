package condition

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Constant returns the node for a number or a text. It returns nil for NULL and for a blob.
func Constant(v value.Value) *Node {
	n := &Node{Op: OpConstant, Constant: v}
	switch {
	case v.Kind() == value.KindInt && v.Int() > -ExactLimit && v.Int() < ExactLimit:
		n.Kind = KindInt
	case v.Kind() == value.KindInt:
		n.Kind = KindLargeInt
	case v.Kind() == value.KindReal:
		n.Kind = KindReal
	case v.Kind() == value.KindText:
		n.Kind = KindText
	default:
		return nil
	}
	return n
}

// kindOfType has only the column types that SQLite compares as numbers, or byte by byte.
var kindOfType = map[value.Type]Kind{
	value.Boolean: KindInt,
	value.Integer: KindInt,
	value.Float:   KindReal,
	value.Double:  KindReal,
	value.Text:    KindText,
}

// Cell returns a column of the table whose rows an enclosing [Some] or [Aggregated] looks at.
//
// It returns nil for a column that a costly feature computes. That is better left to SQLite,
// which asks for it only if the rest of the query has not ruled the alert out.
func Cell(stream *catalog.Stream, ref catalog.Ref) *Node {
	table := stream.Tables[ref.Table]
	column := table.Columns[ref.Column]
	kind := kindOfType[column.Type]
	isCostly := column.Feature != nil && column.Feature.Costly
	if kind == KindNone || isCostly {
		return nil
	}
	n := &Node{Op: OpCell, Kind: kind, Column: ref, Computed: column.Feature != nil, cost: 3, fetches: stream.Fetches(ref)}
	if table.Single && table.From != nil && table.Lookup != nil {
		n.name = table.Name + "." + column.Name
	}
	return n
}

// PerAlert reports whether each of a table's columns has one value for an alert, which is the same for every user.
func PerAlert(table *catalog.Table) bool { return table.Single && table.Lookup == nil }

// Column returns a column of a table that is [PerAlert]. It returns nil for other tables, and wherever [Cell] would.
func Column(stream *catalog.Stream, ref catalog.Ref) *Node {
	table := stream.Tables[ref.Table]
	n := Cell(stream, ref)
	if n == nil || !PerAlert(table) {
		return nil
	}
	n.Op = OpColumn
	if n.fetches == nil { // a shared value is computed for every alert of the batch
		n.share(table.Name + "." + table.Columns[ref.Column].Name)
	}
	return n
}

// Call returns a call of a function. It understands clocks such as jdnow(), functions of numbers,
// and functions that fold a text column for comparison. One that SQLite has built in goes to [Apply].
func Call(f *catalog.Function, args ...*Node) *Node {
	const callCost = 60
	n := &Node{Op: OpCall, Kind: kindOfType[f.Returns], Function: f, Args: args, cost: callCost}
	switch {
	case slices.Contains(args, nil):
		return nil
	case f.IsBuiltIn():
		return Apply(f.Name, args...)
	case f.Folds:
		return foldingCall(n)
	case f.Returns == value.Any:
		// Expect a number. If the function turns out to give a text, the pruner rules nothing out.
		n.Kind = KindMixed
	}
	if !n.isNumber() {
		return nil
	}
	for _, arg := range args {
		// The function must be given the very values that SQLite would give it, so their kinds must be known.
		if arg.Kind != KindInt && arg.Kind != KindReal {
			return nil
		}
	}
	n.shareIfPossible(f.Name)
	return n
}

// foldingCall completes the call of a function that folds a text, as a collation does.
// It returns nil unless the first argument is a text column, and the others are integer constants.
func foldingCall(n *Node) *Node {
	if len(n.Args) == 0 {
		return nil
	}
	text, options := n.Args[0], n.Args[1:]
	if !text.IsStored() || text.Kind != KindText {
		return nil
	}
	name := n.Function.Name
	for _, option := range options {
		if !option.isConstant() || option.Kind != KindInt {
			return nil
		}
		name += " " + option.Constant.Text()
	}
	n.Kind = KindText
	if text.HasKey() {
		n.share(name + " " + text.Key.Value())
	} else if text.name != "" {
		n.name = name + " " + text.name
	}
	return n
}

// shareIfPossible gives a call a key if all its arguments have one. Otherwise it adds their costs to the call's own.
func (n *Node) shareIfPossible(name string) {
	var keys []string
	for _, arg := range n.Args {
		n.cost += arg.cost
		if arg.HasKey() {
			keys = append(keys, arg.Key.Value())
		}
	}
	if len(keys) == len(n.Args) {
		n.share("(" + strings.Join(slices.Insert(keys, 0, name), " ") + ")")
	}
}

// Negative returns -x.
func Negative(x *Node) *Node {
	switch {
	case !x.isConstant() || x.Kind == KindText:
		return Apply("-", Constant(value.Int(0)), x)
	case x.Kind == KindReal:
		return Constant(value.Real(-x.Constant.Real()))
	}
	return Constant(value.Int(-x.Constant.Int()))
}
