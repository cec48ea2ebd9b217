// Package offline runs queries over files, with no server.
package offline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/files"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/reference"
	"github.com/skysieve/skysieve/internal/source"
)

// Job is some queries and their input.
type Job struct {
	// Warnings are about the queries.
	Warnings []*diag.Diagnostic
	// Payload is for the queries of scripts.
	Payload string

	scope     *source.Scope
	queries   []query
	places    map[string]int // of the queries, by lower-case name
	inputs    []input
	reference reference.Data
}

type query struct {
	name string
	plan *source.Query
}

// input is files, and the sources that read them.
type input struct {
	listing *files.Listing
	sources []*source.Source
}

// NewJob returns a job with no queries, whose streams are those of a scope.
func NewJob(scope *source.Scope) *Job { return &Job{scope: scope, places: map[string]int{}} }

// AddScript adds a script's streams and queries. A mistake in it is a *diag.Diagnostic.
func (j *Job) AddScript(text string) error {
	statements, err := plan.Script(text)
	for i := 0; i < len(statements) && err == nil; i++ {
		err = j.addStatement(statements[i])
	}
	if err == nil && len(j.queries) == 0 {
		return errors.New("there is no query to run: the SQL has no SELECT")
	}
	return err
}

func (j *Job) addStatement(s *plan.Statement) error {
	switch s.Verb {
	case plan.Declare:
		if old := j.scope.Find(s.Name); old != nil && s.Lenient {
			return nil
		} else if old != nil && len(j.filters(old)) > 0 {
			return s.Errorf("the stream %s is declared already, and a query reads it", s.Name)
		}
		return j.scope.Declare(s)
	case plan.Use:
		if _, err := j.scope.Named(s); err != nil {
			return err
		}
		return j.scope.Use(s.Name)
	case plan.SetStart:
		return nil // files are always read from their start
	case plan.CreateFilter, plan.Tail:
		return j.addQuery(s)
	default:
		return s.Source.At(0, "this statement needs a server").WithHint("Use it in `skysieve sql`.")
	}
}

func (j *Job) addQuery(s *plan.Statement) error {
	if i, exists := j.places[strings.ToLower(s.Name)]; exists {
		if s.Lenient {
			return nil
		} else if !s.Replace {
			return s.Errorf("there is a query named %s already", j.queries[i].name)
		}
	}
	return j.Add(s.Name, source.Definition{SQL: s.Select, Payload: j.Payload})
}

// Add adds a query, in place of any of that name. One with no name is numbered.
func (j *Job) Add(name string, d source.Definition) error {
	p, err := j.scope.Check(d)
	if err != nil {
		return err
	}
	for n := len(j.queries) + 1; name == ""; n++ {
		if _, exists := j.places[fmt.Sprint("query", n)]; !exists {
			name = fmt.Sprint("query", n)
		}
	}
	if i, exists := j.places[strings.ToLower(name)]; exists {
		j.queries[i] = query{name, p}
	} else {
		j.places[strings.ToLower(name)], j.queries = len(j.queries), append(j.queries, query{name, p})
	}
	j.Warnings = append(j.Warnings, p.Warnings...)
	return nil
}

// Queries returns how many queries there are.
func (j *Job) Queries() int { return len(j.queries) }

func (j *Job) filters(src *source.Source) (filters []*engine.Filter) {
	for _, q := range j.queries {
		if q.plan.Stream == src.Stream {
			filters = append(filters, engine.Unstored(q.name, q.plan.Query))
		}
	}
	return filters
}

// read returns the sources that some query reads.
func (j *Job) read() []*source.Source {
	return slices.DeleteFunc(slices.Clone(j.scope.Sources), func(src *source.Source) bool {
		return !slices.ContainsFunc(j.queries, func(q query) bool { return q.plan.Stream == src.Stream })
	})
}

// AddInput adds files as the records of a topic, or of the stream of that name.
// If topic is empty, they are for the default stream, or the only one that is read.
func (j *Job) AddInput(topic string, paths []string) error {
	read := j.read()
	sources := slices.DeleteFunc(slices.Clone(read), func(src *source.Source) bool {
		if topic == "" {
			return len(read) > 1 && src != j.scope.Find(j.scope.Default)
		}
		return !src.Reads(topic) && src != j.scope.Find(topic)
	})
	switch {
	case len(sources) > 0:
		j.inputs = append(j.inputs, input{files.List(paths), sources})
		return nil
	case topic == "":
		return errors.New("the queries read several streams: say which files are for which, with --input TOPIC=FILE")
	default:
		return fmt.Errorf("--input: no query reads a stream with the topic %s", topic)
	}
}

// CheckInputs makes sure that each query has something to read.
func (j *Job) CheckInputs() error {
	for _, src := range j.read() {
		if !slices.ContainsFunc(j.inputs, func(in input) bool { return slices.Contains(in.sources, src) }) {
			return fmt.Errorf("the stream %s has no input: name files or folders, - for standard input, or use --input TOPIC=FILE", src.Stream.Name)
		}
	}
	return nil
}

// Size returns the bytes of input.
func (j *Job) Size() (total int64) {
	for _, in := range j.inputs {
		total += in.listing.Size()
	}
	return total
}
