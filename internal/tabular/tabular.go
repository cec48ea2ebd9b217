// Package tabular writes rows of results in the formats that people load into other programs.
package tabular

import (
	"bufio"
	"encoding/csv"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/catalog"
)

// Table is rows that have an end. Each is a JSON object, with its members in the order of the columns.
type Table struct {
	Columns []catalog.Column
	Rows    [][]byte
}

// Format is a way to write a table.
type Format struct {
	MediaType, Extension string
	Write                func(*Table, io.Writer) error
}

// Formats are by name.
var Formats = map[string]Format{
	"json": {"application/json", "json", (*Table).writeJSON},
	"csv":  {"text/csv; charset=utf-8", "csv", (*Table).writeCSV},
}

func (t *Table) writeJSON(to io.Writer) error {
	w, separator := bufio.NewWriter(to), "\n"
	_ = w.WriteByte('[') // Flush gives any error again
	for _, row := range t.Rows {
		_, _ = w.Write(append(append(w.AvailableBuffer(), separator...), row...))
		separator = ",\n"
	}
	_, _ = w.WriteString("\n]\n")
	return w.Flush()
}

func (t *Table) writeCSV(to io.Writer) error {
	w, names := NewCSV(to), make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	w.Heading(names)
	for _, row := range t.Rows {
		w.Row(row)
	}
	return w.Flush()
}

// CSV writes rows as they come.
type CSV struct {
	w      *csv.Writer
	headed bool
}

// NewCSV returns a writer, which must be flushed.
func NewCSV(to io.Writer) *CSV { return &CSV{w: csv.NewWriter(to)} }

// Heading writes the columns' names. If it is not called, they are those of the first row.
func (c *CSV) Heading(names []string) {
	cells := make([]string, len(names))
	for i, name := range names {
		cells[i] = inert(name)
	}
	c.headed = true
	_ = c.w.Write(cells) // Flush gives any error again
}

// Row writes a JSON object. NULL is an empty cell, and a number is as it was written.
func (c *CSV) Row(row []byte) {
	var names, cells []string
	gjson.ParseBytes(row).ForEach(func(name, member gjson.Result) bool {
		cell := member.Raw
		if member.Type == gjson.String || member.Type == gjson.Null {
			cell = inert(member.Str)
		}
		names, cells = append(names, name.Str), append(cells, cell)
		return true
	})
	if !c.headed {
		c.Heading(names)
	}
	_ = c.w.Write(cells)
}

// Flush returns the first error of any write.
func (c *CSV) Flush() error {
	c.w.Flush()
	return c.w.Error()
}

// inert keeps a spreadsheet from taking a text for a formula.
func inert(text string) string {
	if text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return "'" + text
	}
	return text
}
