package function

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
)

func epochSeconds(at time.Time) value.Value { return value.Int(at.Unix()) }
func epochMillis(at time.Time) value.Value  { return value.Int(at.UnixMilli()) }

var errNotATime = errors.New("a time is a TIMESTAMP, or whole milliseconds since 1970 such as ROWTIME")

// onMillis makes a SQL function of one that takes whole numbers. A timestamp is passed as milliseconds since 1970.
// An INTERVAL, and a unit such as HOUR, have been respelt as milliseconds already. A NULL argument makes the result NULL.
func onMillis(compute func(ms []int64) value.Value) func([]value.Value) (value.Value, error) {
	return func(args []value.Value) (value.Value, error) {
		ms := make([]int64, len(args))
		for i, arg := range args {
			if arg.IsNull() {
				return value.Null, nil
			}
			n, ok := arg.Millis()
			if length, isUnit := unitMillis[strings.TrimSuffix(arg.Text(), "s")]; !ok && isUnit {
				n, ok = length, true
			}
			if !ok {
				return value.Null, errNotATime
			}
			ms[i] = n
		}
		return compute(ms), nil
	}
}

func asMillis(ms []int64) value.Value    { return value.Int(ms[0]) }
func asSeconds(ms []int64) value.Value   { return value.Int(value.FloorTo(ms[0], 1000) / 1000) }
func asTimestamp(ms []int64) value.Value { return value.Millis(ms[0]) }

func timestampDiff(ms []int64) value.Value {
	unit, earlier, later := ms[0], ms[1], ms[2]
	return value.Int((later - earlier) / max(unit, 1))
}

func timestampAdd(ms []int64) value.Value {
	unit, count, at := ms[0], ms[1], ms[2]
	return value.Millis(at + unit*count)
}

func floorTime(ms []int64) value.Value {
	at, interval := ms[0], ms[1]
	return value.Millis(value.FloorTo(at, max(interval, 1)))
}

// fromEpoch takes a count since 1970, and how many of its digits are a fraction of a second.
func fromEpoch(args []int64) value.Value {
	count := args[0]
	digits := min(max(args[1], 0), 9)
	return value.Millis(count * 1000 / int64(math.Pow10(int(digits))))
}

var addToTimestamp = onMillis(func(ms []int64) value.Value { return value.Millis(ms[0] + ms[1]) })

// addTime adds a time and some milliseconds, in either order. The result has the form of the time:
// a timestamp, milliseconds, or days such as a Julian date.
func addTime(args []value.Value) (value.Value, error) {
	const millisPerDay = 24 * 60 * 60 * 1000
	x, y := args[0], args[1]
	switch {
	case x.Kind() == value.KindInt && y.Kind() == value.KindInt:
		return value.Int(x.Int() + y.Int()), nil
	case x.Kind() == value.KindReal:
		return value.Real(x.Real() + y.Real()/millisPerDay), nil
	case y.Kind() == value.KindReal:
		return value.Real(y.Real() + x.Real()/millisPerDay), nil
	}
	return addToTimestamp(args)
}

// utc returns the time that a value stands for.
func utc(v value.Value) (time.Time, error) {
	ms, ok := v.Millis()
	if !ok {
		return time.Time{}, errNotATime
	}
	return time.UnixMilli(ms).UTC(), nil
}

// extract takes the name of a unit in upper case, and a time.
func extract(args []value.Value) (value.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return value.Null, nil
	}
	at, err := utc(args[1])
	if err != nil {
		return value.Null, err
	}
	unit := strings.ToUpper(args[0].Text())
	part, known := timeParts[unit]
	if !known {
		return value.Null, fmt.Errorf("EXTRACT(%.20s ...) is not supported", unit)
	}
	return value.Int(int64(part(at))), nil
}

var timeParts = map[string]func(time.Time) int{
	"YEAR":   time.Time.Year,
	"MONTH":  func(at time.Time) int { return int(at.Month()) },
	"DAY":    time.Time.Day,
	"DOY":    time.Time.YearDay,
	"HOUR":   time.Time.Hour,
	"MINUTE": time.Time.Minute,
	"SECOND": time.Time.Second,
	"EPOCH":  func(at time.Time) int { return int(at.Unix()) },
}

var (
	// patternParts matches the parts of a Java date pattern: quoted text, and letters.
	patternParts = regexp.MustCompile(`'[^']*'|y+|M+|d+|H+|m+|s+|S+|[A-Za-z]`)
	// layouts has Go's layout for each part that is supported. Go prints a fraction of a second only after a point.
	layouts = map[string]string{
		"yyyy": "2006", "yy": "06", "MM": "01", "MMM": "Jan", "dd": "02", "HH": "15", "mm": "04", "ss": "05", "SSS": ".000",
	}
)

// formatTime takes a time and a Java date pattern.
func formatTime(args []value.Value) (value.Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return value.Null, nil
	}
	at, err := utc(args[0])
	if err != nil {
		return value.Null, err
	}
	text := patternParts.ReplaceAllStringFunc(args[1].Text(), func(part string) string {
		if part[0] == '\'' {
			return part[1 : len(part)-1]
		}
		layout, supported := layouts[part]
		if !supported {
			err = fmt.Errorf("%.20s is not supported in the pattern of a time", part)
		}
		return strings.TrimPrefix(at.Format(layout), ".")
	})
	return value.String(text), err
}

var timeRows = []row{
	{sig: "now()", gives: instant, clock: value.Time, shared: true, doc: "The alert's time in UTC: when it reached Kafka or, in a file, when it was observed."},
	{sig: "proctime()", gives: instant, clock: value.Time, shared: true, doc: "The processing time, which is the same as now()."},
	{sig: "unix_timestamp()", gives: integer, clock: epochSeconds, shared: true, doc: "The alert's time, in seconds since 1970."},
	{sig: "unix_timestamp(time)", as: "time_epoch", gives: integer, call: onMillis(asSeconds), doc: "A time in seconds since 1970."},
	{
		sig: "rowtime()", gives: integer, clock: epochMillis, eventTime: true, shared: true,
		doc: "The event time, in milliseconds since 1970: when the alert was observed, else the stream's time column, else now().",
	},
	{sig: "timestampdiff(unit, earlier, later)", gives: integer, call: onMillis(timestampDiff), shared: true, doc: "The whole units between two times."},
	{sig: "timestampadd(unit, count, time)", gives: timestamp, call: onMillis(timestampAdd), shared: true, doc: "A time so many units later."},
	{sig: "step(time, interval)", gives: timestamp, call: onMillis(floorTime), shared: true, doc: "A time, rounded down to a multiple of an INTERVAL."},
	{sig: "extract(unit, time)", gives: integer, call: extract, shared: true, doc: "A part of a time."},
	{sig: "date_format(time, pattern)", gives: text, call: formatTime, shared: true, doc: "A time as text."},
	{sig: "timestamptostring(time, pattern)", gives: text, call: formatTime, shared: true, doc: "The same as date_format."},
	{sig: "to_timestamp_ltz(number, digits)", gives: instant, call: onMillis(fromEpoch), shared: true, doc: "The time of epoch milliseconds, for 3 digits, or of seconds, for 0."},
}

var unitMillis = map[string]int64{"millisecond": 1, "second": 1e3, "minute": 60e3, "hour": 3600e3, "day": 86400e3, "week": 7 * 86400e3}
