package offline_test

import (
	"cmp"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// question is a query to compile and run.
type question struct {
	// SQL is a script or, in the dialect lasair, the three boxes with FROM and WHERE between them.
	SQL, Stream, Dialect string
	// Declared puts the declarations of sources.sql before the script.
	Declared bool
}

// generator writes queries by the rules of testdata/release/grammar.txt.
type generator struct {
	*rand.Rand
	// rules has the alternatives of each rule, by "section.name".
	rules map[string][]string
	// remembered has the texts that {name=rule} has given.
	remembered map[string]string
}

func newGenerator(t testing.TB, seed uint64) *generator {
	text, err := os.ReadFile(releaseFolder + "grammar.txt")
	require.NoError(t, err)
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), rules: map[string][]string{}, remembered: map[string]string{}}
	var section, rule string
	for _, line := range strings.Split(string(text), "\n") {
		switch {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "== "):
			section = line[3:]
		case line[0] != ' ':
			rule = section + "." + line
		default:
			g.rules[rule] = append(g.rules[rule], strings.Split(strings.TrimSpace(line), " ;; ")...)
		}
	}
	return g
}

var placeholder = regexp.MustCompile(`\{(?:(\w*)=)?(\w*)(?:\.(\w+))?( ?)\}`)

// expand returns a text that a rule allows. The deeper it is, the likelier it is to be the rule's first and simplest alternative.
func (g *generator) expand(section, rule string, depth int) string {
	alternatives := g.rules[section+"."+rule]
	if alternatives == nil {
		alternatives = g.rules["common."+rule]
	}
	chosen := alternatives[g.IntN(len(alternatives))]
	if strings.Count(chosen, "{") > 1 && depth > 2+g.IntN(3) {
		chosen = alternatives[0]
	}
	return placeholder.ReplaceAllStringFunc(chosen, func(whole string) string {
		parts := placeholder.FindStringSubmatch(whole)
		name, rule, space := parts[1], parts[2], parts[4]
		switch {
		case rule == "":
			return space
		case strings.HasPrefix(whole, "{="):
			return g.remembered[rule]
		}
		g.remembered[name] = g.expand(cmp.Or(parts[3], section), rule, depth+1)
		return g.remembered[name]
	})
}

// kinds lists the sections and the rules from which whole queries come.
var kinds = []struct {
	section, rule string
	question
}{
	{"alerts", "filter", question{Stream: "ztf"}},
	{"survey", "filter", question{Stream: "ztf"}},
	{"survey", "filter", question{Stream: "ztf"}},
	{"sightings", "filter", question{Declared: true}},
	{"readings", "filter", question{Declared: true}},
	{"alerts", "stateful", question{Stream: "ztf"}},
	{"sightings", "stateful", question{Declared: true}},
	{"readings", "stateful", question{Declared: true}},
	{"pairs", "stateful", question{Declared: true}},
	{"mariadb", "filter", question{Stream: "ztf", Dialect: "mysql"}},
	{"mariadb", "boxes", question{Stream: "ztf", Dialect: "lasair"}},
}

func (g *generator) question() question {
	kind := kinds[g.IntN(len(kinds))]
	kind.SQL = g.expand(kind.section, kind.rule, 0)
	return kind.question
}

var sqlToken = regexp.MustCompile(`\s*('[^']*'|"[^"]*"|\w+|[-<>=|!]+|\S)`)

// mutated returns a question with a slip in it: a token is left out, added, replaced or put in brackets.
// Most such queries are wrong. The others have forms that no rule describes.
func (g *generator) mutated() question {
	q := g.question()
	tokens := sqlToken.FindAllString(q.SQL, -1)
	others := sqlToken.FindAllString(g.question().SQL, -1)
	i, other := g.IntN(len(tokens)), " "+others[g.IntN(len(others))]+" "
	slips := []string{" ", other, other + tokens[i], " " + tokens[g.IntN(len(tokens))] + " ", " (" + tokens[i] + ")"}
	tokens[i] = slips[g.IntN(len(slips))]
	q.SQL = strings.Join(tokens, "")
	return q
}
