package stateful

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// defaultSteps is the limit on a job's work for one log record, unless Options.Steps is set.
const defaultSteps = 5_000_000

// ErrStopped marks the failures of a job that has stopped. Such a job has lost its state, and stays stopped.
// To resume it, restore an earlier checkpoint in a new runtime, and apply the log again.
var ErrStopped = errors.New("the query has stopped")

// stopError is what an operator panics with to stop its job. runOrStop recovers it.
type stopError struct{ error }

func stopf(format string, args ...any) stopError { return stopError{fmt.Errorf(format, args...)} }

// Stopped describes a job that has stopped.
type Stopped struct {
	Job    *Job
	Reason string
	// Results counts the rows that each of its sinks had been given.
	Results []int64
	// Held spans the offsets of the rows that it held back. A checkpoint does not keep it.
	Held batch.Ranges
}

// Stopped lists the jobs that have stopped. Each comes after the jobs that it imports.
func (rt *Runtime) Stopped() []Stopped {
	var stopped []Stopped
	for _, j := range rt.running {
		if j.isStopped() {
			stopped = append(stopped, Stopped{Job: j.Job, Reason: j.Stopped, Results: slices.Clone(j.Changes), Held: j.heldAtStop})
		}
	}
	return stopped
}

// Stop stops a job for a reason that the runtime cannot see for itself.
func (rt *Runtime) Stop(id, reason string) {
	j := rt.start(id)
	if j != nil && !j.isStopped() {
		j.stop(reason)
	}
}

// SkipResults has a job leave out the results that it gave before it stopped, as counted in [Stopped].
// It may have stopped in the middle of a log record, so the log's offsets cannot say which those are.
func (rt *Runtime) SkipResults(id string, results []int64) {
	if rt.delivered == nil {
		rt.delivered = map[string][]int64{}
	}
	rt.delivered[id] = results
}

func (j *runningJob) isStopped() bool { return j.Stopped != "" }

// runOrStop calls work, unless the job has stopped. If work panics, it stops the job. So even a bug fails only one job.
func (j *runningJob) runOrStop(work func()) {
	if j.isStopped() {
		return
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stopError:
			j.stop(cause.Error())
		default:
			j.stop(fmt.Sprint("internal error: ", cause))
		}
	}()
	work()
}

// stop stops the job and all the jobs that read it, and frees their state.
func (j *runningJob) stop(reason string) {
	j.Stopped = reason
	j.heldAtStop = j.heldOffsets()
	j.reportStopped(nil)
	for _, n := range j.nodes {
		for _, e := range n.outputs {
			downstream := e.to.job
			if downstream != j && !downstream.isStopped() {
				downstream.stop(fmt.Sprintf("it reads %s, which has stopped", j.Filter.Name))
			}
		}
	}
	j.release()
}

// checkStateSize spills the job's state if too much of it is in memory. It stops the job if its state is over the limit,
// or the runtime over a budget. It must be called within runOrStop.
func (j *runningJob) checkStateSize() {
	opts := &j.runtime.opts
	size := j.stateBytes()
	if size-opts.DiskBytes > opts.StateBytes {
		panic(opts.overLimit())
	}
	if j.file != nil {
		size = j.cachedBytes()
	}
	if size > opts.StateBytes {
		j.spill()
	}
	j.checkBudget()
	j.checkDiskBudget()
}

func (opts *Options) overLimit() stopError {
	settings := "SKYSIEVE_STATE_BYTES"
	if opts.DiskBytes > 0 {
		settings += " and SKYSIEVE_STATE_DISK_BYTES together"
	}
	limit := humanize.IBytes(uint64(opts.StateBytes + opts.DiskBytes))
	return stopf("its state is over the limit of %s (%s): use shorter windows, fewer keys or a retention", limit, settings)
}

func (opts *Options) stepLimit() int { return cmp.Or(opts.Steps, defaultSteps) }

// allowStepsFor gives the job more steps if another's state, or its own, is larger than its memory.
// One log record can rightly cause work on all of that state, as when a window closes or a new job is given a view's rows.
func (j *runningJob) allowStepsFor(holder *runningJob) {
	const bytesPerStep = 16
	j.steps -= max(holder.stateBytes()-j.runtime.opts.StateBytes, 0) / bytesPerStep
}

// countSteps stops the job once it has done too much work for one log record, so that it cannot hold up the other jobs.
// Operators call it, within runOrStop, for work that can grow faster than their input does.
// The limit is on steps and not on time, so that a replay of the log stops the job at the same point.
func (j *runningJob) countSteps(steps int) {
	limit := j.runtime.opts.stepLimit()
	j.steps += steps
	if j.steps > limit {
		panic(stopf("one batch took it more than %d steps, as when a join or a window makes thousands of rows of each", limit))
	}
}
