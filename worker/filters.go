package worker

import (
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
)

// filterSet follows the registry's active filters on one stream.
type filterSet struct {
	stream   *catalog.Stream
	declared *registry.Stream // nil for a built-in stream
	seen     *registry.Snapshot
	known    map[filterVersion]*engine.Filter
}

type filterVersion struct {
	uid    string
	number int
	topic  string
}

// current reports whether the stream is still as it was when its loop began.
func (s *filterSet) current(now *registry.Snapshot) bool {
	if s.declared == nil {
		return true
	}
	stored := now.Stream(s.declared.Owner, s.declared.Name)
	return stored != nil && *stored == *s.declared
}

// update returns the filters to run, if the registry has changed. A version that was there
// before keeps its address, and so the engine does not compile it again.
func (s *filterSet) update(now *registry.Snapshot) (filters []*engine.Filter, changed bool) {
	if now == s.seen {
		return nil, false
	}
	known := map[filterVersion]*engine.Filter{}
	for _, f := range now.Filters() {
		if f.Paused || f.Current.Stream != s.stream.Name || s.declared != nil && f.Owner != s.declared.Owner {
			continue
		}
		version := filterVersion{f.UID, f.Current.Number, f.Topic()}
		if known[version] = s.known[version]; known[version] == nil {
			known[version] = s.newFilter(f)
		}
		filters = append(filters, known[version])
	}
	s.seen, s.known = now, known
	return filters, true
}

func (s *filterSet) newFilter(f *registry.Filter) *engine.Filter {
	return &engine.Filter{
		UID: f.UID, Version: f.Current.Number, Name: f.Owner + "." + f.Name, Topic: f.Topic(), Subject: f.Subject(),
		Plan: func() (*plan.Query, error) {
			q, err := source.Stored(f.Current).Plan(plan.Streams{All: []*catalog.Stream{s.stream}, Default: s.stream.Name}, f.Owner)
			if err != nil {
				return nil, err
			}
			return q.Query, nil
		},
	}
}
