package usage

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// lagLifetime is how long a report of lag counts. Workers renew their reports every second, so an older one is of a partition
// that no worker reads.
const lagLifetime = 5 * time.Minute

// Lag is how far a filter is behind its stream.
type Lag struct {
	// Records counts the offsets that the filter has yet to be run over.
	Records int64 `json:"records"`
	// Oldest is roughly when the first of them arrived.
	Oldest time.Time `json:"oldest,omitzero"`
	// Cost is the processor time that the filter has lately needed for an alert. Share is what its owner has for one.
	Cost  time.Duration `json:"cost,omitempty"`
	Share time.Duration `json:"share,omitempty"`
	// Starting is set if the filter has not caught up since it began with earlier records.
	Starting bool `json:"starting,omitempty"`
	// WaitedFor says why the filter has had to wait for data, if it has. Stalled is set if it is waiting still.
	WaitedFor string    `json:"waited_for,omitempty"`
	Stalled   bool      `json:"stalled,omitempty"`
	Reported  time.Time `json:"reported"`
}

// SetLag reports how far a filter is behind in one partition. A lag of no records says that it has caught up there.
func (c *Counters) SetLag(uid string, p batch.Partition, lag Lag) {
	e := c.entry(uid)
	if e.Lags == nil {
		e.Lags = map[string]Lag{}
	}
	lag.Reported = time.Now().UTC()
	e.Lags[p.Topic+"/"+strconv.Itoa(int(p.Partition))] = lag
}

// addLags replaces older reports of the same partitions.
func (a *Totals) addLags(lags map[string]Lag) {
	if len(lags) == 0 {
		return
	}
	if a.Lags == nil {
		a.Lags = map[string]Lag{}
	}
	maps.Copy(a.Lags, lags)
	maps.DeleteFunc(a.Lags, func(_ string, lag Lag) bool { return !lag.counts() })
}

func (l Lag) counts() bool { return l.Records > 0 && time.Since(l.Reported) < lagLifetime }

// Lag returns the filter's lag over all partitions. It has no records if the filter is not behind.
func (a *Totals) Lag() Lag {
	var sum Lag
	for _, lag := range a.Lags {
		if !lag.counts() {
			continue
		}
		if sum.Records == 0 || lag.Oldest.Before(sum.Oldest) {
			sum.Oldest = lag.Oldest
		}
		sum.Records += lag.Records
		sum.Cost = max(sum.Cost, lag.Cost)
		sum.Share = lag.Share
		sum.Starting = sum.Starting || lag.Starting
		if lag.WaitedFor != "" && !sum.Stalled {
			sum.WaitedFor, sum.Stalled = lag.WaitedFor, lag.Stalled
		}
	}
	return sum
}

// ReadLags returns the lag of each of some filters, by uid. It reads each key only once, however many filters there are.
func ReadLags(ctx context.Context, reg *registry.Registry, uids []string) (map[string]Lag, error) {
	read := map[string]shard{}
	lags := map[string]Lag{}
	for _, uid := range uids {
		key := shardKey(uid)
		s, known := read[key]
		if !known {
			var err error
			if s, err = registry.ReadStatus[shard](ctx, reg, key); err != nil {
				return nil, err
			}
			read[key] = s
		}
		totals := s.Totals[uid]
		lags[uid] = totals.Lag()
	}
	return lags, nil
}
