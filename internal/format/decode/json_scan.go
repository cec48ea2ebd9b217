package decode

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// This file checks the syntax of JSON and finds the ends of its values, eight bytes at a time where it can.
//
// No library would do. Lasair's messages have Python's bare NaN, which the strict parsers refuse, so each message would
// need a pass to mend it first. gjson checks the syntax only in a pass of its own, and that pass alone takes longer
// than all that is done here.
//
// Each function takes the position at which something begins, and returns the position just after it, or invalid.

// invalid is the position after a mistake. It is past the end of any text, so every later step fails too.
const invalid = math.MaxInt / 2

// These have one bit set in each byte of a word.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// scanner passes over one JSON text.
type scanner struct {
	data []byte
	// spaces counts the bytes of white space that it has passed, and nans the bare words NaN, Infinity and -Infinity.
	spaces, nans int
}

// byteAt returns 0, which JSON has nowhere, for a position past the end.
func byteAt(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

func hasAt(data []byte, i int, text string) bool {
	return i+len(text) <= len(data) && string(data[i:i+len(text)]) == text
}

// skipSpace skips any white space.
func (s *scanner) skipSpace(i int) int {
	for uint(i) < uint(len(s.data)) && isSpace(s.data[i]) {
		s.spaces++
		i++
	}
	return i
}

func isSpace(c byte) bool { return c <= ' ' && 1<<c&uint64(1<<' '|1<<'\t'|1<<'\r'|1<<'\n') != 0 }

// endsAt reports whether only white space is left at a position.
func (s *scanner) endsAt(i int) bool { return s.skipSpace(i) == len(s.data) }

// skipValue skips a value that is within depth objects and arrays.
func (s *scanner) skipValue(i, depth int) int {
	data := s.data
	switch byteAt(data, i) {
	case '"':
		i, _ = skipString(data, i)
		return i
	case '{':
		return s.forEachItem(i, '}', depth, func(i int) int {
			i, _ = skipString(data, i)
			return s.skipValue(s.skipSpace(s.skipColon(i)), depth+1)
		})
	case '[':
		return s.forEachItem(i, ']', depth, func(i int) int { return s.skipValue(i, depth+1) })
	case 'n':
		return skipWord(data, i, "null")
	case 't':
		return skipWord(data, i, "true")
	case 'f':
		return skipWord(data, i, "false")
	}
	if _, end := scanNumber(data, i); end != invalid {
		return end
	}
	s.nans++
	return skipNaN(data, i)
}

func skipWord(data []byte, i int, word string) int {
	if hasAt(data, i, word) {
		return i + len(word)
	}
	return invalid
}

// skipNaN skips one of the words that Python writes for a number that JSON cannot spell. They count as null.
func skipNaN(data []byte, i int) int {
	switch byteAt(data, i) {
	case 'N':
		return skipWord(data, i, "NaN")
	case 'I':
		return skipWord(data, i, "Infinity")
	}
	return skipWord(data, i, "-Infinity")
}

// skipColon skips from the end of a key to just after its colon.
func (s *scanner) skipColon(i int) int {
	i = s.skipSpace(i)
	if byteAt(s.data, i) != ':' {
		return invalid
	}
	return i + 1
}

// forEachItem passes over an array or an object, which ends with the given bracket. It calls read to pass over each item.
func (s *scanner) forEachItem(i int, bracket byte, depth int, read func(i int) int) int {
	if depth == MaxDepth {
		return invalid
	}
	i = s.skipSpace(i + 1)
	if byteAt(s.data, i) == bracket {
		return i + 1
	}
	for {
		i = s.skipSpace(read(i))
		switch byteAt(s.data, i) {
		case ',':
			i = s.skipSpace(i + 1)
		case bracket:
			return i + 1
		default:
			return invalid
		}
	}
}

// skipString skips a string with its quotes, and reports whether it has escapes. Bytes that are not UTF-8 are let through.
func skipString(data []byte, i int) (end int, hasEscapes bool) {
	if byteAt(data, i) != '"' {
		return invalid, false
	}
	i++
	for {
		for i+8 <= len(data) {
			// A byte that is less than what is taken from it gets its high bit set. With bit 1 flipped, a quote comes just after
			// the control characters. A borrow can spoil only the bytes after the first such one.
			word := binary.LittleEndian.Uint64(data[i : i+8])
			quotesAndControls := (word ^ 2*lowBits) - 0x21*lowBits
			backslashes := (word ^ '\\'*lowBits) - lowBits
			if special := (quotesAndControls | backslashes) &^ word & highBits; special != 0 {
				i += bits.TrailingZeros64(special) / 8
				break
			}
			i += 8
		}
		switch c := byteAt(data, i); {
		case c == '"':
			return i + 1, hasEscapes
		case c == '\\':
			hasEscapes = true
			i = skipEscape(data, i)
		case c < ' ':
			return invalid, false
		default:
			i++
		}
	}
}

func skipEscape(data []byte, i int) int {
	switch byteAt(data, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		for at := i + 2; at < i+6; at++ {
			c := byteAt(data, at)
			if c-'0' > 9 && (c|0x20)-'a' > 5 {
				return invalid
			}
		}
		return i + 6
	}
	return invalid
}
