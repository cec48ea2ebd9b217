package decode

import (
	"fmt"

	"github.com/skysieve/skysieve/internal/data/value"
)

// jsonReader reads a message in one pass. That checks its syntax and the types of its fields, and fills the record.
// Like the scanner's, its methods take the position of a value and how deeply it is nested, and return the position after it.
type jsonReader struct {
	scanner
	record *Record
	// root is for the top-level objects. rest is for the keys that follow an envelope in one, and afterEnvelope stands before those.
	root, rest    *jsonObject
	afterEnvelope jsonKey
	envelope      string

	// copied is the whole of a short message as a string, once a text has been taken from it.
	copied string
	// err is the first reason why the current record is unreadable, other than its syntax.
	err error
}

func newJSONReader(shape *Shape, record *Record, envelope string) *jsonReader {
	return &jsonReader{record: record, root: newJSONObject(shape.root, nil), rest: newJSONObject(nil, nil), envelope: envelope}
}

// decodeJSON reads an object, or an array of them. A message that is not JSON gives no record at all.
func (d *Decoder) decodeJSON(message []byte, out *collector) error {
	if d.json == nil {
		d.json = newJSONReader(d.shape, d.record, d.opts.Envelope)
	}
	r := d.json
	r.data = trimPadding(message)
	defer r.forget()
	if byteAt(r.data, 0) != '[' {
		if !r.endsAt(r.readTop(0, 0)) {
			return explainSyntax(r.data)
		}
		out.add(r.record, r.err)
		return nil
	}
	if !r.endsAt(r.skipValue(0, 0)) {
		return explainSyntax(r.data)
	}
	r.forEachItem(0, ']', 0, func(i int) int {
		end := r.readTop(i, 1)
		out.add(r.record, r.err)
		return end
	})
	return nil
}

// forget lets the garbage collector free the message.
func (r *jsonReader) forget() { r.data, r.copied = nil, "" }

// readTop reads a top-level value into the record.
func (r *jsonReader) readTop(i, depth int) int {
	if byteAt(r.data, i) == '{' {
		return r.readRoot(i, depth, 0)
	}
	end := r.skipValue(i, depth)
	if end != invalid {
		found, _ := respell(r.data[i:end], true)
		r.err = fmt.Errorf("expected a JSON object, found %.40s", found)
	}
	return end
}

// readRoot begins the record anew, with an object.
func (r *jsonReader) readRoot(i, depth int, seen uint64) int {
	r.err = nil
	r.record.reset()
	row, _ := r.record.addRow(r.root.at.section)
	return r.readObject(i, depth, r.root, row, seen)
}

// readRecords reads the records at one position of the shape: an object, or an array of objects. Any other value is ignored.
func (r *jsonReader) readRecords(i, depth int, o *jsonObject) int {
	switch byteAt(r.data, i) {
	case '[':
		return r.forEachItem(i, ']', depth, func(i int) int { return r.readRecords(i, depth+1, o) })
	case '{':
		if o.at.section < 0 {
			return r.readObject(i, depth, o, nil, 0)
		}
		if row, ok := r.record.addRow(o.at.section); ok {
			return r.readObject(i, depth, o, row, 0)
		}
		r.fail(errTooManyRows)
	}
	return r.skipValue(i, depth)
}

// readObject reads an object's wanted fields into row. seen has the bits of the keys that have counted once already.
func (r *jsonReader) readObject(i, depth int, o *jsonObject, row []value.Value, seen uint64) int {
	if depth == MaxDepth {
		return invalid
	}
	depth++
	data := r.data
	for key := &o.start; ; {
		expected := key.next
		isExpected := false
		switch {
		case byteAt(data, i) == '}':
			return i + 1
		case expected == nil:
		case len(expected.text) <= headBytes && i+headBytes <= len(data):
			isExpected = expected.headDiffers((*[headBytes]byte)(data[i:i+headBytes])) == 0
		default:
			isExpected = hasAt(data, i, expected.text)
		}
		if isExpected {
			key = expected
			r.spaces += key.spaces
			i = r.skipSpace(i + len(key.text))
		} else if key, i = r.readKey(i, o, key); key == nil {
			return i
		}

		isRepeated := seen&key.once != 0
		seen |= key.once
		switch {
		case hasAt(data, i, "null"):
			i += len("null")
		case key.isEnvelope && !isRepeated && byteAt(data, i) == '{':
			i = r.readRoot(i, depth, envelopeBit)
			o, key = r.rest, &r.afterEnvelope
		case key.field != nil && (!isRepeated || !key.isMember):
			i = r.readField(i, depth, key, row)
		case key.field == nil && key.child != nil:
			i = r.readRecords(i, depth, key.child)
		default:
			i = r.skipValue(i, depth)
		}
	}
}

func (r *jsonReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}
