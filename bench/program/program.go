// Package program builds and runs the programs that the benchmarks measure. It expects to be used from the folder bench.
package program

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Release is the commit whose speed the present code is compared with.
const Release = "3bed0f8"

// Source is a folder that holds some version of skysieve's repository.
type Source string

// Present is the code in the working tree.
const Present Source = ".."

// CheckOutRelease copies the files of the Release from the repository's history to a new folder.
func CheckOutRelease(ctx context.Context, dir string) (Source, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	archive := filepath.Join(dir, "source.tar")
	if _, _, err := Run(exec.CommandContext(ctx, "git", "-C", string(Present), "archive", "--output", archive, Release)); err != nil {
		return "", fmt.Errorf("release %s must be in this clone's history: %w", Release, err)
	}
	_, _, err := Run(exec.CommandContext(ctx, "tar", "-x", "-f", archive, "-C", dir))
	return Source(dir), err
}

// Skysieve is the folder of the command skysieve, in any Source.
const Skysieve = "cmd/skysieve"

// Build compiles the command in one of the source's folders. The path of the binary must be absolute.
func (s Source) Build(ctx context.Context, folder, binary string) error {
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, ".")
	build.Dir = filepath.Join(string(s), folder)
	_, _, err := Run(build)
	return err
}

// Usage is what a process has used in all.
type Usage struct {
	CPU, Wall time.Duration
	PeakBytes int64
}

// Run runs a program to its end. It returns what the program printed, unless cmd has a Stdout of its own.
func Run(cmd *exec.Cmd) (Usage, []byte, error) {
	var out, complaints bytes.Buffer
	cmd.Stderr = &complaints
	if cmd.Stdout == nil {
		cmd.Stdout = &out
	}
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return Usage{}, nil, fmt.Errorf("%s: %w: %.2000s", filepath.Base(cmd.Path), err, complaints.String())
	}
	state := cmd.ProcessState
	used := Usage{CPU: state.UserTime() + state.SystemTime(), Wall: time.Since(began), PeakBytes: state.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" {
		used.PeakBytes *= 1024
	}
	return used, out.Bytes(), nil
}
