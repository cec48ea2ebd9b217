package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/skysieve/skysieve/bench/pairs"
	"github.com/skysieve/skysieve/bench/program"
)

// engine runs a job to the end of its events, and returns the processor time that it took. It writes any printed rows to printed.
type engine interface {
	run(ctx context.Context, j job, printed io.Writer) (time.Duration, error)
}

// skysieve starts a process for each job.
type skysieve struct{ binary, core string }

func (s skysieve) run(ctx context.Context, j job, printed io.Writer) (time.Duration, error) {
	cmd := exec.CommandContext(ctx, "taskset", "-c", s.core, s.binary, "run", "--sql="+j.script(), "--input", "nexmark="+j.events)
	cmd.Stdout = printed
	used, _, err := program.Run(cmd)
	return used.CPU, err
}

// eventFile is a file of the first count events.
type eventFile struct {
	path  string
	count int
}

// race is two engines, and the events that they are given.
type race struct {
	ours, flink engine
	// timed is for the laps, checked for comparing rows, and few for finding what an engine takes to start and stop a job.
	timed, checked, few eventFile
}

// check has both engines print a job's changes, and compares the rows that are left. It returns how many there are.
func (r race) check(ctx context.Context, j job) (int, error) {
	var rows [2][]string
	for i, e := range []engine{r.ours, r.flink} {
		t := newTable(j.name)
		if _, err := e.run(ctx, j.printing().over(r.checked.path), t); err != nil {
			return 0, err
		}
		rows[i] = t.rows()
	}
	return len(rows[0]), compareRows(rows[0], rows[1])
}

// time compares the engines' processor time for an event, in microseconds.
func (r race) time(ctx context.Context, j job, laps int) (pairs.Comparison, error) {
	all, err := pairs.Run(laps, func() (float64, error) { return r.lap(ctx, r.ours, j) }, func() (float64, error) { return r.lap(ctx, r.flink, j) })
	if err != nil {
		return pairs.Comparison{}, err
	}
	return pairs.Compare(all, func(micros float64) float64 { return micros }), nil
}

// lap leaves out start-up by subtracting the time for a few events.
func (r race) lap(ctx context.Context, e engine, j job) (float64, error) {
	var times [2]time.Duration
	for i, events := range []eventFile{r.few, r.timed} {
		if err := os.RemoveAll(j.folder); err != nil {
			return 0, err
		}
		var err error
		if times[i], err = e.run(ctx, j.over(events.path), io.Discard); err != nil {
			return 0, err
		}
	}
	if times[1] <= times[0] {
		return 0, fmt.Errorf("%d events are too few to tell their time from that of start-up", r.timed.count)
	}
	return (times[1] - times[0]).Seconds() * 1e6 / float64(r.timed.count-r.few.count), nil
}
