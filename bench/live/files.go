package live

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/replay"
	"github.com/skysieve/skysieve/bench/report"
)

// Files times `skysieve run` over a folder of packets, on one core and on two.
func (r *Rig) Files(ctx context.Context) ([]report.Row, error) {
	folder, alerts := filepath.Join(r.scratch, "night"), r.size(50_000)
	if err := os.Mkdir(folder, 0o755); err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	for n := range alerts {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%06d.avro", n)), r.set.Alerts.Packet(n), 0o644); err != nil {
			return nil, err
		}
	}
	var times [2][]time.Duration
	var first string
	for lap := range 2 * r.size(3) {
		took, digest, err := r.runFiles(ctx, folder, lap%2+1)
		if err != nil {
			return nil, err
		}
		if lap == 0 {
			first = digest
		} else if digest != first {
			return nil, fmt.Errorf("the rows on %d cores differ from those on one", lap%2+1)
		}
		times[lap%2] = append(times[lap%2], took)
	}
	one, two := quantile(times[0], 0.5).Seconds(), quantile(times[1], 0.5).Seconds()
	return []report.Row{{
		What:     "Two cores against one, over files",
		Measured: fmt.Sprintf("%.2f× (%.0f against %.0f alerts a second)", one/two, float64(alerts)/two, float64(alerts)/one),
		Target:   "at least 1.5×", Met: one/two >= 1.5,
	}}, nil
}

// runFiles pins the process, or else the kernel would do its reading on a core that is meant to be idle.
func (r *Rig) runFiles(ctx context.Context, folder string, cores int) (took time.Duration, digest string, err error) {
	allowed, err := program.Cores(cores)
	if err != nil {
		return 0, "", err
	}
	run := exec.CommandContext(ctx, "taskset", "--cpu-list", allowed, r.binary(), "run", "--stream", "ztf",
		"--now", replay.Clock.Format(time.RFC3339), "--lasair", filepath.Join(r.shared, "bench", "ztf-filters.jsonl"), folder)
	rows, problems := sha256.New(), &strings.Builder{}
	run.Stdout, run.Stderr = rows, problems
	started := time.Now()
	if err := run.Run(); err != nil {
		return 0, "", fmt.Errorf("skysieve run: %w\n%s", err, problems)
	}
	if bytes.Equal(rows.Sum(nil), sha256.New().Sum(nil)) {
		return 0, "", errors.New("skysieve run gave no rows")
	}
	return time.Since(started), string(rows.Sum(nil)), nil
}

func quantile(times []time.Duration, q float64) time.Duration {
	slices.Sort(times)
	return times[min(int(q*float64(len(times))), len(times)-1)]
}
