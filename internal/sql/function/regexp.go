package function

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var regexpRows = []row{
	{sig: "regexp(text, pattern REGEXP)", as: "regexp_like", only: flink, when: hasPatternLast, differs: "the text comes first, and then the pattern", gives: truth},
	{
		sig: "regexp(pattern REGEXP, text)", gives: truth, call: swapped(try2(matches)), released: true,
		doc: "The REGEXP operator: whether a pattern matches part of the text.",
	},
	{sig: "regexp_like(TEXT, pattern REGEXP)", gives: truth, call: try2(matches), doc: "Whether a pattern matches part of the text."},
	{
		sig: "regexp_extract(pattern REGEXP, TEXT, group INT=0)", as: "ksql_regexp_extract", only: ksql, gives: text, call: swapped(try3(extractMatch)),
		inFlink: "the text comes first", settled: hasConstantFirst, doubt: patternAt(0),
	},
	{
		sig: "regexp_extract(TEXT, pattern REGEXP, group INT=0)", also: "regexp_substr", gives: text, call: try3(extractMatch), doubt: patternAt(1),
		doc: "The first match, or one of its groups. In a ksqlDB query the pattern comes first.",
	},
	{
		sig: "regexp_extract_all(pattern REGEXP, TEXT, group INT=0)", as: "ksql_regexp_extract_all", only: ksql, gives: arrayOf(value.Text), call: swapped(try3(extractMatches)),
		inFlink: "the text comes first", settled: hasConstantFirst, doubt: patternAt(0),
	},
	{
		sig: "regexp_extract_all(TEXT, pattern REGEXP, group INT=1)", gives: arrayOf(value.Text), call: try3(extractMatches), doubt: patternAt(1),
		doc: "An array of one group of every match. Group 0 is the whole match. In a ksqlDB query the pattern comes first, and the default is 0.",
	},
	{sig: "regexp_replace(TEXT, pattern REGEXP, new TEXT)", as: "ksql_regexp_replace", only: ksql, gives: text, call: replacingMatches(true)},
	{
		sig: "regexp_replace(TEXT, pattern REGEXP, new TEXT)", as: "regexp_replace", when: namesGroup, gives: text,
		warning: &catalog.Warning{Message: `regexp_replace() puts its new text in as it is, so $1 and \1 do not stand for a group`, Hint: "To read a group, use regexp_extract()."},
	},
	{
		sig: "regexp_replace(TEXT, pattern REGEXP, new TEXT)", gives: text, call: replacingMatches(false),
		doc: "Replaces every match. Only in a ksqlDB query does $1 stand for a group.",
	},
	{sig: "regexp_count(TEXT, pattern REGEXP)", gives: integer, call: try2(countMatches), doc: "The number of matches."},
	{sig: "regexp_instr(TEXT, pattern REGEXP)", gives: integer, call: try2(locateMatch), doc: "Where the first match begins, from 1; 0 if there is none."},
	{sig: "regexp_split_to_array(TEXT, pattern REGEXP)", gives: arrayOf(value.Text), call: try2(splitAtMatches), doc: "An array of the parts between the matches."},
}

// The time limit on a query cannot interrupt a search, so these bound what one search may cost.
const (
	maxPatternBytes = 1000
	maxInstructions = 10 * maxPatternBytes
	// maxSteps bounds the pattern's instructions times the text's bytes.
	maxSteps = 1 << 24
)

var errTooLongToSearch = errors.New("the text and the pattern are together too long to search")

// Regexp compiles a user's pattern, with which a text of so many bytes is to be searched, and caches it for the next row.
// It refuses a search that could take more than a moment.
func Regexp(expr string, bytes int) (*regexp.Regexp, error) {
	p, err := searchPattern(expr, bytes)
	return p.re, err
}

type pattern struct {
	re           *regexp.Regexp
	instructions int
	required     literal
}

var patterns = cache[pattern]{compile: compilePattern}

func searchPattern(expr string, bytes int) (pattern, error) {
	p, err := patterns.get(expr)
	if err == nil && p.instructions*bytes > maxSteps {
		return pattern{}, errTooLongToSearch
	}
	return p, err
}

// javaClasses respells the classes of characters that Java names and Go does not.
var javaClasses = strings.NewReplacer(`\\`, `\\`,
	`\p{Alpha}`, `\pL`, `\p{Upper}`, `\p{Lu}`, `\p{Lower}`, `\p{Ll}`, `\p{Digit}`, `\d`, `\p{Space}`, `\s`, `\p{Is`, `\p{`)

// compilePattern compiles twice, since package regexp does not tell the size of its program.
func compilePattern(expr string) (pattern, error) {
	if len(expr) > maxPatternBytes {
		return pattern{}, fmt.Errorf("a regular expression may have at most %d bytes", maxPatternBytes)
	}
	expr = javaClasses.Replace(expr)
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return pattern{}, err
	}
	if len(program.Inst) > maxInstructions {
		return pattern{}, errors.New("the regular expression repeats too much")
	}
	re, err := regexp.Compile(expr)
	return pattern{re, len(program.Inst), requiredLiteral(parsed)}, err
}

func checkRegexp(v value.Value) error {
	_, err := patterns.get(v.Text())
	return err
}

// hasPatternLast tells Flink's REGEXP(text, 'pattern') from SQLite's regexp('pattern', text), which needs no warning.
func hasPatternLast(c *site) bool { return c.meaning.Strict || c.args[0].Constant == nil }

var groupReference = regexp.MustCompile(`[$\\]\d`)

func namesGroup(c *site) bool {
	return c.args[2].Constant != nil && groupReference.MatchString(c.args[2].Constant.Text())
}

func matches(s, expr string) (bool, error) {
	p, err := searchPattern(expr, len(s))
	if err != nil {
		return false, err
	}
	from, mayMatch := p.required.start(s)
	return mayMatch && p.re.MatchString(s[from:]), nil
}

// allMatches returns the indexes of the groups of every match. Each search may read the rest of the text, so their number is bounded too.
func allMatches(s, expr string) (*regexp.Regexp, [][]int, error) {
	const allowance = 4 // since a search seldom reads far
	p, err := searchPattern(expr, len(s))
	if err != nil {
		return nil, nil, err
	}
	most := allowance * maxSteps / (p.instructions*len(s) + 1)
	found := p.re.FindAllStringSubmatchIndex(s, most+1)
	if len(found) > most {
		return nil, nil, errTooLongToSearch
	}
	return p.re, found, nil
}

// groupOf returns a group of a match, or NULL if it took no part.
func groupOf(s string, match []int, n int) value.Value {
	if n < 0 || n >= len(match)/2 || match[2*n] < 0 {
		return value.Null
	}
	return value.String(s[match[2*n]:match[2*n+1]])
}

func extractMatch(s, expr string, n int) (value.Value, error) {
	p, err := searchPattern(expr, len(s))
	if err != nil {
		return value.Null, err
	}
	from, mayMatch := p.required.start(s)
	if !mayMatch {
		return value.Null, nil
	}
	return groupOf(s[from:], p.re.FindStringSubmatchIndex(s[from:]), n), nil
}

func extractMatches(s, expr string, n int) (groups array, err error) {
	re, found, err := allMatches(s, expr)
	if err == nil && (n < 0 || n > re.NumSubexp()) {
		return nil, errNull
	}
	for _, match := range found {
		groups = append(groups, newElement(groupOf(s, match, n), value.Text))
	}
	return groups, err
}

func countMatches(s, expr string) (int, error) {
	_, found, err := allMatches(s, expr)
	return len(found), err
}

func locateMatch(s, expr string) (int, error) {
	re, err := Regexp(expr, len(s))
	if err != nil {
		return 0, err
	}
	if match := re.FindStringIndex(s); match != nil {
		return utf8.RuneCountInString(s[:match[0]]) + 1, nil
	}
	return 0, nil
}

func splitAtMatches(s, expr string) ([]string, error) {
	re, _, err := allMatches(s, expr)
	switch {
	case err != nil:
		return nil, err
	case s == "":
		return []string{""}, nil
	}
	return re.Split(s, -1), nil
}

// javaReference matches what has a meaning in Java's replacement text: an escaped character, or the number or name of a group.
var javaReference = regexp.MustCompile(`\\.|\$\d|\$\{\w+\}`)

// goTemplate respells a replacement for [regexp.Regexp.Expand].
func goTemplate(replacement string) string {
	return javaReference.ReplaceAllStringFunc(replacement, func(reference string) string {
		if reference[0] == '\\' {
			return strings.ReplaceAll(reference[1:], "$", "$$")
		}
		return "${" + strings.Trim(reference, "${}") + "}"
	})
}

func replacingMatches(hasGroups bool) implementation {
	return try3(func(s, expr, replacement string) (string, error) {
		re, found, err := allMatches(s, expr)
		template := strings.ReplaceAll(replacement, "$", "$$")
		if hasGroups {
			template = goTemplate(replacement)
		}
		var result []byte
		done, references := 0, strings.Count(template, "${")
		for _, match := range found {
			if len(result)+references*(match[1]-match[0]) > maxTextBytes {
				return "", errTooLong
			}
			result = re.ExpandString(append(result, s[done:match[0]]...), template, s, match)
			done = match[1]
		}
		return string(result) + s[done:], err
	})
}
