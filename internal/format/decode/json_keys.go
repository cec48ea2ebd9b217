package decode

import (
	"slices"
	"strings"
	"unicode/utf8"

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
	// visit numbers the objects that have been read here. seen has, for each of members, the last that had its key.
	visit int
	seen  []int
}

// jsonKey is one spelling of a key, and what to do with its values. With neither a field nor a child, they are skipped.
type jsonKey struct {
	// text is the key as the message has it, from its first quote to its colon. name is what that means.
	text, name string
	next       *jsonKey

	field *field
	// typ is the field's type, or Any if all its values need [field.convert].
	typ value.Type
	// child reads the records, or the members of a ROW, that the value holds.
	child *jsonObject
	// seen is set for a member. It points into the seen of its object.
	seen       *int
	isEnvelope bool
}

func newJSONObject(at *pathNode, members []*member) *jsonObject {
	return &jsonObject{
		at: at, members: members, seen: make([]int, len(members)),
		keys: map[string]*jsonKey{}, children: map[any]*jsonObject{},
	}
}

// readKey reads a key other than the one that was expected, and expects it after the previous key from now on.
func (r *jsonReader) readKey(i int, o *jsonObject, previous *jsonKey) (_ *jsonKey, end int) {
	quoted, _ := skipString(r.data, i)
	end = r.skipColon(quoted)
	if end == invalid {
		return nil, invalid
	}
	key := o.keys[string(r.data[i:end])]
	if key == nil {
		key = o.newKey(string(r.data[i:end]))
		key.isEnvelope = o == r.root && r.envelope != "" && key.name == r.envelope
		if len(o.keys) == maxKnownKeys || len(key.text) > maxKnownKeyBytes {
			return key, end
		}
		o.keys[key.text] = key
	}
	// A key with a space before its colon is never expected, or the scanner would not count that space.
	if end == quoted+1 {
		previous.next = key
	}
	return key, end
}

// newKey finds what the shape wants of a key.
func (o *jsonObject) newKey(text string) *jsonKey {
	key := &jsonKey{text: text, name: gjson.Parse(text).Str}
	var f *field
	if o.at == nil {
		i := slices.IndexFunc(o.members, func(m *member) bool { return strings.EqualFold(m.name, key.name) })
		if i < 0 {
			return key
		}
		f, key.seen = &o.members[i].field, &o.seen[i]
	} else {
		name := strings.ToLower(key.name)
		f = o.at.fields[name]
		if child := o.at.children[name]; f == nil && child != nil {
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

// appendLower appends s in lower case to dst, which must be empty. For an ASCII name that fits in dst, it does not allocate.
func appendLower(dst []byte, s string) []byte {
	for i := range len(s) {
		c := s[i]
		if c >= utf8.RuneSelf {
			return append(dst[:0], strings.ToLower(s)...)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
