package decode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/skysieve/skysieve/internal/format/delimited"
)

// ErrHeading says why the first row of a file was left out. The other rows are read all the same.
var ErrHeading = errors.New("this row looks like a header, and was skipped. It does not name the stream's columns, so they are read by position")

// csvFile is what the first row of a file says about the others.
type csvFile struct {
	heading   []byte
	delimiter rune     // zero if it is the one that the stream declares
	trailing  bool     // set if each row ends in a delimiter
	header    []string // as readHeader returns it
	err       error    // set if the header leaves the columns in doubt
}

// examineHeading works out the form of a file from its first row. It tries the declared delimiter first, and then the usual ones.
// Another form than the declared one is accepted only if the row is a header that names the columns.
func (d *Decoder) examineHeading(heading []byte) csvFile {
	for _, delimiter := range string(d.opts.Layout.Delimiter) + delimited.Separators {
		file := &d.csv.file // csvReader takes its delimiter from here
		*file = csvFile{heading: heading, delimiter: delimiter}
		fields, _ := d.csvReader(heading).Read() // what cannot be read is no header
		file.trailing = len(fields) > 1 && fields[len(fields)-1] == ""
		if file.header, file.err = d.readHeader(file.trimTrailing(fields)); file.header != nil || file.err != nil {
			return *file
		}
	}
	return csvFile{heading: heading}
}

// trimTrailing drops the empty last field of a row, if the rows of the file end in a delimiter.
func (f *csvFile) trimTrailing(fields []string) []string {
	last := len(fields) - 1
	if f.trailing && last > 0 && fields[last] == "" {
		return fields[:last]
	}
	return fields
}

// readHeader returns the column that each field of a header names, or "" for a field that names none. It returns nil unless
// the fields name every column once. A row with no numbers that names only some columns, and not in their places, is an error.
func (d *Decoder) readHeader(fields []string) ([]string, error) {
	columns := d.opts.Layout.Columns
	var header []string
	named, inPlace := 0, 0
	for i, field := range fields {
		// Most rows are plainly data, which should not cost a search for each field.
		if d.shape.root.fields[string(appendLower(make([]byte, 0, 64), strings.TrimSpace(field)))] == nil {
			continue
		}
		at := slices.IndexFunc(columns, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(field)) })
		if header == nil {
			header = make([]string, len(fields))
		}
		if at < 0 || slices.Contains(header, columns[at]) {
			return nil, nil
		}
		header[i] = columns[at]
		if named++; at == i {
			inPlace++
		}
	}
	switch {
	case named == len(columns):
		return header, nil
	case named > 1 && inPlace < named && !slices.ContainsFunc(fields, beginsWithNumber):
		missing := slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return slices.Contains(header, name) })
		return nil, fmt.Errorf("the header (%.200s) lacks %.200s, and its columns are not in the stream's order",
			strings.Join(fields, ", "), strings.Join(missing, ", "))
	}
	return nil, nil
}

// resemblesHeader reports whether a row has no numbers, and has the name of a column as a word in that column's own field.
func (d *Decoder) resemblesHeader(fields []string) bool {
	columns := d.opts.Layout.Columns
	if len(fields) != len(columns) || slices.ContainsFunc(fields, beginsWithNumber) {
		return false
	}
	for i, field := range fields {
		if strings.Contains(words(field), words(columns[i])) && len(columns[i]) > 1 {
			return true
		}
	}
	return false
}

func beginsWithNumber(field string) bool {
	return strings.IndexAny(strings.TrimLeft(field, "+-. "), "0123456789") == 0
}

// words returns the words of a text in lower case, each with a space on both sides.
func words(text string) string {
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), isGap), " ") + " "
}

// loneHeaderError is for a header in a message of its own. Other messages need not have its order, so it cannot apply to them.
func (d *Decoder) loneHeaderError() error {
	return fmt.Errorf("this header differs from the stream's columns (%.200s), and other messages are read by position",
		strings.Join(d.opts.Layout.Columns, ", "))
}
