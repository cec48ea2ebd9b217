package stateful

import (
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"
)

// Checkpoint is the saved state of the runtimes of some owners. Its field names are stored format.
type Checkpoint struct {
	// Revision is a revision of the registry that has all the jobs in the checkpoint.
	Revision uint64
	// Owners has the jobs of each owner, in the order in which they started.
	Owners map[string][]jobCheckpoint
}

// jobCheckpoint is the saved state of one job. Its field names are stored format.
type jobCheckpoint struct {
	// ID is the ID of the job.
	ID string
	// Standing is the state that belongs to the job as a whole.
	Standing jobState
	// Marks has the watermarks of each node of the graph: those of its inputs, and then its own.
	Marks [][]int64
	// Operators has the encoded state of each node's operator. It is empty for a stateless one.
	Operators [][]byte
	// Parts names the parts that have the rest of that state, if some of it was on disk.
	Parts []string
}

// Add saves the state of an owner's runtime in the checkpoint. What has spilled to disk is given to put, and any error comes from there.
func (c *Checkpoint) Add(owner string, rt *Runtime, put PutPart) error {
	if c.Owners == nil {
		c.Owners = map[string][]jobCheckpoint{}
	}
	for _, j := range rt.running {
		names, err := j.saveParts(put)
		if err != nil {
			return err
		}
		saved := j.checkpoint()
		saved.Parts = names
		c.Owners[owner] = append(c.Owners[owner], saved)
	}
	return nil
}

// Restore gives a new runtime the state that was saved for an owner. Call SetJobs on the runtime first:
// the state of any other job is dropped. A job whose state cannot be read is stopped, and the result is then false.
// An error comes from get or from the disk, and says nothing against the checkpoint. The runtime can then only be closed.
func (c *Checkpoint) Restore(owner string, rt *Runtime, get GetPart) (whole bool, err error) {
	whole = true
	for _, saved := range c.Owners[owner] {
		job := rt.jobs[saved.ID]
		if job == nil {
			continue
		}
		j := rt.build(job)
		j.runOrStop(func() {
			j.restore(saved)
			err = j.restoreParts(saved.Parts, get)
		})
		if err != nil {
			return false, fmt.Errorf("%s: %w", job.Filter.Name, err)
		}
		if j.isStopped() && saved.Standing.Stopped == "" {
			whole = false
		}
	}
	return whole, nil
}

// Marshal encodes the checkpoint for storage, and empties it.
//
// The operators' state is left out of the gob encoding, and follows it, each with its length. Gob would copy it five times over.
func (c *Checkpoint) Marshal() []byte {
	pieces := [][]byte{nil}
	for state := range c.operators() {
		pieces = append(pieces, binary.AppendUvarint(nil, uint64(len(*state))), *state)
		*state = nil
	}
	pieces[0] = marshal(c)
	if c.hasStateElsewhere() {
		pieces[0][0] = partialVersion
	}
	return slices.Concat(pieces...)
}

// hasStateElsewhere reports whether some job has state in parts or in shards.
func (c *Checkpoint) hasStateElsewhere() bool {
	for _, jobs := range c.Owners {
		if slices.ContainsFunc(jobs, func(job jobCheckpoint) bool { return len(job.Parts) > 0 || job.Standing.isSplit() }) {
			return true
		}
	}
	return false
}

// ReadCheckpoint is the inverse of Marshal. It also reads a checkpoint that has the operators' state within its gob encoding.
func ReadCheckpoint(data []byte) (*Checkpoint, error) {
	c := &Checkpoint{}
	rest, err := unmarshalFirst(data, c)
	if err != nil {
		return nil, fmt.Errorf("read checkpoint: %w", err)
	}
	for state := range c.operators() {
		length, n := binary.Uvarint(rest)
		if n <= 0 || length > uint64(len(rest)-n) {
			break // if state is missing, Restore stops the jobs that need it
		}
		*state = rest[n:][:length]
		rest = rest[n:][length:]
	}
	return c, nil
}

// operators yields the encoded state of every operator, in a fixed order.
func (c *Checkpoint) operators() iter.Seq[*[]byte] {
	return func(yield func(*[]byte) bool) {
		for _, owner := range slices.Sorted(maps.Keys(c.Owners)) {
			for _, job := range c.Owners[owner] {
				for i := range job.Operators {
					if !yield(&job.Operators[i]) {
						return
					}
				}
			}
		}
	}
}

func (j *runningJob) checkpoint() jobCheckpoint {
	saved := jobCheckpoint{ID: j.ID, Standing: j.jobState}
	for _, n := range j.nodes {
		var state []byte
		if op, ok := n.op.(statefulOperator); ok {
			state = marshal(op)
		}
		saved.Operators = append(saved.Operators, state)
		saved.Marks = append(saved.Marks, append(slices.Clone(n.inputWatermarks), n.watermark))
	}
	return saved
}

// restore loads saved state into a job that has just been built.
func (j *runningJob) restore(saved jobCheckpoint) {
	j.jobState = saved.Standing
	if j.isStopped() {
		j.release()
		return
	}
	for i, n := range j.nodes {
		watermarks := saved.Marks[i]
		copy(n.inputWatermarks, watermarks)
		n.watermark = watermarks[len(n.inputWatermarks)]
		n.waitForViewAgain()
		if op, ok := n.op.(statefulOperator); ok {
			if err := unmarshal(saved.Operators[i], op); err != nil {
				panic(unreadable(err))
			}
		}
	}
}
