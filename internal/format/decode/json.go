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
	// root is for the top-level objects. rest is for what follows an envelope in one.
	root, rest *jsonObject
	envelope   string

	// copied is the whole of a short message as a string, once a text has been taken from it.
	copied string
	// These are about the current record. err is the first reason why it is unreadable, other than its syntax.
	err         error
	sawEnvelope bool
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
		r.sawEnvelope = false
		return r.readRoot(i, depth)
	}
	end := r.skipValue(i, depth)
	if end != invalid {
		found, _ := respell(r.data[i:end], true)
		r.err = fmt.Errorf("expected a JSON object, found %.40s", found)
	}
	return end
}

// readRoot begins the record anew, with an object.
func (r *jsonReader) readRoot(i, depth int) int {
	r.err = nil
	r.record.reset()
	row, _ := r.record.addRow(r.root.at.section)
	return r.readObject(i, depth, r.root, row)
}

// readRecords reads the records at one position of the shape: an object, or an array of objects. Any other value is ignored.
func (r *jsonReader) readRecords(i, depth int, o *jsonObject) int {
	switch byteAt(r.data, i) {
	case '[':
		return r.forEachItem(i, ']', depth, func(i int) int { return r.readRecords(i, depth+1, o) })
	case '{':
		if o.at.section < 0 {
			return r.readObject(i, depth, o, nil)
		}
		if row, ok := r.record.addRow(o.at.section); ok {
			return r.readObject(i, depth, o, row)
		}
		r.fail(errTooManyRows)
	}
	return r.skipValue(i, depth)
}

// readObject reads an object's wanted fields into row. It has its own loop, since a call for each key would show.
func (r *jsonReader) readObject(i, depth int, o *jsonObject, row []value.Value) int {
	if depth == MaxDepth {
		return invalid
	}
	depth++
	o.visit++
	data := r.data
	i = r.skipSpace(i + 1)
	if byteAt(data, i) == '}' {
		return i + 1
	}
	for key := &o.start; ; {
		if expected := key.next; expected != nil && hasAt(data, i, expected.text) {
			key = expected
			i += len(key.text)
		} else if key, i = r.readKey(i, o, key); key == nil {
			return invalid
		}
		i = r.skipSpace(i)

		// Of repeated keys, the first counts for a member or an envelope. Otherwise the last counts that is not null.
		isRepeated := false
		if key.seen != nil {
			isRepeated = *key.seen == o.visit
			*key.seen = o.visit
		}
		isEnvelope := false
		if key.isEnvelope {
			isEnvelope = !r.sawEnvelope && byteAt(data, i) == '{'
			r.sawEnvelope = true
		}
		switch {
		case hasAt(data, i, "null"):
			i += len("null")
		case isEnvelope:
			i = r.readRoot(i, depth)
			o, key = r.rest, &r.rest.start
		case key.field != nil && !isRepeated:
			i = r.readField(i, depth, key, row)
		case key.field == nil && key.child != nil:
			i = r.readRecords(i, depth, key.child)
		default:
			i = r.skipValue(i, depth)
		}

		i = r.skipSpace(i)
		switch byteAt(data, i) {
		case ',':
			i = r.skipSpace(i + 1)
		case '}':
			return i + 1
		default:
			return invalid
		}
	}
}

func (r *jsonReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}
