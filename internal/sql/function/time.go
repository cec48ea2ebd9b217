package function

import (
	"errors"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

var clockRows = []row{
	{
		sig: "now()", also: "current_row_timestamp", gives: instant, clock: value.Time, released: true,
		doc: "The alert's time: when it reached Kafka or, in a file, when it was observed.",
	},
	{sig: "proctime()", gives: instant, clock: value.Time, released: true, doc: "The processing time, which is the same as now()."},
	{
		sig: "rowtime()", gives: integer, clock: epochMillis, eventTime: true, released: true,
		doc: "The event time, in milliseconds since 1970: when the alert was observed, else the stream's time column, else now().",
	},
	{sig: "unix_timestamp()", as: "unix_millis", only: ksql, differs: "it gives milliseconds", gives: integer, clock: epochMillis},
	{sig: "unix_timestamp()", gives: integer, clock: epochSeconds, released: true, doc: "The alert's time, in seconds since 1970."},
	{sig: "unix_date()", gives: integer, clock: func(now time.Time) value.Value { return value.Int(int64(epochDays(now))) }},
	inUTC("current_date"), inUTC("current_time"), inUTC("current_timestamp"),
}

// inUTC makes the row for one of SQLite's clocks in a query that has a time zone.
func inUTC(name string) row {
	warning := &catalog.Warning{Message: name + " is in UTC, and not in the query's time zone", Hint: "Use now(), as in CAST(now() AS DATE)."}
	return row{sig: name + "()", as: name, when: hasZone, gives: text, warning: warning}
}

func hasZone(c *site) bool { return c.zone.String() != "UTC" }

const millisPerDay = 24 * 60 * 60 * 1000

func epochSeconds(at time.Time) value.Value { return value.Int(at.Unix()) }
func epochMillis(at time.Time) value.Value  { return value.Int(at.UnixMilli()) }
func epochDays(at time.Time) int {
	return int(value.FloorTo(at.UnixMilli(), millisPerDay) / millisPerDay)
}

var errNotATime = errors.New("a time is a TIMESTAMP, or whole milliseconds since 1970 such as ROWTIME")

// toTime reads a timestamp, milliseconds since 1970, a date, or a time of day, which it puts on the first day of 1970.
func toTime(v value.Value) (time.Time, error) {
	ms, ok := v.Millis()
	if !ok && v.Kind() == value.KindText {
		ms, ok = value.String("1970-01-01 " + v.Text()).Millis()
	}
	if !ok {
		return time.Time{}, errNotATime
	}
	return time.UnixMilli(ms).UTC(), nil
}

// fromTime writes a time as a value of some type.
func fromTime(at time.Time, t value.Type) value.Value {
	switch t {
	case value.Date:
		return value.String(at.Format(value.DateLayout))
	case value.TimeOfDay:
		return value.String(at.Format(value.TimeOfDayLayout))
	}
	return value.Time(at)
}

// onMillis makes a SQL function of one that takes whole numbers. A timestamp is passed as milliseconds since 1970, and so is an INTERVAL.
// A NULL argument makes the result NULL.
func onMillis(compute func(ms []int64) value.Value) implementation {
	return func(args []value.Value) (value.Value, error) {
		ms := make([]int64, len(args))
		for i, arg := range args {
			if arg.IsNull() {
				return value.Null, nil
			}
			n, ok := arg.Millis()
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

func floorTime(ms []int64) value.Value {
	at, interval := ms[0], ms[1]
	return value.Millis(value.FloorTo(at, max(interval, 1)))
}

var addToTimestamp = onMillis(func(ms []int64) value.Value { return value.Millis(ms[0] + ms[1]) })

// addTime adds a time and some milliseconds, in either order. The result has the form of the time:
// a timestamp, milliseconds, or days such as a Julian date.
func addTime(args []value.Value) (value.Value, error) {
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
