package main

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

//go:embed flink.py
var flinkScript string

// flinkSettings returns the settings of Nexmark's own conf/config.yaml, for one core. There, the state backend is rocksdb.
// The heap and the managed memory are about what Flink makes of that file's 8 GB for a task manager.
func flinkSettings(backend, dir string) map[string]string {
	return map[string]string{
		"parallelism.default":                        "1",
		"taskmanager.memory.managed.size":            "2700m",
		"io.tmp.dirs":                                dir,
		"state.backend.type":                         backend,
		"execution.checkpointing.dir":                "file://" + dir + "/checkpoints",
		"execution.checkpointing.incremental":        "true",
		"execution.checkpointing.interval":           "180s",
		"execution.checkpointing.mode":               "EXACTLY_ONCE",
		"table.exec.mini-batch.enabled":              "true",
		"table.exec.mini-batch.allow-latency":        "2s",
		"table.exec.mini-batch.size":                 "50000",
		"table.optimizer.distinct-agg.split.enabled": "true",
		"table.local-time-zone":                      "UTC",
		"restart-strategy.type":                      "none", // so that a failure ends the benchmark
	}
}

const flinkJavaOptions = "-Xms3500m -Xmx3500m"

// flink is one Java process that runs every query, so that its code is compiled by the time that it is measured.
type flink struct {
	cmd        *exec.Cmd
	scripts    io.WriteCloser
	output     *bufio.Reader
	complaints bytes.Buffer
}

func startFlink(ctx context.Context, python, core, backend, dir string) (*flink, error) {
	settings, err := json.Marshal(flinkSettings(backend, dir))
	if err != nil {
		return nil, err
	}
	f := &flink{cmd: exec.CommandContext(ctx, "taskset", "-c", core, python, "-c", flinkScript, string(settings))}
	f.cmd.Env = append(os.Environ(), "JVM_ARGS="+flinkJavaOptions, "FLINK_LOG_DIR="+dir)
	f.cmd.Stderr = &f.complaints
	f.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Python starts Java, and the group holds both
	f.cmd.Cancel = f.kill
	scripts, inErr := f.cmd.StdinPipe()
	output, outErr := f.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	f.scripts, f.output = scripts, bufio.NewReaderSize(output, 1<<20)
	return f, f.cmd.Start()
}

func (f *flink) kill() error { return syscall.Kill(-f.cmd.Process.Pid, syscall.SIGKILL) }

func (f *flink) stop() {
	if f.cmd.ProcessState == nil {
		_ = f.kill()
		_ = f.cmd.Wait() // it reports only that it was killed
	}
}

func (f *flink) run(_ context.Context, j job, printed io.Writer) (time.Duration, error) {
	before, err := f.cpuTime()
	if err != nil {
		return 0, err
	}
	err = json.NewEncoder(f.scripts).Encode(j.statements())
	for err == nil {
		var line []byte
		if line, err = f.output.ReadSlice('\n'); string(line) == "done\n" {
			after, err := f.cpuTime()
			return after - before, err
		} else if err == nil {
			_, err = printed.Write(line)
		}
	}
	f.stop()
	return 0, fmt.Errorf("run Flink: %w: %.4000s", err, f.complaints.String())
}

// cpuTime returns the processor time that Python and Java have used so far.
func (f *flink) cpuTime() (time.Duration, error) {
	all, err := procfs.AllProcs()
	seconds := 0.0
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PGRP == f.cmd.Process.Pid { // other processes may have ended meanwhile
			seconds += stat.CPUTime()
		}
	}
	return time.Duration(seconds * float64(time.Second)), err
}
