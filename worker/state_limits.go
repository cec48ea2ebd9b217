package worker

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/exec/stateful"
)

// The default limits on state. With the garbage that waits to be collected and one checkpoint, they fit a worker of 2 GiB.
// One user may have half of the total, so that a single user reaches its own limit first.
const (
	defaultUserStateBytes   = 320 << 20
	defaultWorkerStateBytes = 2 * defaultUserStateBytes
	// largestQueriesOnDisk is how many queries at their own limit fill a worker's disk, unless that has a limit of its own.
	largestQueriesOnDisk = 4
)

var (
	stateBytesGauge = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "skysieve_state_bytes",
		Help: "The memory that all stateful queries take in this worker.",
	})
	stateDiskBytesGauge = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "skysieve_state_disk_bytes",
		Help: "The disk that all stateful queries take in this worker.",
	})
)

// stateLimit holds each user to a limit on the memory or the disk of their state, and all users together to another.
// When the total is too much, only the user who has the most must give some up. A user's shards in this worker count together,
// and the largest of them gives way. It is safe for concurrent use.
type stateLimit struct {
	userLimit, workerLimit int64
	// what names the thing that is limited, and setting the variable of workerLimit.
	what, setting string

	total      atomic.Int64
	owners     sync.Map // from the *ownerTask of each owner who uses any, to an *atomic.Int64 with its bytes
	userTotals sync.Map // from a user's name, to an *atomic.Int64 with the bytes of all their runtimes
}

func newMemoryLimit(cfg *config.Config) *stateLimit {
	user := cmp.Or(int64(cfg.UserStateBytes), max(defaultUserStateBytes, int64(cfg.StateBytes)/4*5))
	worker := cmp.Or(int64(cfg.WorkerStateBytes), max(defaultWorkerStateBytes, 2*user))
	return &stateLimit{userLimit: user, workerLimit: worker, what: "state", setting: "SKYSIEVE_WORKER_STATE_BYTES"}
}

func newDiskLimit(cfg *config.Config) *stateLimit {
	worker := cmp.Or(int64(cfg.WorkerStateDiskBytes), largestQueriesOnDisk*int64(cfg.StateDiskBytes))
	return &stateLimit{userLimit: worker / 2, workerLimit: worker, what: "state on disk", setting: "SKYSIEVE_WORKER_STATE_DISK_BYTES"}
}

// budget returns the budget for a new runtime of an owner.
func (l *stateLimit) budget(o *ownerTask) stateful.Budget {
	var used atomic.Int64
	counter, _ := l.userTotals.LoadOrStore(o.user, &atomic.Int64{})
	usedByUser := counter.(*atomic.Int64)
	return func(bytes int) (excess int, reason string) {
		previous := used.Swap(int64(bytes))
		userTotal := usedByUser.Add(int64(bytes) - previous)
		total := l.total.Add(int64(bytes) - previous)
		switch {
		case bytes == 0:
			l.owners.Delete(o)
		case previous == 0:
			l.owners.Store(o, &used)
		}
		if userTotal <= l.userLimit && total <= l.workerLimit {
			return 0, ""
		}
		users := l.usage()
		if own := users[o.user]; own.largest == o && own.bytes > l.userLimit {
			return int(own.bytes - l.userLimit), fmt.Sprintf("its owner's queries together are over the limit of %s of %s for one user: "+
				"remove some, or use shorter windows, fewer keys or a retention", humanize.IBytes(uint64(l.userLimit)), l.what)
		}
		if most, total := largestUser(users); most.largest == o && total > l.workerLimit {
			return int(total - l.workerLimit), fmt.Sprintf("its worker is over the limit of %s of %s for all users, and its owner has the most: "+
				"keep less, or ask for more workers or a higher %s", humanize.IBytes(uint64(l.workerLimit)), l.what, l.setting)
		}
		return 0, ""
	}
}

// overLimit returns an owner who must give up some state, or nil if all are within the limits.
func (l *stateLimit) overLimit() *ownerTask {
	most, total := largestUser(l.usage())
	if most.bytes > l.userLimit || total > l.workerLimit {
		return most.largest
	}
	return nil
}

// userUsage is what one user's runtimes in this worker take together, and which of them takes the most.
type userUsage struct {
	bytes, largestBytes int64
	largest             *ownerTask
}

// usage returns the usage of each user, by name.
func (l *stateLimit) usage() map[string]userUsage {
	users := map[string]userUsage{}
	for key, used := range l.owners.Range {
		o := key.(*ownerTask)
		if o.ctx.Err() != nil {
			continue // its partition has gone, so its state is about to
		}
		bytes := used.(*atomic.Int64).Load()
		u := users[o.user]
		u.bytes += bytes
		if bytes > u.largestBytes {
			u.largest, u.largestBytes = o, bytes
		}
		users[o.user] = u
	}
	return users
}

// largestUser returns the usage of the user who has the most, and the bytes of all users.
func largestUser(users map[string]userUsage) (most userUsage, total int64) {
	for _, u := range users {
		total += u.bytes
		if u.bytes > most.bytes {
			most = u
		}
	}
	return most, total
}
