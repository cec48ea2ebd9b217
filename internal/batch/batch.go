// Package batch holds a batch of alerts as typed columns, and what a query made of it.
package batch

import (
	"fmt"
	"time"

	"github.com/skysieve/skysieve/internal/catalog"
)

// Message is one undecoded input: a Kafka record, or a file or part of one.
type Message struct {
	Origin     Origin
	Key, Value []byte
	// Time is when the message arrived. If it is zero, a survey's alerts take their time of observation.
	Time time.Time
}

// Origin says where a message was read. For a file, Topic is its name and Offset the place in it.
type Origin struct {
	Topic     string
	Partition int32
	Offset    int64
}

func (o Origin) String() string { return fmt.Sprintf("%s/%d/%d", o.Topic, o.Partition, o.Offset) }

// Alert is what a batch knows of an alert besides its rows.
type Alert struct {
	Origin Origin
	// Index is the alert's place among those of its message.
	Index int
	// Key is the object's id, or else the message's key.
	Key string
	// ID is the survey's id for the alert. It is empty in a stream that has no identity.
	ID string
	// Clock is what now() returns for this alert.
	Clock time.Time
}

// Limits say when a batch is cut.
type Limits struct {
	Alerts int
	Bytes  int // of the messages
}

// Batch is some alerts of one stream.
type Batch struct {
	Alerts []Alert
	Tables []*Table // in the stream's order
}

// New returns an empty batch with room for the needed columns only.
func New(stream *catalog.Stream, needs catalog.Needs) *Batch {
	b := &Batch{}
	for i, def := range stream.Tables {
		t := &Table{Columns: make([]*Vector, len(def.Columns)), ends: []int32{0}}
		for j, column := range def.Columns {
			if needs[catalog.Ref{Table: i, Column: j}] {
				t.Columns[j] = &Vector{typ: column.Type}
				t.loaded = append(t.loaded, t.Columns[j])
			}
		}
		b.Tables = append(b.Tables, t)
	}
	return b
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Alerts = b.Alerts[:0]
	for _, t := range b.Tables {
		t.ends = t.ends[:1]
		for _, v := range t.loaded {
			v.reset()
		}
	}
}

// Table is the rows of one table, alert after alert.
type Table struct {
	Columns []*Vector // nil where a column is not needed
	loaded  []*Vector
	ends    []int32 // ends[i+1] is the row after the last of alert i
}

// EndAlert notes that n rows were appended to each column for the next alert.
func (t *Table) EndAlert(n int) { t.ends = append(t.ends, t.ends[len(t.ends)-1]+int32(n)) }

// Rows returns the half-open range of an alert's rows.
func (t *Table) Rows(alert int) (start, end int) { return int(t.ends[alert]), int(t.ends[alert+1]) }

// Row is one result row.
type Row struct {
	Alert int // index in the batch
	JSON  []byte
}

// RowOverhead is about what a row costs in memory on its way out, besides its JSON.
const RowOverhead = 600

// Failure is some alerts on which a query gave no answer.
type Failure struct {
	Alerts []int
	Err    error
}

// Answer is what one query made of a batch. Rows are in the order of their alerts,
// and an alert that is in a failure has none.
type Answer struct {
	Rows     []Row
	Failures []Failure
}
