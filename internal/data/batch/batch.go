// Package batch holds a batch of alerts in memory, as typed columns.
//
// The batcher decodes each [Message] into a [Batch], which has an [Alert] for each alert and a [Table] of rows for each of
// the stream's tables. The pruner and the SQL runner read the batch, and the runner gives an [Answer] for each query.
// Computed columns, and rows that are looked up in reference data, are filled in for an alert only when they are first read.
//
// The package also has the types that say where alerts were read: [Origin], [Partition] and [Ranges].
package batch

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/cputime"
	"github.com/skysieve/skysieve/internal/data/value"
)

// Limits are the sizes at which a batch is full.
type Limits struct {
	Alerts int
	Bytes  int // of the undecoded messages
}

// Batch is some alerts of one stream. It is not safe for concurrent use, even for reading, since a read may compute values.
type Batch struct {
	Alerts []Alert
	Tables []*Table // in the order of the stream's tables; see also ShowCalled
	// Reference is the reference data in which the stream's tables look alerts up.
	Reference any
	// CPU measures the work that is done on the batch.
	CPU cputime.Clock
	// Uncharged is the running total of the processor time spent in costly features. It counts against no query:
	// features serve every query, and the first to ask should not pay for them.
	Uncharged time.Duration
	// Patience, unless it is zero, is how long the batch may wait in all for data to be fetched. Waited is how long it has waited.
	Patience, Waited time.Duration

	// fullHistory is that of the stream.
	fullHistory bool
	// streamTables counts the stream's own among Tables. called has the tables that queries get from table functions, by their IDs.
	streamTables int
	called       map[string]*Table
	// fetchedBytes is roughly the size of the rows that have been fetched for queries.
	fetchedBytes int

	needed map[string]catalog.Ref // by "table.column"
	view   alertView              // reused by View, so that it does not allocate
}

// New returns an empty batch that holds only the needed columns.
func New(stream *catalog.Stream, needs catalog.Needs) *Batch {
	b := &Batch{fullHistory: stream.FullHistory, streamTables: len(stream.Tables), needed: map[string]catalog.Ref{}}
	for i, def := range stream.Tables {
		isNeeded := func(column int) bool { return needs[catalog.Ref{Table: i, Column: column}] }
		b.Tables = append(b.Tables, newTable(b, def, isNeeded))
	}
	for ref := range needs {
		if column := stream.ColumnOf(ref); column != nil {
			b.needed[stream.Tables[ref.Table].Name+"."+column.Name] = ref
		}
	}
	return b
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Alerts = b.Alerts[:0]
	b.Waited = 0
	b.resetCalled()
	for _, t := range b.Tables {
		t.reset()
	}
}

// pauseCharging adds the time until resume is called to the time that counts against no query.
// resume overwrites the total, so that when one costly feature reads another, the inner one's time is not added twice.
func (b *Batch) pauseCharging() (resume func()) {
	before := b.Uncharged
	b.CPU.Start()
	started := b.CPU.Now()
	return func() {
		b.Uncharged = before + b.CPU.Now() - started
		b.CPU.Stop()
	}
}

// Charged reads CPU, less the time that counts against no query.
func (b *Batch) Charged() time.Duration { return b.CPU.Now() - b.Uncharged }

// View returns one alert as features and look-ups see it. The result is valid until View is called for another alert.
func (b *Batch) View(alert int) catalog.Alert {
	b.view = alertView{batch: b, alert: alert}
	return &b.view
}

// alertView implements catalog.Alert.
type alertView struct {
	batch *Batch
	alert int
}

func (v *alertView) Clock() time.Time { return v.batch.Alerts[v.alert].Clock }

func (v *alertView) Reference() any { return v.batch.Reference }

func (v *alertView) Header() catalog.Header {
	a := &v.batch.Alerts[v.alert]
	header := catalog.Header{Object: a.Key, ID: a.ID, Topic: a.Origin.Topic, Observed: a.Time}
	if a.Stored && a.Clock.After(a.Time) {
		header.Recalled = a.Clock
	}
	return header
}

func (v *alertView) Column(name string) value.Series {
	ref := v.batch.neededRef(name)
	return v.batch.Tables[ref.Table].series(v.alert, ref.Column)
}

// Carried returns the values that an alert's message has in a needed "table.column". Nothing is looked up or computed.
func (b *Batch) Carried(alert int, name string) value.Series {
	ref := b.neededRef(name)
	t := b.Tables[ref.Table]
	return t.Columns[ref.Column].Slice(int(t.spans[alert].start), int(t.spans[alert].end))
}

func (b *Batch) neededRef(name string) catalog.Ref {
	ref, ok := b.needed[name]
	if !ok {
		panic(name + " is used, but not listed in Reads")
	}
	return ref
}
