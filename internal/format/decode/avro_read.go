package decode

import (
	"encoding/binary"
	"errors"

	"github.com/skysieve/skysieve/internal/data/value"
)

var (
	errTruncated = errors.New("the Avro data ends early")
	errCorrupt   = errors.New("the Avro data is corrupt, or was written with another schema")
)

// secondBranchTag is the encoded index of the second branch of a union. That of the first is 0.
const secondBranchTag = 2

// reader reads Avro data as a compiled schema directs. After an error it moves to the end of its data
// and returns zeros, so that callers need to check err only once.
type reader struct {
	data   []byte
	pos    int
	record *Record
	depth  int
	// budget is how many more values may be visited. Some values take no bytes, so a few bytes could otherwise cause endless work.
	budget  int
	err     error // why the data cannot be read any further
	typeErr error // the first value in the current record that is not of its field's type
}

func newReader(data []byte, record *Record) *reader {
	return &reader{data: data, record: record, budget: 16*len(data) + 4096}
}

// fail records the first error, and skips the rest of the data.
func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

// long reads an Avro int or long, which is a zigzag varint.
func (r *reader) long() int64 {
	if r.pos < len(r.data) && r.data[r.pos] < 0x80 {
		b := int64(r.data[r.pos])
		r.pos++
		return b>>1 ^ -(b & 1)
	}
	v, n := binary.Varint(r.data[r.pos:])
	switch {
	case n == 0:
		r.fail(errTruncated)
	case n < 0:
		r.fail(errCorrupt)
	default:
		r.pos += n
	}
	return v
}

// take returns the next n bytes, without copying them.
func (r *reader) take(n int64) []byte {
	switch {
	case n < 0:
		r.fail(errCorrupt)
	case n > int64(len(r.data)-r.pos):
		r.fail(errTruncated)
	default:
		r.pos += int(n)
		return r.data[r.pos-int(n) : r.pos]
	}
	return nil
}

// isPresent reports whether a value follows. For an optional value it reads the tag, and returns false for null.
func (r *reader) isPresent(n *node) bool {
	if !n.optional {
		return true
	}
	if r.pos < len(r.data) && r.data[r.pos]&^secondBranchTag == 0 {
		r.pos++
		return r.data[r.pos-1] != n.nullTag
	}
	r.take(1) // the tag is missing, or else it is corrupt
	r.fail(errCorrupt)
	return false
}

// readIndex reads the index of a union's branch or an enum's symbol, of which there are count. It returns -1 if that is out of range.
func (r *reader) readIndex(count int) int {
	i := r.long()
	if i < 0 || i >= int64(count) {
		r.fail(errCorrupt)
		return -1
	}
	return int(i)
}

// enter steps into a value that has the given number of parts, and reports whether that is within the limits.
// In either case, the caller must decrement r.depth afterwards.
func (r *reader) enter(parts int) bool {
	r.depth++
	r.budget -= parts + 1
	if r.budget < 0 {
		r.fail(errCorrupt)
	} else if r.depth > MaxDepth {
		r.fail(errTooDeep)
	}
	return r.err == nil
}

// nextItem reports whether an array or a map has another item. The items come in blocks, and an empty block ends them.
// left counts those that remain in the current block, and starts at zero.
func (r *reader) nextItem(left *int64) bool {
	for *left <= 0 {
		if *left = r.long(); *left == 0 || r.err != nil {
			return false
		}
		if *left < 0 {
			*left = -*left
			r.long() // a negative count is followed by the block's size in bytes
		}
	}
	*left--
	r.budget--
	if r.budget < 0 {
		r.fail(errCorrupt)
	}
	return r.err == nil
}

// forEachItem calls read for each item of an array or a map.
func (r *reader) forEachItem(read func()) {
	for left := int64(0); r.nextItem(&left); {
		read()
	}
}

// read reads one value, and acts on it as its node says. A kept value goes into row.
func (r *reader) read(n *node, row []value.Value) {
	if !r.isPresent(n) {
		return
	}
	switch n.action {
	case skipFixed:
		r.take(int64(n.size))
	case skipVarint:
		r.long()
	case skipBytes:
		r.take(r.long())
	case keep:
		r.keep(n, row)
	case descend:
		r.descend(n)
	}
}

// descend reads the parts of a record, an array, a map or a union.
func (r *reader) descend(n *node) {
	children := n.parts.nodes
	if r.enter(len(children)) {
		switch n.kind {
		case kindRecord:
			r.readRecord(n)
		case kindArray:
			r.readItems(&children[0])
		case kindMap:
			r.forEachItem(func() {
				r.take(r.long()) // the key
				r.read(&children[0], nil)
			})
		default: // a union
			if i := r.readIndex(len(children)); i >= 0 {
				r.read(&children[i], nil)
			}
		}
	}
	r.depth--
}

// readItems reads the items of an array. For records, which a light curve has by the hundred, it spares the calls of read and descend.
func (r *reader) readItems(item *node) {
	for left := int64(0); r.nextItem(&left); {
		switch {
		case item.kind != kindRecord:
			r.read(item, nil)
		case r.isPresent(item):
			if r.enter(len(item.parts.nodes)) {
				r.readRecord(item)
			}
			r.depth--
		}
	}
}

// readRecord reads the fields of a record, into a new row if the record belongs to a section.
func (r *reader) readRecord(n *node) {
	var row []value.Value
	if n.section >= 0 {
		var ok bool
		row, ok = r.record.addRow(n.section)
		if !ok {
			r.fail(errTooManyRows)
			return
		}
	}
	r.readRuns(n.parts.runs, row)
}

// readFields reads some fields of a record one by one, for which it needs no layout.
//
// Most fields of a message are nullable numbers that nobody wants, so this loop skips those without a call.
// Anything that is unusual, or near the end of the data, is left to read.
func (r *reader) readFields(fields []node, row []value.Value) {
	// These are local so that the loop can keep them in registers.
	data, pos := r.data, r.pos
	for i := range fields {
		f := &fields[i]
		next := pos // where the value begins, after any tag
		if f.optional && pos < len(data) {
			next++
			if data[pos] == f.nullTag {
				pos = next
				continue
			}
			if data[pos]&^secondBranchTag != 0 {
				next = len(data) // the tag is corrupt, so rule out the fast path and let read report it
			}
		}
		if f.action == skipFixed && f.size < len(data)-next {
			pos = next + f.size
			continue
		}
		r.pos = pos
		r.read(f, row)
		pos = r.pos
	}
	r.pos = pos
}
