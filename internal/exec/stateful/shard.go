package stateful

import (
	"hash/crc32"
	"slices"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// A job can be split into shards, so that several cores and workers share its keys.
//
//	                         .-> shard 1: keyed operators -> sink
//	log -> home: sources ----+-> shard 2: keyed operators -> sink
//	          ^              '-> shard 3: keyed operators -> sink
//	          '-- rows for an operator that has another key, or none --'
//
// The home is the owner's ordinary runtime. Each shard is a runtime too, with its own records in the log and its own checkpoints.
// They all build the job's whole graph, and a [dataflow.Placement] says which nodes run where. Rows and watermarks for a node that
// runs elsewhere travel through the log, as messages: see shard_message.go.
//
// All messages go from or to the home. Stream tasks could have sent rows straight to the shards, and saved one trip through Kafka.
// But each worker learns of a new parallelism at another moment, so the rows of a key could then overtake each other. With one sender,
// a change takes effect at one record of one log: see shard_move.go. The home also drops repeated rows, holds rows back and derives
// the watermark just as it does for a whole job, so the shards agree on which rows are late. The price is that the home handles every row.

// Home is the [Runtime.Shard] of an owner's own runtime. Shards are numbered from 1.
const Home = 0

// splitState is what a job knows of its shards, or in a shard of its home. Its field names are stored format.
type splitState struct {
	// Shards is how many shards have the state. With 1, the home has it all. In a shard, it is 0 while that shard is not in use.
	Shards int
	// Places has the placement of each node. It is nil while the home has all the state.
	// It is stored, so that a release which would place the nodes otherwise still finds their state.
	Places []dataflow.Placement
	// Inboxes has what is known of each sender's messages.
	Inboxes map[int]*inbox

	// Only the home uses the following.

	// Wanted is the job's parallelism, as of the registry's Revision.
	Wanted   int
	Revision uint64
	// MovingTo is the number of shards to which the state is moving, or 0. Returned counts the old shards that have given theirs up.
	MovingTo, Returned int
	// Awaited has the IDs of the imported jobs whose state must come home before this job can begin.
	Awaited []string
	// Waiting has, by the index of a node, the input that waits for either of those to end.
	Waiting map[int]*waitingSteps
}

// split returns the job's splitState, and creates it if need be.
func (j *runningJob) split() *splitState {
	if j.Split == nil {
		j.Split = &splitState{}
		if j.isHome() {
			j.Split.Shards, j.Split.Wanted = 1, 1
		}
	}
	return j.Split
}

func (j *runningJob) isHome() bool { return j.runtime.Shard == Home }

// isSplit reports whether some of the job's state is in shards.
func (s *jobState) isSplit() bool { return s.Split != nil && s.Split.Places != nil }

// SplitJobs counts the jobs that are split, among those that the runtime has a part of.
func (rt *Runtime) SplitJobs() int {
	count := 0
	for _, j := range rt.running {
		if j.isSplit() {
			count++
		}
	}
	return count
}

// destination is where a node's input goes.
type destination uint8

const (
	toOperator destination = iota
	toHome
	toShards
	toWait
)

func (n *node) index() int { return slices.Index(n.job.nodes, n) }

// destination says where the rows and watermarks of one of the node's inputs go at present.
func (n *node) destination(port int) destination {
	s := n.job.Split
	if s == nil {
		return toOperator
	}
	if len(s.Awaited) > 0 && n.readsStream(port) {
		return toWait
	}
	if s.Places == nil {
		return toOperator
	}
	place := &s.Places[n.index()]
	switch {
	case !n.job.isHome() && (place.Routed || !place.Sharded):
		return toHome
	case !place.Routed:
		return toOperator
	case s.MovingTo != 0:
		return toWait
	}
	return toShards
}

// readsStream reports whether an input of the node is a source operator, or imports rows that are never replaced.
func (n *node) readsStream(port int) bool {
	if len(n.spec.Inputs) == 0 {
		return false
	}
	switch op := n.spec.Inputs[port].Operator.(type) {
	case *dataflow.Source:
		return true
	case *dataflow.Import:
		from := n.job.Imports[op.Name]
		return !from.Job.Graph.Sinks[from.Sink].Updating
	}
	return false
}

// divertRows sends rows to where the node runs, or has them wait. It reports false if the node is to take them here and now.
func (n *node) divertRows(port int, rows []row) bool {
	to := n.destination(port)
	if to == toOperator {
		return false
	}
	j := n.job
	head := step{Kind: rowsStep, Node: n.index(), Port: port}
	switch to {
	case toWait:
		j.wait(head, rows)
	case toHome:
		j.sendRows(Home, head, rows)
	default:
		j.dealRows(j.Split.Shards, head, rows, n.routingKey())
	}
	return true
}

// divertWatermark is like divertRows. Every shard gets every watermark.
func (n *node) divertWatermark(port int, watermark int64) bool {
	to := n.destination(port)
	if to == toOperator {
		return false
	}
	j := n.job
	s := step{Kind: watermarkStep, Node: n.index(), Port: port, Watermark: watermark, Since: j.Since}
	switch to {
	case toWait:
		j.wait(s, nil)
	case toHome:
		j.sendStep(Home, s)
	default:
		j.sendToAll(j.Split.Shards, s)
	}
	return true
}

// keyFunc appends to dst a key for a row. The first values of that key decide the row's shard.
type keyFunc func(dst []byte, r *row) []byte

// routingKey returns the keyFunc for the node's input rows. It gives the key under which the operator keeps a row's state.
func (n *node) routingKey() keyFunc {
	if join, ok := n.op.(interface{ joinKey(string) (string, bool) }); ok {
		return func(dst []byte, r *row) []byte {
			if key, canMatch := join.joinKey(r.data); canMatch {
				return append(dst, key...)
			}
			return append(dst, unmatchable...)
		}
	}
	columns := n.job.Split.Places[n.index()].Columns
	if len(columns) == 0 {
		return ownKey
	}
	return func(dst []byte, r *row) []byte { return appendKey(dst, r.data, columns) }
}

// ownKey is the keyFunc for rows that already have a key of their node's state.
func ownKey(dst []byte, r *row) []byte { return append(dst, r.key...) }

// shardOf returns the shard that has a key. State is stored by it, so the recipe must not change.
func shardOf(key []byte, shards int) int { return 1 + int(crc32.ChecksumIEEE(key)%uint32(shards)) }

// dealRows sends each row to the shard that has its key.
func (j *runningJob) dealRows(shards int, head step, rows []row, keyOf keyFunc) {
	if !j.reports() {
		return
	}
	var chosen [dataflow.MaxShards + 1][]*row
	var key []byte
	keyValues := j.Split.Places[head.Node].KeyValues
	for i := range rows {
		key = keyOf(key[:0], &rows[i])
		shard := shardOf(leadingValues(key, keyValues), shards)
		chosen[shard] = append(chosen[shard], &rows[i])
	}
	for shard, some := range chosen {
		j.sendChunk(shard, head, some)
	}
}

// changeStride is the difference between the numbers of two consecutive results of a sink.
// A shard uses only the numbers that leave its own remainder, so no two results have the same one.
func (j *runningJob) changeStride() int64 {
	if j.isHome() {
		return 1
	}
	return dataflow.MaxShards
}

// divertStale passes on a request to publish some keys of a view again, if shards have that view. It reports whether they do.
func (j *runningJob) divertStale(stale StaleKeys) bool {
	node := j.sinkNode(stale.Sink).index()
	if !j.isHome() || !j.isSplit() || !j.Split.Places[node].Sharded {
		return false
	}
	head := step{Kind: staleStep, Node: node, Port: stale.Sink, IfPresent: stale.IfPresent}
	rows := make([]row, len(stale.Keys))
	for i, key := range stale.Keys {
		rows[i].key = key
	}
	if j.Split.MovingTo != 0 {
		j.wait(head, rows)
	} else {
		j.dealRows(j.Split.Shards, head, rows, ownKey)
	}
	return true
}

// shardBytes returns the size of the state that the job's shards have last reported.
func (j *runningJob) shardBytes() int {
	if !j.isSplit() {
		return 0
	}
	bytes := 0
	for _, in := range j.Split.Inboxes {
		bytes += in.StateBytes
	}
	return bytes
}

// reportSizeToHome tells the home the size of a shard's state, if that has changed by more than a little.
func (j *runningJob) reportSizeToHome() {
	size := j.stateBytes()
	change := max(size-j.reportedBytes, j.reportedBytes-size)
	if !j.isSplit() || !j.reports() || change <= size/32 {
		return
	}
	j.reportedBytes = size
	j.runtime.post(Home, &LogRecord{Messages: []*message{{Job: j.ID, From: j.runtime.Shard, StateBytes: size}}})
}
