package usage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/retry"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// The aggregator rests between updates, so that a busy stream costs NATS a few writes a second and not some for each batch.
// An update can rewrite the totals of all filters, so the rest grows to restFactor times the update's duration.
const (
	maxRecordsPerUpdate = 500
	minRest             = 250 * time.Millisecond
	maxRest             = 3 * time.Second
	restFactor          = 20
)

// From manyFilters on, an update costs much the same however few records it has. So the aggregator collects records
// for gatherPerFilter for each filter, up to maxGather. A longer rest would not do, since only one fetch is ready after it.
const (
	manyFilters     = 2000
	gatherPerFilter = 600 * time.Microsecond
	maxGather       = 6 * time.Second
)

func gatherTime(filters int) time.Duration {
	if filters < manyFilters {
		return 0
	}
	return min(time.Duration(filters)*gatherPerFilter, maxGather)
}

// Aggregate adds up usage records in JetStream until ctx is done, or until it fails and must be started again.
// While NATS is unreachable, the records wait in Kafka.
func Aggregate(ctx context.Context, cluster *kafka.Cluster, reg *registry.Registry, log *slog.Logger) error {
	gather := func() time.Duration { return gatherTime(len(reg.Snapshot().Filters())) }
	return cluster.Consume(ctx, kafka.Handler{
		Group:      kafka.UsageGroup,
		Topic:      kafka.UsageTopic,
		MaxRecords: maxRecordsPerUpdate,
		Gather:     gather,
		Handle: func(ctx context.Context, records []*kgo.Record) error {
			u, err := readUpdate(records, log)
			if err != nil {
				return err
			}
			for range retry.Every(time.Second).Attempts(ctx) {
				err := u.store(ctx, reg)
				if err == nil {
					return nil
				}
				if ctx.Err() == nil {
					log.Warn("usage totals are waiting for NATS", "error", err)
				}
			}
			return ctx.Err()
		},
		OnGap: func(gap batch.Range) {
			log.Error("Kafka deleted usage records before they were counted", "gap", gap.String())
		},
		Rest: func(records int, took time.Duration) time.Duration {
			if gather() > 0 {
				return minRest
			}
			if records == maxRecordsPerUpdate {
				return 0 // there is a backlog
			}
			return min(max(minRest, restFactor*took), maxRest)
		},
	})
}

// update is some usage records, sorted by the JetStream key that each part of them goes to.
// A part is removed once it has been stored, so an update that failed can be stored again.
type update struct {
	shards       map[string][]readEntry    // by key
	missed       map[string][]readEntry    // by uid
	streams      map[string][]StreamStatus // by stream
	quotaReached map[string]time.Time      // by uid
}

// readEntry is an entry, with the Kafka record that it came in.
type readEntry struct {
	*entry
	from *kgo.Record
}

func readUpdate(records []*kgo.Record, log *slog.Logger) (*update, error) {
	u := &update{
		shards:       map[string][]readEntry{},
		missed:       map[string][]readEntry{},
		streams:      map[string][]StreamStatus{},
		quotaReached: map[string]time.Time{},
	}
	for _, from := range records {
		var r record
		err := json.Unmarshal(from.Value, &r)
		if r.Format > format {
			return nil, fmt.Errorf("the usage topic has a record in format %d, which is left for a newer skysieve", r.Format)
		}
		if err != nil {
			log.Error("passing over a record that is not a usage record", "offset", from.Offset, "error", err)
			continue
		}
		if r.Status != nil {
			u.streams[r.Stream] = append(u.streams[r.Stream], *r.Status)
		}
		for _, e := range r.Entries {
			key := shardKey(e.UID)
			u.shards[key] = append(u.shards[key], readEntry{e, from})
			if !e.Quota.IsZero() {
				u.quotaReached[e.UID] = e.Quota
			}
			if e.Missed != nil || e.Answered != nil {
				u.missed[e.UID] = append(u.missed[e.UID], readEntry{e, from})
			}
		}
	}
	return u, nil
}

// store writes the totals last, so that whoever sees a failure in them also finds its missed offsets.
func (u *update) store(ctx context.Context, reg *registry.Registry) error {
	for uid, entries := range u.missed {
		if err := registry.UpdateStatus(ctx, reg, missedKey(uid), func(m *missed) { m.add(entries) }); err != nil {
			return err
		}
		delete(u.missed, uid)
	}
	for stream, statuses := range u.streams {
		err := registry.UpdateStatus(ctx, reg, streamKey(stream), func(s *StreamStatus) {
			for _, status := range statuses {
				s.add(status)
			}
		})
		if err != nil {
			return err
		}
		delete(u.streams, stream)
	}
	exists := map[string]bool{}
	for _, filter := range reg.Snapshot().Filters() {
		exists[filter.UID] = true
		if err := markQuotaReached(ctx, reg, filter, u.quotaReached[filter.UID]); err != nil {
			return err
		}
	}
	for key, entries := range u.shards {
		if err := registry.UpdateStatus(ctx, reg, key, func(s *shard) { s.add(entries, exists) }); err != nil {
			return err
		}
		delete(u.shards, key)
	}
	return nil
}

// markQuotaReached notes in a filter's record that it reached its quota, so that its owner can be told.
// It writes once a day, and once more each time that the quota is raised and reached again. It does nothing for the zero time.
func markQuotaReached(ctx context.Context, reg *registry.Registry, filter *registry.Filter, reached time.Time) error {
	if reached.IsZero() {
		return nil
	}
	now := reg.Snapshot()
	marked := func(f *registry.Filter) bool { return !reached.After(f.QuotaReached) || now.IsOverQuota(f, reached) }
	if marked(filter) {
		return nil
	}
	errNoChange := errors.New("no change")
	_, err := reg.ChangeFilter(ctx, filter.Owner, filter.Name, func(f *registry.Filter) (*registry.Filter, error) {
		if f == nil || f.UID != filter.UID || marked(f) {
			return nil, errNoChange
		}
		f.QuotaReached = reached
		return f, nil
	})
	if errors.Is(err, errNoChange) {
		return nil
	}
	return err
}
