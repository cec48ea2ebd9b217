package source

import (
	"fmt"
	"slices"

	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// A query that another stored query reads is not split into shards. The reader takes its rows in the order in which they are
// made, and a new reader begins with all the rows of a view. Both need those rows in one place.

// Reads reports whether one stored query reads the rows of another.
func Reads(reader, f *registry.Filter) bool {
	graph := reader.Current.Graph
	if graph == nil || graph.Kind == registry.KindVirtual || reader.UID == f.UID {
		return false
	}
	return slices.ContainsFunc(graph.Uses, func(name string) bool { return f.Output(name) != nil })
}

// readerOf returns one of a user's queries that reads f, or nil.
func readerOf(f *registry.Filter, owned []*registry.Filter) *registry.Filter {
	for _, reader := range owned {
		if reader.Owner == f.Owner && Reads(reader, f) {
			return reader
		}
	}
	return nil
}

// Unsplit says why a stored query that has a parallelism is not split into shards, or which of its steps are not.
func (s *Scope) Unsplit(f *registry.Filter) []string {
	q, err := s.Query(f)
	if err != nil {
		return nil
	}
	if reason := s.whyWhole(f, q); reason != "" {
		return []string{reason}
	}
	return q.Graph.Unsplit()
}

// whyWhole says why a query runs in one piece whatever its steps are, or returns "".
func (s *Scope) whyWhole(f *registry.Filter, q *Query) string {
	if q.Graph == nil || !q.Graph.KeepsState() {
		return "it keeps no state to split, and already runs on every core of every worker"
	}
	if q.Graph.Sinks == nil {
		return "it is virtual, and so runs within the queries that read it"
	}
	if s.now != nil {
		if reader := readerOf(f, s.now.Filters()); reader != nil {
			return "it is not split while " + reader.Name + " reads it"
		}
	}
	if !q.Graph.CanSplit() && q.Graph.Unsplit() == nil {
		return "it keeps no state by key"
	}
	return ""
}

// explainShards returns the rows that EXPLAIN adds for a query that has a parallelism.
func (s *Scope) explainShards(statement *parse.Statement, q *Query) []dataflow.Explained {
	f := &registry.Filter{}
	if statement.Body != nil {
		f.SetParallelism(statement.Body[0].Options.Parallelism)
	} else {
		f = s.Stored(statement.Name)
	}
	if f.Shards() == 1 {
		return nil
	}
	if reason := s.whyWhole(f, q); reason != "" {
		return []dataflow.Explained{{Does: "run in one piece: " + reason}}
	}
	rows := []dataflow.Explained{{Does: "run in one piece"}}
	if q.Graph.CanSplit() {
		rows[0].Does = fmt.Sprintf("run in %d shards", f.Shards())
	}
	for _, step := range q.Graph.Unsplit() {
		rows = append(rows, dataflow.Explained{Does: step})
	}
	return rows
}

// addShards works out the parallelism of the user's jobs, and which shards they may use.
func (o *OwnerJobs) addShards() {
	for _, f := range o.filters {
		job := o.jobOf[f]
		if job == nil || f.MostShards == 0 {
			continue
		}
		if o.Parallelism == nil {
			o.Parallelism = map[string]int{}
		}
		o.Parallelism[job.ID] = f.Shards()
		if !job.Graph.CanSplit() || o.isImported(job) {
			o.Parallelism[job.ID] = 1
		}
		for len(o.Shards) < f.MostShards {
			o.Shards = append(o.Shards, nil)
		}
		for i := range f.MostShards {
			o.Shards[i] = append(o.Shards[i], job)
		}
	}
}

// isImported reports whether any of the user's jobs reads the rows of one.
func (o *OwnerJobs) isImported(job *stateful.Job) bool {
	for _, reader := range o.Jobs {
		for _, from := range reader.Imports {
			if from.Job.ID == job.ID {
				return true
			}
		}
	}
	return false
}
