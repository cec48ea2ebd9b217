package decode

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/value"
)

// These bound what is remembered of the keys at one position in the messages. Other keys are looked up each time.
const (
	maxKnownKeys     = 1000
	maxKnownKeyBytes = 100
)

// jsonObject is what a reader has learnt about the objects at one position in the messages.
//
// A producer writes its keys in the same order each time. So each key remembers which came after it last, and the reader
// first tries that one. If it is right, one comparison has checked the key's syntax and found its field.
type jsonObject struct {
	// at is the position in the shape. It is nil within a ROW, whose wanted fields are members.
	at      *pathNode
	members []*member

	start    jsonKey             // stands before the first key
	keys     map[string]*jsonKey // by their text
	children map[any]*jsonObject // by their pathNode, or by the field of their ROW
}

// jsonKey is one spelling of a key, and what to do with its values. With neither a field nor a child, they are skipped.
type jsonKey struct {
	// text is all that the message has from the end of one value, or from the opening brace, to the next value.
	// So it has the comma and the colon, and spaces bytes of white space. name is the key itself.
	text, name string
	spaces     int
	// head has the first bytes of text as words, and mask has the bits of those words that text fills.
	head, mask [3]uint64
	next       *jsonKey

	field *field
	// typ is the field's type, or Any if all its values need [field.convert].
	typ value.Type
	// child reads the records, or the members of a ROW, that the value holds.
	child *jsonObject
	// once is set if only the first such key of an object counts, as for a member or an envelope. It is one bit, which all spellings share.
	once                 uint64
	isMember, isEnvelope bool
}

// envelopeBit is the once of an envelope.
const envelopeBit = 1

// headBytes is the size of a key's head.
const headBytes = 24

func newJSONObject(at *pathNode, members []*member) *jsonObject {
	return &jsonObject{at: at, members: members, keys: map[string]*jsonKey{}, children: map[any]*jsonObject{}}
}

// setText sets the key's text, head and mask.
func (k *jsonKey) setText(text string) {
	k.text = text
	for i := range min(len(text), headBytes) {
		k.head[i/8] |= uint64(text[i]) << (i % 8 * 8)
		k.mask[i/8] |= 0xff << (i % 8 * 8)
	}
}

// headDiffers returns zero if data begins with the key's head.
func (k *jsonKey) headDiffers(data *[headBytes]byte) uint64 {
	return (binary.LittleEndian.Uint64(data[:])&k.mask[0] ^ k.head[0]) |
		(binary.LittleEndian.Uint64(data[8:])&k.mask[1] ^ k.head[1]) |
		(binary.LittleEndian.Uint64(data[16:])&k.mask[2] ^ k.head[2])
}

// readKey reads up to the next value of an object, and from now on expects that key after the previous one.
// If the object ends there, or is invalid, it returns no key.
func (r *jsonReader) readKey(i int, o *jsonObject, previous *jsonKey) (_ *jsonKey, end int) {
	spaces := r.spaces
	open := r.skipSpace(i)
	switch c := byteAt(r.data, open); {
	case previous == &o.start:
		if open = r.skipSpace(open + 1); byteAt(r.data, open) == '}' {
			return nil, open + 1
		}
	case c == ',':
		open = r.skipSpace(open + 1)
	case c == '}':
		return nil, open + 1
	default:
		return nil, invalid
	}
	closed, _ := skipString(r.data, open)
	end = r.skipSpace(r.skipColon(closed))
	if end == invalid {
		return nil, invalid
	}
	key := o.keys[string(r.data[i:end])]
	if key == nil {
		key = o.newKey(gjson.ParseBytes(r.data[open:closed]).Str)
		key.setText(string(r.data[i:end]))
		key.spaces = r.spaces - spaces
		if o == r.root && r.envelope != "" && key.name == r.envelope {
			key.isEnvelope, key.once = true, envelopeBit
		}
		if len(o.keys) == maxKnownKeys || len(key.text) > maxKnownKeyBytes {
			return key, end
		}
		o.keys[key.text] = key
	}
	previous.next = key
	return key, end
}

// newKey finds what the shape wants of a key.
func (o *jsonObject) newKey(name string) *jsonKey {
	key := &jsonKey{name: name}
	var f *field
	if o.at == nil {
		i := slices.IndexFunc(o.members, func(m *member) bool { return strings.EqualFold(m.name, name) })
		if i < 0 || i >= 64 { // there is no bit for any further member, so it stays NULL
			return key
		}
		f, key.once, key.isMember = &o.members[i].field, 1<<i, true
	} else {
		lower := strings.ToLower(name)
		f = o.at.fields[lower]
		if child := o.at.children[lower]; f == nil && child != nil {
			key.child = o.child(child, child, nil)
		}
	}
	if f == nil || f.slot < 0 && f.members == nil && f.takesAnything() {
		return key
	}
	key.field = f
	if f.refusal == "" {
		key.typ = f.typ
	}
	if f.members != nil {
		key.child = o.child(f, nil, f.members)
	}
	return key
}

// child returns the objects at a position below this one. All spellings of its key share them.
func (o *jsonObject) child(id any, at *pathNode, members []*member) *jsonObject {
	if o.children[id] == nil {
		o.children[id] = newJSONObject(at, members)
	}
	return o.children[id]
}

// takesAnything reports whether no value of the field can make a record unreadable.
func (f *field) takesAnything() bool {
	return f.lenient || f.refusal == "" && (f.typ == value.Text || f.typ == value.JSON || f.typ == value.Bytes || f.typ == value.Any)
}
