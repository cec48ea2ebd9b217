package source

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// warnOfIdleSettings warns of a lateness or a retention that no step of a stateful query heeds.
// Stored queries may have such settings, so they are not refused.
func (q *Query) warnOfIdleSettings() {
	if q.Statement.Virtual {
		return // Its settings may be meant for steps that its readers add.
	}
	warn := func(text, hint string) {
		q.Warnings = append(q.Warnings, q.Statement.Errorf("%s", text).WithHint("%s", hint))
	}
	nodes := q.Graph.Nodes
	hasView := slices.ContainsFunc(q.Graph.Sinks, func(sink *dataflow.Sink) bool { return sink.View })
	expires := hasView || slices.ContainsFunc(nodes, heedsRetention)
	retentionIsOwn := q.Statement.Options.Retention > 0 || !q.Definition.retentionIsDefault
	if q.Settings.Retention > 0 && retentionIsOwn && !expires {
		warn("the retention has no effect, since no step of this query keeps a key for long", "EXPLAIN says what each step keeps.")
	}
	waits := expires && slices.ContainsFunc(nodes, hasRetention) || slices.ContainsFunc(nodes, waitsForWatermark)
	switch {
	case q.Settings.Lateness == nil:
	case !slices.ContainsFunc(nodes, readsStream):
		warn("the lateness has no effect, since this query reads no stream itself", "Give it to the query or the declaration whose rows this one reads.")
	case !waits:
		warn("the lateness has no effect on this query, since none of its steps waits for the watermark",
			"It still applies to the windows of any query that reads this one.")
	}
}

func hasRetention(node *dataflow.Node) bool { return node.Retention > 0 }

func readsStream(node *dataflow.Node) bool {
	_, isSource := node.Operator.(*dataflow.Source)
	return isSource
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
