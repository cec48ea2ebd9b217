package stateful

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"maps"
	"slices"
	"strings"
)

const (
	// longKeyBytes is the length beyond which a key on disk has a digest in place of the rest of the key.
	longKeyBytes = 1024
	// readAhead is how many keys, or timers, are read from disk at a time.
	readAhead = 256
)

// diskMap is the part of a stateMap that is on disk. The zero value is that of a map that has never spilled.
type diskMap[V any] struct {
	diskTable
	codec entryCodec[V]
	// count is the number of keys in the table.
	count int
	// outdated has those of them that were loaded since the last spill. Each is now in the cache, or has been removed.
	outdated map[string]struct{}
	// key is a buffer for a key on disk.
	key []byte
}

// appendDiskKey appends the key on disk for a key of a map. It begins with a byte of its own, since it may not be empty.
// The layout is stored format.
func appendDiskKey(dst []byte, key string) []byte {
	dst = append(dst, 'k')
	if len(key) <= longKeyBytes {
		return append(dst, key...)
	}
	digest := sha256.Sum256([]byte(key))
	return append(append(dst, key[:longKeyBytes]...), digest[:]...)
}

// compareKeys orders keys as they are ordered on disk.
func compareKeys(a, b string) int {
	if len(a) <= longKeyBytes || len(b) <= longKeyBytes {
		return strings.Compare(a, b)
	}
	return bytes.Compare(appendDiskKey(nil, a), appendDiskKey(nil, b))
}

// keyOf is the inverse of appendDiskKey. data is the entry that is stored under the key.
func (d *diskMap[V]) keyOf(diskKey, data []byte) string {
	if len(diskKey) > 1+longKeyBytes {
		return d.codec.decode(data).LongKey
	}
	return string(diskKey[1:])
}

// read returns the value that a key has on disk, unless that is out of date.
func (d *diskMap[V]) read(key string) (v V, ok bool) {
	if _, isOutdated := d.outdated[key]; isOutdated {
		return v, false
	}
	d.key = appendDiskKey(d.key[:0], key)
	data := d.file().Get(d.name, d.key)
	if data == nil {
		return v, false
	}
	return d.codec.decode(data).Value, true
}

// store writes the cached entries, and deletes the keys that have been removed.
func (d *diskMap[V]) store(to diskTable, cache map[string]V) {
	if d.node == nil {
		d.diskTable, d.codec = to, newEntryCodec[V]()
	}
	keys := slices.AppendSeq(make([]string, 0, len(cache)), maps.Keys(cache))
	for key := range d.outdated {
		if _, isCached := cache[key]; !isCached {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, compareKeys)
	d.write(func(yield func(key, value []byte) bool) {
		for _, key := range keys {
			var data []byte
			if v, isCached := cache[key]; isCached {
				data = d.encode(key, v)
			}
			d.key = appendDiskKey(d.key[:0], key)
			if !yield(d.key, data) {
				return
			}
		}
	})
	d.count += len(cache) - len(d.outdated)
	d.outdated = map[string]struct{}{}
}

func (d *diskMap[V]) encode(key string, v V) []byte {
	entry := diskEntry[V]{Value: v}
	if len(key) > longKeyBytes {
		entry.LongKey = key
	}
	return d.codec.encode(entry)
}

// keys yields the keys in the table, in order, also those that are out of date. The loop may spill.
func (d *diskMap[V]) keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		var from []byte
		for d.count > 0 {
			var keys []string
			for key, data := range d.file().Scan(d.name, from) {
				keys = append(keys, d.keyOf(key, data))
				if len(keys) == readAhead {
					break
				}
			}
			for _, key := range keys {
				if !yield(key) {
					return
				}
			}
			if len(keys) < readAhead {
				return
			}
			from = append(appendDiskKey(nil, keys[readAhead-1]), 0)
		}
	}
}

// current returns the entries that are not out of date, as they are stored, and their gob type information.
func (d *diskMap[V]) current() ([]byte, iter.Seq2[[]byte, []byte]) {
	if d.count == 0 {
		return nil, nil
	}
	return d.codec.types, func(yield func(key, value []byte) bool) {
		for key, data := range d.file().Scan(d.name, nil) {
			_, isOutdated := d.outdated[d.keyOf(key, data)]
			if !isOutdated && !yield(key, data) {
				return
			}
		}
	}
}
