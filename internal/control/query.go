package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/dialect"
	"github.com/skysieve/skysieve/internal/ledger"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/reference"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
)

// Query is the text of a filter: either sql, or lasair.
type Query struct {
	Stream  string `json:"stream,omitempty" doc:"ztf, lsst or a stream of your own. It is needed if the tables' names do not tell."`
	SQL     string `json:"sql,omitempty" doc:"A SELECT. In the native dialect, statements that declare its stream may come before it."`
	Dialect string `json:"dialect,omitempty" enum:"sqlite,mysql" doc:"The dialect of sql. The default is sqlite."`
	Lasair  *Boxes `json:"lasair,omitempty" doc:"A Lasair filter, which has MariaDB's meaning."`
	Payload string `json:"payload,omitempty" enum:"plain,lite,full" doc:"How much of the alert goes with each result on Kafka. The default is plain: none."`
}

// Boxes are the three texts of a Lasair filter.
type Boxes struct {
	Selected   string `json:"selected"`
	Tables     string `json:"tables" required:"false"`
	Conditions string `json:"conditions" required:"false"`
}

// Definition returns the query as the planner takes it.
func (q Query) Definition() source.Definition {
	return source.Definition{SQL: diag.Whole("", q.SQL), Dialect: q.Dialect, Lasair: (*dialect.Boxes)(q.Lasair), Payload: q.Payload}
}

func storedQuery(v registry.Version) Query {
	return Query{Stream: v.Stream, SQL: v.SQL, Dialect: v.Dialect, Lasair: (*Boxes)(v.Lasair), Payload: v.Payload}
}

// over returns q with what it leaves out taken from an earlier query. New SQL stays in the dialect of the old.
func (q Query) over(old Query) Query {
	if q.SQL == "" && q.Lasair == nil {
		q.SQL, q.Lasair = old.SQL, old.Lasair
	}
	if q.Lasair == nil {
		q.Dialect = cmp.Or(q.Dialect, old.Dialect)
	}
	q.Stream, q.Payload = cmp.Or(q.Stream, old.Stream), cmp.Or(q.Payload, old.Payload)
	return q
}

// version returns a checked query as it is stored, with the defaults left out.
func version(q *source.Query) registry.Version {
	d := q.Definition
	v := registry.Version{Stream: q.Stream.Name, SQL: d.SQL.SQL, Lasair: (*registry.Boxes)(d.Lasair)}
	if d.Dialect != source.Native && d.Lasair == nil {
		v.Dialect = d.Dialect
	}
	if d.Payload != source.Plain {
		v.Payload = d.Payload
	}
	return v
}

func sameQuery(a, b registry.Version) bool {
	return a.Stream == b.Stream && a.SQL == b.SQL && a.Dialect == b.Dialect && a.Payload == b.Payload &&
		(a.Lasair == nil) == (b.Lasair == nil) && (a.Lasair == nil || *a.Lasair == *b.Lasair)
}

// checkQuery checks a query as its owner's. It also returns the declarations that came before it.
func (s *Service) checkQuery(owner string, query Query) (q *source.Query, declarations []*plan.Statement, err error) {
	scope, err := s.scope(owner, query.Stream)
	if err != nil {
		return nil, nil, err
	}
	d := query.Definition()
	switch {
	case (query.SQL == "") == (query.Lasair == nil):
		return nil, nil, refuse(ErrInvalid, "give the query either as sql or as lasair")
	case query.Lasair != nil && len(query.Lasair.Selected)+len(query.Lasair.Tables)+len(query.Lasair.Conditions) > plan.MaxQueryBytes/2,
		query.Dialect == source.MySQL && len(query.SQL) > plan.MaxQueryBytes/2:
		return nil, nil, refuse(ErrInvalid, "the query is over the limit of %d KiB", plan.MaxQueryBytes>>11)
	case query.Lasair == nil && query.Dialect != source.MySQL:
		if d.SQL, declarations, err = splitScript(scope, query.SQL); err != nil {
			return nil, nil, err
		}
	}
	if q, err = scope.Check(d); err != nil {
		return nil, nil, err
	}
	for _, name := range q.Named {
		// An annotator's topic comes into being with its first annotation, so it may be named early.
		if name.Kind != reference.Annotator && !s.reaches(owner)(name) {
			return nil, nil, refuse(ErrInvalid, "there is no %s %s that %s can see: `skysieve %[1]s add --id %[2]s` gives one that number", name.Kind, name.ID, owner)
		}
	}
	return q, declarations, nil
}

// splitScript finds the one query of a script, and adds to the scope the streams that are declared before it.
func splitScript(scope *source.Scope, script string) (query diag.Source, declarations []*plan.Statement, err error) {
	statements, err := plan.Script(script)
	if err != nil {
		return query, nil, err
	}
	for i, statement := range statements {
		switch last := i == len(statements)-1; {
		case last && (statement.Verb == plan.Tail || statement.Verb == plan.CreateFilter):
			return statement.Select, statements[:i], nil
		case last || statement.Verb != plan.Declare:
			return query, nil, statement.Source.At(0, "a filter is one SELECT, with nothing before it but the declaration of its stream").
				WithHint("`skysieve sql --file` runs a script that stores several filters.")
		}
		if err := scope.Declare(statement); err != nil {
			return query, nil, err
		}
	}
	return query, nil, refuse(ErrInvalid, "the SQL has no query")
}

// checkFilter checks a query, and then stores the streams that come with it.
func (s *Service) checkFilter(ctx context.Context, by *registry.User, owner string, query Query) (*source.Query, error) {
	q, declarations, err := s.checkQuery(owner, query)
	for i := 0; i < len(declarations) && err == nil; i++ {
		_, err = s.declare(ctx, by, owner, declarations[i])
	}
	return q, err
}

// reaches returns a test of whether a user's queries can see some reference data.
func (s *Service) reaches(user string) func(reference.Name) bool {
	now := s.Registry.Snapshot()
	return func(name reference.Name) bool {
		all := []*registry.Dataset{now.Dataset(string(name.Kind), name.ID)}
		if name.ID == "" {
			all = now.Datasets()
		}
		return slices.ContainsFunc(all, func(d *registry.Dataset) bool {
			return d != nil && d.Kind == string(name.Kind) && (d.Public || d.Owner == user)
		})
	}
}

// notes say why a query may be matching nothing.
func (s *Service) notes(ctx context.Context, q *source.Query) []string {
	stream := q.Stream.Name
	if q.Stream.Identity == nil {
		stream = q.User + "." + stream
	}
	status, err := ledger.ReadStream(ctx, s.Registry, stream)
	if err != nil {
		return []string{"what the workers have seen is not known just now: " + err.Error()}
	}
	var notes []string
	if len(status.Filled) == 0 {
		notes = append(notes, "no alert of "+q.Stream.Name+" has been read yet.")
	}
	// Before the first alert, only a table that few alerts fill is worth a word.
	notes = append(notes, q.Gaps(func(table string) bool {
		return slices.Contains(status.Filled, table) || len(status.Filled) == 0 && !q.Stream.Tables[q.Stream.Table(table)].Lenient
	}, s.reaches(q.User))...)
	if n := len(status.Gaps); n > 0 && time.Since(status.GapAt) < 7*24*time.Hour {
		notes = append(notes, fmt.Sprintf("there is a gap: Kafka deleted %d records of %s before any filter saw them, such as %s. The latest gap was found at %s.",
			status.Gaps.Count(), q.Stream.Name, status.Gaps[n-1], status.GapAt.Format("2006-01-02 15:04 UTC")))
	}
	if status.Unreadable != "" && time.Since(status.UnreadableAt) < 24*time.Hour {
		notes = append(notes, fmt.Sprintf("at %s a record of %s could not be read: %s", status.UnreadableAt.Format("2006-01-02 15:04 UTC"), q.Stream.Name, status.Unreadable))
	}
	return notes
}
