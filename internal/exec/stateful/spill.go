package stateful

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/dustin/go-humanize"

	"github.com/skysieve/skysieve/internal/exec/spillfile"
)

// A job's state is in Go's maps and slices until it outgrows Options.StateBytes. The job then spills: it moves all of its state
// to a file, and those maps and slices become a cache. An entry is loaded when it is next needed, and changed in place.
// When the cache is full, the job spills again.
//
// Evicting only the least recently used entries would save a few loads. But it would cost every look-up some bookkeeping,
// also in the many jobs that never spill, and one large sorted write touches fewer pages than many small ones.
//
// An operator holds pointers into its state while it works, so only the nodes that are not busy spill.

const (
	// minBytesToSpill is the least state that is spilled to keep within a Budget.
	minBytesToSpill = 64 << 10
	// minKeyLimit is the least limit on the state of one key, however small the cache is.
	minKeyLimit = 1 << 20
	// A node that settles checks the job's size at least checksPerCache times while it fills the cache, and every maxUncheckedBytes.
	checksPerCache    = 1024
	maxUncheckedBytes = 64 << 10
)

// container is a part of an operator's state that can spill: a keyedState's entries, a timeQueue or a stateMap.
type container interface {
	// spill moves what is in memory to a table of the job's file.
	spill(to diskTable)
	// unspill moves everything back into memory.
	unspill()
	// spilled returns the gob type information of the values that are only on disk, and those values with their keys on disk.
	spilled() (types []byte, entries iter.Seq2[[]byte, []byte])
	// restore adds the entries that spilled has returned to those in memory.
	restore(types []byte, keys, values [][]byte)
}

// diskTable is where one container keeps its entries.
type diskTable struct {
	node *node
	name string
}

func (t diskTable) file() *spillfile.File { return t.node.job.file }

func (t diskTable) write(changes iter.Seq2[[]byte, []byte]) {
	if err := t.file().Write(t.name, changes); err != nil {
		panic(diskFailure(err))
	}
}

func diskFailure(err error) stopError {
	return stopf("its state has outgrown its memory, and cannot be written to disk (SKYSIEVE_STATE_DIR): %w", err)
}

// checkEntrySize stops the job if one entry would fill the cache. It would have to be written and read again for each row.
func (t diskTable) checkEntrySize(bytes int) {
	limit := max(t.node.job.runtime.opts.StateBytes, minKeyLimit)
	if bytes > limit {
		panic(stopf("the state of one key is over the limit of %s (SKYSIEVE_STATE_BYTES): "+
			"use shorter windows, or spread the rows over more keys", humanize.IBytes(uint64(limit))))
	}
}

// noteLoaded counts an entry that has been read from disk. A large one also counts as work,
// because a few such entries can push each other out of the cache at every row.
func (n *node) noteLoaded(bytes int) {
	const largeEntryBytes, bytesPerStep = 1 << 20, 1 << 10
	n.loadedBytes += bytes
	if bytes < largeEntryBytes {
		return
	}
	n.job.steps += bytes / bytesPerStep
	if n.job.steps > n.job.runtime.opts.stepLimit() {
		panic(stopf("a few keys have so much state that it must be read from disk for each row: " +
			"use shorter windows, spread the rows over more keys, or raise SKYSIEVE_STATE_BYTES"))
	}
}

// settle checks the size of the job's state in the middle of an operator's work, and may spill it.
// The operator must hold no pointer into its state. Call it in a loop that can visit any number of keys, such as one over timers.
//
// A check looks at every node, which takes as long as a row does. So there is none until this node has grown a little.
func (n *node) settle() {
	bytes := n.cachedBytes()
	n.settledBytes = min(n.settledBytes, bytes)
	if bytes-n.settledBytes < min(n.job.runtime.opts.StateBytes/checksPerCache, maxUncheckedBytes) {
		return
	}
	wasBusy := n.busy
	n.busy = false
	n.job.checkStateSize()
	n.busy = wasBusy
	n.settledBytes = n.cachedBytes()
}

// hasFilledCache reports whether the entries that the node has loaded fill the job's cache by themselves.
func (n *node) hasFilledCache() bool { return n.loadedBytes > n.job.runtime.opts.StateBytes }

// settleIfFull is like settle, for a loop in which state grows little, but entries of any size may be loaded.
// It costs a job that has never spilled next to nothing.
func (n *node) settleIfFull() {
	if n.hasFilledCache() {
		n.settle()
	}
}

func (n *node) stateBytes() int {
	bytes := 0
	if op, ok := n.op.(statefulOperator); ok {
		bytes = op.stateBytes()
	}
	if w := n.waiting(); w != nil {
		bytes += w.Bytes
	}
	return bytes
}

// cachedBytes estimates the part of the node's state that is in memory.
// An entry that was loaded counts until the next spill even if it is removed, since its key must be remembered until then.
func (n *node) cachedBytes() int { return max(n.stateBytes()-n.spilledBytes, 0) + n.loadedBytes }

func (j *runningJob) cachedBytes() int {
	bytes := 0
	for _, n := range j.nodes {
		bytes += n.cachedBytes()
	}
	return bytes
}

// spill moves the state of the nodes that are not busy to disk. It must be called within runOrStop.
// If nearly all of the cache belongs to busy nodes, it waits for them: each checks the state's size when it has finished.
func (j *runningJob) spill() {
	idleBytes := 0
	for _, n := range j.nodes {
		if !n.busy {
			idleBytes += n.cachedBytes()
		}
	}
	if idleBytes < j.cachedBytes()/4 {
		return
	}
	if j.file == nil {
		file, err := spillfile.Create(j.runtime.opts.Dir)
		if err != nil {
			panic(diskFailure(err))
		}
		j.file = file
	}
	for i, n := range j.nodes {
		if n.busy {
			continue
		}
		for name, c := range n.containers() {
			j.runtime.pace()
			c.spill(diskTable{node: n, name: fmt.Sprint(i, name)})
		}
		n.spilledBytes, n.loadedBytes, n.settledBytes = n.stateBytes(), 0, 0
	}
}

// unspill moves all of the job's state back into memory, and frees its file. No node may be busy.
func (j *runningJob) unspill() {
	for _, n := range j.nodes {
		for _, c := range n.containers() {
			c.unspill()
		}
		n.spilledBytes, n.loadedBytes = 0, 0
	}
	j.closeFile()
}

func (j *runningJob) closeFile() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
		j.countDisk()
	}
}

// containerOwner is an operator, or a part of one, with containers that are not exported fields.
type containerOwner interface {
	// containers returns them by name. The names are stored format.
	containers() map[string]container
}

// containers returns all of the node's containers, by the names under which checkpoints store them.
func (n *node) containers() map[string]container {
	found := n.operatorContainers()
	if w := n.waiting(); w != nil {
		found["waiting"] = &w.Steps
	}
	return found
}

// operatorContainers returns the containers of the node's operator, by the paths of their fields.
func (n *node) operatorContainers() map[string]container {
	found := map[string]container{}
	_, isStateful := n.op.(statefulOperator)
	_, isSource := n.op.(*sourceOperator) // its state is small, and is not counted
	if isStateful && !isSource {
		findContainers(reflect.ValueOf(n.op).Elem(), "", found)
	}
	return found
}

// findContainers adds the containers in a value, and in its exported fields, to found.
func findContainers(v reflect.Value, path string, found map[string]container) {
	switch holder := v.Addr().Interface().(type) {
	case container:
		found[path] = holder
		return
	case containerOwner:
		for name, c := range holder.containers() {
			found[path+"."+name] = c
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			findContainers(v.Elem(), path, found)
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			findContainers(v.Index(i), fmt.Sprintf("%s[%d]", path, i), found)
		}
	case reflect.Struct:
		for field, inner := range v.Fields() {
			if field.IsExported() {
				findContainers(inner, path+"."+field.Name, found)
			}
		}
	default:
	}
}
