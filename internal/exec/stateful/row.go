package stateful

import (
	"encoding/binary"
	"math"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
)

// minTime is before every real time, and maxTime is after every real time. Both leave room to add or subtract a duration.
// As a watermark, minTime means that there is none yet, and maxTime means that the input has ended.
// Stored state holds these values, so they must not change.
const (
	minTime = math.MinInt64 / 4
	maxTime = math.MaxInt64 / 4
)

// entryBytes estimates the memory that a map entry, a timer or the like takes, apart from its strings.
const entryBytes = 96

// row is what passes from one operator to the next.
type row struct {
	// data holds the encoded values of the columns, and key those of the key.
	data, key string
	// id is the same whenever the same input gives this row. The id of a result is derived from it.
	id string
	// time is the event time. clock is the time of arrival, which SQL sees as the current time.
	time, clock int64
	// watermark is the watermark of the row's own partition just before the row was read.
	// partitionTime is the latest event time in that partition, this row included.
	// Lateness and expiry are judged by these two, so they do not depend on where a batch ended.
	watermark, partitionTime int64
	// unconfirmed is how much of partitionTime rests on this row alone, which may be from the future.
	unconfirmed int64
	// deleted is set if the row deletes its key.
	deleted bool
	// partial is set for the result of a window that began before the query did.
	partial bool
	// ordinal numbers, from zero, the rows that a source filter gave for one alert.
	ordinal int32
	origin  batch.Origin
}

// storedRow is the part of a row that an operator keeps in its state. Its field names are stored format.
type storedRow struct {
	// These are the fields of row that have the same names.
	Data, Key, ID string
	Time, Clock   int64
	// Origin, like Key, is kept only for a row that will be passed on as it is, so that its result can be traced to its alert.
	Origin batch.Origin
}

// storeRow returns what state keeps of a row, without its key and origin.
func storeRow(r *row) storedRow {
	return storedRow{Data: r.data, ID: r.id, Time: r.time, Clock: r.clock}
}

// row turns a stored row back into one that can be emitted.
func (s *storedRow) row() row {
	return row{
		data: s.Data, key: s.Key, id: s.ID, origin: s.Origin,
		time: s.Time, clock: s.Clock, watermark: minTime, partitionTime: s.Time,
	}
}

func (s *storedRow) bytes() int { return entryBytes + len(s.Data) + len(s.Key) + len(s.ID) }

// encode returns values in the encoding of row.data. Encoded values can be joined by concatenation.
func encode(values ...value.Value) string {
	var buffer [128]byte
	data := buffer[:0]
	for _, v := range values {
		data = value.Encode(data, v)
	}
	return string(data)
}

// withNumber returns some encoded values, followed by an integer.
func withNumber(data string, number int64) string {
	var buffer [numberBytes]byte
	return data + string(value.Encode(buffer[:0], value.Int(number)))
}

// numberBytes is the length of an encoded number, and textHeaderBytes is what an encoded text has before its own bytes.
const (
	numberBytes     = 9
	textHeaderBytes = 5
)

// encodedSize returns the length of the first encoded value.
func encodedSize(data string) int {
	switch value.Kind(data[0]) {
	case value.KindInt, value.KindReal:
		return numberBytes
	case value.KindText, value.KindBlob:
		return textHeaderBytes + int(binary.BigEndian.Uint32([]byte(data[1:textHeaderBytes])))
	default:
		return 1
	}
}

// decodeFirst returns the first encoded value, or NULL if there is none.
func decodeFirst(data string) value.Value {
	if data == "" {
		return value.Null
	}
	switch value.Kind(data[0]) { // the commonest kinds need no slice
	case value.KindInt:
		return value.Int(int64(binary.BigEndian.Uint64([]byte(data[1:numberBytes]))))
	case value.KindText:
		return value.String(data[textHeaderBytes:encodedSize(data)])
	default:
		var buffer [1]value.Value
		return value.Decode(buffer[:0], data[:encodedSize(data)])[0]
	}
}

// decodeColumn returns the value in one column of an encoded row.
func decodeColumn(data string, column int) value.Value {
	for range column {
		data = data[encodedSize(data):]
	}
	return decodeFirst(data)
}

// keyFrom returns the key that consists of the given columns of an encoded row.
func keyFrom(data string, columns []int) string {
	var buffer [64]byte
	return string(appendKey(buffer[:0], data, columns))
}

// appendKey appends what keyFrom returns.
func appendKey(dst []byte, data string, columns []int) []byte {
	for _, i := range columns {
		dst = value.EncodeKey(dst, decodeColumn(data, i))
	}
	return dst
}
