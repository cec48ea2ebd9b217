package dataflow

import "slices"

// MaxShards is the greatest parallelism of a query. The state log has as many partitions.
const MaxShards = 16

// Placement says where a node runs while its query is split into shards. Its field names are stored format.
//
// A sharded node runs in every shard, and each shard has the state of some of its keys. Any other node runs in one place,
// the query's home. Rows travel only between the home and a shard, so a change of key goes by way of the home.
type Placement struct {
	Sharded bool
	// Routed is set for a sharded node whose rows the home deals out by key. Any other sharded node takes its input's rows
	// in the shard where they are made.
	Routed bool
	// Columns are those by which rows are routed. If there are none, rows are routed by their own key.
	Columns []int
	// KeyValues is how many values, at the start of a key of the node's state, decide its shard. Zero means all of them.
	KeyValues int
}

// keying says what decides the shard of a node's output rows.
type keying uint8

const (
	// anyShard means that rows with the same key may come from any shard.
	anyShard keying = iota
	// oneShard means that all the rows of a key come from one shard, and so stay in order.
	oneShard
	// byKey means that, in addition, the key itself tells which shard that is.
	byKey
)

// Place returns the placement of each node.
func (g *Graph) Place() []Placement {
	places, _ := g.place()
	return places
}

// CanSplit reports whether any of the graph's state can be split into shards.
func (g *Graph) CanSplit() bool {
	return slices.ContainsFunc(g.Place(), func(p Placement) bool { return p.Sharded })
}

// place returns the placement of each node and, for each node that is not sharded, the reason.
func (g *Graph) place() (places []Placement, reasons []string) {
	ordered := g.orderedNodes()
	places = make([]Placement, len(g.Nodes))
	reasons = make([]string, len(g.Nodes))
	for i, n := range g.Nodes {
		var input Placement
		if len(n.Inputs) > 0 {
			input = places[slices.Index(g.Nodes, n.Inputs[0])]
		}
		route, reason := n.route()
		switch {
		case ordered[n] && reason == "":
			reasons[i] = "a later step depends on the order of its rows"
		case ordered[n]:
			reasons[i] = reason
		case n.isRowByRow():
			places[i] = Placement{Sharded: input.Sharded, KeyValues: input.KeyValues}
		case n.goesByRowKey() && n.Inputs[0].keying() == byKey && input.Sharded:
			places[i] = Placement{Sharded: true, KeyValues: input.KeyValues}
		case n.goesByRowKey() && n.Inputs[0].keying() == byKey:
			reasons[i] = "the step before it is not split"
		default:
			places[i], reasons[i] = route, reason
		}
	}
	return places, reasons
}

// route returns the placement of a node whose rows are dealt out by key, or else the reason why they cannot be.
func (n *Node) route() (Placement, string) {
	const (
		noKey   = "it has no key"
		updates = "it reads rows that change, and a changed row may belong to another shard"
	)
	if n.goesByRowKey() {
		return Placement{Sharded: true, Routed: true}, ""
	}
	var columns []int
	switch op := n.Operator.(type) {
	case *Aggregate:
		if op.Retracts && op.Keys > 0 {
			return Placement{}, updates
		}
		columns = leadingColumns(op.Keys)
	case *Over:
		columns = op.Calls[0].Keys
		if slices.ContainsFunc(op.Calls, func(c OverCall) bool { return !slices.Equal(c.Keys, columns) }) {
			return Placement{}, "its windows have different keys"
		}
	case *Join:
		if op.Latest {
			return Placement{}, updates
		}
		columns = leadingColumns(op.Keys)
	case *RegularJoin:
		if op.Retracts != [2]bool{} {
			return Placement{}, updates
		}
		columns = leadingColumns(op.Keys)
	case *TopN:
		if op.Retracts && len(op.Keys) > 0 {
			return Placement{}, updates
		}
		columns = op.Keys
	case *Match:
		columns = op.Keys
	case *Assign:
		columns = op.Keys
	case *Sort:
		return Placement{}, "it puts the rows of all keys in one order"
	case *Expand:
		return Placement{}, updates
	default:
		return Placement{}, "steps of its kind are not split"
	}
	if len(columns) == 0 {
		return Placement{}, noKey
	}
	return Placement{Sharded: true, Routed: true, Columns: columns, KeyValues: len(columns)}, ""
}

func leadingColumns(count int) []int {
	var columns []int
	for i := range count {
		columns = append(columns, i)
	}
	return columns
}

// isRowByRow reports whether the node has one input, and keeps no state.
func (n *Node) isRowByRow() bool {
	switch op := n.Operator.(type) {
	case *Map, *Retime, *Rekey:
		return true
	case *Assign:
		return op.Window.Slide > 0
	}
	return false
}

// goesByRowKey reports whether the node keeps its state under the keys that its rows already have.
func (n *Node) goesByRowKey() bool {
	switch n.Operator.(type) {
	case *First, *Best, *Table, *Repeats:
		return true
	}
	return false
}

// keying says what would decide the shard of the node's output rows, if the node were sharded.
func (n *Node) keying() keying {
	switch n.Operator.(type) {
	case *Map, *Retime, *Assign:
		return n.Inputs[0].keying()
	case *Aggregate, *TopN, *First, *Best, *Table, *Repeats:
		return byKey
	case *RegularJoin:
		return oneShard
	}
	return anyShard
}

// orderedNodes returns the nodes whose rows must stay in one order across all keys. Shards do not keep in step with each other,
// so such a node cannot be sharded.
func (g *Graph) orderedNodes() map[*Node]bool {
	ordered := map[*Node]bool{}
	for _, n := range slices.Backward(g.Nodes) {
		if _, sorts := n.Operator.(*Sort); sorts {
			continue
		}
		for _, input := range n.Inputs {
			ordered[input] = ordered[input] || ordered[n] || !n.takesAnyOrder()
		}
	}
	return ordered
}

// takesAnyOrder reports whether the node ends up with the same rows, however the rows of different shards are interleaved.
// Rows that tie in a Top-N are an exception: SQL does not say which of them wins. An operator that is not listed here
// is taken to depend on their order.
func (n *Node) takesAnyOrder() bool {
	if n.isRowByRow() {
		return true
	}
	if n.goesByRowKey() {
		return n.keysStayInOrder(true)
	}
	switch op := n.Operator.(type) {
	case *Union:
		return n.keysStayInOrder(op.Retracts...)
	case *Expand:
		return n.keysStayInOrder(true)
	case *Join:
		return !op.Latest
	case *RegularJoin:
		return n.Retention == 0 && n.keysStayInOrder(op.Retracts[:]...)
	case *TopN:
		keysExpire := !op.Windowed && !op.Retracts && n.Retention > 0
		return !keysExpire && n.keysStayInOrder(op.Retracts)
	case *Aggregate:
		dependsOnOrder := func(c Call) bool { return c.Function.DependsOnOrder() || c.Function == Latest && c.Column >= op.Keys }
		groupsExpire := op.Window == nil && !op.Retracts && n.Retention > 0
		return !op.Staggers && !groupsExpire && n.keysStayInOrder(op.Retracts) && !slices.ContainsFunc(op.Calls, dependsOnOrder)
	}
	return false
}

// keysStayInOrder reports whether the rows of each key would come in order from the inputs for which that matters.
func (n *Node) keysStayInOrder(matters ...bool) bool {
	for i, doesMatter := range matters {
		if doesMatter && n.Inputs[i].keying() == anyShard {
			return false
		}
	}
	return true
}

// Unsplit describes each step that keeps state and cannot be split into shards, with the reason.
// It leaves out the steps that only put rows in order, since they hold a row no longer than the watermark's delay.
func (g *Graph) Unsplit() []string {
	var steps []string
	_, reasons := g.place()
	for i, n := range g.Nodes {
		_, sorts := n.Operator.(*Sort)
		if e := n.explain(); e.Keeps != "" && reasons[i] != "" && !sorts {
			steps = append(steps, `the step "`+e.Does+`" is not split, because `+reasons[i])
		}
	}
	return steps
}
