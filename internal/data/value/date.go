package value

import (
	"math"
	"strings"
	"time"
)

const (
	// DateLayout is the form of a Date.
	DateLayout = time.DateOnly
	// TimeOfDayLayout is the form of a TimeOfDay, which has a fraction only if that is not zero. Such texts sort in the order of time.
	TimeOfDayLayout = "15:04:05.999999"

	millisPerDay = 24 * 60 * 60 * 1000
)

// toDate reads a date or a time, or else a number of days since 1970, as Avro and ksqlDB write a date.
func toDate(v Value) (Value, bool) {
	const firstDay, lastDay = -719162, 2932896 // of the years 1 and 9999
	if when, ok := ParseTime(strings.TrimSpace(v.Text())); ok {
		return String(when.Format(DateLayout)), true
	}
	days, ok := Integer.convert(v)
	ok = ok && days.kind == KindInt && days.Int() >= firstDay && days.Int() <= lastDay
	return String(time.UnixMilli(days.Int() * millisPerDay).UTC().Format(DateLayout)), ok
}

// toTimeOfDay reads a time of day or a time, or else a number of milliseconds since midnight.
func toTimeOfDay(v Value) (Value, bool) {
	if text := strings.TrimSpace(v.Text()); strings.Contains(text, ":") {
		when, ok := ParseTime("1970-01-01 " + text)
		if !ok {
			when, ok = ParseTime(text)
		}
		return String(when.UTC().Format(TimeOfDayLayout)), ok
	}
	millis, ok := Double.convert(v)
	micros := int64(math.Round(millis.Real() * 1000))
	return String(time.UnixMicro(micros).UTC().Format(TimeOfDayLayout)), ok && millis.Real() >= 0 && millis.Real() < millisPerDay
}
