package stateful

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// diskQueue is the part of a timeQueue that is on disk, in the order in which the items are due.
// They are loaded into the heap a few at a time, when they are next. The zero value is that of a queue that has never spilled.
type diskQueue[T any] struct {
	diskTable
	codec entryCodec[T]
	// count is the number of items that are only on disk.
	count int
	// next is the key of the first of them. The keys before it have been loaded, and are deleted at the next spill.
	next []byte
}

// timerKeyBytes is the length of an item's key on disk.
const timerKeyBytes = 16

// diskKey returns the item's time and number, as bytes that sort as the items do. The layout is stored format.
func (t *timedItem[T]) diskKey() (key [timerKeyBytes]byte) {
	binary.BigEndian.PutUint64(key[:], uint64(t.At)^1<<63)
	binary.BigEndian.PutUint64(key[8:], uint64(t.Number))
	return key
}

func decodeTimedItem[T any](decoder *entryDecoder[T], key, data []byte) timedItem[T] {
	return timedItem[T]{
		At:     int64(binary.BigEndian.Uint64(key) ^ 1<<63),
		Number: int64(binary.BigEndian.Uint64(key[8:])),
		Item:   decoder.decode(data).Value,
	}
}

// loadFirst makes sure that the queue's earliest item is in the heap.
func (q *timeQueue[T]) loadFirst() {
	if len(q.Items) > 0 {
		first := q.Items[0].diskKey()
		if bytes.Compare(first[:], q.disk.next) < 0 {
			return
		}
	}
	q.load(readAhead)
}

// load moves some items from the disk to the heap.
func (q *timeQueue[T]) load(count int) {
	d := &q.disk
	for key, data := range d.file().Scan(d.name, d.next) {
		if count == 0 {
			d.next = bytes.Clone(key)
			return
		}
		q.add(decodeTimedItem(d.codec.entryDecoder, key, data))
		d.node.loadedBytes += entryBytes/2 + len(data)
		d.count--
		count--
	}
	d.next = nil
}

func (q *timeQueue[T]) spill(to diskTable) {
	d := &q.disk
	if d.node == nil {
		d.diskTable, d.codec = to, newEntryCodec[T]()
	}
	d.deleteLoaded()
	slices.SortFunc(q.Items, func(a, b timedItem[T]) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Number, b.Number)) })
	d.write(func(yield func(key, value []byte) bool) {
		for _, t := range q.Items {
			key := t.diskKey()
			if !yield(key[:], d.codec.encode(diskEntry[T]{Value: t.Item})) {
				return
			}
		}
	})
	d.count += len(q.Items)
	q.Items, q.sorted = nil, 0
	d.next = nil
	q.load(0) // which finds the first key
}

// deleteLoaded deletes from the table the items that have been loaded.
func (d *diskQueue[T]) deleteLoaded() {
	const keysAtOnce = 10_000
	for {
		var keys [][]byte
		for key := range d.file().Scan(d.name, nil) {
			isWaiting := d.count > 0 && bytes.Compare(key, d.next) >= 0
			if isWaiting || len(keys) == keysAtOnce {
				break
			}
			keys = append(keys, bytes.Clone(key))
		}
		if keys == nil {
			return
		}
		d.write(func(yield func(key, value []byte) bool) {
			for _, key := range keys {
				if !yield(key, nil) {
					return
				}
			}
		})
	}
}

func (q *timeQueue[T]) unspill() {
	if q.disk.count > 0 {
		q.load(q.disk.count)
	}
	q.disk = diskQueue[T]{}
}

func (q *timeQueue[T]) spilled() ([]byte, iter.Seq2[[]byte, []byte]) {
	d := &q.disk
	if d.count == 0 {
		return nil, nil
	}
	return d.codec.types, d.file().Scan(d.name, d.next)
}

func (q *timeQueue[T]) restore(types []byte, keys, values [][]byte) {
	decoder := newEntryDecoder[T](types)
	for i, data := range values {
		q.add(decodeTimedItem(decoder, keys[i], data))
	}
}
