package stateful

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// rowIDs makes the ids of one source operator's rows. An id names the row's alert, the operator and the row's ordinal.
// An alert with no id is named by its position. The ids of results are derived from these and consumers store those,
// so the recipe must not change.
type rowIDs struct {
	// text is the last id. Its first shared bytes follow from source alone, and the next row usually has the same.
	text   []byte
	shared int
	source idSource
}

type idSource struct {
	name               string
	partition, ordinal int32
	byPosition         bool
}

func (ids *rowIDs) of(nodeIndex int, partition *batch.Partition, in *SourceRow) string {
	source := idSource{cmp.Or(in.Alert, partition.Topic), partition.Partition, in.Ordinal, in.Alert == ""}
	if source != ids.source {
		ids.text = append(ids.text[:0], source.name...)
		ids.add(int64(nodeIndex)<<32 | int64(in.Ordinal))
		if source.byPosition {
			ids.add(int64(partition.Partition))
		}
		ids.source, ids.shared = source, len(ids.text)
	}
	ids.text = ids.text[:ids.shared]
	if source.byPosition {
		ids.add(in.Offset)
		ids.add(int64(in.Index))
	}
	return string(ids.text)
}

func (ids *rowIDs) add(part int64) { ids.text = strconv.AppendInt(append(ids.text, '/'), part, 36) }

// needsIDs reports whether anything may read or keep the ids of the rows that a node emits.
// Many queries only count their rows, or write them to a table. Their source operators then make no ids.
func (n *node) needsIDs() bool {
	j := n.job
	if j.Split != nil { // rows on their way to a shard may meet a reader that has started since
		return true
	}
	for _, sink := range n.sinks {
		if !j.Graph.Sinks[sink].Updating && j.tableOf(sink) == nil {
			return true
		}
	}
	return slices.ContainsFunc(n.outputs, func(e edge) bool { return e.to.needsInputIDs() })
}

// needsInputIDs is needsIDs for the rows that a node takes.
func (n *node) needsInputIDs() bool {
	switch op := n.spec.Operator.(type) {
	case *dataflow.Map, *dataflow.Expand, *dataflow.Retime, *dataflow.Rekey, *dataflow.Best, *dataflow.Table:
		return n.needsIDs() // these only put an id in the rows that they emit at once
	case *dataflow.Aggregate:
		return op.Window == nil && n.needsIDs() // the result of a window has an id of its own
	case *dataflow.Join:
		return op.Latest || n.needsKeptIDs() // a temporal join reads them
	case *dataflow.TopN:
		return n.needsKeptIDs()
	}
	return true
}

// needsKeptIDs is needsIDs for the rows that a node keeps, and emits later. Another job may have begun to read it by then.
func (n *node) needsKeptIDs() bool {
	rt := n.job.runtime
	return !rt.opts.FixedJobs || len(rt.jobs) > 1 || n.needsIDs()
}
