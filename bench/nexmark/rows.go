package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// keyColumns has the positions of the columns that identify a row, for each query that updates its rows.
var keyColumns = map[string][]int{"q4": {0}, "q9": {0}, "q15": {0}, "q16": {0, 1}, "q17": {0, 1}, "q18": {0, 1}, "q19": {0, 7}}

// table applies the changes that a print sink writes to it, such as +I[1, Vega].
type table struct {
	key      []int
	appended []string
	byKey    map[string]string
	// unfinished is the start of a line whose end has not been written yet.
	unfinished []byte
}

func newTable(query string) *table { return &table{key: keyColumns[query], byKey: map[string]string{}} }

func (t *table) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		t.unfinished = append(t.unfinished, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			if err := t.apply(string(t.unfinished)); err != nil {
				return 0, err
			}
			t.unfinished = t.unfinished[:0]
		}
	}
	return len(text), nil
}

func (t *table) apply(line string) error {
	kind, list, _ := strings.Cut(strings.TrimSuffix(line, "]\n"), "[")
	values := strings.Split(list, ", ") // no event has a comma in a text
	for i, v := range values {
		values[i] = withPlainTime(v)
	}
	var key string
	for _, column := range t.key {
		if column < len(values) {
			key += values[column] + ","
		}
	}
	switch row := strings.Join(values, ", "); {
	case t.key == nil && kind == "+I":
		t.appended = append(t.appended, row)
	case t.key != nil && (kind == "+I" || kind == "+U"):
		t.byKey[key] = row
	case t.key != nil && (kind == "-D" || kind == "-U"):
		delete(t.byKey, key)
	default:
		return fmt.Errorf("the sink printed an unexpected line: %q", line)
	}
	return nil
}

var javaTime = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d{3})?)?$`)

// withPlainTime rewrites a time in Java's form, which leaves out seconds and fractions that are zero. It returns any other value as it is.
func withPlainTime(v string) string {
	const zero = "0000-00-00 00:00:00.000"
	if !javaTime.MatchString(v) {
		return v
	}
	return strings.Replace(v, "T", " ", 1) + zero[len(v):]
}

// rows returns the rows that are left, in sorted order.
func (t *table) rows() []string {
	rows := slices.Clone(t.appended)
	for _, row := range t.byKey {
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return rows
}

// compareRows returns the first difference between two sorted lists of rows.
func compareRows(ours, flinks []string) error {
	if len(flinks) == 0 {
		return errors.New("there are no rows to compare")
	}
	for i := range max(len(ours), len(flinks)) {
		switch {
		case i == len(flinks) || i < len(ours) && ours[i] < flinks[i]:
			return fmt.Errorf("only skysieve has the row [%s], among %d rows to Flink's %d", ours[i], len(ours), len(flinks))
		case i == len(ours) || ours[i] > flinks[i]:
			return fmt.Errorf("only Flink has the row [%s], among %d rows to skysieve's %d", flinks[i], len(flinks), len(ours))
		}
	}
	return nil
}
