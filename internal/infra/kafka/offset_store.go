package kafka

import (
	"context"
	"encoding/json"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// offsetsTimeout is how long it may take to read [OffsetsTopic], or to look up offsets.
const offsetsTimeout = 15 * time.Second

// The kinds of entry in [OffsetsTopic], with the types of their values. All of these are stored format.
const (
	kindOffset  = "offset"  // recordedOffset
	kindChoice  = "choice"  // startChoice
	kindStart   = "start"   // startOffsets
	kindBlocked = "blocked" // blockage
)

// entryKey is the key of an entry in [OffsetsTopic].
type entryKey struct {
	// Installation is the prefix of the installation's own groups, since several installations may share a cluster.
	Installation string `json:"installation"`
	Kind         string `json:"kind"`
	Group        string `json:"group"`
	Topic        string `json:"topic,omitempty"`
	Partition    int32  `json:"partition,omitempty"`
	// Writer is set for an entry that is written once. If several workers write one together, compaction keeps all, and the first counts.
	Writer string `json:"writer,omitempty"`
}

type entry struct {
	value  []byte
	offset int64
}

// offsetCache is what a process has read of [OffsetsTopic], or written there.
type offsetCache struct {
	reading *semaphore.Weighted // guards topicID and next; unlike with a mutex, a caller can stop waiting
	topicID kadm.TopicID
	next    int64

	mu      sync.Mutex
	entries map[entryKey]entry
	// started has the name of each group that has a start, under any prefix and in any installation.
	started map[string]bool
}

func newOffsetCache() *offsetCache {
	return &offsetCache{reading: semaphore.NewWeighted(1), entries: map[entryKey]entry{}, started: map[string]bool{}}
}

// offsetStore reads and writes the entries of [OffsetsTopic]. It is safe for concurrent use.
type offsetStore struct {
	*offsetCache
	own    *Cluster
	client *kgo.Client
}

// openOffsets returns a store, which the caller must close. It does not connect.
func (c *Cluster) openOffsets() (*offsetStore, error) {
	client, err := c.own.compactedWriter()
	if err != nil {
		return nil, err
	}
	return &offsetStore{offsetCache: c.offsets, own: c.own, client: client}, nil
}

func (s *offsetStore) close() { s.client.Close() }

// withOffsets calls use with a store that is up to date.
func (c *Cluster) withOffsets(ctx context.Context, use func(*offsetStore) error) error {
	store, err := c.openOffsets()
	if err != nil {
		return err
	}
	defer store.close()
	if err := store.refresh(ctx); err != nil {
		return err
	}
	return use(store)
}

func (s *offsetStore) key(kind, group string) entryKey {
	return entryKey{Installation: s.own.settings.Group, Kind: kind, Group: group}
}

// refresh reads what has been written to the topic since the last call.
func (s *offsetStore) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, offsetsTimeout)
	defer cancel()
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return explainCompacted(OffsetsTopic, err)
	}
	defer s.reading.Release(1)
	return ReadCompacted(ctx, s.client, OffsetsTopic, func(extent Extent) error { return s.readNew(ctx, extent) })
}

func (s *offsetStore) readNew(ctx context.Context, extent Extent) error {
	if extent.ID != s.topicID || extent.End < s.next {
		s.topicID, s.next = extent.ID, 0
		s.mu.Lock()
		clear(s.entries)
		clear(s.started)
		s.mu.Unlock()
	}
	unread := extent.Offsets.Without(batch.Ranges{{Topic: OffsetsTopic, Last: s.next - 1}})
	return s.own.Reread(ctx, unread, 10_000, func(_ batch.Ranges, records []*kgo.Record) error {
		for _, r := range records {
			s.apply(r)
			s.next = r.Offset + 1
		}
		return nil
	})
}

// apply puts a record in the cache, unless that has a later one for its key.
func (s *offsetStore) apply(r *kgo.Record) {
	var key entryKey
	if json.Unmarshal(r.Key, &key) != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var start startOffsets
	if key.Kind == kindStart && json.Unmarshal(r.Value, &start) == nil {
		s.started[start.Name] = true
	}
	switch old, exists := s.entries[key]; {
	case key.Installation != s.own.settings.Group, exists && old.offset > r.Offset:
	case r.Value == nil:
		delete(s.entries, key)
	default:
		s.entries[key] = entry{value: append([]byte(nil), r.Value...), offset: r.Offset} // a copy, so that the fetch can be freed
	}
}

// write stores some entries, and waits until Kafka has them. A nil value deletes its entry.
func (s *offsetStore) write(ctx context.Context, values map[entryKey]any) error {
	var records []*kgo.Record
	for key, value := range values {
		record := &kgo.Record{}
		record.Key, _ = json.Marshal(key) // keys and values are plain structs
		if value != nil {
			record.Value, _ = json.Marshal(value)
		}
		records = append(records, record)
	}
	return writeCompacted(ctx, s.client, OffsetsTopic, records, s.apply)
}

// readEntry returns the value of an entry, or nil if there is none.
func readEntry[T any](s *offsetStore, key entryKey) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	value := new(T)
	if json.Unmarshal(s.entries[key].value, value) != nil {
		return nil
	}
	return value
}

// readFirstEntry returns the value that was first written for a key, by any writer, or nil if there is none.
func readFirstEntry[T any](s *offsetStore, key entryKey) *T {
	first, lowest := key, int64(math.MaxInt64)
	for other, offset := range s.keysOf(key.Kind) {
		if other.Group == key.Group && offset < lowest {
			first, lowest = other, offset
		}
	}
	return readEntry[T](s, first)
}

// keysOf returns the keys of one kind, each with the offset of its record.
func (s *offsetStore) keysOf(kind string) map[entryKey]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := map[entryKey]int64{}
	for key, e := range s.entries {
		if key.Kind == kind {
			keys[key] = e.offset
		}
	}
	return keys
}
