package decode

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The Avro library's container reader parses the schema in every header, which costs a hundred
// times more than decoding the rest of a typical alert.
// So the framing is read here, and schemas are cached.

const (
	// syncSize is the length of the marker that ends the header and each block.
	syncSize = 16
	// maxHeader bounds a container's header. ZTF's is 25 kB.
	maxHeader = 1 << 20
)

// containerHeader has the text of a container's schema, the name of its codec, and its sync marker.
type containerHeader struct {
	schema, codec, sync []byte
}

// IsContainer reports whether data begins as an Avro container does.
func IsContainer(data []byte) bool { return bytes.HasPrefix(data, containerMagic) }

// ContainerSchema returns the text of a container's schema, or nil if its header has none.
func ContainerSchema(container []byte) []byte {
	r := newReader(container, nil)
	return r.readHeader().schema
}

// readHeader reads a container's header. The caller must check r.err.
func (r *reader) readHeader() (h containerHeader) {
	r.take(int64(len(containerMagic)))
	r.forEachItem(func() {
		key := r.take(r.long())
		val := r.take(r.long())
		switch string(key) {
		case "avro.schema":
			h.schema = val
		case "avro.codec":
			h.codec = val
		}
	})
	h.sync = r.take(syncSize)
	if r.err == nil && r.pos > maxHeader {
		r.fail(fmt.Errorf("it is over the limit of %d MiB", maxHeader>>20))
	}
	if r.err != nil {
		r.err = fmt.Errorf("container header: %w", r.err)
	}
	return h
}

// decodeContainer reads the records in every block of an Avro object container.
func (d *Decoder) decodeContainer(message []byte, out *collector) error {
	r := newReader(message, nil)
	h := r.readHeader()
	if r.err != nil {
		return r.err
	}
	parsed := d.avro.schemaOf(h.schema)
	if parsed.err != nil {
		return parsed.err
	}
	blocks := newExpander(h.codec, len(message))
	for r.pos < len(message) {
		count := r.long()
		block := r.take(r.long())
		marker := r.take(syncSize)
		if r.err != nil {
			return r.err
		}
		if count < 0 || !bytes.Equal(marker, h.sync) {
			return errors.New("the Avro container is corrupt: a block does not end in the header's marker")
		}
		block, err := blocks.expand(block)
		if err != nil {
			return err
		}
		if count > int64(len(block)) {
			return errCorrupt
		}
		if err := d.decodeRecords(parsed.schema, block, count, out); err != nil {
			return err
		}
	}
	return nil
}

// SplitContainer cuts a container of any size into containers of about size bytes, and calls yield with each.
// It cuts between blocks, and repeats the header in each piece. It stops when yield returns false.
func SplitContainer(file io.Reader, size int, yield func(container []byte) bool) error {
	in := bufio.NewReaderSize(file, maxHeader+1)
	head, _ := in.Peek(maxHeader + 1) // a short read shows as a truncated header or block
	r := newReader(head, nil)
	r.readHeader()
	if r.err != nil {
		return r.err
	}
	head = bytes.Clone(head[:r.pos])
	if _, err := in.Discard(len(head)); err != nil {
		return err
	}
	piece := bytes.Clone(head)
	for {
		longer, err := appendBlock(piece, in)
		if err == nil {
			piece = longer
		}
		hasBlocks := len(piece) > len(head)
		if hasBlocks && (err != nil || len(piece) >= size) {
			if !yield(piece) {
				return nil
			}
			piece = bytes.Clone(head)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// appendBlock appends the next block of a container to dst. It returns io.EOF only if there are no more blocks.
func appendBlock(dst []byte, in *bufio.Reader) ([]byte, error) {
	count, err := binary.ReadVarint(in)
	if err != nil {
		return nil, err
	}
	size, err := binary.ReadVarint(in)
	if err != nil {
		return nil, errTruncated
	}
	if size < 0 || size > MaxBytes {
		return nil, fmt.Errorf("a block is corrupt, or over the limit of %d MiB", MaxBytes>>20)
	}
	dst = binary.AppendVarint(dst, count)
	dst = binary.AppendVarint(dst, size)
	start := len(dst)
	dst = append(dst, make([]byte, size+syncSize)...)
	if _, err := io.ReadFull(in, dst[start:]); err != nil {
		return nil, errTruncated
	}
	return dst, nil
}
