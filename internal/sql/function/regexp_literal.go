package function

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Package regexp tries a pattern at each place in a text, unless the pattern begins with a literal. That takes microseconds for a URL.
// But most patterns have a literal somewhere, which strings.Index finds many times faster.

// unbounded stands for a width that has no limit. It is longer than any text.
const unbounded = 1 << 30

// literal is a text that every match of a pattern contains. The zero value says nothing about the matches.
type literal struct {
	text string
	// lead is the most bytes that a match can have before the text.
	lead int
}

// requiredLiteral returns the longest literal in the sequence that a pattern is.
func requiredLiteral(re *syntax.Regexp) (longest literal) {
	lead := 0
	for _, part := range appendSequence(nil, re) {
		// U+FFFD also matches bytes that are not UTF-8.
		isExact := part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(string(part.Rune), utf8.RuneError)
		if isExact && len(string(part.Rune)) > len(longest.text) {
			longest = literal{string(part.Rune), lead}
		}
		lead = min(lead+maxWidth(part), unbounded)
	}
	return longest
}

// appendSequence appends the parts that a pattern matches one after another.
func appendSequence(parts []*syntax.Regexp, re *syntax.Regexp) []*syntax.Regexp {
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return append(parts, re)
	}
	for _, sub := range re.Sub {
		parts = appendSequence(parts, sub)
	}
	return parts
}

// maxWidth returns a bound on the bytes of a match.
func maxWidth(re *syntax.Regexp) (width int) {
	switch re.Op {
	case syntax.OpLiteral:
		isASCII := !slices.ContainsFunc(re.Rune, func(r rune) bool { return r >= utf8.RuneSelf })
		if isASCII && re.Flags&syntax.FoldCase == 0 {
			return len(re.Rune)
		}
		return len(re.Rune) * utf8.UTFMax
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return unbounded
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			width = max(width, maxWidth(sub))
		}
	default: // a sequence, a group, an option, or an assertion, which has no parts
		for _, sub := range re.Sub {
			width = min(width+maxWidth(sub), unbounded)
		}
	}
	return width
}

// start returns how many bytes of a text a search may skip. It reports false if the text has no match.
//
// It keeps one character more than a match can reach. So no match can begin where the rest does,
// and ^ and \b see what they would in the whole text.
func (l literal) start(s string) (int, bool) {
	found := strings.Index(s, l.text)
	from := max(found-l.lead-1, 0)
	for from > 0 && !utf8.RuneStart(s[from]) {
		from--
	}
	return from, found >= 0
}
