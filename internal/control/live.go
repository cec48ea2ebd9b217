package control

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/kafka"
	"github.com/skysieve/skysieve/internal/registry"
)

// maxLiveQueries bounds the live queries on one server, each of which reads a whole stream.
const maxLiveQueries = 16

// LiveQuery is a SELECT to run over a stream for as long as somebody listens.
type LiveQuery struct {
	Query
	FromStart bool `json:"from_start,omitempty" doc:"Begin with the oldest records in Kafka, and not with the next."`
}

// Query starts a live query. It runs in the server, and stores nothing.
func (s *Service) Query(ctx context.Context, by *registry.User, req LiveQuery) (_ Feed, err error) {
	p, declarations, err := s.checkQuery(by.Name, req.Query)
	if err != nil {
		return nil, err
	} else if len(declarations) > 0 {
		return nil, refuse(ErrInvalid, "a live query is one SELECT")
	}
	scope, err := s.scope(by.Name, p.Stream.Name)
	if err != nil {
		return nil, err
	}
	src := scope.Find(p.Stream.Name)
	if src.Topics == "" {
		return nil, refuse(ErrInvalid, "the stream %s has no topics here", p.Stream.Name)
	}
	q := &liveQuery{service: s, by: by}
	defer func() {
		if err != nil {
			q.Close()
		}
	}()
	if s.liveQueries.Add(1) > maxLiveQueries {
		return nil, refuse(ErrConflict, "the server is running its limit of %d live queries: store the query as a filter, or try later", maxLiveQueries)
	}
	opts := src.Engine
	opts.Reference = s.Library.Source(ctx)
	if q.engine, err = engine.New(p.Stream, opts, q.collect); err != nil {
		return nil, err
	}
	if err := q.engine.SetFilters([]*engine.Filter{engine.Unstored("query", p.Query)}); err != nil {
		return nil, err
	}
	for _, warning := range p.Warnings {
		q.pending = append(q.pending, Event{Warning: warning.Error()})
	}
	for _, note := range s.notes(ctx, p) {
		q.pending = append(q.pending, Event{Warning: note})
	}
	q.follower, err = s.Cluster.Of(p.Stream).Follow(ctx, src.Topics, req.FromStart)
	return q, err
}

type liveQuery struct {
	service  *Service
	by       *registry.User
	engine   *engine.Engine
	follower *kafka.Follower
	records  []*kgo.Record // polled, and not yet added
	pending  []Event
}

func (q *liveQuery) Close() {
	if q.follower != nil {
		q.follower.Close()
	}
	if q.engine != nil {
		q.engine.Close()
	}
	q.service.liveQueries.Add(-1)
}

// Next stops at the first batch that has events, so that a slow listener holds back the reading.
func (q *liveQuery) Next(ctx context.Context) (events []Event, err error) {
	if len(q.pending) == 0 && len(q.records) == 0 {
		q.records = q.follower.Poll(ctx, q.service.Config.BatchSize)
	}
	for err == nil && len(q.pending) == 0 && len(q.records) > 0 {
		err = q.engine.Add(ctx, kafka.Message(q.records[0]))
		if q.records = q.records[1:]; err == nil && len(q.records) == 0 {
			err = q.engine.Flush()
		}
	}
	events, q.pending = q.pending, nil
	return events, cmp.Or(err, q.service.stillValid(q.by))
}

func (q *liveQuery) collect(o *engine.Outcome) error {
	events := q.pending
	for _, r := range o.Results {
		events = append(events, Event{Name: r.Filter.Name, ID: r.ID, Row: r.Message(), Alert: r.Alert.ID})
	}
	for _, f := range o.Failures {
		events = append(events, Event{Warning: fmt.Sprintf("no answer for %d alerts, from %s: %v", len(f.Alerts), f.Alerts[0].Origin, f.Err)})
	}
	for _, u := range o.Unreadable {
		events = append(events, Event{Warning: fmt.Sprintf("cannot read %s: %v", u.Message.Origin, u.Err)})
	}
	q.pending = events
	return nil
}
