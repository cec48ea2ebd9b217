package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/skysieve/skysieve/internal/retry"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// minFreeDisk is the free space below which the disk of the data folder counts as nearly full.
const minFreeDisk = 1 << 30

// The kinds of problem.
const (
	stalled  = registry.ProblemStalled
	unsaved  = registry.ProblemCheckpoint
	behind   = registry.ProblemBehind
	diskFull = registry.ProblemDisk
)

// effects says what each kind of problem does. A problem's message begins with that.
var effects = map[string]string{
	stalled:  "stateful queries are stalled",
	unsaved:  "state cannot be checkpointed, so the state log grows",
	behind:   "stateful queries are behind, so their results are late",
	diskFull: "the disk is nearly full",
}

var problemsGauge = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "skysieve_problems",
	Help: "Problems that this worker has at present, such as users whose state cannot be restored or checkpointed.",
}, []string{"kind"})

// problemKey names a problem. Its owner is nil for one that may concern anyone.
type problemKey struct {
	owner *ownerTask
	kind  string
}

// problems has what is wrong in the worker at present. It is safe for concurrent use.
type problems struct {
	log    *slog.Logger
	causes sync.Map // from a problemKey to a string
}

// set notes the cause of a problem, or with a nil error that it is over. It logs a problem when that begins.
func (p *problems) set(key problemKey, err error) {
	if err == nil {
		p.causes.Delete(key)
		return
	}
	previous, _ := p.causes.Swap(key, fmt.Sprintf("%.500s", err.Error()))
	if previous != nil {
		return
	}
	log := p.log
	if key.owner != nil {
		log = key.owner.log
	}
	log.Warn(effects[key.kind], "error", err)
}

// clear forgets the problems of an owner's task that has ended, or with nil those that have no owner.
func (p *problems) clear(o *ownerTask) {
	for kind := range effects {
		p.causes.Delete(problemKey{o, kind})
	}
}

func (p *problems) list() []registry.Problem {
	var all []registry.Problem
	for k, cause := range p.causes.Range {
		key := k.(problemKey)
		problem := registry.Problem{Kind: key.kind, Message: effects[key.kind] + ": " + cause.(string)}
		if key.owner != nil {
			problem.Owner = key.owner.user
		}
		all = append(all, problem)
	}
	slices.SortFunc(all, func(a, b registry.Problem) int {
		return cmp.Or(cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Kind, b.Kind))
	})
	// Several of a user's shards may have the same problem.
	return slices.CompactFunc(all, func(a, b registry.Problem) bool { return a.Owner == b.Owner && a.Kind == b.Kind })
}

// check fails if there is a problem for the operator to mend. A slow query is for its owner to mend.
func (p *problems) check() error {
	for _, problem := range p.list() {
		if problem.Kind != behind {
			return errors.New(problem.Message)
		}
	}
	return nil
}

// reportProblems watches the disk, and shows the worker's problems in its metrics and to servers, until ctx is done.
func (w *worker) reportProblems(ctx context.Context) {
	var stopAnswering func()
	defer func() {
		if stopAnswering != nil {
			stopAnswering()
		}
		w.problems.clear(nil)
		problemsGauge.Reset()
	}()
	for range retry.Every(500 * time.Millisecond).Attempts(ctx) {
		w.checkDisk()
		counts := map[string]float64{}
		for _, problem := range w.problems.list() {
			counts[problem.Kind]++
		}
		for kind := range effects {
			problemsGauge.WithLabelValues(kind).Set(counts[kind])
		}
		switch {
		case len(counts) > 0 && stopAnswering == nil:
			stopAnswering, _ = w.registry.AnswerProblems(w.problems.list) // after a failure, the next pass tries again
		case len(counts) == 0 && stopAnswering != nil:
			stopAnswering()
			stopAnswering = nil
		}
	}
}

// checkDisk looks at the disk on which `up` keeps NATS's files. A worker that has no such folder cannot see NATS's disk.
func (w *worker) checkDisk() {
	var err error
	if free, known := freeDisk(filepath.Join(w.cfg.DataDir, "nats")); known && free < minFreeDisk {
		err = fmt.Errorf("SKYSIEVE_DATA_DIR has %s free, and needs %s", humanize.IBytes(free), humanize.IBytes(minFreeDisk))
	}
	w.problems.set(problemKey{kind: diskFull}, err)
}
