package condition

import "math"

// Bounds are what an index can answer of a condition: comparisons of a shared value with a constant.
type Bounds struct {
	// Thresholds must all hold.
	Thresholds []Threshold
	// Choices must all hold too. A choice holds if any of its alternatives does.
	Choices [][]Bounds
}

// Threshold is the test "Value Comparison Limit", such as magpsf < 19.
type Threshold struct {
	// Key is a copy of Value.Key, with which an index can be found without reading the node.
	Key Key
	// If Value is a predicate, it counts as 1 where it holds, and as NULL elsewhere.
	Value      *Node
	Comparison Comparison
	Limit      float64
}

// Empty reports whether the bounds rule nothing out.
func (b Bounds) Empty() bool { return len(b.Thresholds) == 0 && len(b.Choices) == 0 }

func boundsOf(n *Node) Bounds {
	if n == nil {
		return Bounds{}
	}
	switch n.Op {
	case OpCompare:
		return boundsOfComparison(n)
	case OpAnd:
		return boundsOfAll(n.Args)
	case OpOr:
		return boundsOfAny(n.Args)
	}
	if n.IsPredicate() && n.HasKey() && n.Args[0].HasKey() {
		return threshold(n, Equal, 1)
	}
	return Bounds{}
}

func threshold(x *Node, c Comparison, limit float64) Bounds {
	return Bounds{Thresholds: []Threshold{{Key: x.Key, Value: x, Comparison: c, Limit: limit}}}
}

func boundsOfComparison(n *Node) Bounds {
	x, y := n.Args[0], n.Args[1]
	switch {
	case x.HasKey() && y.isConstant():
		return threshold(x, n.Comparison, y.Constant.Real())
	case x.HasKey():
		return boundsOfDifference(x, n.Comparison, y)
	case y.HasKey():
		return boundsOfDifference(y, n.Comparison.Reversed(), x)
	}
	return Bounds{}
}

// SmallLimit bounds the operands of [SmallDifference], and so what rounding can do to their sums and differences.
const SmallLimit = 1e9

// boundsOfDifference takes a comparison such as "x < y - 0.5" for a threshold on x - y, which many queries can share.
// The two forms round differently, by less than half of the margin.
func boundsOfDifference(x *Node, c Comparison, sum *Node) Bounds {
	const margin = 1e-6
	if sum.Op != OpBuiltin || sum.Builtin != Add && sum.Builtin != Subtract || !sum.Args[0].HasKey() || !sum.Args[1].isConstant() {
		return Bounds{}
	}
	offset := sum.Args[1].Constant.Real()
	if sum.Builtin == Subtract {
		offset = -offset
	}
	if math.Abs(offset) > SmallLimit {
		return Bounds{}
	}
	difference := &Node{Op: OpBuiltin, Kind: KindReal, Builtin: SmallDifference, Args: []*Node{x, sum.Args[0]}}
	difference.shareIfPossible("small difference")
	switch {
	case c&Greater == 0:
		return threshold(difference, AtMost, offset+margin)
	case c&Less == 0:
		return threshold(difference, AtLeast, offset-margin)
	}
	return Bounds{}
}

func boundsOfAll(tests []*Node) Bounds {
	var all Bounds
	for _, test := range tests {
		part := boundsOf(test)
		all.Thresholds = append(all.Thresholds, part.Thresholds...)
		all.Choices = append(all.Choices, part.Choices...)
	}
	return all
}

func boundsOfAny(tests []*Node) Bounds {
	alternatives := make([]Bounds, len(tests))
	for i, test := range tests {
		alternatives[i] = boundsOf(test)
		if alternatives[i].Empty() {
			// As far as an index can tell, this alternative holds for every alert.
			return Bounds{}
		}
	}
	return Bounds{Choices: [][]Bounds{alternatives}}
}
