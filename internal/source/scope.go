package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/survey"
)

// Scope is the streams that one user, or one script, can name.
type Scope struct {
	Sources []*Source
	// Default names the stream whose tables need no prefix. It may be empty.
	Default string
	// User is whose queries are checked.
	User string
	set  *Set
}

// Scope returns the built-in streams and the given stored ones.
func (s *Set) Scope(stored ...*registry.Stream) (*Scope, error) {
	scope := &Scope{Sources: slices.Clone(s.Builtin), set: s}
	for _, stream := range stored {
		d, err := Declaration(stream)
		if err != nil {
			return nil, err
		}
		scope.Sources = append(scope.Sources, s.Declare(d))
	}
	return scope, nil
}

// Find returns the named source in any letter case, or nil.
func (s *Scope) Find(name string) *Source {
	if i := s.index(name); i >= 0 {
		return s.Sources[i]
	}
	return nil
}

func (s *Scope) index(name string) int {
	return slices.IndexFunc(s.Sources, func(src *Source) bool { return strings.EqualFold(src.Stream.Name, name) })
}

// Streams returns the scope as the planner takes it.
func (s *Scope) Streams() plan.Streams {
	streams := plan.Streams{Default: s.Default}
	for _, src := range s.Sources {
		streams.All = append(streams.All, src.Stream)
	}
	return streams
}

// Use makes the named stream the default one. An empty name changes nothing.
func (s *Scope) Use(name string) error {
	if name == "" {
		return nil
	}
	if s.Find(name) == nil {
		return fmt.Errorf("there is no stream %.100q: the streams are %s", name, strings.Join(s.Streams().Names(), ", "))
	}
	s.Default = name
	return nil
}

// Named returns the source that a statement names. An error is a *diag.Diagnostic.
func (s *Scope) Named(statement *plan.Statement) (*Source, error) {
	if src := s.Find(statement.Name); src != nil {
		return src, nil
	}
	return nil, statement.Errorf("no such stream: %.100s", statement.Name).Suggest(statement.Name, s.Streams().Names())
}

// Declare adds the stream that a statement declares, in place of any of that name. An error is a *diag.Diagnostic.
func (s *Scope) Declare(statement *plan.Statement) error {
	name := strings.ToLower(statement.Name)
	if survey.Stream(name) != nil || strings.HasPrefix(name, "sqlite_") || strings.HasPrefix(name, "pragma_") || slices.Contains(plan.TableFunctions, name) {
		return statement.Errorf("the name %s is taken by something built in", statement.Name)
	}
	if i := s.index(name); i >= 0 {
		s.Sources = slices.Delete(s.Sources, i, i+1)
	}
	s.Sources = append(s.Sources, s.set.Declare(statement.Declaration))
	return nil
}

// Check plans a query and has SQLite compile it. If the query is at fault, the error is as Definition.Plan's.
func (s *Scope) Check(d Definition) (*Query, error) {
	q, err := d.Plan(s.Streams(), s.User)
	if err != nil {
		return nil, err
	}
	q.needs, err = engine.Check(q.Query)
	return q, err
}
