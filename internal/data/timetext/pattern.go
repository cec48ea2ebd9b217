// Package timetext writes and reads times by the patterns of Java's DateTimeFormatter, which Flink and ksqlDB use.
// It also finds time zones by name. Names of months and days are English, and weeks begin on Sunday, as in the United States.
package timetext

import (
	"errors"
	"fmt"
	"strings"
)

// maxPatternBytes bounds the work of one call.
const maxPatternBytes = 1000

// Pattern is a compiled pattern, such as yyyy-MM-dd'T'HH:mm.
type Pattern []part

// part is a run of one letter, or else a text that stands for itself, or else a section in square brackets.
type part struct {
	letter   byte
	count    int
	text     string
	optional Pattern
}

// Compile reads a pattern.
func Compile(text string) (Pattern, error) {
	if len(text) > maxPatternBytes {
		return nil, fmt.Errorf("the pattern of a time may have at most %d bytes", maxPatternBytes)
	}
	p, _, err := compile(text, false)
	return p, err
}

// compile reads to the end of the text, or of the section that it is in, and returns the rest.
func compile(text string, inSection bool) (p Pattern, rest string, err error) {
	for text != "" && err == nil {
		var next part
		switch c := text[0]; {
		case c == ']' && inSection:
			return p, text[1:], nil
		case c == '[':
			next.optional, text, err = compile(text[1:], true)
		case c == '\'':
			next.text, text = unquote(text[1:])
		case c >= 'A' && c <= 'Z' || c >= 'a' && c <= 'z':
			after := strings.TrimLeft(text, text[:1])
			next = part{letter: c, count: len(text) - len(after)}
			err = next.check()
			text = after
		default:
			next.text, text = text[:1], text[1:]
		}
		p = append(p, next)
	}
	return p, "", err
}

// unquote reads what follows an opening quote. Two quotes stand for one, and so does a quote that is never closed.
func unquote(text string) (quoted, rest string) {
	for rest = text; ; rest = rest[1:] {
		before, after, closed := strings.Cut(rest, "'")
		if !closed {
			return "'", text
		}
		quoted, rest = quoted+before, after
		if quoted == "" {
			return "'", rest
		}
		if !strings.HasPrefix(rest, "'") {
			return quoted, rest
		}
		quoted += "'"
	}
}

func (p part) check() error {
	f := &fields[p.letter]
	switch {
	case f.most == 0:
		return fmt.Errorf("%c has no meaning in the pattern of a time: put text in quotes, as in yyyy-MM-dd'T'HH:mm", p.letter)
	case p.count > f.most:
		return errors.New("the pattern of a time has too many of the letter " + string(p.letter))
	}
	return nil
}

// isNumber reports whether the part is written in digits.
func (p part) isNumber() bool {
	f := &fields[p.letter]
	return f.of != nil && (f.names == nil || p.count < f.namedFrom)
}

// name spells one of the field's values in the style that the number of letters asks for.
func (p part) name(n int) string {
	f := fields[p.letter]
	switch {
	case p.count == 4:
		return f.names[n]
	case f.short != nil:
		return f.short[n]
	case p.count == 5:
		return f.names[n][:1]
	}
	return f.names[n][:3]
}
