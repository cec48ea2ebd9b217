package worker

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// filterSet follows the registry's active filters on one stream, and how well each is doing. It is safe for concurrent use.
type filterSet struct {
	stream   *catalog.Stream
	declared *registry.Stream // nil for a built-in stream
	jobs     *source.Jobs

	mu sync.Mutex
	// These were built from snapshot, which is nil if they must be built again.
	snapshot *registry.Snapshot
	filters  []*engine.Filter
	list     *filterList      // nil until it is asked for
	timed    []*engine.Filter // the source operators that have a watermark
	built    map[filterKey]*engine.Filter
	health   map[*engine.Filter]*filterHealth
	// troubled has the filters that have failed lately. Only for those does a batch without failures change anything.
	troubled map[*engine.Filter]bool
	// unstored has the suspensions that are not in the registry yet. They apply in this worker meanwhile.
	unstored map[filterVersion]*suspension
}

type filterVersion struct {
	uid    string
	number int
}

// filterKey is all that an engine's filter is built from. While it stays the same, the filter need not be compiled again.
type filterKey struct {
	filterVersion
	topic       string
	suspended   bool
	columnTypes string
}

func newFilterSet(stream *catalog.Stream, declared *registry.Stream, jobs *source.Jobs) *filterSet {
	return &filterSet{
		stream: stream, declared: declared, jobs: jobs,
		troubled: map[*engine.Filter]bool{}, unstored: map[filterVersion]*suspension{},
	}
}

// streamChanged reports whether a declared stream has been redeclared or dropped since the set was made.
func (s *filterSet) streamChanged(snapshot *registry.Snapshot) bool {
	if s.declared == nil {
		return false
	}
	stored := snapshot.Stream(s.declared.Owner, s.declared.Name)
	return stored == nil || *stored != *s.declared
}

// listAt returns the filters to run: the plain ones, and the source operators of stateful queries.
// A filter that has not changed keeps its address, so the engine does not compile it again.
// surveysRead must be the same in every call.
func (s *filterSet) listAt(snapshot *registry.Snapshot, surveysRead func(*engine.Filter) []*source.Source) *filterList {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update(snapshot)
	if s.list == nil {
		s.list = newFilterList(snapshot, s.stream.Name, s.filters, surveysRead)
	}
	return s.list
}

// timedAt returns the source operators whose watermarks depend on the stream.
func (s *filterSet) timedAt(snapshot *registry.Snapshot) []*engine.Filter {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.update(snapshot)
	return s.timed
}

func (s *filterSet) update(snapshot *registry.Snapshot) {
	if snapshot == s.snapshot {
		return
	}
	oldBuilt, oldHealth := s.built, s.health
	s.snapshot = snapshot
	s.filters = nil
	s.list = nil
	s.timed = nil
	s.built = map[filterKey]*engine.Filter{}
	s.health = map[*engine.Filter]*filterHealth{}
	add := func(filter *engine.Filter, record *registry.Filter) {
		s.filters = append(s.filters, filter)
		if filter.Source != nil && filter.Source.Timed {
			s.timed = append(s.timed, filter)
		}
		if record != nil { // a changelog's source operator belongs to no stored query, and cannot be suspended
			s.health[filter] = cmp.Or(oldHealth[filter], &filterHealth{record: record})
		}
	}

	for _, record := range source.Readers(snapshot, s.stream, s.declared) {
		version := filterVersion{record.UID, record.Current.Number}
		if pending := s.unstored[version]; pending != nil {
			record = new(*record)
			record.Suspended = &pending.Suspension
		}
		key := filterKey{version, record.Topic(), record.Suspended != nil, source.ColumnTypes(snapshot, record)}
		filter := oldBuilt[key]
		if filter == nil {
			filter = source.Filter(snapshot, record, s.stream)
		}
		s.built[key] = filter
		add(filter, record)
	}
	owners := s.jobs.At(snapshot)
	for _, owner := range slices.Sorted(maps.Keys(owners)) {
		if s.declared != nil && owner != s.declared.Owner {
			continue
		}
		for _, filter := range owners[owner].Sources[s.stream.Name] {
			add(filter, owners[owner].Records[filter])
		}
	}
	maps.DeleteFunc(s.troubled, func(f *engine.Filter, _ bool) bool { return s.health[f] == nil })
}
