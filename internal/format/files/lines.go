package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// blockBytes is how much of a file of lines is read at once.
const blockBytes = 128 << 10

// readLines yields each line that is not blank.
func (r *reader) readLines(name string, in *bufio.Reader) error {
	// The first block is for what has been read already, which is the whole of a small file.
	lines := lineReader{in: in, block: make([]byte, 0, in.Buffered()+1)}
	m := batch.Message{Origin: batch.Origin{Topic: name}}
	for !r.stopped {
		line, tooLong, ok := lines.next()
		if !ok {
			break
		}
		m.Origin.Offset++
		if tooLong {
			r.emit(batch.Message{Origin: m.Origin}, errRecordTooLarge)
		} else if record := bytes.TrimSpace(line); len(record) > 0 {
			m.Value = record[:len(record):len(record)]
			r.emit(m, nil)
		}
	}
	if r.stopped || errors.Is(lines.err, io.EOF) {
		return nil
	}
	return lines.err
}

// lineReader cuts lines out of large blocks, without copying them. It never writes to a block twice, so a line may be kept.
type lineReader struct {
	in io.Reader
	// block has the bytes that have been read and not yet returned. Its spare capacity takes the next read.
	block []byte
	// err is why no more can be read.
	err error
}

// next returns the next line, or false if there is none. It skips a line of more than decode.MaxBytes, and reports that as too long.
func (l *lineReader) next() (line []byte, tooLong, ok bool) {
	for searched := 0; ; l.fill() {
		end := bytes.IndexByte(l.block[searched:], '\n')
		switch {
		case end >= 0:
			line, l.block = l.block[:searched+end], l.block[searched+end+1:]
			line = bytes.TrimSuffix(line, []byte{'\r'})
			return line, tooLong || len(line) > decode.MaxBytes, true
		case l.err != nil:
			line, l.block = l.block, nil
			return line, tooLong || len(line) > decode.MaxBytes, tooLong || len(line) > 0
		case tooLong || len(l.block) > decode.MaxBytes+len("\r"):
			l.block, tooLong = l.block[len(l.block):], true
		}
		searched = len(l.block)
	}
}

// fill reads once. If the block is full, the line that it ends in moves to a new one first.
func (l *lineReader) fill() {
	held := len(l.block)
	if held == cap(l.block) {
		size := min(max(blockBytes, 2*held), decode.MaxBytes+blockBytes)
		l.block = append(make([]byte, 0, size), l.block...)
	}
	var n int
	n, l.err = l.in.Read(l.block[held:cap(l.block)])
	l.block = l.block[:held+n]
}
