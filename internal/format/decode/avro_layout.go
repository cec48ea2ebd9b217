package decode

import (
	"encoding/binary"
	"math"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Avro has no offsets: where a field begins depends on every null, varint and string before it. Reading field by field is
// therefore one long chain of loads and branches, even for the fields that nobody wants.
//
// But the records of a light curve are much alike. The same fields are null, and ids and names have the same lengths.
// So a reader remembers the last few layouts of each run of fields. It checks a layout eight bytes at a time, and then finds each
// wanted field at a known offset. The check covers every bit that reading field by field would branch on. So the values and
// the errors never depend on which layouts are known.

// maxLayoutBytes bounds the bytes of a run that has a layout. It is a power of two.
const maxLayoutBytes = 512

// window is the data from the start of a run. Its fixed size spares the checks of bounds.
type window [maxLayoutBytes + 32]byte

// from returns the bytes at an offset that is below maxLayoutBytes.
func (w *window) from(at uint16) []byte { return w[at%maxLayoutBytes:][:16] }

// layout is one way in which a run's fields may lie in the data.
type layout struct {
	size  int
	picks []pick
	// sample is data that has the layout. mask marks the bits that any such data shares with it:
	// the tags of unions, the lengths of strings, and the bits that continue varints.
	sample, mask window
}

// pick is where a kept value is.
type pick struct {
	// kind is the value's kind if its bytes can be taken as they are. Otherwise it is kindNull, and the reader converts the value.
	kind     kind
	at, size uint16
	slot     int
	node     *node
}

// readPicks reads a run whose layout is known.
func (r *reader) readPicks(l *layout, w *window, row []value.Value) {
	start := r.pos
	for i := range l.picks {
		p := &l.picks[i]
		b := w.from(p.at)
		switch p.kind {
		case kindFloat:
			row[p.slot] = value.Real(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
		case kindDouble:
			row[p.slot] = value.Real(math.Float64frombits(word(b)))
		case kindBoolean:
			row[p.slot] = value.Int(int64(min(b[0], 1)))
		case kindLong:
			row[p.slot] = value.Int(varintOfSize(b, p.size))
		case kindString:
			row[p.slot] = value.String(string(w[p.at:][:p.size]))
		default:
			r.pos = start + int(p.at)
			r.keep(p.node, row)
			if r.err != nil {
				return
			}
		}
	}
	r.pos = start + l.size
}

// varintOfSize decodes a zigzag varint of a known size, without a loop. b must have ten bytes or more.
func varintOfSize(b []byte, size uint16) int64 {
	x := word(b) & (1<<(8*size) - 1)
	// Each step closes the gaps between neighbouring groups of bits.
	x = x&0x007f007f007f007f | x&0x7f007f007f007f00>>1
	x = x&0x00003fff00003fff | x&0x3fff00003fff0000>>2
	x = x&0x000000000fffffff | x&0x0fffffff00000000>>4
	if size > 8 {
		x |= uint64(b[8]&0x7f) << 56
	}
	if size > 9 {
		x |= uint64(b[9]) << 63
	}
	return int64(x>>1) ^ -int64(x&1)
}

// fits reports whether the data has this layout.
func (l *layout) fits(w *window) bool {
	for at := 0; at < l.size; at += 32 {
		i := uint(at) % maxLayoutBytes
		data, sample, mask := w[i:][:32], l.sample[i:][:32], l.mask[i:][:32]
		differences := (word(data)^word(sample))&word(mask) |
			(word(data[8:])^word(sample[8:]))&word(mask[8:]) |
			(word(data[16:])^word(sample[16:]))&word(mask[16:]) |
			(word(data[24:])^word(sample[24:]))&word(mask[24:])
		if differences != 0 {
			return false
		}
	}
	return true
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// learn makes l the layout that some fields have in w. It reports false if they are corrupt, or too long.
func (l *layout) learn(fields []node, w *window) bool {
	l.picks, l.sample, l.mask = l.picks[:0], *w, window{}
	r := reader{data: w[:maxLayoutBytes]}
	for i := range fields {
		f := &fields[i]
		start := r.pos
		isPresent := r.isPresent(f)
		l.require(start, r.pos, 0xff)
		if isPresent {
			l.learnValue(f, &r)
		}
		if r.err != nil {
			return false
		}
	}
	l.size = r.pos
	return true
}

// learnValue adds the value that r is at, and moves past it.
func (l *layout) learnValue(f *node, r *reader) {
	start := r.pos
	content := start
	switch f.kind {
	case kindLong, kindEnum:
		r.long()
		l.require(start, r.pos, 0x80)
		l.require(start+binary.MaxVarintLen64-1, r.pos, 0xfe) // more than one bit in a tenth byte is an overflow
	case kindString, kindBytes:
		size := r.long()
		content = r.pos
		l.require(start, content, 0xff)
		r.take(size)
	default:
		r.take(int64(f.size))
	}
	switch {
	case f.action != keep:
	case f.exact:
		l.picks = append(l.picks, pick{kind: f.kind, at: uint16(content), size: uint16(r.pos - content), slot: f.field.slot, node: f})
	default:
		l.picks = append(l.picks, pick{at: uint16(start), node: f})
	}
}

// require marks some bits in each byte from start to just before end.
func (l *layout) require(start, end int, bits byte) {
	for at := start; at < end; at++ {
		l.mask[at] = bits
	}
}
