package stateful

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/spillfile"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// runningJob is a job that has started, with its operators and their state.
type runningJob struct {
	*Job
	jobState
	runtime *Runtime
	// nodes are in the order of Graph.Nodes. A job that has stopped has none.
	nodes []*node
	// evaluators are those of all its operators. They are closed when the job is released.
	evaluators []*evaluator
	// steps counts the work that the current log record has caused. See countSteps.
	steps int
	// reportedBytes is the size of the state that was last reported to the runtime's Sink, or -1.
	reportedBytes int
	// reportedHeld is the number of held rows that was reported with it, and reportedWindows is what was said of its windows.
	reportedHeld    int
	reportedWindows engine.Windows
	// heldAtStop spans the rows that the job held back when it stopped.
	heldAtStop batch.Ranges
	// peakBytes is the largest size of the state since it was last compacted.
	peakBytes int
	// countedBytes is the job's part of the runtime's countedBytes.
	countedBytes int
	// file has the state that has spilled, or is nil. countedDiskBytes is its part of the runtime's countedDiskBytes.
	file             *spillfile.File
	countedDiskBytes int
	// input is a buffer that ingest reuses.
	input []row
}

// jobState is the state that belongs to a job as a whole, and not to one operator. Its field names are stored format.
type jobState struct {
	// Latest is the latest event time in any partition that the job reads.
	Latest int64
	// LatestAt is the wall-clock time at which any of those partitions last had a record.
	LatestAt int64
	// Since is the event time from which the job has seen all its input. A window that starts earlier is partial.
	Since int64
	// Changes counts the rows that each sink has been given. The counts number the results.
	Changes []int64
	// Stopped is the reason why the job has stopped, or empty while it runs.
	Stopped string
	// Split is nil for a job that has had nothing to do with shards.
	Split *splitState
}

// build adds a running job with empty state. The jobs that it imports must be running already.
func (rt *Runtime) build(job *Job) *runningJob {
	j := &runningJob{
		Job:           job,
		jobState:      jobState{Latest: minTime, Since: minTime, Changes: make([]int64, len(job.Graph.Sinks))},
		runtime:       rt,
		reportedBytes: -1,
	}
	rt.running = append(rt.running, j)
	rt.runningByID[job.ID] = j
	j.runOrStop(j.buildNodes)
	return j
}

// buildNodes creates the job's operators, and connects them to their inputs and sinks.
func (j *runningJob) buildNodes() {
	for _, spec := range j.Graph.Nodes {
		n := newNode(j, spec)
		if err := n.setOperator(); err != nil {
			panic(stopError{err})
		}
		j.nodes = append(j.nodes, n)
		for port, input := range j.inputsOf(spec) {
			input.outputs = append(input.outputs, edge{to: n, port: port})
		}
	}
	for i := range j.Graph.Sinks {
		n := j.sinkNode(i)
		n.sinks = append(n.sinks, i)
	}
}

// nodeFor returns the node that was built from a node of the plan. That is not j.Graph if the query has since been planned again,
// as it is whenever its owner saves another.
func (j *runningJob) nodeFor(spec *dataflow.Node) *node {
	return j.nodes[slices.IndexFunc(j.nodes, func(n *node) bool { return n.spec == spec })]
}

// sinkNode returns the node whose rows go to one of the graph's sinks.
func (j *runningJob) sinkNode(sink int) *node {
	return j.nodes[slices.Index(j.Graph.Nodes, j.Graph.Sinks[sink].Node)]
}

// inputsOf returns the nodes that feed a node of the plan. An import is fed by a node of another job, at the home.
func (j *runningJob) inputsOf(spec *dataflow.Node) []*node {
	if op, ok := spec.Operator.(*dataflow.Import); ok && j.isHome() {
		from := j.Imports[op.Name]
		upstream := j.runtime.runningByID[from.Job.ID]
		if upstream == nil || upstream.isStopped() {
			panic(stopf("it reads %s, which has stopped", op.Name))
		}
		return []*node{upstream.sinkNode(from.Sink)}
	}
	var inputs []*node
	for _, input := range spec.Inputs {
		inputs = append(inputs, j.nodeFor(input))
	}
	return inputs
}

// newEvaluator returns an evaluator that is closed when the job is released.
func (j *runningJob) newEvaluator(q *filterplan.Query) (*evaluator, error) {
	e, err := newEvaluator(q)
	if err != nil {
		return nil, err
	}
	j.evaluators = append(j.evaluators, e)
	return e, nil
}

// loadImports gives a new job the current rows of the views that it imports, and notes how much of its imports it has missed.
// It waits for those that are split.
func (j *runningJob) loadImports() {
	var whole []*runningJob
	for _, name := range j.importNames() {
		upstream := j.runtime.runningByID[j.Imports[name].Job.ID]
		if upstream.isSplit() {
			j.await(upstream)
		} else {
			whole = append(whole, upstream)
		}
	}
	j.loadImportsFrom(whole...)
}

// loadImportsFrom is loadImports for what the job imports from some others.
func (j *runningJob) loadImportsFrom(jobs ...*runningJob) {
	for _, n := range j.nodes {
		if _, ok := n.spec.Operator.(*dataflow.Import); !ok {
			continue
		}
		upstream := j.inputsOf(n.spec)[0]
		if !slices.Contains(jobs, upstream.job) {
			continue
		}
		if view, ok := upstream.op.(*tableOperator); ok {
			j.allowStepsFor(upstream.job)
			for r := range view.currentRows() {
				n.emit(r)
			}
			n.flush()
		}
		j.Since = max(j.Since, upstream.watermark)
	}
}

// ingest passes rows of a log record to the source operator in n. If the job is stopped, or stops now, it reports them as failed.
func (j *runningJob) ingest(n *node, partitions []batch.Partition, rows []SourceRow) {
	if j.isStopped() {
		for _, in := range rows {
			j.reportStopped(&row{origin: originOf(partitions[in.Place], in.Offset)})
		}
		return
	}
	j.input = n.op.(*sourceOperator).accept(j.input[:0], n, partitions, rows)
	accepted := j.input // a job that stops frees its buffer
	j.runOrStop(func() { n.receiveRows(0, accepted) })
	if j.isStopped() {
		for i := range accepted {
			j.reportStopped(&accepted[i])
		}
	}
}

// stateBytes estimates the size of the state of all the job's operators, in memory and on disk.
func (j *runningJob) stateBytes() int {
	bytes := 0
	for _, n := range j.nodes {
		bytes += n.stateBytes()
	}
	return bytes
}

// release frees the job's state, and disconnects it from the jobs that it imports.
func (j *runningJob) release() {
	for _, from := range j.Imports {
		upstream := j.runtime.runningByID[from.Job.ID]
		if upstream == nil {
			continue
		}
		for _, n := range upstream.nodes {
			// The edges are copied, because the upstream node may be in the middle of a loop over them.
			n.outputs = slices.DeleteFunc(slices.Clone(n.outputs), func(e edge) bool { return e.to.job == j })
		}
	}
	for _, e := range j.evaluators {
		e.close()
	}
	j.nodes = nil
	j.evaluators = nil
	j.input = nil
	j.Split = nil
	j.count(0)
	j.closeFile()
}
