package function

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var textRows = []row{
	{sig: "char_length(TEXT)", also: "character_length len", as: "length", gives: integer, doc: "The number of characters."},
	{sig: "len(BYTES)", as: "length", gives: integer},
	{sig: "ucase(TEXT)", gives: text, call: fn1(strings.ToUpper), doc: "The letters of any alphabet in upper case."},
	{sig: "lcase(TEXT)", gives: text, call: fn1(strings.ToLower), doc: "The letters of any alphabet in lower case."},
	{
		sig: "initcap(TEXT)", as: "ksql_initcap", only: ksql, gives: text, call: capitalising(`\S+`),
		inFlink: "a word also begins after a hyphen or other punctuation",
	},
	{sig: "initcap(TEXT)", gives: text, call: capitalising(`[A-Za-z0-9]+`), doc: "Each word in lower case, with a capital."},
	{sig: "left(TEXT, length INT)", gives: text, call: fn2(left), doc: "The first characters."},
	{sig: "right(TEXT, length INT)", gives: text, call: fn2(right), doc: "The last characters."},
	{sig: "reverse(TEXT)", gives: text, call: fn1(reverse), doc: "The characters in reverse order."},
	{sig: "repeat(TEXT, count INT)", gives: text, call: try2(repeat), doc: "The text so many times over."},
	{sig: "lpad(BYTES, length INT, pad BYTES)", as: "lpad_bytes", gives: binary, call: onBytes(padding(true))},
	{sig: "rpad(BYTES, length INT, pad BYTES)", as: "rpad_bytes", gives: binary, call: onBytes(padding(false))},
	{sig: "lpad(TEXT, length INT, pad TEXT=' ')", gives: text, call: padding(true), doc: "The text, padded at its start or cut to a length."},
	{sig: "rpad(TEXT, length INT, pad TEXT=' ')", gives: text, call: padding(false), doc: "The text, padded at its end or cut to a length."},
	{sig: "trim(text, characters, side KEYWORD)", as: "trim_side", gives: text, call: fn3(trimSide)},
	{sig: "btrim(TEXT, characters TEXT?)", as: "trim", gives: text, doc: "Removes spaces, or the given characters, from both ends."},
	{
		sig: "overlay(TEXT, new TEXT, start INT, length INT?)", gives: text, call: overlay,
		doc: "Replaces part of a text. Written OVERLAY(text PLACING new FROM start FOR length).",
	},
	{sig: "translate(TEXT, old TEXT, new TEXT)", gives: text, call: fn3(translate), doc: "Replaces each character of old by that of new in the same place, or by none."},

	{
		sig: "locate(part TEXT, TEXT, start INT=1)", also: "position", gives: integer, call: swapped(fn3(locate)),
		doc: "Where part first occurs in text, from 1; 0 if it does not. Also written POSITION(part IN text).",
	},
	{sig: "instr(TEXT, part TEXT, start INT, nth INT=1)", as: "ksql_instr", only: ksql, gives: integer, call: orElse(value.Int(0), try4(locateNth))},
	{
		sig: "instr(TEXT, part TEXT, start INT, nth INT=1)", as: "instr_from", gives: integer, call: try4(locateNth),
		doc: "Where part occurs for the nth time from a start. A negative start searches back from the end.",
	},
	{sig: "startswith(TEXT, prefix TEXT)", also: "starts_with", gives: truth, call: fn2(strings.HasPrefix), doc: "Whether a text begins with another."},
	{sig: "endswith(TEXT, suffix TEXT)", also: "ends_with", gives: truth, call: fn2(strings.HasSuffix), doc: "Whether a text ends with another."},
	{sig: "count_char(TEXT, part TEXT)", gives: integer, call: orElse(value.Int(0), fn2(countPart)), doc: "How often part occurs in text, or 0 for NULL."},
	{sig: "is_decimal(TEXT)", gives: truth, call: matching(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`), doc: "Whether a text spells a number."},
	{sig: "is_digit(TEXT)", gives: truth, call: matching(`^\p{Nd}+$`), doc: "Whether a text is all digits."},
	{sig: "is_alpha(TEXT)", gives: truth, call: matching(`^\pL+$`), doc: "Whether a text is all letters."},

	{sig: "split(BYTES, separator BYTES)", as: "split_bytes", gives: arrayOf(value.Bytes), call: fn2(splitBytes)},
	{sig: "split(TEXT, separator TEXT)", as: "ksql_split", only: ksql, gives: arrayOf(value.Text), call: fn2(splitKeepingEmpty)},
	{sig: "split(TEXT, separator TEXT)", gives: arrayOf(value.Text), call: fn2(split), doc: "An array of the parts between the separators."},
	{
		sig: "split_index(TEXT, separator WHOLE, index INT)", as: "split_index_by_code", gives: text,
		call: try3(func(s string, code, i int) (string, error) { return splitIndex(s, string(rune(code)), i) }),
	},
	{sig: "split_index(TEXT, separator TEXT, index INT)", gives: text, call: try3(splitIndex), doc: "One of the parts between the separators, counted from 0."},

	{sig: "ascii(TEXT)", gives: integer, call: fn1(firstByte), doc: "The code of the first byte, or 0 for an empty text."},
	{
		sig: "chr(code)", as: "ksql_chr", only: ksql, gives: text, call: try1(codePoint),
		inFlink: "it takes a code modulo 256", settled: hasConstantFirst,
	},
	{sig: "chr(code INT)", gives: text, call: fn1(latinCharacter), doc: "The character of a code, modulo 256. In a ksqlDB query it takes any code point."},
	{sig: "elt(n INT, x...)", gives: func(args []Argument) catalog.Type { return Common(args[1:]) }, call: nth, doc: "The nth of the other arguments."},
	{sig: "field(x, candidate?...)", gives: integer, call: placeAmong, doc: "Which of the other arguments first equals x, from 1; 0 if none does."},

	maskRow("mask(TEXT", "The text with X for each capital, x for each small letter, n for each digit and - for the rest, or with the given characters.", nil),
	maskRow("mask_left(TEXT, n INT", "Masks the first n characters.", func(i, n, _ int) bool { return i < n }),
	maskRow("mask_right(TEXT, n INT", "Masks the last n characters.", func(i, n, length int) bool { return i >= length-n }),
	maskRow("mask_keep_left(TEXT, n INT", "Masks all but the first n characters.", func(i, n, _ int) bool { return i >= n }),
	maskRow("mask_keep_right(TEXT, n INT", "Masks all but the last n characters.", func(i, n, length int) bool { return i < length-n }),
}

// cut splits a text after so many characters.
func cut(s string, n int) (before, after string) {
	for i := range s {
		if n <= 0 {
			return s[:i], s[i:]
		}
		n--
	}
	return s, ""
}

func left(s string, n int) string {
	before, _ := cut(s, n)
	return before
}

func skip(s string, n int) string {
	_, after := cut(s, n)
	return after
}

func right(s string, n int) string { return skip(s, utf8.RuneCountInString(s)-max(n, 0)) }

func reverse(s string) string {
	characters := []rune(s)
	slices.Reverse(characters)
	return string(characters)
}

func repeat(s string, n int) (string, error) {
	if s != "" && n > maxTextBytes/len(s) {
		return "", errTooLong
	}
	return strings.Repeat(s, max(n, 0)), nil
}

func padding(atStart bool) implementation {
	return try3(func(s string, length int, pad string) (string, error) {
		if length < 0 || pad == "" {
			return "", errNull
		}
		missing := max(length-utf8.RuneCountInString(s), 0)
		filler, err := repeat(pad, missing/utf8.RuneCountInString(pad))
		filler += left(pad, missing%utf8.RuneCountInString(pad))
		if atStart {
			return filler + left(s, length), err
		}
		return left(s, length) + filler, err
	})
}

// capitalising makes a function that gives a capital to each match of a pattern.
func capitalising(word string) implementation {
	words := regexp.MustCompile(word)
	return fn1(func(s string) string {
		return words.ReplaceAllStringFunc(s, func(word string) string {
			initial, rest := cut(word, 1)
			return strings.ToUpper(initial) + strings.ToLower(rest)
		})
	})
}

// matching makes a function that says whether a text matches a pattern. NULL does not.
func matching(pattern string) implementation {
	return orElse(value.Int(0), fn1(regexp.MustCompile(pattern).MatchString))
}

func trimSide(s, characters, side string) string {
	set := map[rune]bool{}
	for _, c := range characters {
		set[c] = true
	}
	if side != "trailing" {
		s = strings.TrimLeftFunc(s, func(c rune) bool { return set[c] })
	}
	if side != "leading" {
		s = strings.TrimRightFunc(s, func(c rune) bool { return set[c] })
	}
	return s
}

func overlay(args []value.Value) (value.Value, error) {
	length := value.Int(int64(utf8.RuneCountInString(args[1].Text())))
	return fn4(func(s, replacement string, start, length int) string {
		if start < 1 || start > utf8.RuneCountInString(s) {
			return s
		}
		before, after := cut(s, start-1)
		if length <= 0 { // Flink then drops the rest.
			return before + replacement
		}
		return before + replacement + skip(after, length)
	})(append(slices.Clip(args), length))
}

func translate(s, from, to string) string {
	replacements, mapping := []rune(to), map[rune]rune{}
	for i, c := range slices.Backward([]rune(from)) {
		mapping[c] = -1
		if i < len(replacements) {
			mapping[c] = replacements[i]
		}
	}
	return strings.Map(func(c rune) rune {
		if replacement, ok := mapping[c]; ok {
			return replacement
		}
		return c
	}, s)
}

func locate(s, part string, start int) int {
	before, after := cut(s, max(start, 1)-1)
	i := strings.Index(after, part)
	if i < 0 {
		return 0
	}
	return utf8.RuneCountInString(s[:len(before)+i]) + 1
}

func locateNth(s, part string, start, nth int) (int, error) {
	switch {
	case len(s)*len(part) > maxSteps:
		return 0, errTooLongToSearch
	case start < 0:
		place, err := locateNth(reverse(s), reverse(part), max(-start, 0), nth)
		if place > 0 {
			place = utf8.RuneCountInString(s) + 2 - place - utf8.RuneCountInString(part)
		}
		return place, err
	case start == 0 || nth < 1:
		return 0, nil
	}
	for rest := skip(s, start-1); rest != ""; nth-- {
		i := strings.Index(rest, part)
		if i < 0 {
			break
		}
		if nth == 1 {
			return utf8.RuneCountInString(s[:len(s)-len(rest)+i]) + 1, nil
		}
		rest = skip(rest[i:], 1)
	}
	return 0, nil
}

func countPart(s, part string) int {
	if part == "" {
		return 0
	}
	return strings.Count(s, part)
}

func split(s, separator string) []string {
	if s == "" {
		return nil
	}
	return strings.Split(s, separator)
}

func splitKeepingEmpty(s, separator string) []string {
	if s == "" {
		return []string{""}
	}
	return strings.Split(s, separator)
}

func splitIndex(s, separator string, i int) (string, error) {
	if s == "" {
		return "", errNull
	}
	for part := range strings.SplitSeq(s, separator) {
		if i == 0 {
			return part, nil
		}
		i--
	}
	return "", errNull
}

func firstByte(s string) int { return int((s + "\x00")[0]) }

func latinCharacter(code int) string {
	if code < 0 {
		return ""
	}
	return string(rune(code & 0xff))
}

// codePoint takes a number, or a text such as \u004b.
func codePoint(code value.Value) (string, error) {
	n := code.Int()
	switch {
	case code.Kind() == value.KindInt && n >= 0 && n <= unicode.MaxRune:
		return string(rune(n)), nil
	case strings.HasPrefix(code.Text(), `\u`):
		return unquoteJSON(`"` + code.Text() + `"`), nil
	}
	return "", errNull
}

func nth(args []value.Value) (value.Value, error) {
	if n := args[0].Int(); n >= 1 && n < int64(len(args)) {
		return args[n], nil
	}
	return value.Null, nil
}

func placeAmong(args []value.Value) (value.Value, error) {
	equals := func(v value.Value) bool { return !v.IsNull() && value.Compare(v, args[0]) == 0 }
	return value.Int(int64(slices.IndexFunc(args[1:], equals) + 1)), nil
}

// maskRow makes the row of a function that hides some characters of a text. hides is given the index of one, n and their number.
func maskRow(start, doc string, hides func(i, n, length int) bool) row {
	call := func(args []value.Value) (value.Value, error) {
		if slices.ContainsFunc(args[:len(args)-4], value.Value.IsNull) {
			return value.Null, nil
		}
		masks := args[len(args)-4:]
		characters := []rune(args[0].Text())
		for i, c := range characters {
			category := slices.Index([]bool{unicode.IsUpper(c), unicode.IsLower(c), unicode.IsDigit(c), true}, true)
			if mask := masks[category].Text(); mask != "" && (hides == nil || hides(i, int(args[1].Int()), len(characters))) {
				characters[i], _ = utf8.DecodeRuneInString(mask)
			}
		}
		return value.String(string(characters)), nil
	}
	return row{sig: start + ", upper TEXT='X', lower TEXT='x', digit TEXT='n', other TEXT='-')", gives: text, call: call, doc: doc}
}
