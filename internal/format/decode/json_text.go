package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// trimPadding drops what may come before a JSON value: white space and a byte order mark.
func trimPadding(text []byte) []byte {
	if byteAt(text, 0) == '{' {
		return text
	}
	return bytes.TrimLeft(text, " \t\r\n\ufeff")
}

// StrictJSON checks that text is JSON, and returns it without leading white space or a byte order mark.
// The bare NaN and Infinity that Python writes are accepted, and replaced by null.
func StrictJSON(text []byte) ([]byte, error) {
	s := scanner{data: trimPadding(text)}
	if !s.endsAt(s.skipValue(0, 0)) {
		return nil, explainSyntax(s.data)
	}
	if s.nans == 0 {
		return s.data, nil
	}
	strict, _ := respell(s.data, true)
	return strict, nil
}

// CompactJSON is [StrictJSON], and also drops the white space between values, so that a result stays on one line.
func CompactJSON(text []byte) ([]byte, error) {
	text, err := StrictJSON(text)
	if err != nil {
		return nil, err
	}
	compact, _ := respell(text, false)
	return compact, nil
}

// explainSyntax says what is wrong with a text that the scanner has refused.
func explainSyntax(text []byte) error {
	strict, depth := respell(text, true)
	if depth > MaxDepth {
		return errTooDeep
	}
	return fmt.Errorf("not JSON: %w", json.Unmarshal(strict, new(json.RawMessage)))
}

// respell returns a copy of text with null for each bare NaN or Infinity. It also finds how deeply the text is nested.
// The text need not be valid.
func respell(text []byte, keepSpaces bool) (strict []byte, deepest int) {
	strict = make([]byte, 0, len(text)+len(text)/16)
	copied := 0 // of text
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"': // skip the string
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		case ' ', '\t', '\r', '\n':
			if !keepSpaces {
				strict = append(strict, text[copied:i]...)
				copied = i + 1
			}
		case 'N', 'I', '-':
			if end := skipNaN(text, i); end != invalid {
				strict = append(strict, text[copied:i]...)
				strict = append(strict, "null"...)
				copied = end
				i = end - 1
			}
		}
	}
	return append(strict, text[copied:]...), deepest
}
