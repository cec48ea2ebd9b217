package stateful

import (
	"cmp"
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
	for _, e := range n.outputs {
		if !onlyPassesIDs(e.to.spec) || e.to.needsIDs() {
			return true
		}
	}
	return false
}

// onlyPassesIDs reports whether an operator does no more with an id than to put it in the rows that it emits at once.
func onlyPassesIDs(spec *dataflow.Node) bool {
	switch spec.Operator.(type) {
	case *dataflow.Map, *dataflow.Expand, *dataflow.Retime, *dataflow.Rekey, *dataflow.Aggregate, *dataflow.Table:
		return true
	}
	return false
}
