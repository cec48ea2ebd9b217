package control

import (
	"cmp"
	"context"
	"time"

	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/kafka"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/registry"
)

// Query is the text of a filter.
type Query struct {
	Stream string `json:"stream,omitempty" doc:"ztf, lsst or a stream of your own. It is needed if the tables' names do not tell."`
	SQL    string `json:"sql,omitempty" doc:"A SELECT. Statements that declare its stream may come before it."`
}

// NewFilter asks for a filter.
type NewFilter struct {
	Name string `json:"name" doc:"Up to 64 letters, digits, hyphens and underscores."`
	Query
	Description string `json:"description,omitempty" maxLength:"2000"`
	Public      bool   `json:"public,omitempty" doc:"Whether every user may see it and subscribe to it."`
	Paused      bool   `json:"paused,omitempty"`
}

// FilterChange asks for changes to a filter. What is left out stays as it is.
type FilterChange struct {
	Query
	Description *string `json:"description,omitempty" maxLength:"2000"`
	Public      *bool   `json:"public,omitempty"`
	Paused      *bool   `json:"paused,omitempty"`
}

// AddFilter checks and stores a filter.
func (s *Service) AddFilter(ctx context.Context, by *registry.User, req NewFilter) (*Filter, error) {
	if err := s.checkNewName(by, req.Name); err != nil {
		return nil, err
	}
	p, err := s.checkFilter(ctx, by, by.Name, req.Query)
	if err != nil {
		return nil, err
	}
	return s.create(ctx, by, req.Name, p, FilterChange{Description: &req.Description, Public: &req.Public, Paused: &req.Paused})
}

func (s *Service) checkNewName(by *registry.User, name string) error {
	if !itemName.MatchString(name) {
		return refuse(ErrInvalid, "%.100q cannot name a filter: %s", name, itemNameRule)
	}
	return taken(s.Registry.Snapshot().Filter(by.Name, name))
}

func taken(old *registry.Filter) error {
	if old == nil {
		return nil
	}
	return refuse(ErrConflict, "you have a filter %s already: edit it, or choose another name", old.Name)
}

func (s *Service) create(ctx context.Context, by *registry.User, name string, p *plan.Query, change FilterChange) (*Filter, error) {
	fresh := registry.Filter{UID: registry.NewUID(), Owner: by.Name, Name: name, Created: time.Now().UTC()}
	s.ensureTopic(ctx, fresh.Subject(), kafka.TopicSettings{})
	return s.store(ctx, by, &fresh, p, change, func(old *registry.Filter) (*registry.Filter, error) { return new(fresh), taken(old) })
}

// ensureTopic lets a consumer subscribe before the first record. It is a courtesy: whoever writes also creates.
func (s *Service) ensureTopic(ctx context.Context, topic string, settings kafka.TopicSettings) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if err := kafka.EnsureTopics(ctx, s.Kafka, settings, topic); err != nil {
		s.Log.Warn("cannot create a topic yet", "error", err)
	}
}

// ChangeFilter changes a filter. A new query makes a new version.
func (s *Service) ChangeFilter(ctx context.Context, by *registry.User, ref Ref, change FilterChange) (*Filter, error) {
	f, err := s.findToChange(by, ref)
	if err != nil {
		return nil, err
	}
	var p *plan.Query
	if change.Query != (Query{}) {
		query := Query{Stream: cmp.Or(change.Stream, f.Current.Stream), SQL: cmp.Or(change.SQL, f.Current.SQL)}
		if p, err = s.checkFilter(ctx, by, f.Owner, query); err != nil {
			return nil, err
		}
	}
	return s.update(ctx, by, f, p, change)
}

func (s *Service) update(ctx context.Context, by *registry.User, f *registry.Filter, p *plan.Query, change FilterChange) (*Filter, error) {
	return s.store(ctx, by, f, p, change, func(old *registry.Filter) (*registry.Filter, error) {
		if old == nil || old.UID != f.UID {
			return nil, refuse(ErrNotFound, "the filter %s has just been removed", f.Name)
		}
		return old, nil
	})
}

// store applies a change, and a query if there is one, to the record that base chooses.
func (s *Service) store(ctx context.Context, by *registry.User, named *registry.Filter, p *plan.Query, change FilterChange,
	base func(old *registry.Filter) (*registry.Filter, error),
) (*Filter, error) {
	stored, err := s.Registry.ChangeFilter(ctx, named.Owner, named.Name, func(old *registry.Filter) (*registry.Filter, error) {
		f, err := base(old)
		if err != nil {
			return nil, err
		}
		now := time.Now().UTC()
		if p != nil && (p.Source.SQL != f.Current.SQL || p.Stream.Name != f.Current.Stream) {
			f.Current = registry.Version{Number: f.Current.Number + 1, Stream: p.Stream.Name, SQL: p.Source.SQL, Saved: now, By: by.Name}
		}
		f.Description = *cmp.Or(change.Description, &f.Description)
		f.Paused = *cmp.Or(change.Paused, &f.Paused)
		if change.Public != nil && *change.Public != f.Public() {
			if f.PublicSince = now; !*change.Public {
				f.PublicSince = time.Time{}
			}
		}
		return f, nil
	})
	if err != nil {
		return nil, err
	}
	described := describeFilter(stored)
	if p != nil {
		described.Warnings = p.Warnings
	}
	return described, nil
}

// checkFilter checks the one query of a script, and then stores the streams that the script declares.
func (s *Service) checkFilter(ctx context.Context, by *registry.User, owner string, query Query) (*plan.Query, error) {
	statements, err := plan.Script(query.SQL)
	if err != nil {
		return nil, err
	}
	if len(statements) == 0 {
		return nil, refuse(ErrInvalid, "the filter has no query")
	}
	scope, err := s.scope(owner, query.Stream)
	if err != nil {
		return nil, err
	}
	declarations, last := statements[:len(statements)-1], statements[len(statements)-1]
	for _, statement := range declarations {
		if statement.Verb != plan.Declare {
			return nil, oneQuery(statement)
		}
		if err := scope.Declare(statement); err != nil {
			return nil, err
		}
	}
	if last.Verb != plan.Tail && last.Verb != plan.CreateFilter {
		return nil, oneQuery(last)
	}
	p, err := scope.Check(last.Select)
	for i := 0; i < len(declarations) && err == nil; i++ {
		_, err = s.declare(ctx, by, owner, declarations[i])
	}
	return p, err
}

func oneQuery(statement *plan.Statement) *diag.Diagnostic {
	return statement.Source.At(0, "a filter is one SELECT, with nothing before it but the declaration of its stream").
		WithHint("`skysieve sql --file` runs a script that stores several filters.")
}
