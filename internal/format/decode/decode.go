// Package decode reads the wanted fields of Avro, JSON and CSV messages, and skips the rest.
//
// The caller describes the fields that it wants in a [Shape], and gets a [Slot] for each. A [Decoder] for that shape
// then turns each record of a message into a [Record], which holds the values by slot:
//
//	shape := decode.NewShape()
//	price := shape.Want("order", "price", value.Double)
//	err := decode.New(shape, opts).Decode(ctx, message, func(_ int, r *decode.Record) error {
//		for row := range r.Rows(price.Section) {
//			fmt.Println(r.Value(price, row))
//		}
//		return nil
//	})
//
// An Avro message may be a container, which carries its schema. It may also be one record that names its schema,
// by a registry's id or by a fingerprint. A JSON message is an object, or an array of objects.
//
// Every message passes through the Avro or the JSON reader, so they are the hottest code in skysieve.
// Measure any change to their inner loops.
package decode

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/avro"

	"github.com/skysieve/skysieve/internal/data/catalog"
)

// Limits on one message. Real alerts are far below them.
const (
	// MaxBytes bounds a message, and also each block of a container once it is decompressed.
	MaxBytes = 64 << 20
	// MaxRows bounds the records in one array, such as the points of a light curve.
	MaxRows = 100_000
	// MaxDepth bounds nesting.
	MaxDepth = 100
)

var (
	errEmpty       = errors.New("the message is empty")
	errTooLarge    = fmt.Errorf("the message is over the limit of %d MiB", MaxBytes>>20)
	errTooManyRows = fmt.Errorf("an array holds more than %d records", MaxRows)
	errTooDeep     = fmt.Errorf("values are nested more than %d deep", MaxDepth)
)

// Schemas finds the Avro schemas that messages name but do not carry.
// An error means that the message cannot be read, unless ctx is done.
type Schemas interface {
	ByID(ctx context.Context, id uint32) (*avro.Schema, error)
	ByFingerprint(fingerprint uint64) (*avro.Schema, error)
}

// Options configure a Decoder.
type Options struct {
	// Format is the format that messages must have. With AnyFormat, each message is Avro or JSON as its first bytes say.
	Format catalog.Format
	// Envelope names a member under which a JSON object may hold the real record.
	Envelope string
	Schemas  Schemas
	// Layout is used only by DecodeCSV.
	Layout Layout
}

// Decoder reads the fields of one shape from messages. It is not safe for concurrent use.
type Decoder struct {
	opts  Options
	shape *Shape
	json  *jsonReader // nil until the first JSON message
	// record is reused for every record.
	record *Record
	avro   avroState
	csv    csvState
}

// New returns a decoder. The shape must not be changed afterwards.
func New(shape *Shape, opts Options) *Decoder {
	return &Decoder{opts: opts, shape: shape, record: shape.newRecord()}
}

// Blank returns a record in which every field is NULL. It is valid until the next message is decoded.
func (d *Decoder) Blank() *Record {
	d.record.reset()
	d.record.addRow(0)
	return d.record
}

// Sink receives a record and its index in the message. The record is valid only during the call.
// An error marks that record as unreadable, and decoding goes on.
type Sink func(index int, r *Record) error

// Decode calls sink for each readable record of an Avro or JSON message. The error says why any others are unreadable.
func (d *Decoder) Decode(ctx context.Context, message []byte, sink Sink) error {
	format := Sniff(message)
	switch {
	case len(message) == 0:
		return errEmpty
	case len(message) > MaxBytes:
		return errTooLarge
	case format == catalog.AnyFormat && d.opts.Format != catalog.JSON:
		return fmt.Errorf("neither Avro (a container, or a record framed with its schema's id) nor a JSON object: it begins %q",
			message[:min(len(message), 16)])
	case format != d.opts.Format && format != catalog.AnyFormat && d.opts.Format != catalog.AnyFormat:
		return fmt.Errorf("the message looks like %s, but the stream's value_format is %s", format, d.opts.Format)
	}
	out := &collector{sink: sink}
	if format == catalog.Avro {
		return out.finish(d.decodeAvro(ctx, message, out))
	}
	return out.finish(d.decodeJSON(message, out))
}

// An Avro message begins with one of these. A framed record is in Confluent's wire format, with the id of its schema.
// A record in Avro's single-object encoding has the fingerprint of its schema instead.
var (
	containerMagic    = []byte("Obj\x01")
	framedMagic       = []byte{0}
	singleObjectMagic = []byte{0xc3, 0x01}
)

// Sniff tells a message's format from its first bytes. It returns AnyFormat if they fit none.
func Sniff(head []byte) catalog.Format {
	if byteAt(head, 0) == '{' {
		return catalog.JSON
	}
	if IsContainer(head) || bytes.HasPrefix(head, framedMagic) || bytes.HasPrefix(head, singleObjectMagic) {
		return catalog.Avro
	}
	text := trimPadding(head)
	if len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		return catalog.JSON
	}
	return catalog.AnyFormat
}
