package source

import (
	"fmt"
	"slices"

	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

// StreamFor returns a stream as a query with some setting of history sees it.
// A pipeline needs only the stream itself, since it runs each filter on the variant against which that was planned.
func StreamFor(stream *catalog.Stream, history string) *catalog.Stream {
	if history == parse.FullHistory {
		return survey.WithFullHistory(stream)
	}
	return stream
}

// streamsFor returns some streams as the definition sees them. Its settings must have been checked.
func (d Definition) streamsFor(streams bind.Streams) bind.Streams {
	streams.All = slices.Clone(streams.All)
	for i, stream := range streams.All {
		streams.All[i] = StreamFor(stream, d.History)
	}
	return streams
}

// ArchivedSurveys returns the names of the surveys whose archived objects a filter reads.
func ArchivedSurveys(q *filterplan.Query) (names []string) {
	readsOthers := slices.ContainsFunc(q.Tables, isCounterpartTable)
	for _, d := range survey.All() {
		isOwn := d.Name == q.Stream.Name
		if isOwn && q.Stream.FullHistory || !isOwn && readsOthers {
			names = append(names, d.Name)
		}
	}
	return names
}

func isCounterpartTable(t *catalog.Table) bool {
	return t.Lookup != nil && (t.Name == reference.Counterparts || t.Name == reference.CounterpartPhotometry)
}

// checkArchivedTables refuses a window, a join of streams or a view that reads a table from the archive.
// Such a query shares its input with its owner's others, so all of them would have to wait for the archive.
func (q *Query) checkArchivedTables() error {
	if q.Query != nil {
		return nil
	}
	for _, node := range q.Graph.Nodes {
		op, isSource := node.Operator.(*dataflow.Source)
		if isSource && op.Query.ReadsArchive() {
			return fmt.Errorf("%w: the tables %s and %s are for a filter that looks at one object at a time, "+
				"and not for a window, a join of streams or a view", ErrDefinition, reference.Counterparts, reference.CounterpartPhotometry)
		}
	}
	return nil
}
