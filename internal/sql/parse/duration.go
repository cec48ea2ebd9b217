package parse

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

const (
	oneDay = 24 * time.Hour
	// MaxDurationDays bounds every length of time in a query.
	MaxDurationDays = 10_000
)

var (
	durationUnits = map[string]time.Duration{
		"millisecond": time.Millisecond, "milli": time.Millisecond, "ms": time.Millisecond,
		"second": time.Second, "sec": time.Second, "s": time.Second,
		"minute": time.Minute, "min": time.Minute, "m": time.Minute,
		"hour": time.Hour, "hr": time.Hour, "h": time.Hour,
		"day": oneDay, "d": oneDay, "week": 7 * oneDay, "w": 7 * oneDay,
	}
	durationTerm = regexp.MustCompile(`^(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})\s*([a-z]+)\s*`)
)

// Duration reads a length of time such as '5 minutes', '90s', '1h 30m' or '0'.
func Duration(text string) (time.Duration, error) {
	rest, total := strings.ToLower(strings.TrimSpace(text)), new(big.Rat)
	if rest == "0" {
		return 0, nil
	}
	for more := true; more; more = rest != "" {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, fmt.Errorf("%.40q is not a length of time: give a number with no sign and a unit, such as '5 minutes'", text)
		}
		unit, err := durationUnit(term[2])
		if err != nil {
			return 0, err
		}
		count, _ := new(big.Rat).SetString(term[1]) // exact, as a float's 1.001 seconds would not be
		total.Add(total, count.Mul(count, big.NewRat(unit.Milliseconds(), 1)))
		rest = rest[len(term[0]):]
	}
	switch {
	case total.Cmp(big.NewRat(MaxDurationDays*oneDay.Milliseconds(), 1)) > 0:
		return 0, fmt.Errorf("a length of time may be at most %d days", MaxDurationDays)
	case !total.IsInt():
		return 0, errors.New("a length of time must be a whole number of milliseconds")
	}
	return time.Duration(total.Num().Int64()) * time.Millisecond, nil
}

var errVaryingUnit = errors.New("months and years vary in length: give a number of days")

// monthsIn has the units that vary in length.
var monthsIn = map[string]int64{"month": 1, "quarter": 3, "year": 12}

// unitName returns a unit in lower case, and in the singular.
func unitName(word string) string {
	word = strings.ToLower(word)
	if _, exact := durationUnits[word]; !exact && len(word) > 2 {
		return strings.TrimSuffix(word, "s")
	}
	return word
}

func durationUnit(word string) (time.Duration, error) {
	word = unitName(word)
	switch unit, known := durationUnits[word]; {
	case known:
		return unit, nil
	case monthsIn[word] > 0:
		return 0, errVaryingUnit
	}
	return 0, fmt.Errorf("expected MILLISECOND, SECOND, MINUTE, HOUR, DAY or WEEK, found %.30s", word)
}
