package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/format/decode"
)

// lookAhead is how much of a file is examined to tell JSON lines from a JSON document.
const lookAhead = 256 << 10

var errRecordTooLarge = fmt.Errorf("a record is over the limit of %d MiB", decode.MaxBytes>>20)

// readJSON yields each record of JSON lines, or of a document: an object, an array, or several in a row.
// Records are only cut apart here. Whether they are well formed is for the decoder to say.
func (r *reader) readJSON(name string, text *bufio.Reader) error {
	in := bufio.NewReaderSize(asUTF8(text), lookAhead)
	head, _ := in.Peek(lookAhead) // any error is returned again by the next read
	if isJSONLines(head) {
		return r.readLines(name, in)
	}
	return r.readDocument(name, in)
}

// asUTF8 removes a byte order mark, and converts from UTF-16 if the mark calls for that.
// It leaves a text that has no mark alone, since the converter reads in small pieces.
func asUTF8(text *bufio.Reader) io.Reader {
	if first, _ := text.Peek(1); len(first) == 1 && first[0] < utf8.RuneSelf {
		return text
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

// isJSONLines reports whether a file that begins with head has one record on each line. It does if some line is
// a whole object that is not indented, as an object within a document would be.
// Cutting at line ends is better where it applies, because a broken record then spoils no other.
func isJSONLines(head []byte) bool {
	head = bytes.TrimSpace(head)
	if bytes.HasPrefix(head, []byte("[")) {
		return false
	}
	first := true
	for line := range bytes.Lines(head) {
		line = bytes.TrimRight(line, " \t\r\n")
		if first && len(line) == 1 {
			return false // a lone brace opens a document
		}
		first = false
		if bytes.HasPrefix(line, []byte("{")) {
			if _, err := decode.StrictJSON(line); err == nil {
				return true
			}
		}
	}
	return false
}

// documentCutter finds the ends of records by counting brackets outside strings.
type documentCutter struct {
	record            []byte
	depth             int
	inString, escaped bool
}

// add appends a byte to the record, and reports whether that completes it.
func (c *documentCutter) add(b byte) bool {
	c.record = append(c.record, b)
	switch {
	case c.escaped:
		c.escaped = false
	case c.inString:
		c.inString = b != '"'
		c.escaped = b == '\\'
	case b == '"':
		c.inString = true
	case b == '{' || b == '[':
		c.depth++
	case b == '}' || b == ']':
		c.depth--
		return c.depth <= 0
	case b == '\n':
		return c.depth == 0 // stray text, which ends with its line
	}
	return false
}

// readDocument yields each top-level value of a file, or each item of a top-level array.
func (r *reader) readDocument(name string, in *bufio.Reader) error {
	var cutter documentCutter
	origin := batch.Origin{Topic: name} // of the current record
	line := int64(1)
	inArray := false
	for !r.stopped {
		b, err := in.ReadByte()
		inRecord := cutter.record != nil
		switch {
		case errors.Is(err, io.EOF) && inRecord:
			r.emit(batch.Message{Origin: origin, Value: cutter.record}, nil) // the decoder will say what it lacks
			return nil
		case errors.Is(err, io.EOF) && inArray:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(cutter.record) > decode.MaxBytes:
			return fmt.Errorf("line %d: %w", origin.Offset, errRecordTooLarge)
		case !inRecord && (b == '[' && !inArray || b == ']' && inArray):
			inArray = !inArray
		case !inRecord && (b <= ' ' || b == ','):
			// This only separates records.
		default:
			if !inRecord {
				origin = nextOrigin(origin, line)
			}
			if cutter.add(b) {
				r.emit(batch.Message{Origin: origin, Value: cutter.record}, nil)
				cutter = documentCutter{}
			}
		}
		if b == '\n' {
			line++
		}
	}
	return nil
}

// nextOrigin returns the origin of a record that begins on the given line. Its Partition numbers the records of that line.
func nextOrigin(previous batch.Origin, line int64) batch.Origin {
	next := batch.Origin{Topic: previous.Topic, Offset: line}
	if line == previous.Offset {
		next.Partition = previous.Partition + 1
	}
	return next
}
