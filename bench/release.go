package main

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/skysieve/skysieve/bench/contest"
	"github.com/skysieve/skysieve/bench/pairs"
	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/report"
)

// race is a workload of the command laps, and how many times as fast as the release the present code is to be on it.
type race struct {
	title, workload string
	filters         int
	target          float64 // or 0 for none
}

var races = []race{
	{"Rubin, long histories", "rubin", generated, 3},
	{"Lasair's JSON", "sherlock", generated, 3},
	{"ZTF, 1,000 filters", "fixed", 1000, 1},
	{"ZTF, light-curve subqueries", "curves", generated, 0},
}

// againstRelease compares the whole path with the release's. Each build runs in a process of its own.
func (b *bench) againstRelease(ctx context.Context) (rows []report.Row, _ error) {
	dir, err := os.MkdirTemp("", "skysieve-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	ours, theirs := filepath.Join(dir, "laps"), filepath.Join(dir, "released-laps")
	release, err := program.CheckOutRelease(ctx, filepath.Join(dir, "release"))
	if err != nil {
		return nil, err
	}
	const laps = "bench/laps"
	if err := os.CopyFS(filepath.Join(string(release), laps), os.DirFS("laps")); err != nil {
		return nil, err
	}
	if err := errors.Join(program.Present.Build(ctx, laps, ours), release.Build(ctx, laps, theirs)); err != nil {
		return nil, err
	}
	for _, r := range races {
		c, err := b.runRace(ctx, r, ours, theirs)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.title, err)
		}
		row := report.Row{What: "Whole path against the release: " + r.title, Measured: c.String()}
		if r.target > 0 {
			row.Target, row.Met = fmt.Sprintf("at least %g×", r.target), c.Lead >= r.target
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (b *bench) runRace(ctx context.Context, r race, ourBinary, theirBinary string) (none pairs.Comparison, _ error) {
	alerts, count := 1000, 21
	if b.quick {
		alerts, count = 300, 1
	}
	args := []string{"-workload", r.workload, "-filters", fmt.Sprint(r.filters), "-alerts", fmt.Sprint(alerts)}
	ours, err := startRunner(ctx, ourBinary, args)
	if err != nil {
		return none, err
	}
	defer ours.stop()
	theirs, err := startRunner(ctx, theirBinary, args)
	if err != nil {
		return none, err
	}
	defer theirs.stop()
	all, err := pairs.Run(1+count, ours.lap, theirs.lap)
	if err != nil {
		return none, err
	}
	for _, p := range all {
		if len(p.Theirs.Rows) == 0 {
			return none, errors.New("the filters gave no rows, so nothing was compared")
		}
		if err := contest.Compare(p.Theirs.Rows, p.Ours.Rows); err != nil {
			return none, fmt.Errorf("the release and the present code disagree: %w", err)
		}
	}
	warm := all[1:]
	return pairs.Compare(warm, func(lap contest.Lap) float64 { return lap.Whole.Seconds() * 1e6 / float64(alerts) }), nil
}

// runner is a process of the command laps.
type runner struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *gob.Decoder
}

func startRunner(ctx context.Context, binary string, args []string) (*runner, error) {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Stderr = os.Stderr
	requests, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &runner{cmd, requests, gob.NewDecoder(replies)}, cmd.Start()
}

func (r *runner) lap() (lap contest.Lap, err error) {
	if _, err = fmt.Fprintln(r.requests); err == nil {
		err = r.replies.Decode(&lap)
	}
	if err != nil {
		return lap, fmt.Errorf("ask %s for a lap: %w", filepath.Base(r.cmd.Path), err)
	}
	return lap, nil
}

func (r *runner) stop() {
	_ = r.requests.Close()
	_ = r.cmd.Wait() // it has printed any error itself
}
