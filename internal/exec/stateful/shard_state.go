package stateful

import (
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/skysieve/skysieve/internal/data/value"
)

// The state of a sharded node moves one entry at a time, whether it is in memory or on disk. An entry travels as a row:
// its id is the entry's key, its data is the encoded value, and its key is what decides its shard. A timer also has its time.
//
// So an operator can be sharded if all its state is in containers, and each key there begins with the key by which its rows are routed.

// maxMovedEntryBytes limits the state of one key that can move, so that it fits in a record of the log.
const maxMovedEntryBytes = 32 << 20

// movable is a container whose entries can move to the same container in another runtime.
type movable interface {
	// takeAll removes and yields every entry, in an order that does not depend on which are in memory.
	// routeOf gives the key of the row for an entry's key. types is the gob type information of the values.
	takeAll(n *node, routeOf func(key string) string) (types []byte, entries iter.Seq[row])
	// putAll adds entries that takeAll has yielded.
	putAll(n *node, types []byte, entries []row)
}

// rerouter is an operator that has state whose keys do not begin with the key by which its rows are routed.
type rerouter interface {
	// routeOf returns the routing key for a key of one of its containers. A container's timers are taken before its entries.
	routeOf(container, key string) string
}

// routeOf finds the join key for the name of a row. A timer whose row has gone does nothing, in whichever shard it is.
func (o *regularJoin) routeOf(container, key string) string {
	for side := range o.JoinKeys {
		if !strings.HasPrefix(container, fmt.Sprintf(".JoinKeys[%d]", side)) {
			continue
		}
		if e, ok := o.JoinKeys[side].entries().peek(key); ok {
			return e.Value
		}
		return unmatchable
	}
	return key
}

// totalled is an operator that keeps a running total of the sizes of the entries in its stateMaps.
type totalled interface{ addToTotal(bytes int) }

func (o *groupAggregate) addToTotal(bytes int)   { o.CountedBytes += bytes }
func (o *windowAggregate) addToTotal(bytes int)  { o.Bytes += bytes }
func (o *sessionAggregate) addToTotal(bytes int) { o.Bytes += bytes }
func (o *intervalJoin) addToTotal(bytes int)     { o.Bytes += bytes }

// drainState removes the state of the sharded nodes, and gives it to send in pieces.
func (j *runningJob) drainState(send func(head step, entries []row)) {
	for i, n := range j.nodes {
		if !j.Split.Places[i].Sharded {
			continue
		}
		containers := n.operatorContainers()
		for _, path := range slices.Backward(slices.Sorted(maps.Keys(containers))) { // which puts Timers before Entries
			n.drainContainer(step{Kind: stateStep, Node: i, Container: path}, containers[path].(movable), send)
		}
	}
}

func (n *node) drainContainer(head step, from movable, send func(head step, entries []row)) {
	routeOf := func(key string) string { return key }
	if op, ok := n.op.(rerouter); ok {
		routeOf = func(key string) string { return op.routeOf(head.Container, key) }
	}
	types, entries := from.takeAll(n, routeOf)
	head.Types = types
	var piece []row
	bytes := 0
	for entry := range entries {
		if len(entry.data) > maxMovedEntryBytes {
			panic(stopf("the state of one key is over %s, and so cannot move to another shard", humanize.IBytes(maxMovedEntryBytes)))
		}
		piece = append(piece, entry)
		bytes += len(entry.data)
		if len(piece) == chunkRows || bytes >= chunkBytes {
			send(head, piece)
			piece, bytes = piece[:0], 0
			n.job.runtime.pace()
			n.settle()
		}
	}
	send(head, piece)
}

// putState adds entries that have moved to the node.
func (n *node) putState(head step, entries []row) {
	n.operatorContainers()[head.Container].(movable).putAll(n, head.Types, entries)
	n.settle()
}

func (m stateMap[V]) takeAll(n *node, routeOf func(string) string) ([]byte, iter.Seq[row]) {
	return m.takeCounting(routeOf, addToTotalOf(n))
}

func (m stateMap[V]) putAll(n *node, types []byte, entries []row) {
	m.putCounting(types, entries, addToTotalOf(n))
}

func addToTotalOf(n *node) func(bytes int) { return n.op.(totalled).addToTotal }

// takeCounting is takeAll. It tells count by how many bytes the state has grown.
func (m stateMap[V]) takeCounting(routeOf func(string) string, count func(bytes int)) ([]byte, iter.Seq[row]) {
	encoder := newEntryEncoder[V]()
	return encoder.types, func(yield func(row) bool) {
		for key := range m.all() {
			route := routeOf(key)
			v, _ := m.get(key)
			m.remove(key)
			count(-m.size(key, v))
			if !yield(row{id: key, key: route, data: string(encoder.encode(diskEntry[V]{Value: v}))}) {
				return
			}
		}
	}
}

func (m stateMap[V]) putCounting(types []byte, entries []row, count func(bytes int)) {
	decoder := newEntryDecoder[V](types)
	for _, entry := range entries {
		v := decoder.decode([]byte(entry.data)).Value
		m.add(entry.id, v)
		count(m.size(entry.id, v))
	}
}

// keyedEntries is the container of a keyedState's entries.
type keyedEntries[T any] struct {
	stateMap[*keyedEntry[T]]
	state *keyedState[T]
}

func (k keyedEntries[T]) count(bytes int) { k.state.Bytes += bytes }

func (k keyedEntries[T]) takeAll(_ *node, routeOf func(string) string) ([]byte, iter.Seq[row]) {
	return k.takeCounting(routeOf, k.count)
}

func (k keyedEntries[T]) putAll(_ *node, types []byte, entries []row) {
	k.putCounting(types, entries, k.count)
	for _, entry := range entries {
		k.state.Now = max(k.state.Now, k.state.get(entry.id).Touched)
	}
}

// takeAll is only for a queue of keys, as the timers of every keyed operator are.
func (q *timeQueue[T]) takeAll(_ *node, routeOf func(string) string) ([]byte, iter.Seq[row]) {
	return nil, func(yield func(row) bool) {
		for at, key := range any(q).(*timeQueue[string]).drainBefore(2 * maxTime) {
			if !yield(row{id: key, key: routeOf(key), time: at}) {
				return
			}
		}
	}
}

func (q *timeQueue[T]) putAll(_ *node, _ []byte, entries []row) {
	timers := any(q).(*timeQueue[string])
	for _, entry := range entries {
		timers.push(entry.time, entry.id)
	}
}

// leadingValues returns the first few encoded values of a key, which may go on with any bytes. With a count of zero it returns the key.
// It ends after the first NULL, because a join keeps all the rows that can match nothing under a single NULL.
func leadingValues(key []byte, count int) []byte {
	if count == 0 {
		return key
	}
	end := 0
	for ; count > 0 && end < len(key); count-- {
		kind := value.Kind(key[end])
		end++
		switch kind {
		case value.KindInt, value.KindReal:
			end += 8
		case value.KindText, value.KindBlob:
			end += 4 + int(binary.BigEndian.Uint32(key[end:]))
		default:
			return key[:end]
		}
	}
	return key[:end]
}
