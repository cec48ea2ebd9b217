package decode

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/avro"
)

// maxSchemas bounds each cache of schemas. A topic has only a handful, so a full cache is simply emptied.
const maxSchemas = 256

// avroState is what a decoder remembers of the Avro messages that it has read.
type avroState struct {
	// programs has each schema as compiled for the decoder's shape.
	programs map[*avro.Schema]*node
	// recent has the schemas of the latest containers.
	recent []*parsedSchema
}

// decodeAvro finds the schema of a message in any of the three forms of Avro, and reads its records.
func (d *Decoder) decodeAvro(ctx context.Context, message []byte, out *collector) error {
	const (
		framedHeader       = 5  // the magic byte and a 32-bit id
		singleObjectHeader = 10 // two magic bytes and a 64-bit fingerprint
	)
	var schema *avro.Schema
	var err error
	switch {
	case IsContainer(message):
		return d.decodeContainer(message, out)
	case bytes.HasPrefix(message, make([]byte, 2*framedHeader)):
		return errors.New("it begins with a run of zero bytes, which no schema's id does")
	case message[0] == framedMagic[0] && len(message) >= framedHeader:
		schema, err = d.opts.Schemas.ByID(ctx, binary.BigEndian.Uint32(message[1:]))
		message = message[framedHeader:]
	case len(message) >= singleObjectHeader:
		schema, err = d.opts.Schemas.ByFingerprint(binary.LittleEndian.Uint64(message[2:]))
		message = message[singleObjectHeader:]
	default:
		err = errTruncated
	}
	if err != nil {
		return err
	}
	return d.decodeRecords(schema, message, 1, out)
}

// decodeRecords reads count records, which must fill data exactly. That is Avro's only check that the records were written with
// the schema that they name. So the last record, which is often the only one, is passed on only if the check succeeds.
func (d *Decoder) decodeRecords(schema *avro.Schema, data []byte, count int64, out *collector) error {
	program, err := d.program(schema)
	if err != nil {
		return err
	}
	r := newReader(data, d.record)
	for left := count; left > 0; left-- {
		d.record.reset()
		r.typeErr = nil
		r.read(program, nil)
		if r.err != nil {
			return r.err
		}
		if left == 1 && r.pos != len(data) {
			return fmt.Errorf("%d bytes are left after the record: it was not written with the schema that it names", len(data)-r.pos)
		}
		out.add(d.record, r.typeErr)
	}
	return nil
}

// program returns a schema as compiled for the decoder's shape.
func (d *Decoder) program(schema *avro.Schema) (*node, error) {
	if program := d.avro.programs[schema]; program != nil {
		return program, nil
	}
	program, err := compile(schema, d.shape)
	if err != nil {
		return nil, err
	}
	if d.avro.programs == nil || len(d.avro.programs) == maxSchemas {
		d.avro.programs = map[*avro.Schema]*node{}
	}
	d.avro.programs[schema] = program
	return program, nil
}
