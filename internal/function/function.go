// Package function lists the general SQL functions that a query may call.
//
// It is an allow-list: SQLite has more, but those read the connection, the build or a
// random source, and a result must depend on its alert alone.
package function

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/value"
)

//go:embed builtin.tsv
var builtin string

// With returns the general functions and the given ones, sorted by name.
func With(extra ...*catalog.Function) []*catalog.Function {
	all := append([]*catalog.Function{
		{
			Name: "now", Returns: value.Timestamp, Clock: value.Time,
			Doc: "The alert's time in UTC: when it reached Kafka or, in a file, when it was observed.",
		},
		{
			Name: "unix_timestamp", Returns: value.Integer, Doc: "The alert's time, in seconds since 1970.",
			Clock: func(now time.Time) value.Value { return value.Int(now.Unix()) },
		},
		{
			Name: "regexp", Params: "pattern, text", Arity: 2, Returns: value.Boolean, Call: matches,
			Doc: "The REGEXP operator: whether an RE2 pattern matches part of the text.",
		},
	}, extra...)
	for line := range strings.Lines(builtin) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		name, params, _ := strings.Cut(strings.TrimSuffix(fields[0], ")"), "(")
		returns, _ := value.ParseType(fields[1])
		all = append(all, &catalog.Function{Name: name, Params: params, Returns: returns, Doc: fields[2], Aggregate: len(fields) > 3})
	}
	slices.SortFunc(all, func(a, b *catalog.Function) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func matches(args []value.Value) (value.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return value.Null, nil
	}
	if len(args[1].Text()) > 64<<10 { // the time limit cannot stop a match
		return value.Null, errors.New("the text is over the limit of 64 KiB")
	}
	pattern, err := Regexp(args[0].Text())
	if err != nil {
		return value.Null, err
	}
	return value.Bool(pattern.MatchString(args[1].Text())), nil
}

var patterns = struct {
	sync.Mutex
	compiled map[string]*regexp.Regexp
}{compiled: map[string]*regexp.Regexp{}}

// Regexp compiles a user's pattern, and remembers it for the next row.
func Regexp(pattern string) (*regexp.Regexp, error) {
	const longest, mostKept = 1000, 1000
	if len(pattern) > longest {
		return nil, fmt.Errorf("a regular expression may have at most %d bytes", longest)
	}
	patterns.Lock()
	defer patterns.Unlock()
	if compiled := patterns.compiled[pattern]; compiled != nil {
		return compiled, nil
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	if len(patterns.compiled) == mostKept {
		clear(patterns.compiled)
	}
	patterns.compiled[pattern] = compiled
	return compiled, nil
}
