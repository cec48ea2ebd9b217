package condition

import "slices"

// And returns the test that all the given tests hold. Those that are nil are left out.
func And(tests ...*Node) *Node {
	understood := slices.DeleteFunc(slices.Clone(tests), func(n *Node) bool { return n == nil })
	return combine(OpAnd, understood)
}

// Or returns the test that any of the given tests holds. It is nil if one of them is, since that one might hold for any alert.
func Or(tests ...*Node) *Node {
	if slices.Contains(tests, nil) {
		return nil
	}
	return combine(OpOr, tests)
}

// combine joins tests with OpAnd or OpOr, and flattens those that have the same operation.
// The cheapest test goes first, because each is evaluated only for the alerts that those before it leave undecided.
func combine(op Op, tests []*Node) *Node {
	n := &Node{Op: op}
	for _, test := range tests {
		n.cost += test.cost
		if test.Op == op {
			n.Args = append(n.Args, test.Args...)
		} else {
			n.Args = append(n.Args, test)
		}
	}
	switch len(n.Args) {
	case 0:
		return nil
	case 1:
		return n.Args[0]
	}
	slices.SortStableFunc(n.Args, func(a, b *Node) int { return a.cost - b.cost })
	return n
}

// terms returns the tests that must all hold for a test to hold. It returns none for nil.
func terms(test *Node) []*Node {
	switch {
	case test == nil:
		return nil
	case test.Op == OpAnd:
		return test.Args
	}
	return []*Node{test}
}

// NullResult stands for NULL among the results of a [Case].
var NullResult = &Node{Op: OpConstant}

// Case returns the number that follows the first test to hold, or else the last argument. The tests must be exact.
func Case(args ...*Node) *Node {
	if slices.Contains(args, nil) {
		return nil
	}
	n := &Node{Op: OpCase, Args: args}
	for i, arg := range args {
		n.cost += 2 + arg.cost
		isTest := i%2 == 0 && i < len(args)-1
		switch {
		case isTest || arg == NullResult:
		case !arg.isNumber():
			return nil
		case n.Kind == KindNone:
			n.Kind = arg.Kind
		default:
			n.Kind = commonKind(n.Kind, arg.Kind)
		}
	}
	if n.Kind == KindNone {
		return nil
	}
	return n
}
