package decode

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/delimited"
)

// Layout says what the fields of a CSV record are.
type Layout struct {
	Delimiter rune
	// Columns names the fields, in order.
	Columns []string
	// Unkeyed is Columns without the columns of the key. A message that has a key may leave those out of its value.
	Unkeyed []string
}

// csvState is what a decoder keeps from one CSV message to the next.
type csvState struct {
	text   bytes.Reader
	buffer *bufio.Reader
	file   csvFile // the file that the last message came from
}

// DecodeCSV is Decode for CSV. keyed says whether the message has a key.
//
// If the message was cut from a file, heading is the first row of that file. If that row is a header, fields are matched to columns by name.
func (d *Decoder) DecodeCSV(message, heading []byte, keyed bool, sink Sink) error {
	if len(message) > MaxBytes {
		return errTooLarge
	}
	if !utf8.Valid(message) {
		return delimited.ErrNotUTF8
	}
	file := &d.csv.file
	if !bytes.Equal(heading, file.heading) {
		*file = d.examineHeading(bytes.Clone(heading))
	}
	if file.err != nil {
		return file.err
	}
	in := d.csvReader(bytes.TrimPrefix(message, []byte("\ufeff")))
	out := &collector{sink: sink}
	header := file.header
	for first := true; ; first = false {
		fields, err := in.Read()
		switch {
		case errors.Is(err, io.EOF) && first:
			return errEmpty
		case errors.Is(err, io.EOF) && out.total == 0 && file.header == nil && header != nil && !slices.Equal(header, d.opts.Layout.Columns):
			return d.loneHeaderError()
		case errors.Is(err, io.EOF):
			return out.finish(nil)
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			out.add(nil, fmt.Errorf("not CSV: %w", syntax.Err))
			continue
		}
		fields = file.trimTrailing(fields)
		beginsFile := bytes.Equal(message, heading)
		// A lone field that spells its column's name is data, unless a file begins with it.
		if first && (len(fields) > 1 || beginsFile) {
			named, err := d.readHeader(fields)
			switch {
			case err != nil:
				return err
			case named != nil:
				header = named
				continue
			case beginsFile && d.resemblesHeader(fields):
				return ErrHeading
			}
		}
		out.add(d.record, d.readFields(fields, header, keyed))
	}
}

// csvReader returns a reader of text that reuses the decoder's buffer.
func (d *Decoder) csvReader(text []byte) *csv.Reader {
	s := &d.csv
	if s.buffer == nil {
		s.buffer = bufio.NewReader(nil)
	}
	s.text.Reset(text)
	s.buffer.Reset(&s.text)
	in := csv.NewReader(s.buffer)
	in.Comma = cmp.Or(s.file.delimiter, d.opts.Layout.Delimiter)
	in.FieldsPerRecord = -1 // readFields checks the count, with a better message
	in.TrimLeadingSpace = in.Comma != '\t' && in.Comma != ' '
	return in
}

// readFields converts the fields of one row into d.record. An empty field is NULL. header is as readHeader returns it, or nil.
func (d *Decoder) readFields(fields, header []string, keyed bool) error {
	columns := d.opts.Layout.Columns
	switch {
	case header != nil && len(fields) == len(header):
		columns = header
	case header != nil && !slices.Equal(header, columns):
		return fmt.Errorf("expected %d fields, as in the header, found %d", len(header), len(fields))
	case keyed && len(fields) == len(d.opts.Layout.Unkeyed):
		columns = d.opts.Layout.Unkeyed
	case len(fields) != len(columns):
		return d.fieldCountError(fields)
	}
	row := d.Blank().sections[0].values
	var buffer [64]byte
	for i, text := range fields {
		if text == "" || columns[i] == "" {
			continue
		}
		f := d.shape.root.fields[string(appendLower(buffer[:0], columns[i]))]
		v, err := csvValue(text, f.typ)
		if err != nil {
			return fmt.Errorf("field %s: %w", columns[i], err)
		}
		v, err = f.convert(columns[i], v)
		if err != nil {
			return err
		}
		if f.slot >= 0 {
			row[f.slot] = v
		}
	}
	return nil
}

// fieldCountError describes a row with the wrong number of fields. It suggests another delimiter if that would give the right number.
func (d *Decoder) fieldCountError(fields []string) error {
	layout := d.opts.Layout
	text := strings.Join(fields, "")
	advice := ""
	for _, other := range delimited.Separators {
		wouldFit := len(layout.Columns) > 1 && strings.Count(text, string(other)) == len(layout.Columns)-1
		if other != layout.Delimiter && wouldFit {
			advice = fmt.Sprintf("; if %s separate them, declare value_delimiter='%s'",
				delimited.SeparatorName(byte(other)), strings.ReplaceAll(string(other), "\t", "TAB"))
		}
	}
	return fmt.Errorf("expected %d fields (%.200s), found %d%s", len(layout.Columns), strings.Join(layout.Columns, ", "), len(fields), advice)
}

// csvValue returns a field as a value that can be converted to the wanted type.
func csvValue(text string, want value.Type) (value.Value, error) {
	if want == value.JSON {
		compact, err := CompactJSON([]byte(text))
		return value.String(string(compact)), err
	}
	if want == value.Bytes {
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return value.Blob(string(data)), nil
		}
	}
	return value.String(text), nil
}

// appendLower appends s in lower case to dst, which must be empty. For an ASCII name that fits in dst, it does not allocate.
func appendLower(dst []byte, s string) []byte {
	for i := range len(s) {
		c := s[i]
		if c >= utf8.RuneSelf {
			return append(dst[:0], strings.ToLower(s)...)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
