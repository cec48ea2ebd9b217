package function

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// This file warns of calls that are valid, but may have been written for another system.

// passedOver returns the warning for a row that is chosen only because the query is not strict, or nil.
// differs says what the dialect does, and is empty if it does the same.
func (c *site) passedOver(chosen *row, differs string) *catalog.Warning {
	if differs == "" {
		return nil
	}
	whose, dialect := "its native", c.meaning.Dialect.String()
	if table().functions[chosen.as].IsBuiltIn() {
		whose = "SQLite's"
	}
	return &catalog.Warning{
		Message: fmt.Sprintf("%s() has %s meaning here, but in %s %s", c.name, whose, dialect, differs),
		Hint:    fmt.Sprintf("For %s's answer, set the option 'dialect' = '%s'.", dialect, strings.ToLower(dialect)),
	}
}

// doubt returns a warning about the arguments of a chosen row, or nil.
func (c *site) doubt(r *row) *catalog.Warning {
	if r.doubt != nil {
		if warning := r.doubt(c); warning != nil {
			return warning
		}
	}
	for i := range c.args {
		if warning := c.doubtText(r, i); warning != nil {
			return warning
		}
	}
	if r.inFlink == "" || c.meaning.Strict || r.settled != nil && r.settled(c) {
		return nil
	}
	return &catalog.Warning{
		Message: fmt.Sprintf("%s() has ksqlDB's meaning here, as the stream is declared in ksqlDB's way, but in Flink %s", c.name, r.inFlink),
		Hint:    "To say which you mean, set the option 'dialect' to 'ksqldb' or 'native'.",
	}
}

// doubtText returns a warning about the argument at an index, if that is a constant text which its parameter doubts.
func (c *site) doubtText(r *row, index int) *catalog.Warning {
	doubt, constant := r.param(index).doubt, c.args[index].known()
	if doubt == nil || constant.Kind() != value.KindText {
		return nil
	}
	return doubt(constant.Text())
}

const nullSpreads = "it gives NULL if any argument is NULL"

func areConstants(c *site) bool {
	return !slices.ContainsFunc(c.args, func(a Argument) bool { return a.known().IsNull() })
}

func hasConstantFirst(c *site) bool { return c.args[0].Constant != nil }

// patternAt returns the test of a function that takes a pattern and a text, with the pattern at some index.
func patternAt(index int) func(*site) *catalog.Warning {
	return func(c *site) *catalog.Warning {
		isPatternLike := func(a Argument) bool { return strings.ContainsAny(a.known().Text(), `\[(*+?^$|`) }
		pattern, subject := c.args[index], c.args[1-index]
		if subject.known().Kind() != value.KindText || pattern.Constant != nil && (pattern.isNull() || isPatternLike(pattern) || !isPatternLike(subject)) {
			return nil
		}
		order := []string{"the pattern first in a ksqlDB query", "the text first, except in a ksqlDB query"}[index]
		return &catalog.Warning{Message: c.name + "() takes " + order + ", and these arguments seem to be the other way round", Hint: "Exchange them."}
	}
}

// As seconds, the numbers between these bounds are times from 1973 on. As milliseconds, they are all before 1974.
const leastSeconds, leastMillis = 1e8, 1e11

func takesMillis(c *site) bool { return c.args[0].Millis || c.args[0].known().Int() >= leastMillis }

func doubtSeconds(c *site) *catalog.Warning {
	if c.args[0].known().Int() < leastSeconds || takesMillis(c) {
		return nil
	}
	return &catalog.Warning{Message: c.name + "() takes milliseconds in a ksqlDB query, and this seems to be seconds", Hint: "Multiply it by 1000."}
}

func doubtMillis(c *site) *catalog.Warning {
	if !takesMillis(c) {
		return nil
	}
	return &catalog.Warning{Message: c.name + "() takes seconds here, and this seems to be milliseconds", Hint: "Write to_timestamp_ltz(milliseconds, 3)."}
}

// doubtTimePattern warns of a pattern that seems to be strftime's, or to have letters in the wrong case.
func doubtTimePattern(pattern string) *catalog.Warning {
	meant, message := withUsualCase(pattern), "letter case counts in the pattern of a time: Y is the year of the week, D the day of the year, M the month and m the minute"
	if hasPercentCode.MatchString(pattern) {
		meant, message = fromPercentCodes(pattern), "the pattern of a time is Java's here, in which % stands for itself"
	}
	if meant == pattern {
		return nil
	}
	return &catalog.Warning{Message: message, Hint: fmt.Sprintf("Write '%.100s'.", strings.ReplaceAll(meant, "'", "''"))}
}

var (
	hasPercentCode = regexp.MustCompile(`^[^']*%[A-Za-z]`)
	codeOrWord     = regexp.MustCompile(`%.|[A-Za-z]+`)
	// percentCodes has Java's letters for the codes of strftime and of MariaDB.
	percentCodes = map[string]string{
		"%Y": "yyyy", "%y": "yy", "%m": "MM", "%b": "MMM", "%B": "MMMM", "%d": "dd", "%e": "d", "%j": "DDD", "%a": "EEE", "%A": "EEEE",
		"%H": "HH", "%I": "hh", "%h": "hh", "%M": "mm", "%i": "mm", "%S": "ss", "%s": "ss", "%f": "SSS", "%p": "a", "%z": "Z", "%Z": "z",
		"%F": "yyyy-MM-dd", "%T": "HH:mm:ss", "%R": "HH:mm", "%%": "%",
	}
	// caseSlips has the letters whose neighbours show that they are in the wrong case.
	caseSlips = []struct {
		slip  *regexp.Regexp
		meant string
	}{
		{regexp.MustCompile(`([yY][-/.]?|[dD][-/.])mm`), "${1}MM"},
		{regexp.MustCompile(`mm([-/][dD])`), "MM$1"},
		{regexp.MustCompile(`([hH]:)MM`), "${1}mm"},
		{regexp.MustCompile(`(mm:)SS\b`), "${1}ss"},
	}
)

func fromPercentCodes(pattern string) string {
	return codeOrWord.ReplaceAllStringFunc(pattern, func(part string) string {
		if letters, isCode := percentCodes[part]; isCode {
			return letters
		}
		return "'" + part + "'"
	})
}

func withUsualCase(pattern string) string {
	parts := strings.Split(pattern, "'") // Every second part is quoted.
	for i := 0; i < len(parts); i += 2 {
		for _, s := range caseSlips {
			parts[i] = s.slip.ReplaceAllString(parts[i], s.meant)
		}
		if strings.Contains(parts[i], "M") && !strings.Contains(pattern, "w") {
			parts[i] = strings.ReplaceAll(parts[i], "Y", "y")
			if !strings.Contains(parts[i], "d") && !strings.Contains(parts[i], "DDD") {
				parts[i] = strings.ReplaceAll(parts[i], "D", "d")
			}
		}
	}
	return strings.Join(parts, "'")
}
