package filters

import (
	"fmt"

	"github.com/skysieve/skysieve/internal/service/access"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// checkParallelism refuses a parallelism that is out of range. It may be nil.
func checkParallelism(shards *int) error {
	if shards != nil && (*shards < 1 || *shards > dataflow.MaxShards) {
		return access.Invalid("the parallelism must be from 1 to %d, and not %d", dataflow.MaxShards, *shards)
	}
	return nil
}

// parallelismNotes says where a stored query's parallelism has no effect, and which other queries it keeps from being split.
func (s *Service) parallelismNotes(f *registry.Filter) []string {
	notes := s.unsplitNotes(f)
	for _, other := range s.Registry.Snapshot().Filters() {
		if other.Owner == f.Owner && other.Shards() > 1 && source.Reads(f, other) {
			notes = append(notes, fmt.Sprintf("it reads %s, which is therefore no longer split into shards. An application can split both.", other.Name))
		}
	}
	return notes
}

func (s *Service) unsplitNotes(f *registry.Filter) []string {
	if f.Shards() == 1 {
		return nil
	}
	scope, err := s.Checker.Scope(f.Owner, f.Current.Stream)
	if err != nil {
		return nil // the query then fails, and its failure has the error
	}
	var notes []string
	for _, reason := range scope.Unsplit(f) {
		notes = append(notes, fmt.Sprintf("its parallelism is %d, but %s.", f.Shards(), reason))
	}
	return notes
}
