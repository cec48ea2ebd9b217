// Package batcher decodes a stream's messages into batches of typed columns.
//
// A [Batcher] is made for the columns that some queries need, and keeps no others. [Batcher.Add] decodes one message,
// which may hold many alerts, and appends each alert's rows to the stream's tables. When the batch reaches its limits,
// Add calls the caller back, to run the queries over the batch and reset it.
//
// There are two kinds of stream. A survey's stream has a catalog.Identity, which names the columns that hold an alert's id,
// object, position and time. A declared stream comes from a user's CREATE STREAM or CREATE TABLE, which may ask for columns
// from the message's key, for columns that must be set, and for an event time.
//
// The functions here take internal types, so other programs reach this package through worker.Run.
package batcher

import (
	"context"
	"fmt"
	"maps"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/format/changelog"
	"github.com/skysieve/skysieve/internal/format/decode"
)

const (
	// maxKeyBytes bounds an alert's key, which is published with each of its results.
	maxKeyBytes = 4096
	// maxRows cuts a batch whose messages, once decompressed, hold far more than their size suggests.
	maxRows = 50_000
)

// Batcher fills one batch after another. It is not safe for concurrent use.
type Batcher struct {
	stream    *catalog.Stream
	limits    batch.Limits
	decoder   *decode.Decoder
	loaders   []*loader       // one for each of the stream's tables
	completer *completer      // nil for a survey's stream
	rowLoader *rowLoader      // the same
	top       *topLoader      // the same
	identity  identityColumns // set for a survey's stream

	changelog *changelog.Reader // nil unless the format is a changelog
	raw       boundColumn       // set if the format is raw

	batch *batch.Batch
	bytes int // of the messages in the batch
	rows  int // in all the batch's tables

	call addCall
	// sink and add are methods that are bound once, since closures would be allocated for each message.
	sink decode.Sink
	add  addFunc
}

// addCall is the state of the current call of Add.
type addCall struct {
	ctx    context.Context
	first  batch.Alert // as far as the message gives it
	cut    func() error
	cutErr error
}

// New returns a batcher that decodes and keeps only the needed columns of a stream.
func New(stream *catalog.Stream, needs catalog.Needs, schemas decode.Schemas, limits batch.Limits) *Batcher {
	needs = withIdentityColumns(stream, needs)
	b := &Batcher{stream: stream, limits: limits, batch: batch.New(stream, needs)}
	b.sink, b.add = b.addDecoded, b.addRecord
	shape := decode.NewShape()
	for i, table := range stream.Tables {
		b.loaders = append(b.loaders, newLoader(shape, table, b.batch.Tables[i], needs.Table(i)))
	}
	for path, reason := range stream.Refused {
		parent, name := splitPath(path)
		shape.Refuse(parent, name, reason)
	}
	if stream.Identity == nil {
		b.completer = newCompleter(stream, shape, b.loaders[0], schemas)
		b.rowLoader = newRowLoader(stream, shape, b.loaders[0])
		b.top = newTopLoader(shape, b.loaders[0], needs)
	} else {
		b.identity = newIdentityColumns(stream)
	}
	format := stream.Format
	if format == catalog.Raw {
		b.raw = rawColumn(stream, shape)
	}
	if format.IsChangelog() {
		b.changelog = changelog.NewReader(stream)
		format = catalog.JSON // that of the rows in its messages
	}
	b.decoder = decode.New(shape, decode.Options{
		Format:   format,
		Envelope: stream.Envelope,
		Schemas:  schemas,
		Layout:   csvLayout(stream),
	})
	return b
}

// withIdentityColumns returns a copy of needs with what the batcher itself reads: the first table's rows, and the identity.
func withIdentityColumns(stream *catalog.Stream, needs catalog.Needs) catalog.Needs {
	all := catalog.Needs{}
	maps.Copy(all, needs)
	all.Add(stream, catalog.Ref{Column: catalog.RowsOnly})
	id := stream.Identity
	if id == nil {
		return all
	}
	for _, name := range append([]string{id.Alert, id.Time, id.RA, id.Dec}, id.Object...) {
		if name != "" {
			all.Add(stream, catalog.Ref{Column: stream.Tables[0].Column(name)})
		}
	}
	return all
}

// csvLayout returns the columns of a stream's CSV records. It has none for a stream in another format.
func csvLayout(stream *catalog.Stream) decode.Layout {
	layout := decode.Layout{Delimiter: stream.Delimiter}
	if stream.Format != catalog.CSV {
		return layout
	}
	for _, c := range stream.Tables[0].Columns {
		if !c.Carried() {
			continue
		}
		layout.Columns = append(layout.Columns, c.Name)
		if !c.InKey {
			layout.Unkeyed = append(layout.Unkeyed, c.Name)
		}
	}
	return layout
}

// Add appends a message's alerts to the batch. Whenever the batch is full, it calls cut, which must call Reset.
// That may happen in the middle of a message, so one that holds a million alerts needs no more memory than any other.
// The batch keeps none of the message's bytes.
//
// unreadable says why some or all of the message could not be read. The batch is still good after that.
// err is the error from cut, or that of ctx if it ended while Add was waiting for a schema.
func (b *Batcher) Add(ctx context.Context, m batch.Message, cut func() error) (unreadable, err error) {
	b.bytes += m.Size()
	if m.Rows != nil {
		return b.addRows(ctx, m, cut)
	}
	// In a changelog, a message with a key and no value deletes the row of that key.
	isTombstone := m.Value == nil && len(m.Key) > 0 && b.stream.Key != nil && b.changelog == nil
	call := &b.call
	call.ctx, call.cut, call.cutErr = ctx, cut, nil
	call.first = batch.Alert{Origin: m.Origin, Key: string(m.Key), Clock: m.Time, Deleted: isTombstone}

	switch {
	case m.Err != nil:
		unreadable = m.Err
	case m.Stored != nil:
		b.addStored(m)
		if b.isFull() {
			call.cutErr = cut()
		}
	case isTombstone:
		unreadable = b.addDecoded(0, b.decoder.Blank())
	case b.changelog != nil:
		unreadable = b.addChanges(ctx, m.Value, call.first, b.add)
	case b.stream.Format == catalog.Raw:
		unreadable = b.addRaw(m.Value, call.first, b.add)
	case b.stream.Format == catalog.CSV:
		unreadable = b.decoder.DecodeCSV(m.Value, m.Heading, len(m.Key) > 0, b.sink)
	default:
		unreadable = b.decoder.Decode(ctx, m.Value, b.sink)
	}

	switch {
	case call.cutErr != nil:
		return unreadable, call.cutErr
	case unreadable != nil:
		// If ctx has ended, the message may be good, and only its schema missing.
		return unreadable, ctx.Err()
	case b.bytes >= b.limits.Bytes:
		return nil, cut()
	}
	return nil, nil
}

// addDecoded adds the record that has the given index in the current message.
func (b *Batcher) addDecoded(index int, r *decode.Record) error {
	b.call.first.Index = index
	return b.addRecord(b.call.first, r)
}

// addRecord adds one alert of the current message, and cuts the batch if that fills it.
func (b *Batcher) addRecord(alert batch.Alert, r *decode.Record) error {
	if b.call.cutErr != nil {
		return nil // skip the rest of the message
	}
	refusal := b.addAlert(b.call.ctx, &alert, r)
	if b.isFull() {
		b.call.cutErr = b.call.cut()
	}
	return refusal
}

// isFull reports whether the batch has as many alerts or rows as it may.
func (b *Batcher) isFull() bool { return len(b.batch.Alerts) >= b.limits.Alerts || b.rows >= maxRows }

// addAlert appends one decoded record to the batch. If it returns an error, it has appended nothing.
func (b *Batcher) addAlert(ctx context.Context, alert *batch.Alert, r *decode.Record) error {
	if b.completer != nil {
		if err := b.completer.complete(ctx, alert, r); err != nil {
			return err
		}
	}
	loaders := b.loaders
	if b.top != nil {
		loaders = loaders[1:]
	}
	for _, l := range loaders {
		l.selectRows(r)
	}
	if err := b.identify(alert, r); err != nil {
		return err
	}
	if len(alert.Key) > maxKeyBytes {
		return fmt.Errorf("the key or object id is over the limit of %d bytes", maxKeyBytes)
	}
	if b.top != nil {
		b.top.load(r)
		b.rows++
	}
	for _, l := range loaders {
		if l.def.Requires != "" && len(l.selected) > 0 && !b.newAlertHasValue(l.def.Requires) {
			l.selected = l.selected[:0]
		}
		l.load(r)
		b.rows += len(l.selected)
	}
	b.batch.Alerts = append(b.batch.Alerts, *alert)
	return nil
}

// newAlertHasValue reports whether the alert that is being added has a value other than NULL in a "table.column".
// That table must have been loaded already.
func (b *Batcher) newAlertHasValue(column string) bool {
	values := b.batch.Carried(len(b.batch.Alerts), column)
	for i := range values.Len() {
		if !values.At(i).IsNull() {
			return true
		}
	}
	return false
}

// Batch returns the batch so far. It is valid until Reset.
func (b *Batcher) Batch() *batch.Batch { return b.batch }

// Reset starts the next batch.
func (b *Batcher) Reset() {
	b.batch.Reset()
	b.bytes = 0
	b.rows = 0
}
