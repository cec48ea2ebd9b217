// Package offline runs queries over files and the tables of connectors, with no server. It is the work of `skysieve run`.
//
// A [Job] is given queries, input files and reference data, and is then run once, through the same pipeline as a worker's.
package offline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/sql/statefulplan"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// Job is some queries and their input.
type Job struct {
	// Warnings are about the queries.
	Warnings []*diag.Diagnostic
	// Base has the payload and the settings for the queries of scripts.
	Base source.Definition
	// Explained answers the EXPLAIN statements.
	Explained []dataflow.Explained
	// S3 says how to reach the buckets that tables name.
	S3 config.S3
	// SpareStateBytes is memory that the stateful queries divide equally. A share takes the place of a lower limit on a query's state.
	SpareStateBytes int

	scope   *source.Scope
	queries []*query
	byName  map[string]*query // by the lower-case names that they define
	// declarations has the statement of each declared stream, by its name in lower case.
	declarations map[string]string
	inputs       []input
	// inserted has the records of INSERT ... VALUES, by topic.
	inserted map[string][]batch.Message
	// insertions are the statements that do the same for the tables of connectors.
	insertions []insertion
	reference  reference.Data
}

// query is one query of a job. It has either a plan or, if it asks for the final rows of views, a pull.
type query struct {
	record *registry.Filter
	plan   *source.Query
	pull   *statefulplan.Pull
	// hasReader is set once another query reads this one, which can then no longer be replaced.
	hasReader bool
}

// NewJob returns a job with no queries, whose streams are those of a scope.
func NewJob(scope *source.Scope) *Job {
	j := &Job{scope: scope, byName: map[string]*query{}, declarations: map[string]string{}, inserted: map[string][]batch.Message{}}
	j.reference.PacketCatalogue = scope.PacketCatalogue()
	scope.Directory = &j.reference
	scope.Stored = func(name string) *registry.Filter {
		q := j.byName[strings.ToLower(name)]
		if q == nil || q.plan == nil {
			return nil
		}
		q.hasReader = true
		return q.record
	}
	return j
}

// AddScript adds a script's streams and queries. A mistake in it is a *diag.Diagnostic.
func (j *Job) AddScript(text string) error {
	statements, err := parse.Script(text)
	if err != nil {
		return err
	}
	if j.scope.Session, err = j.Base.Settings(); err != nil {
		return err
	}
	for _, statement := range statements {
		if err := j.addStatement(statement); err != nil {
			return err
		}
	}
	if j.Queries() == 0 && j.Explained == nil && j.insertions == nil {
		return errors.New("there is no query to run: the SQL has no SELECT")
	}
	return nil
}

func (j *Job) addStatement(s *parse.Statement) error {
	switch s.Verb {
	case parse.Declare:
		if j.scope.Find(s.Name) != nil && s.Lenient {
			return nil
		}
		return j.declare(s)
	case parse.DeclareLike:
		expanded, err := s.Expand(j.declarations[strings.ToLower(s.Likeness.Original.Text)])
		if err != nil {
			return err
		}
		return j.addStatement(expanded)
	case parse.Use:
		if _, err := j.scope.Named(s); err != nil {
			return err
		}
		return j.scope.Use(s.Name)
	case parse.Set:
		j.scope.Session = j.scope.Session.With(s)
		return nil
	case parse.InsertValues:
		return j.addValues(s)
	case parse.Alter:
		return j.alter(s)
	case parse.CreateFunction:
		return j.createFunction(s)
	case parse.DropFunction:
		return j.dropFunction(s)
	case parse.Explain:
		steps, err := j.scope.Explain(s)
		j.Explained = append(j.Explained, steps...)
		return err
	case parse.CreateFilter, parse.Tail, parse.Insert, parse.Application:
		return j.addQuery(s)
	default:
		return s.Source.At(0, "this statement needs a server").WithHint("Use it in `skysieve sql`.")
	}
}

func (j *Job) addQuery(s *parse.Statement) error {
	for _, declaration := range s.Declarations() {
		if err := j.addStatement(declaration); err != nil {
			return err
		}
	}
	definition := j.Base
	definition.SQL = s.Source
	name := s.Name
	old := j.byName[strings.ToLower(name)]
	switch {
	case s.Verb == parse.Insert:
		name = ""
	case j.scope.Find(name) != nil:
		return s.Errorf("%s is the name of a stream", name)
	case old != nil && s.Lenient:
		return nil
	case old != nil && (!s.Replace || old.hasReader):
		return s.Errorf("there is a query named %s already", old.record.Name)
	}
	pull, err := j.scope.Pull(s)
	if err != nil {
		return err
	}
	if pull == nil {
		return j.Add(name, definition)
	}
	j.queries = append(j.queries, &query{record: &registry.Filter{Name: j.freeName()}, pull: pull})
	return nil
}

func (j *Job) freeName() string {
	for n := len(j.queries) + 1; ; n++ {
		if name := fmt.Sprint("query", n); j.byName[name] == nil {
			return name
		}
	}
}

// Add adds a query, in place of any of that name. One with no name is numbered.
func (j *Job) Add(name string, d source.Definition) error {
	old := j.byName[strings.ToLower(name)]
	maps.DeleteFunc(j.byName, func(_ string, q *query) bool { return old != nil && q == old })
	p, err := j.scope.Check(d)
	if err != nil {
		return err
	}
	name = cmp.Or(name, j.freeName())
	q := &query{record: &registry.Filter{UID: name, Name: name, Current: p.Version()}, plan: p}
	q.record.Current.Number = 1
	if p.Statement != nil && p.Statement.Verb == parse.Insert {
		q.record.Name = p.Statement.Name
	}
	for _, output := range q.record.Outputs() {
		if other := j.byName[strings.ToLower(output.Name)]; other != nil && other != q && p.Statement.Verb == parse.Application {
			return p.Statement.Errorf("there is a query named %s already", output.Name)
		}
		j.byName[strings.ToLower(output.Name)] = q
	}
	if i := slices.Index(j.queries, old); i >= 0 {
		j.queries[i] = q
	} else {
		j.queries = append(j.queries, q)
	}
	j.scope.Remember(q.record, p)
	j.Warnings = append(j.Warnings, p.Warnings...)
	if d.Lasair != nil {
		d.SQL = diag.Whole("selected", d.Lasair.Selected)
	}
	j.warnOfStart(d.SQL, p.Settings.Start)
	if p.Settings.Parallelism > 1 {
		j.Warnings = append(j.Warnings, d.SQL.At(0, "the parallelism has no effect here: only workers split a query into shards"))
	}
	return nil
}

// Queries returns how many streams of results there are.
func (j *Job) Queries() (count int) {
	for _, q := range j.queries {
		if q.plan != nil && q.plan.Graph != nil {
			count += len(q.plan.Graph.Sinks)
		} else {
			count++
		}
	}
	return count
}

// work is what has to run: the filters of each stream, and the stateful jobs that some of those feed.
type work struct {
	filters map[*source.Source][]*engine.Filter
	jobs    []*stateful.Job
}

func (j *Job) work() (w work, _ error) {
	w.filters = map[*source.Source][]*engine.Filter{}
	add := func(stream string, f *engine.Filter) {
		src := j.scope.Find(stream)
		w.filters[src] = append(w.filters[src], f)
	}
	for _, q := range j.queries {
		switch {
		case q.plan == nil || q.plan.Graph != nil && q.plan.Graph.Sinks == nil:
			// A pull query runs at the end, and a virtual relation runs only inside its readers.
		case q.plan.Graph == nil:
			add(q.plan.Stream.Name, engine.AdHocFilter(q.record.Name, q.plan.Query))
		default:
			job, err := j.scope.Job(q.record)
			if err != nil {
				return w, err
			}
			w.jobs = job.AppendWithImports(w.jobs)
		}
	}
	for _, job := range w.jobs {
		j.giveWatermarks(job.Graph)
		for _, f := range job.Sources {
			add(f.Source.Stream, f)
		}
	}
	return w, nil
}

// sourcesRead returns the streams that some query reads.
func (j *Job) sourcesRead() []*source.Source {
	w, _ := j.work() // Run reports any error
	return slices.DeleteFunc(slices.Clone(j.scope.Sources), func(src *source.Source) bool { return w.filters[src] == nil })
}
