package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// Filter is a stored query of any kind, with its current version.
type Filter struct {
	// UID distinguishes the filter from an earlier one of the same name.
	UID         string    `json:"uid"`
	Owner       string    `json:"owner"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Paused      bool      `json:"paused"`
	Created     time.Time `json:"created"`
	// PausedAt and ResumedAt are the start and end of the latest pause. ResumedAt is zero while the pause lasts.
	PausedAt  time.Time `json:"paused_at,omitzero"`
	ResumedAt time.Time `json:"resumed_at,omitzero"`
	// ChosenTopic, if set, replaces the usual name of the Kafka topic.
	ChosenTopic string `json:"topic,omitempty"`
	// EarlierTopics has the topics that each output has left, by the output's name in lower case. Its earlier results are there.
	// KnowsEarlierTopics is not set if an older release has written the record, and so may have moved it without a trace.
	EarlierTopics      map[string][]string `json:"earlier_topics,omitempty"`
	KnowsEarlierTopics bool                `json:"knows_earlier_topics,omitempty"`
	// Suspended is set by a worker when the filter keeps failing. The filter is then not run, and the alerts that it misses are recorded.
	Suspended *Suspension `json:"suspended,omitempty"`
	// QuotaReached is when results began to be withheld, on the latest day on which the filter used up its quota.
	// It moves on if the quota is raised and used up again.
	QuotaReached time.Time `json:"quota_reached,omitzero"`
	// PublicSince is zero while the filter is private.
	PublicSince time.Time `json:"public_since,omitzero"`
	Current     Version   `json:"current"`
	// Start is nil for a query that began with whatever its streams' consumer groups read next.
	Start *Start `json:"start,omitempty"`
	// Restarts counts how often the filter has been resumed after a suspension with empty state.
	Restarts int `json:"restarts,omitempty"`
	// Resumes counts how often it has been resumed with the state that was kept for it.
	Resumes int `json:"resumes,omitempty"`
	// Parallelism is the number of shards into which a stateful query is split. Zero means one. Set it with SetParallelism.
	Parallelism int `json:"parallelism,omitempty"`
	// MostShards is the greatest Parallelism above one that the query has had. Workers keep those shards, since one that is
	// no longer used may still have to hand its state over.
	MostShards int `json:"most_shards,omitempty"`
}

// Start says at which offsets a query begins to read. It is worked out when the query is saved.
type Start struct {
	// ID is new each time that the query is to begin again. Workers carry out each start once.
	ID string `json:"id"`
	// Streams has the offsets in each stream, by its name in lower case.
	Streams map[string]kafka.Starts `json:"streams,omitempty"`
}

// Shards returns the query's parallelism, which is at least one.
func (f *Filter) Shards() int { return max(f.Parallelism, 1) }

// SetParallelism changes the number of shards into which the query is split.
func (f *Filter) SetParallelism(shards int) {
	f.Parallelism = shards
	if shards > 1 {
		f.MostShards = max(f.MostShards, shards)
	}
}

// Suspension says when and why a filter was taken out of service.
type Suspension struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// StateKept is set while a stateful query can be resumed from its state.
	StateKept bool `json:"state_kept,omitempty"`
	// InputKept is set while its source operators go on writing to the state log, so that it can also answer what came meanwhile.
	InputKept bool `json:"input_kept,omitempty"`
}

// StateKeptFor is the longest time for which a suspended query's state and input are kept.
const StateKeptFor = 72 * time.Hour

// Kind returns one of the Kind constants.
func (f *Filter) Kind() string {
	if f.Current.Graph == nil {
		return KindFilter
	}
	return f.Current.Graph.Kind
}

// Public reports whether every user may see the filter and its results.
func (f *Filter) Public() bool { return !f.PublicSince.IsZero() }

// Subject returns the NATS subject of the filter's results.
func (f *Filter) Subject() string { return "skysieve." + f.Owner + "." + f.Name }

// Topic returns the Kafka topic of the filter's results.
func (f *Filter) Topic() string {
	if f.Current.Graph != nil && f.Current.Graph.Into != "" {
		return f.Current.Graph.Into
	}
	if exports := f.Exports(); len(exports) > 0 && f.Kind() != KindApplication {
		return kafka.ExportTopic(f.UID, exports[0])
	}
	return cmp.Or(f.ChosenTopic, f.Subject())
}

// Exports returns those of the current version. See [GraphSummary].
func (f *Filter) Exports() []string {
	if f.Current.Graph == nil {
		return nil
	}
	return f.Current.Graph.Exports
}

// Output returns the filter itself for its own name, and nil for a name that it does not define.
// For a stream or view of an application, it returns a copy of the filter with that output's name, kind and topic,
// so that callers can treat the output as a filter of its own.
func (f *Filter) Output(name string) *Filter {
	if strings.EqualFold(f.Name, name) {
		return f
	}
	for _, o := range f.applicationOutputs() {
		if !strings.EqualFold(o.Name, name) {
			continue
		}
		output := *f
		output.Name = o.Name
		output.ChosenTopic = o.ChosenTopic
		output.Current.Graph = &GraphSummary{Kind: o.Kind}
		return &output
	}
	return nil
}

// Outputs returns the filter itself, followed by each stream and view of an application as [Filter.Output] returns it.
func (f *Filter) Outputs() []*Filter {
	all := []*Filter{f}
	for _, o := range f.applicationOutputs() {
		all = append(all, f.Output(o.Name))
	}
	return all
}

func (f *Filter) applicationOutputs() []Output {
	if f.Current.Graph == nil {
		return nil
	}
	return f.Current.Graph.Outputs
}

func filterKey(owner, name string) string {
	return filterPrefix + "." + strings.ToLower(owner+"."+name)
}

// Filter returns the named filter, or nil.
func (s *Snapshot) Filter(owner, name string) *Filter { return s.filters[filterKey(owner, name)] }

// Filters returns all filters, sorted by owner and name, in a slice that the caller may change.
func (s *Snapshot) Filters() []*Filter { return slices.Clone(s.sortedFilters()) }

// Definer returns the stored query that defines a name: the filter of that name, or else the application
// that has an output of that name. It returns nil if there is neither.
func (s *Snapshot) Definer(owner, name string) *Filter {
	if f := s.Filter(owner, name); f != nil {
		return f
	}
	for _, f := range s.filters {
		if f.Owner == owner && f.Current.Graph != nil && f.Output(name) != nil {
			return f
		}
	}
	return nil
}

// ChangeFilter stores the filter that edit returns. edit is given nil for a new filter, and may be called more than once.
// If edit gives the filter a new version, the old one is kept for [Registry.Versions].
func (r *Registry) ChangeFilter(ctx context.Context, owner, name string, edit func(old *Filter) (*Filter, error)) (*Filter, error) {
	return change(ctx, r, filterKey(owner, name), func(old *Filter) (*Filter, error) {
		if old == nil {
			f, err := edit(nil)
			if f != nil {
				f.KnowsEarlierTopics = true
			}
			return f, err
		}
		outgoing, topics := old.Current, old.outputTopics() // edit may change old in place
		f, err := edit(old)
		if err != nil {
			return f, err
		}
		f.noteEarlierTopics(topics)
		if f.Current.Number == outgoing.Number {
			return f, nil
		}
		// It is the outgoing version that gets a record of its own, and not the incoming one. The outgoing version can no
		// longer change, so a crash or another writer between this write and the filter's leaves nothing wrong behind.
		return f, put(ctx, r.kv, versionKey(old.UID, outgoing.Number), &outgoing)
	})
}

// RemoveFilter deletes a filter, with its quota, subscriptions, versions and status.
func (r *Registry) RemoveFilter(ctx context.Context, f *Filter) error {
	if err := r.remove(ctx, filterKey(f.Owner, f.Name), f.isAbsentFrom); err != nil {
		return err
	}
	return r.removeBelongings(ctx, f)
}

// RemoveFilterIf is like RemoveFilter, but deletes the filter only if its latest record passes a test. It reports whether it did.
func (r *Registry) RemoveFilterIf(ctx context.Context, owner, name string, test func(*Filter) bool) (bool, error) {
	f, _, err := removeIf(ctx, r.kv, filterKey(owner, name), test)
	if f == nil {
		return false, err
	}
	r.await(ctx, f.isAbsentFrom)
	return true, r.removeBelongings(ctx, f)
}

func (f *Filter) isAbsentFrom(s *Snapshot) bool {
	current := s.Filter(f.Owner, f.Name)
	return current == nil || current.UID != f.UID
}

// removeBelongings deletes what is stored under the UID of a filter that has been deleted.
func (r *Registry) removeBelongings(ctx context.Context, f *Filter) error {
	quotaErr := r.RemoveQuota(ctx, FilterScope(f))
	subscriptionErr := r.RemoveSubscriptions(ctx, func(sub *Subscription) bool { return sub.FilterUID == f.UID })
	if err := cmp.Or(quotaErr, subscriptionErr); err != nil {
		return err
	}
	for n := 1; n < f.Current.Number; n++ {
		if err := r.kv.Delete(ctx, versionKey(f.UID, n)); err != nil {
			return err
		}
	}
	return r.removeFilterStatus(ctx, f.UID)
}
