// Package live measures the skysieve binary from outside, as it runs over files and between Apache Kafka and NATS. It reads
// processor time and memory from /proc, and so needs Linux.
package live

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/workload"
)

// Rig holds what the measurements share: the built binary, a scratch folder, and the fixed workload of ZTF alerts and filters.
type Rig struct {
	quick   bool
	shared  string
	scratch string
	set     *workload.Set
}

const (
	someFilters = 1000
	manyFilters = 10_000
	// furtherFilters is how many filters Crowd saves, one at a time, after the first manyFilters.
	furtherFilters = 5
)

// New builds the binary. If quick is set, all sizes are tiny.
func New(ctx context.Context, shared string, quick bool) (*Rig, error) {
	set, err := workload.Fixed(shared, manyFilters+furtherFilters)
	if err != nil {
		return nil, err
	}
	return build(ctx, Rig{quick: quick, shared: shared, set: set}, program.Present)
}

// build returns a copy of r that has a scratch folder of its own, with the binary of some source in it.
func build(ctx context.Context, r Rig, source program.Source) (_ *Rig, err error) {
	if r.scratch, err = os.MkdirTemp("", "skysieve-bench-"); err != nil {
		return nil, err
	}
	if err := source.Build(ctx, program.Skysieve, r.binary()); err != nil {
		r.Close()
		return nil, fmt.Errorf("build skysieve: %w", err)
	}
	return &r, nil
}

// Close removes the scratch folder.
func (r *Rig) Close() { _ = os.RemoveAll(r.scratch) }

func (r *Rig) binary() string { return filepath.Join(r.scratch, "skysieve") }

// size returns n, or a fiftieth of it in a quick run.
func (r *Rig) size(n int) int {
	if r.quick {
		return max(n/50, 1)
	}
	return n
}
