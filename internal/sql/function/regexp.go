package function

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"sync"

	"github.com/skysieve/skysieve/internal/data/value"
)

// The time limit on a query cannot interrupt a search, so these bound what one search may cost.
const (
	maxPatternBytes = 1000
	maxInstructions = 10 * maxPatternBytes
	// maxSteps bounds the pattern's instructions times the text's bytes.
	maxSteps = 1 << 24
)

// maxCachedPatterns is the size at which the cache of compiled patterns is emptied.
const maxCachedPatterns = 1000

// matches takes a pattern and a text.
func matches(args []value.Value) (value.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return value.Null, nil
	}
	text := args[1].Text()
	re, err := Regexp(args[0].Text(), len(text))
	if err != nil {
		return value.Null, err
	}
	return value.Bool(re.MatchString(text)), nil
}

// Regexp compiles a user's pattern, with which a text of so many bytes is to be searched, and caches it for the next row.
// It refuses a search that could take more than a moment.
func Regexp(expr string, bytes int) (*regexp.Regexp, error) {
	if len(expr) > maxPatternBytes {
		return nil, fmt.Errorf("a regular expression may have at most %d bytes", maxPatternBytes)
	}
	p, err := cachedPattern(expr)
	if err != nil {
		return nil, err
	}
	if p.instructions*bytes > maxSteps {
		return nil, errors.New("the text and the pattern are together too long to search")
	}
	return p.re, nil
}

type pattern struct {
	re           *regexp.Regexp
	instructions int
}

var cache = struct {
	sync.Mutex
	patterns map[string]pattern
}{patterns: map[string]pattern{}}

func cachedPattern(expr string) (pattern, error) {
	cache.Lock()
	defer cache.Unlock()
	if p, ok := cache.patterns[expr]; ok {
		return p, nil
	}
	p, err := compilePattern(expr)
	if err != nil {
		return pattern{}, err
	}
	if len(cache.patterns) == maxCachedPatterns {
		clear(cache.patterns)
	}
	cache.patterns[expr] = p
	return p, nil
}

// compilePattern compiles twice, since package regexp does not tell the size of its program.
func compilePattern(expr string) (pattern, error) {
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
	return pattern{re, len(program.Inst)}, err
}

var regexpRows = []row{
	{
		sig: "regexp(pattern, text)", gives: truth, call: matches, shared: true,
		doc: "The REGEXP operator: whether an RE2 pattern matches part of the text.",
	},
}
