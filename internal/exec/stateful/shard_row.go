package stateful

import "encoding/binary"

// Messages hold rows in an encoding of their own, which is stored format. The home encodes every row of a split job,
// so the speed of this code bounds that of the job. Gob would also leave the work to the one goroutine that writes to Kafka.

// The flags of an encoded row.
const (
	deletedFlag = 1 << iota
	partialFlag
)

// appendRow appends the encoding of a row. Its other times are mostly near its event time, so they are written as differences.
func appendRow(dst []byte, r *row) []byte {
	var flags int64
	if r.deleted {
		flags |= deletedFlag
	}
	if r.partial {
		flags |= partialFlag
	}
	for _, number := range [...]int64{
		flags, r.time, r.clock - r.time, r.watermark - r.time, r.partitionTime - r.time, r.unconfirmed,
		int64(r.ordinal), int64(r.origin.Partition), r.origin.Offset,
	} {
		dst = binary.AppendVarint(dst, number)
	}
	for _, text := range [...]string{r.data, r.key, r.id, r.origin.Topic} {
		dst = binary.AppendVarint(dst, int64(len(text)))
		dst = append(dst, text...)
	}
	return dst
}

// rowReader decodes rows that appendRow wrote.
type rowReader struct {
	rest []byte
	// topic is that of the previous row. Rows share it while it stays the same.
	topic string
}

func (d *rowReader) number() int64 {
	number, size := binary.Varint(d.rest)
	d.rest = d.rest[size:]
	return number
}

func (d *rowReader) text() []byte {
	size := d.number()
	text := d.rest[:size]
	d.rest = d.rest[size:]
	return text
}

// next copies the row's texts, so that a row which is kept in state does not keep its whole message in memory.
func (d *rowReader) next() row {
	var r row
	flags := d.number()
	r.deleted = flags&deletedFlag != 0
	r.partial = flags&partialFlag != 0
	r.time = d.number()
	r.clock = r.time + d.number()
	r.watermark = r.time + d.number()
	r.partitionTime = r.time + d.number()
	r.unconfirmed = d.number()
	r.ordinal = int32(d.number())
	r.origin.Partition = int32(d.number())
	r.origin.Offset = d.number()
	r.data = string(d.text())
	r.key = string(d.text())
	r.id = string(d.text())
	if topic := d.text(); string(topic) != d.topic {
		d.topic = string(topic)
	}
	r.origin.Topic = d.topic
	return r
}

// decodeRows decodes rows, of which there are about count.
func decodeRows(encoded []byte, count int) []row {
	rows := make([]row, 0, count)
	for d := (rowReader{rest: encoded}); len(d.rest) > 0; {
		rows = append(rows, d.next())
	}
	return rows
}

// skipRows returns what follows the first few encoded rows.
func skipRows(encoded []byte, count int) []byte {
	d := rowReader{rest: encoded}
	for range count {
		d.next()
	}
	return d.rest
}
