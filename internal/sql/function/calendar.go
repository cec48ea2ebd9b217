package function

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/data/value"
)

var calendarRows = []row{
	{sig: "extract(PART, ZONED)", as: "extract_local", when: hasZone, gives: integer, call: try3(extractLocal), extra: zoneOf(1)},
	{
		sig: "extract(PART, time)", gives: integer, call: try2(extract), released: true,
		doc: "A part of a time, written EXTRACT(part FROM time). The parts are MILLENNIUM, CENTURY, DECADE, YEAR, ISOYEAR, QUARTER, MONTH, WEEK, " +
			"DAY, DOY, DOW, ISODOW, HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND and EPOCH.",
	},
	partRow("year", "year", "The year."),
	partRow("quarter", "quarter", "The quarter of the year, from 1 to 4."),
	partRow("month", "month", "The month, from 1 to 12."),
	partRow("week", "week", "The ISO week of the year, from 1 to 53."),
	partRow("dayofyear", "doy", "The day of the year, from 1 to 366."),
	partRow("dayofmonth", "day", "The day of the month, from 1 to 31."),
	partRow("dayofweek", "dow", "The day of the week, from 1 for Sunday to 7."),
	partRow("hour", "hour", "The hour, from 0 to 23."),
	partRow("minute", "minute", "The minute, from 0 to 59."),
	partRow("second", "second", "The second, from 0 to 59."),
	{
		sig: "floor(time, UNIT)", as: "floor_time", gives: sameTime(0), call: roundingTime(false), extra: typeAndZone,
		doc: "The start of a time's YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND, written FLOOR(time TO unit). A week begins on Sunday.",
	},
	{
		sig: "ceil(TIME, UNIT)", also: "ceiling", as: "ceil_time", gives: sameTime(0), call: roundingTime(true), extra: typeAndZone,
		doc: "A time, rounded up to the start of a unit. Written CEIL(time TO unit).",
	},
	{
		sig: "step(time, interval)", gives: timestamp, call: onMillis(floorTime), released: true,
		doc: "A time, rounded down to a multiple of an INTERVAL. Written STEP(time BY interval).",
	},

	{sig: "timestampadd(UNIT, count, time)", as: "dateadd", when: keepsForm, gives: sameTime(2), extra: resultType},
	{sig: "timestampadd(UNIT, count, DATE)", as: "dateadd", only: flink, when: addsDays, differs: "it gives a DATE", gives: sameTime(2), extra: resultType},
	{
		sig: "timestampadd(UNIT, count, time)", gives: sameTimestamp, call: try3(addUnits), released: true,
		doc: "A time so many units later. A month after 31 January is the last day of February.",
	},
	{sig: "timestampsub(UNIT, count INT, TIME)", also: "datesub timesub", gives: sameTime(2), call: shifting(-1), extra: resultType, doc: "A time so many units earlier."},
	{sig: "dateadd(UNIT, count INT, TIME)", also: "timeadd", gives: sameTime(2), call: shifting(+1), extra: resultType, doc: "A DATE, or a TIME, so many units later."},
	{sig: "timestampdiff(UNIT, earlier, later)", gives: integer, call: fn3(unitsBetween), released: true, doc: "The whole units between two times."},
}

// unit is a number of months, or else of milliseconds.
type unit struct{ months, millis int }

var week = unit{millis: 7 * millisPerDay}

var units = func() map[string]unit {
	byName := map[string]unit{}
	for names, u := range map[string]unit{
		"millennium": {months: 12_000}, "century": {months: 1200}, "decade": {months: 120}, "year": {months: 12}, "quarter": {months: 3}, "month": {months: 1},
		"week w": week, "day d": {millis: millisPerDay}, "hour hr h": {millis: 3_600_000}, "minute min m": {millis: 60_000},
		"second sec s": {millis: 1000}, "millisecond milli ms": {millis: 1},
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = u
		}
	}
	return byName
}()

func toUnit(v value.Value) (unit, error) {
	if v.Kind() == value.KindInt {
		return unit{millis: max(int(v.Int()), 1)}, nil
	}
	name := strings.TrimPrefix(strings.ToLower(v.Text()), "sql_tsi_")
	for _, name := range []string{name, strings.TrimSuffix(name, "s")} {
		if u, ok := units[name]; ok {
			return u, nil
		}
	}
	return unit{}, fmt.Errorf("%.20s is not a unit of time: use YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND or MILLISECOND", strings.ToUpper(name))
}

// unitOf returns the unit that a call begins with, or the zero unit.
func unitOf(c *site) unit {
	u, _ := toUnit(value.String(c.args[0].Word))
	return u
}

func addsDays(c *site) bool { return unitOf(c).millis%millisPerDay == 0 }

// keepsForm reports whether a sum is a TIME or a DATE, and not a timestamp.
func keepsForm(c *site) bool {
	t := c.args[2].Type.Base
	return t == value.TimeOfDay || t == value.Date && unitOf(c).months > 0
}

// sameTime returns the rule for a result that is the same kind of time as one of the arguments.
func sameTime(i int) func([]Argument) catalog.Type {
	return func(args []Argument) catalog.Type {
		if t := args[i].Type; t.Zoned || t.Base == value.Date || t.Base == value.TimeOfDay {
			return t
		}
		return timestamp(nil)
	}
}

func sameTimestamp(args []Argument) catalog.Type {
	if args[2].Type.Zoned {
		return instant(nil)
	}
	return timestamp(nil)
}

// zoneOf passes the zone in which to read an argument. That is the query's for an instant, and otherwise UTC.
func zoneOf(i int) func(*site) []value.Value {
	return func(c *site) []value.Value {
		if c.args[i].Type.Zoned {
			return queryZone(c)
		}
		return []value.Value{value.String("UTC")}
	}
}

func queryZone(c *site) []value.Value   { return []value.Value{value.String(c.zone.String())} }
func typeAndZone(c *site) []value.Value { return append(resultType(c), zoneOf(0)(c)...) }

func (u unit) add(at time.Time, count int) time.Time {
	if u.months == 0 {
		return time.UnixMilli(at.UnixMilli() + int64(count*u.millis)).UTC()
	}
	firstDay := at.AddDate(0, count*u.months, 1-at.Day())
	return firstDay.AddDate(0, 0, min(at.Day(), firstDay.AddDate(0, 1, -1).Day())-1)
}

func (u unit) floor(at time.Time) time.Time {
	if u.months > 0 {
		month := value.FloorTo(int64(at.Year()*12+int(at.Month())-1), int64(u.months))
		return time.Date(0, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC)
	}
	const firstSunday = 3 * millisPerDay // of 1970. Every shorter unit divides it.
	return time.UnixMilli(value.FloorTo(at.UnixMilli()-firstSunday, int64(u.millis)) + firstSunday).UTC()
}

func roundingTime(up bool) implementation {
	return fn4(func(at time.Time, u unit, result value.Type, zone *time.Location) value.Value {
		wall := timetext.Wall(at, zone)
		start := u.floor(wall)
		if up && start.Before(wall) {
			start = u.add(start, 1)
		}
		if u.months == 0 && u.millis < millisPerDay { // An hour that the clocks show twice stays two hours.
			return fromTime(at.Add(start.Sub(wall)), result)
		}
		return fromTime(timetext.Instant(start, zone), result)
	})
}

func addUnits(u unit, count int, at time.Time) (time.Time, error) {
	const maxYears = 1e6
	if years := float64(count) * (float64(u.months)/12 + float64(u.millis)/millisPerDay/365); years > maxYears || years < -maxYears {
		return at, errors.New("the time is out of range")
	}
	return u.add(at, count), nil
}

func shifting(sign int) implementation {
	return try4(func(u unit, count int, at time.Time, result value.Type) (value.Value, error) {
		at, err := addUnits(u, sign*count, at)
		return fromTime(at, result), err
	})
}

func unitsBetween(u unit, earlier, later time.Time) int {
	switch {
	case u.months == 0:
		return int(later.UnixMilli()-earlier.UnixMilli()) / u.millis
	case later.Before(earlier):
		return -unitsBetween(u, later, earlier)
	}
	months := (later.Year()-earlier.Year())*12 + int(later.Month()-earlier.Month())
	if (unit{months: 1}).add(earlier, months).After(later) {
		months--
	}
	return months / u.months
}

var timeParts = map[string]func(time.Time) int{
	"millennium":  func(at time.Time) int { return (at.Year() + 999) / 1000 },
	"century":     func(at time.Time) int { return (at.Year() + 99) / 100 },
	"decade":      func(at time.Time) int { return at.Year() / 10 },
	"year":        time.Time.Year,
	"isoyear":     func(at time.Time) int { year, _ := at.ISOWeek(); return year },
	"quarter":     func(at time.Time) int { return (int(at.Month()) + 2) / 3 },
	"month":       func(at time.Time) int { return int(at.Month()) },
	"week":        func(at time.Time) int { _, week := at.ISOWeek(); return week },
	"day":         time.Time.Day,
	"doy":         time.Time.YearDay,
	"dow":         func(at time.Time) int { return int(at.Weekday()) + 1 },
	"isodow":      func(at time.Time) int { return (int(at.Weekday())+6)%7 + 1 },
	"hour":        time.Time.Hour,
	"minute":      time.Time.Minute,
	"second":      time.Time.Second,
	"millisecond": func(at time.Time) int { return at.Nanosecond() / 1e6 },
	"microsecond": func(at time.Time) int { return at.Nanosecond() / 1e3 },
	"nanosecond":  time.Time.Nanosecond,
	"epoch":       func(at time.Time) int { return int(at.Unix()) },
}

func extract(name string, at time.Time) (int, error) {
	part := timeParts[strings.ToLower(name)]
	if part == nil {
		return 0, fmt.Errorf("EXTRACT(%.20s ...) is not supported", strings.ToUpper(name))
	}
	return part(at), nil
}

func extractLocal(name string, at time.Time, zone *time.Location) (int, error) {
	return extract(name, timetext.Wall(at, zone))
}

func checkPart(v value.Value) error {
	_, err := extract(v.Text(), time.Time{})
	return err
}

func partRow(name, part, doc string) row {
	call := try2(func(at time.Time, zone *time.Location) (int, error) { return extractLocal(part, at, zone) })
	return row{sig: name + "(TIME)", gives: integer, call: call, extra: zoneOf(0), doc: doc}
}
