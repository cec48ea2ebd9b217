package stateful

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// maxPendingBytes is the size above which results are delivered without waiting for a Flush.
const maxPendingBytes = 8 << 20

// TableWriter takes a row for a table, as encoded values, with its operation on a view or "". An error ends the runtime, as one from its Sink does.
type TableWriter func(data, op string) error

// tableOf returns the writer for the sink that has an index in the job's graph, or nil.
func (j *runningJob) tableOf(sink int) TableWriter {
	if j.IsChangelog() {
		return nil
	}
	return j.runtime.Tables[j.Sinks[sink]]
}

// writeToSink turns rows into results for the sink that has the given index in the job's graph.
// Rows are counted even when no results are made, so that a replay numbers the later results as the first run did.
func (j *runningJob) writeToSink(index int, rows []row) {
	rt := j.runtime
	sink := j.Graph.Sinks[index]
	if !j.makesResults(sink) {
		j.Changes[index] += int64(len(rows)) * j.changeStride()
		return
	}
	if write := j.tableOf(index); write != nil {
		j.Changes[index] += int64(len(rows)) * j.changeStride()
		for i := 0; i < len(rows) && rt.sinkErr == nil; i++ {
			rt.sinkErr = write(rows[i].data, operationOf(sink, &rows[i]))
		}
		return
	}
	written := StaleKeys{Job: j.ID, Sink: index}
	delivered := rt.delivered[j.ID]
	for i := range rows {
		j.Changes[index] += j.changeStride()
		if index < len(delivered) && j.Changes[index] <= delivered[index] {
			continue
		}
		result := j.newResult(index, &rows[i])
		if sink.Updating && !rt.opts.Files {
			written.Keys = append(written.Keys, rows[i].key)
		}
		rt.pending.Results = append(rt.pending.Results, result)
		rt.pendingBytes += result.Size() + batch.RowOverhead
		if rt.pendingBytes > maxPendingBytes {
			rt.deliver()
		}
	}
	if written.Keys != nil {
		rt.writtenKeys = append(rt.writtenKeys, written)
	}
}

// makesResults reports whether the rows of a sink become results at present.
func (j *runningJob) makesResults(sink *dataflow.Sink) bool {
	if !j.reports() || j.Muted || j.IsChangelog() {
		return false
	}
	dropsAppends := j.Paused && len(j.Imports) > 0
	return sink.Updating || !dropsAppends
}

// newResult returns the result for the row that a sink has just counted.
func (j *runningJob) newResult(index int, r *row) engine.Result {
	rt := j.runtime
	sink := j.Graph.Sinks[index]
	rt.values = value.Decode(rt.values[:0], r.data)
	result := engine.Result{Filter: j.Sinks[index], Alert: &batch.Alert{Origin: r.origin, Key: keyText(r.key)}}
	if _, ok := sink.Node.Operator.(*dataflow.Repeats); ok {
		decodeFilterResult(&result, rt.values)
		return result
	}

	change := &engine.Change{State: j.ID, Number: j.Changes[index], Op: operationOf(sink, r), Partial: r.partial}
	if watermark := j.sinkNode(index).watermark; watermark > minTime && watermark < endOfInput {
		change.Watermark = watermark
	}
	if change.Op != "" && r.key == "" {
		result.Alert.Key = "[]" // a compacted topic takes no record without a key
	}

	// Consumers store these ids, so the recipe must not change.
	identity := value.String(r.id)
	if sink.Updating {
		identity = value.Int(change.Number)
	}
	rt.scratch = rt.scratch[:0]
	for _, v := range [...]value.Value{value.String(j.ID), value.String(sink.Name), value.Int(int64(index)), identity} {
		rt.scratch = value.Encode(rt.scratch, v)
	}
	rt.scratch = append(rt.scratch, r.data...)
	digest := sha256.Sum256(rt.scratch)
	result.ID = string(hex.AppendEncode(rt.scratch[:0], digest[:16]))

	rt.scratch = AppendObject(rt.scratch[:0], sink.Columns, rt.values)
	result.Row = bytes.Clone(rt.scratch)
	result.Change = change
	return result
}

// operationOf returns what a row does to a sink's view, or "" if the sink is not a view that has a key.
func operationOf(sink *dataflow.Sink, r *row) string {
	switch {
	case !sink.Keyed || !sink.View:
		return ""
	case r.deleted:
		return engine.Delete
	}
	return engine.Upsert
}

func keyText(key string) string {
	var room [4]value.Value
	return KeyText(value.Decode(room[:0], key))
}

// KeyText returns the values of a row's key as the key of a message. A single value is written as plain text.
// Several values are written as a JSON array, and so is one value that could be mistaken for an array or for no key.
func KeyText(values []value.Value) string {
	if len(values) == 0 {
		return ""
	}
	if len(values) == 1 {
		text := values[0].Text()
		if text != "" && text[0] != '[' {
			return text
		}
	}
	return string(appendArray(nil, values, value.Any))
}

// republish writes the current rows of some keys of a view to its sink again.
func (j *runningJob) republish(stale StaleKeys) {
	view, ok := j.sinkNode(stale.Sink).op.(*tableOperator)
	if !ok || j.divertStale(stale) {
		return
	}
	for _, key := range stale.Keys {
		if r := view.currentRow(key); !r.deleted || !stale.IfPresent {
			j.writeToSink(stale.Sink, []row{r})
		}
	}
}

// clearReplacedViews is called for a job that is being removed. If one of the remaining jobs takes over the topic of a view,
// as happens when a query is edited, it writes a delete for each row of that view.
func (j *runningJob) clearReplacedViews(remaining []*Job) {
	for index, sink := range j.Sinks {
		view, ok := j.sinkNode(index).op.(*tableOperator)
		successor, isTakenOver := findSink(remaining, sink.Topic)
		if !ok || !isTakenOver {
			continue
		}
		for r := range view.currentRows() {
			r.deleted = true
			j.writeToSink(index, []row{r})
			successor.Keys = append(successor.Keys, r.key)
			if len(successor.Keys) == chunkRows {
				j.askToRepublish(&successor)
			}
		}
		j.askToRepublish(&successor)
	}
}

// askToRepublish empties a list of keys that a shard has just deleted from a topic. The job that has taken over the topic may run
// in other shards, and have written those keys already. So it is asked to write again the ones that it has.
func (j *runningJob) askToRepublish(deleted *StaleKeys) {
	if !j.isHome() && j.reports() && deleted.Keys != nil {
		j.runtime.post(Home, &LogRecord{Stale: []StaleKeys{*deleted}})
	}
	deleted.Keys = nil
}

// findSink returns a request, with no keys yet, for the sink that one of the jobs has on a topic. It reports whether there is one.
func findSink(jobs []*Job, topic string) (StaleKeys, bool) {
	for _, job := range jobs {
		if sink := slices.IndexFunc(job.Sinks, func(f *engine.Filter) bool { return f.Topic == topic }); sink >= 0 {
			return StaleKeys{Job: job.ID, Sink: sink, IfPresent: true}, true
		}
	}
	return StaleKeys{}, false
}
