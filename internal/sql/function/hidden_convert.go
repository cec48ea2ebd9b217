package function

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/data/value"
)

// conversion converts a value that is not NULL, and reports whether it could.
type conversion func(value.Value) (value.Value, bool)

func orNull(convert conversion) implementation {
	return func(args []value.Value) (value.Value, error) {
		if converted, ok := convert(args[0]); ok {
			return converted, nil
		}
		return value.Null, nil
	}
}

func orUnchanged(convert conversion) implementation {
	return func(args []value.Value) (value.Value, error) {
		if converted, ok := convert(args[0]); ok {
			return converted, nil
		}
		return args[0], nil
	}
}

// NumberIn returns the decimal number that a text spells, with nothing but spaces around it. It reports false if there is none.
func NumberIn(text string) (value.Value, bool) {
	text = strings.TrimSpace(text)
	if !BeginsWithNumber(text) || strings.ContainsAny(text, "xX_") {
		return value.Null, false
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n), true
	}
	f, err := strconv.ParseFloat(text, 64)
	return value.Real(f), err == nil || errors.Is(err, strconv.ErrRange)
}

// BeginsWithNumber reports whether SQLite would find a number at the start of a text.
func BeginsWithNumber(text string) bool {
	text = strings.TrimSpace(text)
	if text != "" && (text[0] == '+' || text[0] == '-') {
		text = text[1:]
	}
	text = strings.TrimPrefix(text, ".")
	return text != "" && text[0] >= '0' && text[0] <= '9'
}

func isHeldAsNumber(v value.Value) bool {
	return v.Kind() == value.KindInt || v.Kind() == value.KindReal
}

func readNumberText(v value.Value) (value.Value, bool) {
	if isHeldAsNumber(v) {
		return v, true
	}
	return NumberIn(v.Text())
}

// keepNumber leaves the reading of the digits to SQLite's CAST. That knows no infinity, and stops at the exponent of an integer.
func keepNumber(v value.Value) (value.Value, bool) {
	if isHeldAsNumber(v) {
		return v, true
	}
	number, ok := NumberIn(v.Text())
	if ok && strings.ContainsAny(v.Text(), "eE") {
		return number, true
	}
	if f, err := strconv.ParseFloat(strings.TrimSpace(v.Text()), 64); err == nil && math.IsInf(f, 0) {
		return value.Real(f), true
	}
	return v, ok
}

func keepLeadingNumber(v value.Value) (value.Value, bool) {
	if number, ok := keepNumber(v); ok {
		return number, true
	}
	return v, BeginsWithNumber(v.Text())
}

func readTruth(v value.Value) (value.Value, bool) {
	if number, ok := readNumberText(v); ok {
		return value.Bool(number.Real() != 0), true
	}
	word := strings.ToLower(strings.Trim(v.Text(), "\" \t\r\n"))
	isTrue := slices.Contains([]string{"true", "t", "yes", "y", "1"}, word)
	return value.Bool(isTrue), isTrue || slices.Contains([]string{"false", "f", "no", "n", "0"}, word)
}

// floatDigits returns the digits with which a FLOAT is written. As a DOUBLE, 0.15 would be 0.15000000596046448.
func floatDigits(args []value.Value) (value.Value, error) {
	return value.String(string(value.AppendJSON(nil, args[0], value.Float))), nil
}

func readTimeText(v value.Value) (value.Value, bool) {
	when, ok := value.ParseTime(strings.TrimSpace(v.Text()))
	return value.Time(when), ok && v.Kind() == value.KindText
}

func keepTime(v value.Value) (value.Value, bool) {
	_, ok := v.Millis()
	return v, ok
}

// floorFrom takes a time, a length, and perhaps a time at which such a length begins.
func floorFrom(ms []int64) value.Value {
	ms = append(ms, 0, 0)
	at, length, origin := ms[0], ms[1], ms[2]
	return value.Millis(value.FloorTo(at-origin, max(length, 1)) + origin)
}

// addToTimeOfDay takes a TIME and some milliseconds. The result wraps around at midnight.
func addToTimeOfDay(args []value.Value) (value.Value, error) {
	clock, err := time.Parse(value.TimeOfDayLayout, args[0].Text())
	if err != nil || args[1].IsNull() {
		return value.Null, err
	}
	return value.String(clock.Add(time.Duration(args[1].Int()) * time.Millisecond).Format(value.TimeOfDayLayout)), nil
}

// toWallClock takes an instant and the name of a time zone.
func toWallClock(args []value.Value) (value.Value, error) {
	at, zone, err := timeAndZone(args)
	if err != nil {
		return value.Null, err
	}
	return value.Time(timetext.Wall(at, zone)), nil
}

// hasOffset matches a time that says which zone it is in.
var hasOffset = regexp.MustCompile(`(?i):\d\d(\.\d+)? ?(Z|UTC|[+-][\d:]+)\s*$`)

// fromWallClock is the inverse of toWallClock.
func fromWallClock(args []value.Value) (value.Value, error) {
	at, zone, err := timeAndZone(args)
	if err != nil || hasOffset.MatchString(args[0].Text()) {
		return value.Time(at), err
	}
	return value.Time(timetext.Instant(at, zone)), nil
}

func timeAndZone(args []value.Value) (time.Time, *time.Location, error) {
	ms, ok := args[0].Millis()
	if !ok {
		return time.Time{}, nil, errNotATime
	}
	zone, err := timetext.Zone(args[1].Text())
	return time.UnixMilli(ms).UTC(), zone, err
}
