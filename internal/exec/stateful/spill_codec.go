package stateful

import (
	"bytes"
	"encoding/gob"
)

// diskEntry is what is stored for one key or one timer that has spilled. Its field names are stored format.
type diskEntry[V any] struct {
	// LongKey is the key, if that is too long to be the key on disk.
	LongKey string
	Value   V
}

// entryEncoder encodes entries that can be decoded one at a time, and in any order.
//
// gob describes a type only before its first value, and describing it for each entry would take many times as long as the entry.
// So the encoder begins with an empty entry, and keeps that beginning of the stream as types.
type entryEncoder[V any] struct {
	types   []byte
	buffer  bytes.Buffer
	encoder *gob.Encoder
}

func newEntryEncoder[V any]() *entryEncoder[V] {
	e := &entryEncoder[V]{}
	e.encoder = gob.NewEncoder(&e.buffer)
	e.types = bytes.Clone(e.encode(diskEntry[V]{}))
	return e
}

// encode returns bytes that are valid until the next call.
func (e *entryEncoder[V]) encode(entry diskEntry[V]) []byte {
	e.buffer.Reset()
	if err := e.encoder.Encode(&entry); err != nil {
		panic(err) // only a type that gob cannot encode gets here, which is a bug
	}
	return e.buffer.Bytes()
}

// entryDecoder decodes the entries of one entryEncoder, which may have been in another release.
type entryDecoder[V any] struct {
	reader  bytes.Reader
	decoder *gob.Decoder
}

func newEntryDecoder[V any](types []byte) *entryDecoder[V] {
	d := &entryDecoder[V]{}
	d.decoder = gob.NewDecoder(&d.reader)
	d.decode(types)
	return d
}

// decode stops the job if the entry is damaged. The result shares no memory with data.
func (d *entryDecoder[V]) decode(data []byte) diskEntry[V] {
	var entry diskEntry[V]
	d.reader.Reset(data)
	if err := d.decoder.Decode(&entry); err != nil {
		panic(unreadable(err))
	}
	return entry
}

func unreadable(err error) stopError { return stopf("its stored state cannot be read: %w", err) }

// entryCodec encodes entries, and decodes them again.
type entryCodec[V any] struct {
	*entryEncoder[V]
	*entryDecoder[V]
}

func newEntryCodec[V any]() entryCodec[V] {
	encoder := newEntryEncoder[V]()
	return entryCodec[V]{encoder, newEntryDecoder[V](encoder.types)}
}
