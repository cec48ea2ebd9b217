package control

import (
	"cmp"
	"context"
	"fmt"

	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
)

// Script is statements to carry out.
type Script struct {
	Stream string `json:"stream,omitempty" doc:"The stream whose tables need no prefix."`
	SQL    string `json:"sql"`
}

// Reply is the answer to one statement: a message or a table.
type Reply struct {
	Message  string             `json:"message,omitempty"`
	Columns  []string           `json:"columns,omitempty"`
	Rows     [][]string         `json:"rows,omitempty"`
	Warnings []*diag.Diagnostic `json:"warnings,omitempty"`
}

// Execute carries out statements in order, up to the first that fails.
func (s *Service) Execute(ctx context.Context, by *registry.User, script Script) ([]Reply, error) {
	statements, err := plan.Script(script.SQL)
	if err != nil {
		return nil, err
	}
	replies := make([]Reply, len(statements))
	for i, statement := range statements {
		scope, err := s.scope(by.Name, script.Stream)
		if err != nil {
			return nil, err
		}
		if replies[i], err = s.execute(ctx, by, scope, statement); err != nil {
			return nil, err
		}
		if statement.Verb == plan.Use {
			script.Stream = statement.Name
		}
	}
	return replies, nil
}

func (s *Service) execute(ctx context.Context, by *registry.User, scope *source.Scope, statement *plan.Statement) (reply Reply, err error) {
	switch statement.Verb {
	case plan.Declare:
		reply.Message, err = s.declare(ctx, by, by.Name, statement)
	case plan.CreateFilter:
		return s.createFilter(ctx, by, scope, statement)
	case plan.Drop:
		reply.Message, err = s.drop(ctx, by, statement)
	case plan.Show:
		return s.show(by, scope), nil
	case plan.Describe:
		if f := s.Registry.Snapshot().Filter(by.Name, statement.Name); f != nil && scope.Find(statement.Name) == nil {
			return Reply{Columns: []string{"filter", "stream", "sql"}, Rows: [][]string{{f.Name, f.Current.Stream, cmp.Or(f.Current.SQL, "(a Lasair filter)")}}}, nil
		}
		return describe(scope, statement)
	case plan.Use:
		_, err = scope.Named(statement)
		reply.Message = "Using " + statement.Name + "."
	default:
		err = statement.Source.At(0, "this statement belongs to a live query").WithHint("Send a SELECT to /api/query.")
	}
	return reply, err
}

func (s *Service) createFilter(ctx context.Context, by *registry.User, scope *source.Scope, statement *plan.Statement) (Reply, error) {
	p, err := scope.Check(source.Definition{SQL: statement.Select})
	if err != nil {
		return Reply{}, err
	}
	var f *Filter
	switch old := s.Registry.Snapshot().Filter(by.Name, statement.Name); {
	case scope.Find(statement.Name) != nil:
		return Reply{}, statement.Errorf("%s is the name of a stream", statement.Name)
	case old == nil:
		if err = s.checkNewName(by, statement.Name); err == nil {
			f, err = s.create(ctx, by, statement.Name, p, FilterChange{Topic: new("")})
		}
	case statement.Lenient:
		return Reply{Message: fmt.Sprintf("Filter %s exists already.", old.Name)}, nil
	case statement.Replace || sameQuery(old.Current, version(p)):
		f, err = s.update(ctx, by, old, p, FilterChange{})
	default:
		return Reply{}, statement.Errorf("you have a filter %s already", old.Name).WithHint("CREATE OR REPLACE STREAM %s saves a new version of it.", old.Name)
	}
	if err != nil {
		return Reply{}, err
	}
	return Reply{Message: f.SavedMessage(), Warnings: f.Warnings}, nil
}

// SavedMessage tells a user that the filter is saved, and where its results go.
func (f *Filter) SavedMessage() string {
	if f.Paused {
		return fmt.Sprintf("Filter %s saved as version %d. It is paused.", f.Name, f.Version.Version)
	}
	if f.Topic != f.Subject {
		return fmt.Sprintf("Filter %s saved as version %d. Its results go to %s on Kafka, and to %s on NATS.", f.Name, f.Version.Version, f.Topic, f.Subject)
	}
	return fmt.Sprintf("Filter %s saved as version %d. Its results go to %s, on Kafka and on NATS.", f.Name, f.Version.Version, f.Subject)
}

func (s *Service) show(by *registry.User, scope *source.Scope) Reply {
	reply := Reply{Columns: []string{"name", "kind", "about"}}
	for i, src := range scope.Sources {
		kind := "declared"
		if i < len(s.Sources.Builtin) {
			kind = "built in"
		}
		reply.Rows = append(reply.Rows, []string{src.Stream.Name, kind, src.Stream.Doc})
	}
	for _, f := range s.Registry.Snapshot().Filters() {
		if f.Owner == by.Name {
			reply.Rows = append(reply.Rows, []string{f.Name, "filter", "From " + f.Current.Stream + " to " + f.Topic() + "."})
		}
	}
	return reply
}

// describe lists the columns of a stream, or of one table of the default stream.
func describe(scope *source.Scope, statement *plan.Statement) (Reply, error) {
	src, only := scope.Find(scope.Default), -1
	if src != nil {
		only = src.Stream.Table(statement.Name)
	}
	if only < 0 {
		var err error
		if src, err = scope.Named(statement); err != nil {
			return Reply{}, err
		}
	}
	reply := Reply{Columns: []string{"table", "column", "type", "meaning"}}
	for i, table := range src.Stream.Tables {
		for _, c := range table.Columns {
			if only < 0 || i == only {
				reply.Rows = append(reply.Rows, []string{table.Name, c.Name, c.Type.String(), c.Doc})
			}
		}
	}
	return reply, nil
}
