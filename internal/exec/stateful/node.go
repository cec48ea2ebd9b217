package stateful

import (
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// A node passes its rows downstream when it has gathered so many, or so many bytes.
const (
	chunkRows  = 1000
	chunkBytes = 1 << 20
)

// node runs one operator in a job's graph. It tracks the operator's watermarks, and carries its output downstream.
type node struct {
	job  *runningJob
	spec *dataflow.Node
	op   operator

	// outputs lead to the nodes that read this one. Some may belong to other jobs.
	outputs []edge
	// sinks has the indexes of the graph's sinks that take this node's rows.
	sinks []int
	// buffer has the rows that were emitted and not yet passed on.
	// An operator that needs some rows to travel together appends them here itself, since emit may flush after any row.
	buffer []row
	// bufferBytes is the size of the rows that emit has added to it.
	bufferBytes int
	// currentPort is the input whose rows are being processed.
	currentPort int

	// busy is set while the operator may hold pointers into its state, which then cannot spill.
	busy bool
	// spilledBytes was the size of the operator's state when it last spilled, and loadedBytes is how much it has loaded since.
	spilledBytes, loadedBytes int
	// settledBytes is the least of the node's cachedBytes since settle last checked the job's size.
	settledBytes int

	// inputWatermarks has the watermark of each input, and watermark is the least of them.
	inputWatermarks []int64
	watermark       int64
	// outputDelay is how far the time of an emitted row may be behind the watermark.
	// The watermark that goes downstream is held back by as much, so that those rows are not late there.
	outputDelay int64
	// watermarkSources caches the source operators from which the node's watermark comes. See alignedSources.
	watermarkSources []*node
}

// edge leads to one input of a node.
type edge struct {
	to   *node
	port int
}

// newNode returns a node that has no operator yet.
func newNode(j *runningJob, spec *dataflow.Node) *node {
	inputs := max(len(spec.Inputs), 1) // a source or an import has one input, from outside the graph
	return &node{job: j, spec: spec, inputWatermarks: slices.Repeat([]int64{minTime}, inputs), watermark: minTime}
}

// receiveRows takes rows from one input. They go to the operator, unless that runs in another shard.
func (n *node) receiveRows(port int, rows []row) {
	if !n.divertRows(port, rows) {
		n.runRows(port, rows)
	}
}

// receiveWatermark is like receiveRows, for the watermark of one input.
func (n *node) receiveWatermark(port int, inputWatermark int64) {
	if !n.divertWatermark(port, inputWatermark) {
		n.runWatermark(port, inputWatermark)
	}
}

// runRows runs the operator on rows from one input, and passes its output downstream.
func (n *node) runRows(port int, rows []row) {
	n.job.runtime.pace()
	n.currentPort = port
	n.busy = true
	n.op.processRows(n, port, rows)
	n.busy = false
	n.settle()
	n.flush()
}

// runWatermark notes the watermark of one input. If that advances the node's own watermark, it tells the operator,
// and then passes the operator's output and the new watermark downstream, in that order.
func (n *node) runWatermark(port int, inputWatermark int64) {
	n.inputWatermarks[port] = max(n.inputWatermarks[port], inputWatermark)
	watermark := slices.Min(n.inputWatermarks)
	if watermark <= n.watermark {
		return
	}
	n.watermark = watermark
	n.busy = true
	n.op.processWatermark(n, watermark)
	n.busy = false
	n.flush()
	for _, e := range n.outputs {
		n.callDownstream(e, func() { e.to.receiveWatermark(e.port, watermark-n.outputDelay) })
	}
}

// watermarkFor returns the watermark by which a row is judged late: the node's, or that of the row's partition if it is later.
func (n *node) watermarkFor(r *row) int64 { return max(r.watermark, n.watermark) }

// emit adds a row to the operator's output.
func (n *node) emit(r row) { n.emitWithData(&r, r.data) }

// emitWithData emits a copy of a row that has other data.
func (n *node) emitWithData(r *row, data string) {
	n.buffer = append(n.buffer, *r)
	n.buffer[len(n.buffer)-1].data = data
	n.bufferBytes += len(data) + len(r.key) + len(r.id)
	if len(n.buffer) >= chunkRows || n.bufferBytes >= chunkBytes {
		n.flush()
	}
}

// flush passes the buffered rows on.
func (n *node) flush() {
	if len(n.buffer) == 0 {
		return
	}
	n.pass(n.buffer)
	clear(n.buffer)
	n.buffer = n.buffer[:0]
	n.bufferBytes = 0
}

// pass gives rows to the node's sinks and to the nodes downstream. An operator that has emitted nothing may pass its own input.
func (n *node) pass(rows []row) {
	for _, sink := range n.sinks {
		n.job.writeToSink(sink, rows)
	}
	for _, e := range n.outputs {
		n.callDownstream(e, func() { e.to.receiveRows(e.port, rows) })
	}
}

// callDownstream runs work on the node that an edge leads to. If that node is in another job, a failure stops only that job.
func (n *node) callDownstream(e edge, work func()) {
	if e.to.job == n.job {
		work()
	} else {
		e.to.job.runOrStop(work)
	}
}
