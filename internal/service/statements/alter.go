package statements

import (
	"cmp"
	"context"
	"strconv"

	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/access"
	"github.com/skysieve/skysieve/internal/service/filters"
	"github.com/skysieve/skysieve/internal/service/queries"
	"github.com/skysieve/skysieve/internal/sql/parse"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// alter changes a declared stream or a stored query. The change then goes the way of any other, with the same checks.
func (s *Service) alter(ctx context.Context, by *registry.User, statement *parse.Statement) (wire.Reply, error) {
	now := s.Registry.Snapshot()
	if stream := now.Stream(by.Name, statement.Name); stream != nil {
		altered, err := statement.Alteration.OfDeclaration(stream.SQL)
		if err != nil {
			return wire.Reply{}, err
		}
		return s.declare(ctx, by, altered)
	}
	if f := now.Filter(by.Name, statement.Name); f != nil {
		return s.alterQuery(ctx, by, f, statement.Alteration)
	}
	if application := now.Definer(by.Name, statement.Name); application != nil {
		return wire.Reply{}, statement.Errorf("%s belongs to the application %s", statement.Name, application.Name).
			WithHint("ALTER APPLICATION %s changes all its queries.", application.Name)
	}
	if statement.Lenient {
		return wire.Reply{Message: "There is nothing to alter."}, nil
	}
	return wire.Reply{}, statement.Errorf("you have no stream or filter %.100s", statement.Name)
}

func (s *Service) alterQuery(ctx context.Context, by *registry.User, f *registry.Filter, alteration *parse.Alteration) (wire.Reply, error) {
	settings, err := alteration.Settings()
	if err != nil {
		return wire.Reply{}, err
	}
	shards := f.Shards()
	if text, isAltered := settings["parallelism"]; isAltered {
		shards, _ = strconv.Atoi(cmp.Or(text, "1")) // the parser has checked it
		delete(settings, "parallelism")
	}
	change := wire.FilterChange{Parallelism: &shards, FromVersion: f.Current.Number}
	if len(settings) > 0 { // a change of the parallelism alone makes no new version, and so keeps the state
		change.Whole = true
		if change.Query, err = alteredQuery(queries.Text(f.Current), alteration, settings); err != nil {
			return wire.Reply{}, err
		}
	}
	saved, err := s.Filters.Change(ctx, by, wire.Ref{Owner: f.Owner, Name: f.Name}, change)
	reply, err := savedReply(saved, err)
	if err == nil && len(settings) == 0 {
		reply.Message = filters.KindTitle(f.Kind()) + " " + f.Name + " has a parallelism of " + strconv.Itoa(shards) + "."
	}
	return reply, err
}

func alteredQuery(q wire.Query, alteration *parse.Alteration, settings map[string]string) (_ wire.Query, err error) {
	if _, isAltered := settings["dialect"]; isAltered && !queries.IsNative(q) {
		return q, access.Invalid("the query is in MariaDB's dialect, and must be written again for any other")
	}
	if queries.IsNative(q) {
		q.SQL, err = alteration.OfQuery(q.SQL)
	}
	fields := map[string]*string{
		"repeats": &q.Repeats, "lateness": &q.Lateness, "retention": &q.Retention, "dialect": &q.Dialect, "time_zone": &q.TimeZone,
		"start": &q.Start, "on": &q.On, "history": &q.History, "backfill": &q.Backfill,
	}
	for name, text := range settings {
		if name == "booleans" {
			q.Booleans = new(text == "true")
		} else {
			*fields[name] = text
		}
	}
	return q, err
}
