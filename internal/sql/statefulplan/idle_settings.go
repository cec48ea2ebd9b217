package statefulplan

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

// warnOfIdleSettings warns of a lateness or a retention that no step of the graph heeds.
func (c *compiler) warnOfIdleSettings() {
	s, g := c.outermost, c.graph
	if s.Virtual || s.Verb == parse.Application {
		return // Its settings may be meant for steps that its readers add.
	}
	settings := s.Options.Over(c.base)
	expires := g.Sinks[0].View || slices.ContainsFunc(g.Nodes, heedsRetention)
	if settings.Retention > 0 && !expires {
		c.warn(s.Errorf("the retention has no effect, since no step of this query keeps a key for long").
			WithHint("EXPLAIN says what each step keeps."))
	}
	waits := settings.Retention > 0 && expires || slices.ContainsFunc(g.Nodes, waitsForWatermark)
	switch {
	case settings.Lateness == nil:
	case len(c.lateness) == 0:
		c.warn(s.Errorf("the lateness has no effect, since this query reads no stream itself").
			WithHint("Give it to the query or the declaration whose rows this one reads."))
	case !waits:
		c.warn(s.Errorf("the lateness has no effect on this query, since none of its steps waits for the watermark").
			WithHint("It still applies to the windows of any query that reads this one."))
	}
}

func heedsRetention(node *dataflow.Node) bool {
	switch op := node.Operator.(type) {
	case *dataflow.Aggregate:
		return op.Window == nil
	case *dataflow.TopN:
		return !op.Windowed
	case *dataflow.Over, *dataflow.First, *dataflow.Best, *dataflow.Table, *dataflow.RegularJoin, *dataflow.Match:
		return true
	}
	return false
}

func waitsForWatermark(node *dataflow.Node) bool {
	switch op := node.Operator.(type) {
	case *dataflow.Aggregate:
		return op.Window != nil
	case *dataflow.TopN:
		return op.Windowed
	case *dataflow.Join:
		return !op.Latest || op.Versioned
	case *dataflow.Sort, *dataflow.Match:
		return true
	}
	return false
}
