package stateful

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// The rows of these tests are a key, an index among the rows of that key, and whether the row suits each of A, B and C.
// As text, a row is the digit whose bits say the same.
var variableDigits = []string{"[1357]", "[2367]", "[4567]"}

func matchOf(pattern *dataflow.Pattern) *dataflow.Match {
	return &dataflow.Match{
		Keys:      []int{0},
		Variables: []dataflow.Variable{{Name: "A", Column: 2}, {Name: "B", Column: 3}, {Name: "C", Column: 4}},
		Pattern:   pattern,
		Measures:  []dataflow.Recall{{Call: dataflow.Call{Function: dataflow.FirstValue, Column: 1}, Variable: dataflow.AnyVariable}},
	}
}

func matchRowOf(time, key, index, digit int64) row {
	return rowOf(time, key, index, digit&1, digit>>1&1, digit>>2)
}

// randomPattern returns a pattern, and the regular expression that means the same.
func randomPattern(random *rand.Rand, depth int) (*dataflow.Pattern, string) {
	p := &dataflow.Pattern{Variable: random.IntN(3), Either: random.IntN(3) == 0, Least: 1, Most: 1}
	text := variableDigits[p.Variable]
	if depth == 0 || depth == 1 && random.IntN(3) == 0 {
		var texts []string
		for range 2 + random.IntN(2) {
			part, text := randomPattern(random, depth+1)
			p.Parts, texts = append(p.Parts, part), append(texts, text)
		}
		text = "(?:" + strings.Join(texts, map[bool]string{true: "|"}[p.Either]) + ")"
	}
	// Engines disagree on a repeat of something that may be empty, so that is left out.
	if random.IntN(2) == 0 || regexp.MustCompile(text).MatchString("") {
		return p, text
	}
	p.Least, p.Most, p.Reluctant = random.IntN(3), -1, random.IntN(3) == 0
	most := ""
	if random.IntN(2) == 0 {
		p.Most = p.Least + 1 + random.IntN(2)
		most = fmt.Sprint(p.Most)
	}
	return p, fmt.Sprintf("%s{%d,%s}%s", text, p.Least, most, map[bool]string{true: "?"}[p.Reluctant])
}

func TestMatchesAreThoseOfARegularExpression(t *testing.T) {
	matches := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pattern, text := randomPattern(random, 0)
		expression := regexp.MustCompile("^" + text)
		if expression.MatchString("") {
			continue
		}
		spec := matchOf(pattern)
		spec.Skip, spec.Within, spec.Numbered = dataflow.Skip(random.IntN(2)), random.Int64N(2)*15, true
		r := newRig(t, spec, 0, seed%20 == 0)
		var digits [2]string
		var times [2][]int64
		for time := range int64(80) {
			key, digit := random.Int64N(2), random.Int64N(8)|random.Int64N(8)
			if random.IntN(4) == 0 {
				r.advance(time)
			}
			r.send(0, matchRowOf(time, key, int64(len(digits[key])), digit))
			digits[key] += fmt.Sprint(digit)
			times[key] = append(times[key], time)
			if time == 40 && seed%4 == 0 {
				r.failOver()
			}
		}
		r.advance(maxTime)

		var expected, found [][]int64 // a key, the indexes of the first and the last row, and the number of the match
		for key, rows := range digits {
			for start, number := 0, int64(1); start < len(rows); start++ {
				end := len(rows)
				if spec.Within > 0 {
					end, _ = slices.BinarySearch(times[key], times[key][start]+spec.Within)
				}
				if length := len(expression.FindString(rows[start:end])); length > 0 {
					expected = append(expected, []int64{int64(key), int64(start), int64(start + length - 1), number})
					number++
					if spec.Skip == dataflow.PastLastRow {
						start += length - 1
					}
				}
			}
		}
		for _, out := range r.appended() {
			found = append(found, []int64{out[0], out[5], out[1], out[7]})
		}
		require.Equal(t, sorted(expected), sorted(found), "seed %d: %s in %v", seed, text, digits)
		matches += len(found)
	}
	require.Greater(t, matches, 1000)
}

// abc is the pattern A B* C.
var abc = &dataflow.Pattern{Least: 1, Most: 1, Parts: []*dataflow.Pattern{
	{Variable: 0, Least: 1, Most: 1}, {Variable: 1, Most: -1}, {Variable: 2, Least: 1, Most: 1},
}}

func TestLongRunThatFailsIsNotReadAgainFromEachRow(t *testing.T) {
	const length = 5000
	r := newRig(t, matchOf(abc), 0, false)
	var rows []row
	for i := range int64(length) {
		rows = append(rows, matchRowOf(i, 0, i, 3))
	}
	r.send(0, append(rows, matchRowOf(length, 0, length, 0))...)
	require.Empty(t, r.appended())
	require.Less(t, r.node.job.steps+freeStepsPerRow*length, 10*length)
	require.Less(t, r.runtime.Size(), 1000)
}

func TestMatchUnderWayEndsWithItsKeysRetention(t *testing.T) {
	r := newRig(t, matchOf(abc), 100, false)
	r.send(0, matchRowOf(0, 0, 0, 1), matchRowOf(10, 0, 1, 6))
	r.advance(110)
	require.Empty(t, r.appended(), "a longer match may still come")
	r.advance(111)
	require.Len(t, r.appended(), 1)
	require.Zero(t, r.runtime.Size())
}

func TestSkipToAVariableWithNoRowIsReported(t *testing.T) {
	spec := matchOf(abc)
	spec.Skip, spec.SkipTo = dataflow.ToLast, 1
	r := newRig(t, spec, 0, false)
	r.send(0, matchRowOf(0, 0, 0, 1), matchRowOf(1, 0, 1, 4), matchRowOf(2, 0, 2, 1), matchRowOf(3, 0, 3, 4))
	require.Len(t, r.appended(), 2)
	require.ErrorContains(t, r.outcome.Failures[0].Err, "cannot skip to B, because this match has no row for it")
}
