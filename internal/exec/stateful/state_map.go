package stateful

import (
	"iter"
	"maps"
	"slices"
)

// stateMap is a map that can spill to disk. It is a handle, which an operator makes from its own fields whenever it needs one.
// That way, state that has never spilled is a plain exported map, and is stored as one.
//
// A value that is a pointer may be changed in place. It is valid until the operator returns, or calls [node.settle].
type stateMap[V any] struct {
	// cache has the entries that are in memory.
	cache *map[string]V
	disk  *diskMap[V]
	// size estimates the memory that an entry takes.
	size func(key string, v V) int
}

// get returns the value of a key, and loads it if it is on disk.
func (m stateMap[V]) get(key string) (v V, ok bool) {
	v, ok = (*m.cache)[key]
	if ok || m.disk.count == 0 {
		return v, ok
	}
	v, ok = m.disk.read(key)
	if ok {
		m.disk.outdated[key] = struct{}{}
		m.disk.node.noteLoaded(m.size(key, v))
		m.add(key, v)
	}
	return v, ok
}

// peek is like get, but does not keep the value in memory. The value must not be changed.
func (m stateMap[V]) peek(key string) (v V, ok bool) {
	v, ok = (*m.cache)[key]
	if ok || m.disk.count == 0 {
		return v, ok
	}
	return m.disk.read(key)
}

// add sets the value of a key that is absent, or that get has returned since the node last settled.
func (m stateMap[V]) add(key string, v V) {
	if *m.cache == nil {
		*m.cache = map[string]V{}
	}
	(*m.cache)[key] = v
}

// remove deletes a key that get has returned since the node last settled.
func (m stateMap[V]) remove(key string) { delete(*m.cache, key) }

// len returns the number of keys.
func (m stateMap[V]) len() int { return len(*m.cache) + m.disk.count - len(m.disk.outdated) }

// all yields the entries in the order of their keys, as peek returns them. The loop may remove keys and settle, but not add keys.
func (m stateMap[V]) all() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		cached := slices.SortedFunc(maps.Keys(*m.cache), compareKeys)
		visit := func(key string) bool {
			v, ok := m.peek(key)
			return !ok || yield(key, v)
		}
		for key := range m.disk.keys() {
			for ; len(cached) > 0 && compareKeys(cached[0], key) <= 0; cached = cached[1:] {
				if cached[0] != key && !visit(cached[0]) {
					return
				}
			}
			if !visit(key) {
				return
			}
		}
		for _, key := range cached {
			if !visit(key) {
				return
			}
		}
	}
}

func (m stateMap[V]) spill(to diskTable) {
	for key, v := range *m.cache {
		to.checkEntrySize(m.size(key, v))
	}
	m.disk.store(to, *m.cache)
	*m.cache = nil
}

func (m stateMap[V]) unspill() {
	for key := range m.disk.keys() {
		m.get(key)
	}
	*m.disk = diskMap[V]{}
}

func (m stateMap[V]) spilled() ([]byte, iter.Seq2[[]byte, []byte]) { return m.disk.current() }

func (m stateMap[V]) restore(types []byte, keys, values [][]byte) {
	decoder := newEntryDecoder[V](types)
	for i, data := range values {
		entry := decoder.decode(data)
		key := entry.LongKey
		if key == "" {
			key = string(keys[i][1:])
		}
		m.add(key, entry.Value)
	}
}
