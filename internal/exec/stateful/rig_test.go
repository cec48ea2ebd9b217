package stateful

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// rig runs one operator by itself, on rows that a test makes up. It needs no SQL.
type rig struct {
	ignoreWatermarks
	t       *testing.T
	job     *Job
	opts    Options
	runtime *Runtime
	node    *node
	sent    int64
	// out has the rows that the operator has emitted, and outcome has its late rows and failures.
	out     []row
	outcome engine.Outcome
}

// newRig returns a rig whose state spills to disk at once if spills is set.
func newRig(t *testing.T, op dataflow.Operator, retention int64, spills bool) *rig {
	columns := slices.Repeat([]catalog.Column{{Name: "c"}}, 10)
	inputs := []*dataflow.Node{{Operator: &dataflow.Retime{}, Selected: columns}}
	switch op.(type) {
	case *dataflow.Join, *dataflow.RegularJoin:
		inputs = append(inputs, &dataflow.Node{Operator: &dataflow.Source{}, Selected: columns})
	}
	graph := &dataflow.Graph{Nodes: append(slices.Clone(inputs), &dataflow.Node{Operator: op, Inputs: inputs, Retention: retention})}
	r := &rig{t: t, job: &Job{ID: "job", Graph: graph, Filter: &engine.Filter{}}, opts: Options{StateBytes: 1 << 30, DiskBytes: 1 << 30}}
	if spills {
		r.opts.StateBytes, r.opts.Dir = 2000, t.TempDir()
	}
	r.newRuntime()
	r.runtime.start(r.job.ID)
	r.connect()
	t.Cleanup(func() { r.runtime.Close() })
	return r
}

func (r *rig) newRuntime() {
	r.runtime = NewRuntime(r.opts)
	r.runtime.SetJobs([]*Job{r.job})
	r.runtime.Sink = func(o *engine.Outcome) error {
		r.outcome.Late = append(r.outcome.Late, o.Late...)
		r.outcome.Failures = append(r.outcome.Failures, o.Failures...)
		return nil
	}
}

// fixJobs starts the operator again, in a runtime like that of a run over files.
func (r *rig) fixJobs() {
	r.runtime.Close()
	r.opts.FixedJobs = true
	r.newRuntime()
	r.runtime.start(r.job.ID)
	r.connect()
}

// connect makes the rig the operator that reads the one under test.
func (r *rig) connect() {
	j := r.runtime.running[0]
	require.Empty(r.t, j.Stopped)
	r.node = j.nodes[len(j.nodes)-1]
	reader := newNode(j, &dataflow.Node{})
	reader.op = r
	r.node.outputs = []edge{{to: reader}}
}

func (r *rig) processRows(_ *node, _ int, rows []row) { r.out = append(r.out, rows...) }

// do runs some work as one log record would.
func (r *rig) do(work func()) {
	r.runtime.resetSteps()
	r.node.job.runOrStop(work)
	require.NoError(r.t, r.runtime.Flush())
}

// send gives the operator rows on one input. It gives each an id.
func (r *rig) send(port int, rows ...row) {
	for i := range rows {
		r.sent++
		rows[i].id = encode(value.Int(r.sent))
	}
	r.do(func() { r.node.receiveRows(port, rows) })
}

// advance moves the watermark of every input.
func (r *rig) advance(watermark int64) {
	for port := range r.node.inputWatermarks {
		r.do(func() { r.node.receiveWatermark(port, watermark) })
	}
}

// failOver moves the state to a new runtime through a checkpoint.
func (r *rig) failOver() {
	parts := map[string][]byte{}
	saved := &Checkpoint{}
	require.NoError(r.t, saved.Add("", r.runtime, func(name string, data []byte) error {
		parts[name] = data
		return nil
	}))
	size := r.runtime.Size()
	r.runtime.Close()
	r.newRuntime()
	read, err := ReadCheckpoint(saved.Marshal())
	require.NoError(r.t, err)
	_, err = read.Restore("", r.runtime, func(name string) ([]byte, error) { return parts[name], nil })
	require.NoError(r.t, err)
	r.connect()
	require.Equal(r.t, size, r.runtime.Size())
}

// appended returns the values of the rows that were emitted, in order.
func (r *rig) appended() (rows [][]int64) {
	require.Empty(r.t, r.node.job.Stopped)
	for _, out := range r.out {
		require.False(r.t, out.deleted)
		rows = append(rows, numbersOf(out.data))
	}
	return rows
}

// current returns the values of the rows that remain once the upserts and deletes are applied, sorted.
func (r *rig) current() [][]int64 {
	require.Empty(r.t, r.node.job.Stopped)
	rows := map[string][]int64{}
	for _, out := range r.out {
		if out.deleted {
			delete(rows, keyText(out.key))
		} else {
			rows[keyText(out.key)] = numbersOf(out.data)
		}
	}
	return sorted(slices.Collect(maps.Values(rows)))
}

func sorted(rows [][]int64) [][]int64 { return slices.SortedFunc(slices.Values(rows), slices.Compare) }

// null stands for NULL among the numbers of a test's row.
const null = -1

// rowOf returns a row of whole numbers.
func rowOf(time int64, numbers ...int64) row {
	r := row{time: time, clock: time, partitionTime: time, watermark: minTime}
	for _, number := range numbers {
		if number == null {
			r.data += encode(value.Null)
		} else {
			r.data += encode(value.Int(number))
		}
	}
	return r
}

// keyed returns a row of an upsert stream. With no numbers, it is a delete.
func keyed(key, time int64, numbers ...int64) row {
	r := rowOf(time, numbers...)
	r.key, r.deleted = encode(value.Int(key)), numbers == nil
	return r
}

// numbersOf is the inverse of rowOf. A timestamp becomes its milliseconds, and any other text its first byte.
func numbersOf(data string) (numbers []int64) {
	for _, v := range value.Decode(nil, data) {
		number := v.Int()
		if v.IsNull() {
			number = null
		} else if v.Kind() == value.KindText {
			var isTime bool
			if number, isTime = v.Millis(); !isTime {
				number = int64(v.Text()[0])
			}
		}
		numbers = append(numbers, number)
	}
	return numbers
}
