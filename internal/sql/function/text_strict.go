package function

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/data/value"
)

// strictTextRows are the functions of text that SQLite has too, as Flink and ksqlDB mean them.
var strictTextRows = []row{
	{sig: "upper(TEXT)", as: "ucase", only: flink, differs: "it also changes letters outside ASCII", gives: text},
	{sig: "lower(TEXT)", as: "lcase", only: flink, differs: "it also changes letters outside ASCII", gives: text},
	{
		sig: "like(pattern, text, escape='')", as: "like_exactly", only: flinkAndKSQL, when: dependsOnCase, differs: "letter case counts",
		gives: truth, call: swapped(matchingWildcards(false)),
	},
	{sig: "concat(bytes STRING...)", as: "concat_bytes", only: ksql, when: hasBytes, differs: "it joins BYTES into BYTES", gives: binary, call: onBytes(concat)},
	{sig: "concat_ws(bytes STRING...)", as: "concat_ws_bytes", only: ksql, when: hasBytes, differs: "it joins BYTES into BYTES", gives: binary, call: onBytes(concatWith)},
	{sig: "concat(TEXT...)", as: "flink_concat", only: flink, differs: "it gives NULL if an argument is NULL", gives: text, call: unlessNull(concat)},
	{
		sig: "replace(TEXT, old TEXT, new TEXT)", as: "java_replace", only: flinkAndKSQL, when: mayReplaceNothing,
		differs: "an empty text is found between all characters", gives: text, call: try3(replaceAll),
	},
	{
		sig: "substring(TEXT, start INT, length INT=max)", also: "substr", as: "flink_substring", only: flink, when: mayLeaveText,
		differs: "a start of 0 is the first character, and a negative length gives NULL", gives: text, call: try3(flinkSubstring),
	},
	{sig: "substring(BYTES, start INT, length INT=max)", as: "substring_bytes", only: ksql, strict: true, gives: binary, call: onBytes(fn3(ksqlSubstring))},
	{sig: "substring(BYTES, start, length?)", also: "substr", as: "substring", gives: binary},
	{
		sig: "substring(TEXT, start INT, length INT=max)", as: "ksql_substring", only: ksql, when: mayLeaveText,
		differs: "a start of 0 is the first character, and a negative length gives an empty text", gives: text, call: fn3(ksqlSubstring),
	},
	{sig: "trim(TEXT)", as: "ksql_trim", only: ksql, differs: "it also removes tabs and line ends", gives: text, call: fn1(trimControls)},
	{
		sig: "instr(TEXT, part TEXT)", as: "ksql_instr", only: ksql, differs: "it gives 0 for NULL", gives: integer,
		extra: func(*site) []value.Value { return []value.Value{value.Int(1), value.Int(1)} },
	},
	{sig: "similar_to(TEXT, pattern TEXT, escape TEXT='')", gives: truth, call: matchingWildcards(true)},
}

func hasBytes(c *site) bool { return hasType(c, value.Bytes) }

// dependsOnCase reports whether the pattern of LIKE may have letters.
func dependsOnCase(c *site) bool {
	pattern := c.args[0].Constant
	return pattern == nil || strings.ToUpper(pattern.Text()) != strings.ToLower(pattern.Text())
}

func mayReplaceNothing(c *site) bool {
	return c.args[1].Constant == nil || c.args[1].Constant.Text() == ""
}

// mayLeaveText reports whether the start or the length of a substring may be less than 1.
func mayLeaveText(c *site) bool {
	return slices.ContainsFunc(c.args[1:], func(a Argument) bool { return a.Constant == nil || a.Constant.Int() < 1 })
}

func concat(args []value.Value) (value.Value, error) {
	return concatWith(append([]value.Value{value.String("")}, args...))
}

// concatWith takes a separator, and then the values to join. It skips those that are NULL.
func concatWith(args []value.Value) (value.Value, error) {
	var parts []string
	for _, v := range args[1:] {
		if !v.IsNull() {
			parts = append(parts, v.Text())
		}
	}
	if args[0].IsNull() {
		return value.Null, nil
	}
	return write(join(parts, args[0].Text()))
}

func join(parts []string, separator string) (string, error) {
	if (len(parts)-1)*len(separator) > maxTextBytes {
		return "", errTooLong
	}
	return strings.Join(parts, separator), nil
}

func replaceAll(s, old, replacement string) (string, error) {
	if strings.Count(s, old)*(len(replacement)-len(old)) > maxTextBytes {
		return "", errTooLong
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

func flinkSubstring(s string, start, length int) (string, error) {
	switch {
	case length < 0:
		return "", errNull
	case start < -utf8.RuneCountInString(s):
		return "", nil
	}
	return ksqlSubstring(s, start, length), nil
}

func ksqlSubstring(s string, start, length int) string {
	if start < 0 {
		return left(skip(s, utf8.RuneCountInString(s)+start), length)
	}
	return left(skip(s, start-1), length)
}

func trimControls(s string) string { return strings.TrimFunc(s, func(c rune) bool { return c <= ' ' }) }

// matchingWildcards makes the function of LIKE, or of SIMILAR TO, whose patterns may also have the operators of a regular expression.
func matchingWildcards(hasOperators bool) implementation {
	return try3(func(s, pattern, escape string) (bool, error) {
		if utf8.RuneCountInString(escape) > 1 {
			return false, errors.New("ESCAPE takes one character")
		}
		var expr strings.Builder
		escaped, inSet := false, false
		for _, r := range pattern {
			switch c := string(r); {
			case escaped:
				expr.WriteString(regexp.QuoteMeta(c))
				escaped = false
			case c == escape:
				escaped = true
			case hasOperators && (inSet || strings.ContainsRune("|*+?(){}[", r)):
				expr.WriteString(c)
				inSet = c == "[" || inSet && c != "]"
			case c == "%":
				expr.WriteString(".*")
			case c == "_":
				expr.WriteString(".")
			default:
				expr.WriteString(regexp.QuoteMeta(c))
			}
		}
		re, err := Regexp(`^(?s:`+expr.String()+`)$`, len(s))
		return err == nil && re.MatchString(s), err
	})
}
