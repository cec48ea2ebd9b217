// Package diag shows users where in their SQL a mistake is.
//
// A [Diagnostic] is an error or a warning with a line, a column and a caret. A [Source] is a piece of SQL that remembers
// where it came from. So even after a query has been cut from a script or written as SQLite's text, a diagnostic points into the text
// that its author typed.
package diag

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Diagnostic is an error in, or a warning about, a user's SQL.
type Diagnostic struct {
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty" doc:"What to write instead."`
	Part    string `json:"part,omitempty" doc:"Which text is meant, where there are several."`
	Line    int    `json:"line" doc:"Counted from 1."`
	Column  int    `json:"column" doc:"In characters, counted from 1."`
	Excerpt string `json:"excerpt" doc:"The line, and under it a caret."`
}

func (d *Diagnostic) Error() string {
	var b strings.Builder
	if d.Part != "" {
		b.WriteString(d.Part + ", ")
	}
	fmt.Fprintf(&b, "line %d, column %d: %s\n  %s", d.Line, d.Column, d.Message, strings.ReplaceAll(d.Excerpt, "\n", "\n  "))
	if d.Hint != "" {
		b.WriteString("\n" + d.Hint)
	}
	return b.String()
}

// WithHint sets the hint and returns d.
func (d *Diagnostic) WithHint(format string, args ...any) *Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// Catch recovers from a panic whose value is a *Diagnostic, and stores that in *err.
//
// Parsers and compilers find mistakes deep in a recursion, and panic so that each level need not pass an error up.
// Their exported functions defer Catch, so callers see only errors.
//
// Any other panic is a bug, and becomes a diagnostic too. Workers plan every stored query, so it would otherwise crash them all.
func Catch(err *error) {
	switch thrown := recover().(type) {
	case nil:
	case *Diagnostic:
		*err = thrown
	default:
		*err = Whole("", "").At(0, "internal error: %v", thrown).WithHint("This is a bug in skysieve. Another form of the query may work.")
	}
}

// Must returns a result, or else panics with the error for [Catch] to find.
func Must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// AppendWarnings appends to a query's warnings those that it lacks. It keeps only the first few, so that a generated query
// does not bury its reader.
func AppendWarnings(warnings []*Diagnostic, more ...*Diagnostic) []*Diagnostic {
	const maxWarnings = 20
	for _, d := range more {
		if len(warnings) < maxWarnings && !slices.ContainsFunc(warnings, func(known *Diagnostic) bool { return *known == *d }) {
			warnings = append(warnings, d)
		}
	}
	return warnings
}

type position struct{ line, column int }

// after returns the position at the end of a text that begins at p. The text may begin or end within a character.
func (p position) after(text string) position {
	for _, c := range []byte(text) {
		if c == '\n' {
			p = position{line: p.line + 1, column: 1}
		} else if utf8.RuneStart(c) {
			p.column++
		}
	}
	return p
}

// excerpt returns the line that has some byte of a text, with a caret under that byte.
func excerpt(text string, offset int) string {
	const context = 70 // characters shown on each side of the caret
	const reach = (context + 1) * utf8.UTFMax
	head := text[max(offset-reach, 0):offset]
	tail, _, _ := strings.Cut(text[offset:min(offset+reach, len(text))], "\n")
	before, after := []rune(head[strings.LastIndexByte(head, '\n')+1:]), []rune(strings.TrimRight(tail, "\r"))
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], []rune("...")...)
	}
	return strings.Map(printable, string(before)+string(after)) + "\n" + strings.Repeat(" ", len(before)) + "^"
}

// printable keeps the caret aligned under tabs, and keeps control codes off the terminal.
func printable(r rune) rune {
	if r < ' ' || r == 0x7f || r == utf8.RuneError {
		return ' '
	}
	return r
}
