package registry

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Reader is a [Registry] for code that only reads the mirrored records.
type Reader interface {
	Snapshot() *Snapshot
}

// Snapshot is the registry's mirrored records at one moment. It never changes.
//
// Its records are shared with other snapshots, so copy a record before you change it. A record that is not written again
// keeps its address from one snapshot to the next, except when the mirror is reloaded. Callers use that to skip work.
type Snapshot struct {
	contents
	usersByTokenHash map[string]*User
	catalogues       []*Dataset
	sortedFilters    func() []*Filter // it sorts them when it is first called
	stale            chan struct{}
	readBlob         func(ctx context.Context, name string) ([]byte, error) // nil for the contents of a backup
}

// Revision counts changes. Of two snapshots, even in different processes, the newer has the higher revision.
// That holds across a restore too.
func (s *Snapshot) Revision() uint64 { return s.Identity().revisionAt(s.revision) }

// Stale returns a channel that is closed when there is a newer snapshot.
func (s *Snapshot) Stale() <-chan struct{} { return s.stale }

// contents holds the mirrored records, by key.
type contents struct {
	revision      uint64 // the sequence number of the latest change in NATS
	identities    map[string]*Identity
	users         map[string]*User
	filters       map[string]*Filter
	streams       map[string]*Stream
	datasets      map[string]*Dataset
	claims        map[string]*TopicClaim
	quotas        map[string]*Quota
	subscriptions map[string]*Subscription
	rules         map[string]*Rule
	functions     map[string]*Function
	modules       map[string]*Module
	connections   map[string]*Connection
}

func newContents() contents {
	return contents{
		identities:    map[string]*Identity{},
		users:         map[string]*User{},
		filters:       map[string]*Filter{},
		streams:       map[string]*Stream{},
		datasets:      map[string]*Dataset{},
		claims:        map[string]*TopicClaim{},
		quotas:        map[string]*Quota{},
		subscriptions: map[string]*Subscription{},
		rules:         map[string]*Rule{},
		functions:     map[string]*Function{},
		modules:       map[string]*Module{},
		connections:   map[string]*Connection{},
	}
}

// freeze returns a snapshot that later changes to c do not affect.
func (c contents) freeze() *Snapshot {
	s := &Snapshot{
		contents: contents{
			revision:      c.revision,
			identities:    maps.Clone(c.identities),
			users:         maps.Clone(c.users),
			filters:       maps.Clone(c.filters),
			streams:       maps.Clone(c.streams),
			datasets:      maps.Clone(c.datasets),
			claims:        maps.Clone(c.claims),
			quotas:        maps.Clone(c.quotas),
			subscriptions: maps.Clone(c.subscriptions),
			rules:         maps.Clone(c.rules),
			functions:     maps.Clone(c.functions),
			modules:       maps.Clone(c.modules),
			connections:   maps.Clone(c.connections),
		},
		usersByTokenHash: map[string]*User{},
		catalogues:       cataloguesAmong(c.datasets),
		stale:            make(chan struct{}),
	}
	s.sortedFilters = sync.OnceValue(func() []*Filter { return sortedByKey(s.filters) })
	for _, u := range c.users {
		for _, token := range u.Tokens() {
			s.usersByTokenHash[token.Hash] = u
		}
	}
	return s
}

func sortedByKey[T any](records map[string]*T) []*T {
	all := make([]*T, 0, len(records))
	for _, key := range slices.Sorted(maps.Keys(records)) {
		all = append(all, records[key])
	}
	return all
}
