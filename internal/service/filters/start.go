package filters

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/service/queries"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// findStartTimeout is how long a cluster that does not answer can hold up the saving of a query.
const findStartTimeout = 15 * time.Second

// startPlan is where the next version of a filter begins to read.
type startPlan struct {
	// afresh is set if the version has nothing to carry on from, because the filter is new or because an edit empties its state.
	afresh bool
	// points is empty unless afresh is set.
	points map[string]kafka.Point
	notes  []string
}

// planStart decides where the next version of f begins. An edited query that keeps no state goes on from where it is,
// since it has answered the earlier records already.
func planStart(f *registry.Filter, query *queries.Checked) (startPlan, error) {
	keepsState := query.Query.Query == nil && query.Graph.KeepsState()
	if f.Current.Number > 0 && !keepsState {
		if query.Settings.Start == "" || hasSameStart(f, query) {
			return startPlan{}, nil
		}
		return startPlan{notes: []string{"its new start has no effect, since it goes on from where it is. To read again, remove it and add it."}}, nil
	}
	points, err := query.Scope.Starts(query.Query)
	plan := startPlan{afresh: true, points: points, notes: query.Scope.StartNotes(query.Query, true)}
	for _, name := range slices.Sorted(maps.Keys(points)) {
		switch at := points[name]; {
		case at.Earliest:
			plan.notes = append(plan.notes, "it begins with the earliest record of "+name+".")
		case !at.Time.IsZero():
			plan.notes = append(plan.notes, "it begins with the records of "+name+" from "+at.Time.Format(time.DateTime)+" UTC.")
		}
	}
	return plan, err
}

// hasSameStart reports whether a filter's current version has the same start as its next.
func hasSameStart(f *registry.Filter, next *queries.Checked) bool {
	current, err := next.Scope.Query(f)
	return err == nil && current.Settings.Start == next.Settings.Start
}

// findStart turns a plan's points into offsets, so that they mean the moment of saving however late a worker acts on them.
// It returns nil if the filter's Start is to stay as it is.
func (s *Service) findStart(ctx context.Context, f *registry.Filter, scope *source.Scope, plan startPlan) (*registry.Start, error) {
	if !plan.afresh || len(plan.points) == 0 && f.Start == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, findStartTimeout)
	defer cancel()
	start := &registry.Start{ID: registry.NewUID(), Streams: map[string]kafka.Starts{}}
	for name, at := range plan.points {
		src := scope.Find(name)
		if src.Topics == "" {
			continue
		}
		offsets, err := s.Cluster.Of(src.Cluster).FindStarts(ctx, src.Topics, at)
		if err != nil {
			return nil, fmt.Errorf("ask Kafka where to start in %s: %w", name, err)
		}
		start.Streams[strings.ToLower(name)] = offsets
	}
	return start, nil
}
