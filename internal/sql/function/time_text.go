package function

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/data/value"
)

// timeTextRows are the functions that convert between times, texts and numbers.
var timeTextRows = []row{
	{sig: "date_format(ZONED, pattern FORMAT)", also: "timestamptostring", as: "format_timestamp", when: hasZone, gives: text, extra: queryZone},
	{sig: "date_format(time, pattern FORMAT)", gives: text, call: fn2(formatUTC), released: true, doc: "A time as text, by a pattern such as 'yyyy-MM-dd HH:mm'."},
	{sig: "timestamptostring(time, pattern FORMAT)", gives: text, call: fn2(formatUTC), released: true, doc: "The same as date_format."},
	{sig: "format_timestamp(ZONED, pattern FORMAT)", as: "format_timestamp", gives: text, extra: queryZone},
	{
		sig: "format_timestamp(TIME, pattern FORMAT, ZONE='UTC')", also: "format_date format_time timestamptostring", gives: text, call: fn3(formatIn),
		doc: "A time in UTC as the text that the clocks of a zone show.",
	},
	{sig: "datetostring(days INT, pattern FORMAT)", gives: text, call: fn2(formatDays), doc: "A number of days since 1970 as text."},

	parsedTwice("stringtotimestamp", integer), parsedTwice("parse_timestamp", timestamp),
	{sig: "to_timestamp(TEXT)", as: "read_timestamp", gives: timestamp, call: reading(value.Timestamp), extra: zoneOf(0), doc: "The time that a text spells, or NULL."},
	{sig: "to_timestamp(TEXT, pattern FORMAT)", gives: timestamp, call: parsingWall(value.Timestamp), doc: "The time that a text spells by a pattern, or NULL."},
	{sig: "to_date(TEXT)", as: "read_date", gives: date, call: reading(value.Date), extra: zoneOf(0), doc: "The date that a text spells, or NULL."},
	{sig: "to_date(TEXT, pattern FORMAT)", gives: date, call: parsingWall(value.Date), doc: "The date that a text spells by a pattern, or NULL."},
	{
		sig: "parse_timestamp(TEXT, pattern FORMAT, ZONE='UTC')", gives: timestamp, call: parsing(value.Time),
		doc: "The time in UTC that a text spells in a zone, or NULL.",
	},
	{sig: "parse_date(TEXT, pattern FORMAT)", gives: date, call: parsingAs(value.Date), extra: zoneOf(0), doc: "The DATE that a text spells by a pattern, or NULL."},
	{sig: "parse_time(TEXT, pattern FORMAT)", gives: timeOfDay, call: parsingAs(value.TimeOfDay), extra: zoneOf(0), doc: "The TIME that a text spells by a pattern, or NULL."},
	{sig: "stringtotimestamp(TEXT, pattern FORMAT, ZONE='UTC')", gives: integer, call: parsing(epochMillis), doc: "The milliseconds since 1970 that a text spells in a zone, or NULL."},
	{sig: "stringtodate(TEXT, pattern FORMAT)", gives: integer, call: parsing(epochDays), extra: zoneOf(0), doc: "The days since 1970 that a text spells, or NULL."},

	{sig: "to_timestamp_ltz(SPELLING)", as: "read_timestamp", gives: instant, extra: zoneOf(0)},
	{
		sig: "to_timestamp_ltz(text SPELLING, pattern FORMAT, ZONE='UTC')", as: "parse_instant", when: hasTextSecond, gives: instant, call: parsing(value.Time),
		doc: "The instant that a text spells in a zone, or NULL.",
	},
	{
		sig: "to_timestamp_ltz(number, digits=3)", gives: instant, call: fn2(fromEpoch), released: true,
		doc: "The time of epoch milliseconds, for 3 digits, or of seconds, for 0.",
	},
	{
		sig: "from_unixtime(milliseconds INT)", as: "ksql_from_unixtime", only: ksql, gives: timestamp, call: onMillis(asTimestamp),
		inFlink: "it takes seconds", settled: takesMillis, doubt: doubtSeconds,
	},
	{
		sig: "from_unixtime(seconds INT, pattern FORMAT='yyyy-MM-dd HH:mm:ss')", gives: text, call: fn3(formatSeconds), extra: queryZone, doubt: doubtMillis,
		doc: "Seconds since 1970 as text. In a ksqlDB query it takes milliseconds, and gives a TIMESTAMP.",
	},
	{sig: "from_days(days INT)", gives: date, call: fn1(fromDays), doc: "The date of a number of days since 1970."},
	{sig: "unix_timestamp(time)", as: "ksql_unix_timestamp", only: ksql, differs: "it gives milliseconds", gives: integer, call: fn1(epochMillis)},
	{sig: "unix_timestamp(SPELLING)", as: "local_seconds", when: hasZone, gives: integer, call: fn2(localSeconds), extra: queryZone},
	{sig: "unix_timestamp(time)", as: "epoch_seconds", gives: integer, call: onMillis(asSeconds), doc: "A time in seconds since 1970."},
	{
		sig: "unix_timestamp(TEXT, pattern FORMAT)", as: "parse_seconds", gives: integer, call: parsing(epochSeconds), extra: queryZone,
		doc: "The seconds since 1970 that a text spells by a pattern, or NULL.",
	},
	{sig: "unix_date(date TIME)", as: "epoch_days", gives: integer, call: fn1(epochDays), doc: "A date, by default the alert's, in days since 1970."},
	{sig: "convert_tz(SPELLING, from ZONE, to ZONE)", as: "convert_tz_text", gives: text, call: fn3(convertZoneText)},
	{sig: "convert_tz(TIME, from ZONE, to ZONE)", gives: timestamp, call: fn3(convertZone), doc: "What the clocks of one zone show when those of another show a time."},
}

var timePatterns = cache[timetext.Pattern]{compile: timetext.Compile}

// parsedTwice makes the row for parsing a TIMESTAMP. A text column becomes one if it is declared to hold the event time.
func parsedTwice(name string, gives func([]Argument) catalog.Type) row {
	return row{
		sig: name + "(TEXT, pattern FORMAT, ZONE='UTC')", as: name, gives: gives,
		when: func(c *site) bool { return c.args[0].Type.Base == value.Timestamp },
		warning: &catalog.Warning{
			Message: name + "() is given a TIMESTAMP, whose text is always yyyy-MM-dd HH:mm:ss.SSS", Hint: "Use the value as it is, or ROWTIME for the event time.",
		},
	}
}

func hasTextSecond(c *site) bool { return c.args[1].Type.Base == value.Text }

func formatUTC(at time.Time, p timetext.Pattern) string { return p.Format(at) }

func formatIn(at time.Time, p timetext.Pattern, zone *time.Location) string {
	return p.Format(at.In(zone))
}

func formatSeconds(seconds int, p timetext.Pattern, zone *time.Location) string {
	return formatIn(time.Unix(int64(seconds), 0), p, zone)
}

func startOfDay(days int) time.Time                  { return time.Date(1970, 1, 1+days, 0, 0, 0, 0, time.UTC) }
func formatDays(days int, p timetext.Pattern) string { return p.Format(startOfDay(days)) }
func fromDays(days int) value.Value                  { return fromTime(startOfDay(days), value.Date) }

// fromEpoch takes a count since 1970, and how many of its digits are a fraction of a second.
func fromEpoch(count decimal.Decimal, digits int) value.Value {
	return value.Millis(count.Shift(int32(3 - min(max(digits, 0), 9))).IntPart())
}

func localSeconds(wall time.Time, zone *time.Location) value.Value {
	return epochSeconds(timetext.Instant(wall, zone))
}

func convertZone(wall time.Time, from, to *time.Location) time.Time {
	return timetext.Wall(timetext.Instant(wall, from), to)
}

func convertZoneText(wall time.Time, from, to *time.Location) string {
	return convertZone(wall, from, to).Format(time.DateTime)
}

// reading makes a function that reads a time in any of the usual spellings, in a zone.
func reading(result value.Type) implementation {
	return fn2(func(s string, zone *time.Location) value.Value {
		wall, ok := value.ParseTime(s)
		if !ok {
			return value.Null
		}
		return fromTime(timetext.Instant(wall, zone), result)
	})
}

// parsing makes a function of a text, a pattern and a zone. It gives NULL for a text that does not fit.
func parsing[R any](convert func(time.Time) R) implementation {
	return try3(func(s string, p timetext.Pattern, zone *time.Location) (result R, _ error) {
		at, err := p.Parse(s, zone)
		if err != nil {
			return result, errNull
		}
		return convert(at.UTC()), nil
	})
}

func parsingAs(result value.Type) implementation {
	return parsing(func(at time.Time) value.Value { return fromTime(at, result) })
}

// parsingWall makes a function of a text and a pattern. As in Flink, it gives the time as it is written, whatever zone the text names.
func parsingWall(result value.Type) implementation {
	return fn2(func(s string, p timetext.Pattern) value.Value {
		at, err := p.Parse(s, time.UTC)
		if err != nil {
			return value.Null
		}
		return fromTime(timetext.Wall(at, at.Location()), result)
	})
}
