package stateful

import (
	"slices"
	"unsafe"
)

// Budget limits the memory, or the disk, of all of a runtime's jobs together. It is told what they take, whenever that may have grown.
// It returns by how many bytes that is too much, and what to tell the owner of a job that is stopped for it.
type Budget func(bytes int) (excess int, reason string)

// evaluatorBytes estimates the memory of an evaluator's SQLite connection and statement.
const evaluatorBytes = 64 << 10

// memoryBytes estimates all the memory that a job holds: its cached state, its buffers and its SQLite connections.
func (j *runningJob) memoryBytes() int {
	rows := cap(j.input)
	for _, n := range j.nodes {
		rows += cap(n.buffer)
	}
	bytes := j.cachedBytes() + rows*int(unsafe.Sizeof(row{}))
	for _, e := range j.evaluators {
		bytes += evaluatorBytes + e.batchBytes
	}
	return bytes
}

// count sets the job's part of the runtime's total, and returns what the budget says of that total.
func (j *runningJob) count(bytes int) (excess int, reason string) {
	rt := j.runtime
	if rt.Budget == nil {
		return 0, ""
	}
	rt.countedBytes += bytes - j.countedBytes
	j.countedBytes = bytes
	return rt.Budget(rt.countedBytes)
}

// checkBudget spills or stops the job if the runtime is over its budget, and this is its largest job. It must be called within runOrStop.
//
// A larger job cannot be stopped from here, because it may be in the middle of passing rows to this one. It is stopped at the end
// of the log record. Should the excess grow large before then, the job that is adding to it is stopped after all.
func (j *runningJob) checkBudget() {
	if j.runtime.Budget == nil {
		return
	}
	before := j.countedBytes
	excess, reason := j.count(j.memoryBytes())
	if excess <= 0 {
		return
	}
	isLargest := !slices.ContainsFunc(j.runtime.running, func(other *runningJob) bool { return other.countedBytes > j.countedBytes })
	addsToLargeExcess := j.countedBytes > before && before > 0 && excess > j.runtime.opts.StateBytes/4
	hasDisk := j.runtime.opts.DiskBytes > 0
	switch {
	case !isLargest && !addsToLargeExcess:
	case hasDisk && j.cachedBytes() >= minBytesToSpill:
		j.spill()
		j.count(j.memoryBytes())
	case isLargest || !hasDisk:
		panic(stopf("%s", reason))
	}
}

// countDisk is like count, for the size of the job's file.
func (j *runningJob) countDisk() (excess int, reason string) {
	rt := j.runtime
	if rt.DiskBudget == nil {
		return 0, ""
	}
	bytes := 0
	if j.file != nil {
		bytes = int(j.file.Size())
	}
	rt.countedDiskBytes += bytes - j.countedDiskBytes
	j.countedDiskBytes = bytes
	return rt.DiskBudget(rt.countedDiskBytes)
}

// checkDiskBudget stops the job if the runtime's files are over their budget, and this job has the largest.
func (j *runningJob) checkDiskBudget() {
	if j.file == nil {
		return
	}
	excess, reason := j.countDisk()
	isLarger := func(other *runningJob) bool { return other.countedDiskBytes > j.countedDiskBytes }
	if excess > 0 && !slices.ContainsFunc(j.runtime.running, isLarger) {
		panic(stopf("%s", reason))
	}
}
