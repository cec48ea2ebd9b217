package worker

import (
	"strings"
	"sync"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// filterList is a stream's filters at one moment, sorted by when they can run. It does not change.
type filterList struct {
	snapshot *registry.Snapshot
	// stream is the stream's name, in lower case.
	stream string
	// immediate has the filters that run as soon as an alert is read, and deferred those that read the archive.
	immediate, deferred []*engine.Filter
	// byUnit has the filters of each unit. The source operators of a query that has a start are also under its own unit.
	byUnit map[engine.Unit][]*engine.Filter
	// sharedBy has the unit of each deferred filter, with the name of the cursor that it may share.
	sharedBy map[engine.Unit]engine.Unit
	// waitsFor has the surveys whose archivers each of those units, and each of those shared cursors, must wait for.
	waitsFor map[engine.Unit][]*source.Source
	// starts has the start of each running query that has one, by its own unit. startIDs has those of all stored queries.
	starts   map[engine.Unit]*registry.Start
	startIDs map[string]bool
	// paused says of each query that has a start, by its UID, whether it is paused.
	paused map[string]bool
	// owners gives the owner of every stored query, by its UID.
	owners func() map[string]string
}

// newFilterList sorts some filters. surveysRead gives the surveys whose archived objects a filter reads.
func newFilterList(
	snapshot *registry.Snapshot, stream string, filters []*engine.Filter, surveysRead func(*engine.Filter) []*source.Source,
) *filterList {
	l := &filterList{
		snapshot: snapshot,
		stream:   strings.ToLower(stream),
		byUnit:   map[engine.Unit][]*engine.Filter{},
		sharedBy: map[engine.Unit]engine.Unit{},
		waitsFor: map[engine.Unit][]*source.Source{},
	}
	l.owners = sync.OnceValue(func() map[string]string {
		owners := map[string]string{}
		for _, f := range snapshot.Filters() {
			owners[f.UID] = f.Owner
		}
		return owners
	})
	for _, f := range filters {
		unit := f.Unit()
		l.byUnit[unit] = append(l.byUnit[unit], f)
		surveys := surveysRead(f)
		if surveys == nil {
			l.immediate = append(l.immediate, f)
			continue
		}
		shared := sharedUnit(surveys)
		l.deferred = append(l.deferred, f)
		l.sharedBy[unit] = shared
		l.waitsFor[unit], l.waitsFor[shared] = surveys, surveys
	}
	l.addStarts(filters)
	return l
}

func (l *filterList) addStarts(filters []*engine.Filter) {
	l.starts, l.startIDs, l.paused = map[engine.Unit]*registry.Start{}, map[string]bool{}, map[string]bool{}
	byUID := map[string]*registry.Start{}
	for _, f := range l.snapshot.Filters() {
		if f.Start != nil {
			byUID[f.UID] = f.Start
			l.startIDs[f.Start.ID] = true
			l.paused[f.UID] = f.Paused
		}
	}
	for _, f := range filters {
		start, own := byUID[f.UID], f.OwnUnit()
		if start == nil {
			continue
		}
		l.starts[own] = start
		if own != f.Unit() {
			l.byUnit[own] = append(l.byUnit[own], f)
		}
	}
}

// enclosing returns the unit to which a unit's filters usually belong. That is itself, unless it is one stateful query.
func (l *filterList) enclosing(unit engine.Unit) engine.Unit {
	if filters := l.byUnit[unit]; filters != nil {
		return filters[0].Unit()
	}
	return unit
}

// unitOf returns the unit that a stored query has if it is one by itself, and reports whether there is such a query.
func (l *filterList) unitOf(uid string) (engine.Unit, bool) {
	owner, exists := l.owners()[uid]
	return engine.Unit{Owner: owner, UID: uid}, exists
}

// at returns the running filters that wait at a cursor.
func (l *filterList) at(c *cursor) (filters []*engine.Filter) {
	if !c.IsShared() {
		return l.byUnit[c.Unit]
	}
	for _, f := range l.deferred {
		if c.hasMember(f.Unit()) {
			filters = append(filters, f)
		}
	}
	return filters
}

// runsAt reports whether any filter that waits at a cursor is running. The members of a shared cursor must have been checked.
func (l *filterList) runsAt(c *cursor) bool {
	return l.byUnit[c.Unit] != nil || c.IsShared() && len(c.Queries) > 0
}
