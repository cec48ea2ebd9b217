package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

// Starts returns where a query begins to read, by the name of each stream for which the query or the stream's declaration says so.
// An error wraps ErrDefinition.
func (s *Scope) Starts(q *Query) (map[string]kafka.Point, error) {
	if q.Definition.On == parse.OnAnnotation {
		return nil, nil
	}
	points := map[string]kafka.Point{}
	for _, name := range q.streams() {
		start := cmp.Or(q.Settings.Start, s.Find(name).start)
		if start == "" {
			continue
		}
		points[name] = PointOf(start)
		if points[name].Time.After(time.Now()) {
			return nil, fmt.Errorf("%w: its start, %s, is in the future: give an earlier time, or latest", ErrDefinition, start)
		}
	}
	return points, nil
}

// PointOf returns the point that a parse.Settings.Start means. For an empty one, that is the present end.
func PointOf(start string) kafka.Point {
	at, _ := parse.Settings{Start: start}.StartTime()
	return kafka.Point{Earliest: start == parse.Earliest, Time: at}
}

// StartNotes says where the start of a query has no effect. isStored is false for a live query, which reads other queries' topics.
func (s *Scope) StartNotes(q *Query, isStored bool) []string {
	start := q.Settings.Start
	switch {
	case start != "" && q.Definition.On == parse.OnAnnotation:
		return []string{"its start has no effect, since it does not run on alerts."}
	case q.Graph == nil:
		return nil
	case start != "" && q.Graph.Sinks == nil:
		return []string{"its start has no effect, since it runs only inside the queries that read it. Give those a start."}
	}
	notes := map[string]bool{}
	for _, node := range q.Graph.Nodes {
		op, isImport := node.Operator.(*dataflow.Import)
		if !isImport {
			continue
		}
		switch changelog := s.Find(op.Name); {
		case changelog == nil && start != "" && isStored:
			notes["its start has no effect on "+op.Name+", of which it gets only the rows of a view, and the results from now on."] = true
		case changelog != nil && !slices.Contains([]string{"", parse.Earliest}, cmp.Or(start, changelog.start)):
			notes["its start has no effect on "+op.Name+", which is a changelog, and so is read whole."] = true
		}
	}
	return slices.Sorted(maps.Keys(notes))
}

// streams returns the names of the streams whose records the query reads itself.
func (q *Query) streams() []string {
	if q.Query != nil {
		return []string{q.Stream.Name}
	}
	if q.Graph.Sinks == nil {
		return nil
	}
	return q.summariseGraph().Streams
}
