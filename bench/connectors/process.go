package main

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/skysieve/skysieve/bench/program"
)

// run runs skysieve to its end, and returns what it printed.
func (b *bench) run(ctx context.Context, args ...string) (program.Usage, []byte, error) {
	if b.binary == "" {
		binary := filepath.Join(b.dir, "skysieve")
		if err := program.Present.Build(ctx, program.Skysieve, binary); err != nil {
			return program.Usage{}, nil, err
		}
		b.binary = binary
	}
	return program.Run(exec.CommandContext(ctx, b.binary, args...))
}
