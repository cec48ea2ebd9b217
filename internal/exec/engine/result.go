package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// Result is one row that a filter selected.
type Result struct {
	Filter *Filter
	Alert  *batch.Alert
	// ID is the same whenever this version of the filter gives this row for this alert.
	ID  string
	Row []byte // a JSON object or, from a source operator, encoded values
	// Payload is the alert as JSON, if the filter sends that along with its rows.
	Payload string
	// Place is the index of the alert in Outcome.Batch.
	Place int
	// Change is set for a result of a stateful query, which does not belong to any one alert.
	Change *Change
	// Encoded is set as the result is published, if its filter has an Encode.
	Encoded *Encoded
}

// Encoded is a result as a Kafka record in another format than JSON.
type Encoded struct {
	Format catalog.Format
	// Key is nil if the result's usual key will do. Value is nil for a tombstone.
	Key, Value []byte
}

// The operations on a view.
const (
	Upsert = "upsert"
	Delete = "delete"
)

// Change says where a result of a stateful query stands among the query's results.
type Change struct {
	// State names the state that it came from, and Number counts that state's results.
	State  string
	Number int64
	// Op is empty unless the result is a row of a view that has a key.
	Op string
	// Partial marks a window that began before the query did.
	Partial bool
	// Watermark is the query's watermark when it made the result, in milliseconds since 1970. It is zero if there is none.
	Watermark int64
}

// Op returns the operation on a view, or "".
func (r *Result) Op() string {
	if r.Change == nil {
		return ""
	}
	return r.Change.Op
}

// Message returns the row with its payload, if it has one.
func (r *Result) Message() []byte {
	if r.Payload == "" {
		return r.Row
	}
	const member = `,"` + filterplan.PayloadName + `":`
	message := make([]byte, 0, r.Size()+len(member))
	message = append(message, r.Row[:len(r.Row)-1]...)
	message = append(message, member...)
	message = append(message, r.Payload...)
	return append(message, '}')
}

// Size returns roughly the length of the message.
func (r *Result) Size() int { return len(r.Row) + len(r.Payload) }

// Size returns roughly how much memory the outcome's results and unreadable messages take.
func (o *Outcome) Size() int {
	size := 0
	for i := range o.Results {
		size += o.Results[i].Size() + batch.RowOverhead
	}
	for i := range o.Unreadable {
		size += o.Unreadable[i].Message.Size()
	}
	return size
}

// resultID hashes the filter's version, the alert and the row. Consumers store these ids, so the recipe must never change.
// It is a cryptographic hash because JetStream drops an id that it has seen: a collision would be a loss.
func resultID(f *Filter, alert *batch.Alert, row []byte, equalRowsBefore int) string {
	var buffer [512]byte
	b := buffer[:0]
	number := func(n int64) { b = binary.AppendVarint(b, n) }
	text := func(s string) { number(int64(len(s))); b = append(b, s...) }

	text(f.UID)
	number(int64(f.Version))
	text(alert.ID)
	if alert.ID != "" {
		text(alert.Key)
	} else {
		text(alert.Origin.Topic)
		number(int64(alert.Origin.Partition))
		number(alert.Origin.Offset)
		number(int64(alert.Index))
	}
	number(int64(equalRowsBefore))
	sum := sha256.Sum256(append(b, row...))
	return hex.EncodeToString(sum[:16])
}
