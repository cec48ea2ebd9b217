package source

import (
	"maps"
	"slices"
	"sync"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// Jobs turns all users' stateful queries into jobs, and keeps those from one snapshot of the registry to the next.
// It is safe for concurrent use.
type Jobs struct {
	set *Set

	mu       sync.Mutex
	snapshot *registry.Snapshot // the one from which owners was made
	owners   map[string]*OwnerJobs
}

// OwnerJobs holds one user's jobs at one moment. It does not change.
type OwnerJobs struct {
	// Jobs has a job for each changelog and each stateful query, paused or not.
	Jobs []*stateful.Job
	// Sources has the source operators that are to run, by the name of the stream that they read. Paused queries have none.
	// Nor have those that run only on annotations, whose operators are only in Records.
	Sources map[string][]*engine.Filter
	// Records gives the stored query to which each source operator belongs. That is nil for a changelog's.
	Records map[*engine.Filter]*registry.Filter
	// Streams names the streams that the jobs read, whether the jobs are paused or not.
	Streams []string
	// Parallelism is what stateful.LogRecord.Parallelism must say. It is nil if no job has ever been split.
	Parallelism map[string]int
	// Shards has the jobs that each of the user's shards may have a part of, from shard 1 on.
	Shards [][]*stateful.Job

	// These are all of the user's records. The registry gives a changed record a new address, so they are compared by address.
	filters []*registry.Filter
	streams []*registry.Stream
	jobOf   map[*registry.Filter]*stateful.Job
	// columnTypes joins the ColumnTypes of the filters.
	columnTypes string
}

// Jobs returns a Jobs that has planned nothing yet.
func (s *Set) Jobs() *Jobs { return &Jobs{set: s} }

// At returns the jobs of a snapshot, for each user who has any.
//
// A user whose filters and streams have not changed since the last call keeps the same *OwnerJobs. For any other user,
// At plans the queries that have changed, and the queries that read a declared stream or another query.
func (j *Jobs) At(now *registry.Snapshot) map[string]*OwnerJobs {
	j.mu.Lock()
	defer j.mu.Unlock()
	if now == j.snapshot {
		return j.owners
	}
	owners := map[string]*OwnerJobs{}
	for name, o := range groupByOwner(now) {
		old := j.owners[name]
		if old != nil && old.columnTypes != o.columnTypes {
			old = nil // The jobs are planned again. They keep their ids, and so their state.
		}
		if old != nil && slices.Equal(old.filters, o.filters) && slices.Equal(old.streams, o.streams) {
			owners[name] = old
			continue
		}
		o.plan(j.set, now, name, old)
		owners[name] = o
	}
	j.snapshot = now
	j.owners = owners
	return owners
}

// groupByOwner returns the records, but as yet no jobs, of each user who has a stateful query or a changelog.
func groupByOwner(now *registry.Snapshot) map[string]*OwnerJobs {
	filters, streams := now.Filters(), now.Streams()
	owners := map[string]*OwnerJobs{}
	for _, f := range filters {
		if f.Current.Graph != nil && owners[f.Owner] == nil {
			owners[f.Owner] = &OwnerJobs{}
		}
	}
	for _, stream := range streams {
		if stream.Changelog && owners[stream.Owner] == nil {
			owners[stream.Owner] = &OwnerJobs{}
		}
	}
	for _, f := range filters {
		if o, ok := owners[f.Owner]; ok {
			o.filters = append(o.filters, f)
			o.columnTypes += ColumnTypes(now, f)
		}
	}
	for _, stream := range streams {
		if o, ok := owners[stream.Owner]; ok {
			o.streams = append(o.streams, stream)
		}
	}
	return owners
}

// plan makes the jobs for o's records. old holds the same user's previous jobs, and may be nil.
func (o *OwnerJobs) plan(set *Set, now *registry.Snapshot, owner string, old *OwnerJobs) {
	o.Sources = map[string][]*engine.Filter{}
	o.Records = map[*engine.Filter]*registry.Filter{}
	o.jobOf = map[*registry.Filter]*stateful.Job{}

	scope, scopeErr := set.ScopeOf(now, owner)
	if scopeErr == nil {
		o.addChangelogs(scope)
	}
	for _, f := range o.filters {
		if f.Current.Graph == nil || f.Kind() == registry.KindVirtual {
			continue
		}
		if job := old.reusable(f); job != nil {
			o.addJob(job, f) // even if one of the owner's declarations cannot be read, since this query reads none
			continue
		}
		if scopeErr != nil {
			o.addBroken(f, scopeErr)
			continue
		}
		job, err := scope.Job(f)
		if err != nil {
			o.addBroken(f, err)
			continue
		}
		o.addJob(job, f)
	}
	o.addSources()
	o.listStreams()
	o.addShards()
}

// reusable returns the job of a query if the query has not changed, and reads only built-in streams. Otherwise it returns nil.
// o may be nil.
func (o *OwnerJobs) reusable(f *registry.Filter) *stateful.Job {
	if o == nil {
		return nil
	}
	if job, ok := o.jobOf[f]; ok && job.Graph.Uses == nil {
		return job
	}
	return nil
}

func (o *OwnerJobs) addChangelogs(scope *Scope) {
	for _, stream := range o.streams {
		if !stream.Changelog {
			continue
		}
		changelog, err := scope.Import(stream.Name)
		if err != nil {
			continue // the queries that read the changelog fail with the same error, and report it
		}
		o.Jobs = append(o.Jobs, changelog.Job)
	}
}

func (o *OwnerJobs) addJob(job *stateful.Job, f *registry.Filter) {
	o.Jobs = append(o.Jobs, job)
	o.jobOf[f] = job
}

// addSources adds the source operators of the jobs that are not paused. It needs all the jobs, to know which of them read which.
func (o *OwnerJobs) addSources() {
	records := map[*stateful.Job]*registry.Filter{}
	for f, job := range o.jobOf {
		records[job] = f
	}
	for _, job := range o.Jobs {
		if job.Paused {
			continue
		}
		for _, op := range job.SourcesInStep(o.Jobs) {
			o.addSource(op.Source.Stream, op, records[job])
		}
	}
}

// addBroken adds a query that can no longer be planned. It fails on every record that it would have read, so that none is missed silently.
func (o *OwnerJobs) addBroken(f *registry.Filter, err error) {
	if f.Paused {
		return
	}
	for _, stream := range f.Current.Graph.Streams {
		broken := &engine.Filter{
			UID:     f.UID,
			Version: f.Current.Number,
			Owner:   f.Owner,
			Name:    f.Owner + "." + f.Name,
			Plan:    func() (*filterplan.Query, error) { return nil, err },
		}
		o.addSource(stream, broken, f)
	}
}

func (o *OwnerJobs) addSource(stream string, op *engine.Filter, f *registry.Filter) {
	if f == nil || f.Current.RunsOnAlerts() {
		o.Sources[stream] = append(o.Sources[stream], op)
	}
	o.Records[op] = f
}

func (o *OwnerJobs) listStreams() {
	o.Streams = slices.Collect(maps.Keys(o.Sources))
	for _, job := range o.Jobs {
		for _, op := range job.Sources {
			if !slices.Contains(o.Streams, op.Source.Stream) {
				o.Streams = append(o.Streams, op.Source.Stream)
			}
		}
	}
}
