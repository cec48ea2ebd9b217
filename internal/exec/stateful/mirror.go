package stateful

import (
	"fmt"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// mirrorDelay is how far, in milliseconds, the watermark of a mirror stays behind its latest row.
// Results are not always in order of time: those of an interval join, for one, are not.
const mirrorDelay = 5000

// Mirror lets a job import a sink whose own job runs in another process.
// It is a small job that stands in for that one, and it is fed with the results on the sink's topic.
type Mirror struct {
	*Job
	// Topic is the topic that has the results.
	Topic string
	// FromStart is set if the topic must be read from its start, as that of an updating view must.
	FromStart bool

	// upstreamID is the ID of the mirrored job. Results of its earlier versions may be on the topic too, and are ignored.
	upstreamID string
	sink       *dataflow.Sink
	// lastNumbers is for dropping repeated results. It has the number of the latest change for each key of an updating view,
	// or else for each partition and shard.
	lastNumbers map[string]int64
}

// NewMirror returns a mirror of an imported sink.
func NewMirror(from Import) *Mirror {
	sink := from.Job.Graph.Sinks[from.Sink]
	output := from.Job.Sinks[from.Sink]

	nodes := []*dataflow.Node{{Operator: &dataflow.Source{Delay: mirrorDelay}}}
	if sink.Updating {
		nodes = append(nodes, &dataflow.Node{Operator: &dataflow.Table{}, Inputs: nodes})
	}
	graph := &dataflow.Graph{Nodes: nodes, Sinks: []*dataflow.Sink{{Node: nodes[len(nodes)-1]}}}
	source := &engine.Filter{Name: output.Name, Source: &engine.SourceOperator{Job: output.Topic, Timed: true}}
	for _, upstream := range from.Job.AppendWithImports(nil) {
		for _, f := range upstream.Sources {
			// A record from the future is among the results too, so the mirror needs the same guard.
			source.Source.Rules.Tolerance = max(source.Source.Rules.Tolerance, f.Source.Rules.Tolerance)
		}
	}
	return &Mirror{
		Job:         &Job{ID: output.Topic, Graph: graph, Filter: source, Sources: []*engine.Filter{source}},
		Topic:       output.Topic,
		FromStart:   sink.Updating,
		upstreamID:  from.Job.ID,
		sink:        sink,
		lastNumbers: map[string]int64{},
	}
}

// Add puts one record of the topic into an outcome, as if the mirror's source filter had selected it.
// The outcome is then ready for a Splitter.
func (m *Mirror) Add(o *engine.Outcome, record batch.Message, change engine.Change) {
	// The shards of a job do not keep in step, but each uses only the numbers that leave its own remainder.
	key := fmt.Sprint(record.Origin.Partition, change.Number%dataflow.MaxShards)
	if m.sink.Updating {
		key = string(record.Key)
	}
	if change.State != m.upstreamID || change.Number <= m.lastNumbers[key] {
		return
	}
	m.lastNumbers[key] = change.Number

	values := parseObject(string(record.Value), m.sink.Columns)
	eventTime := record.Time.UnixMilli()
	if column := m.sink.TimeColumn(); column >= 0 {
		if stated, ok := values[column].Millis(); ok {
			eventTime = stated
		}
	}
	if o.Times == nil {
		o.Times = map[string][]int64{}
		o.Timed = m.Sources
	}
	alert := batch.Alert{Origin: record.Origin, Key: string(record.Key), Clock: record.Time, Deleted: change.Op == engine.Delete}
	o.Results = append(o.Results, engine.Result{Filter: m.Sources[0], Alert: &alert, Row: []byte(encode(values...)), Place: len(o.Batch)})
	o.Batch = append(o.Batch, alert)
	o.Times[""] = append(o.Times[""], eventTime)
}
