package value

import (
	"strings"
	"time"
)

// TimeLayout is the form of a Timestamp, which is always in UTC. Texts in this form sort in the order of time.
const TimeLayout = "2006-01-02 15:04:05.000"

// Time returns t as a Timestamp.
func Time(t time.Time) Value { return String(formatLayout(t.UTC())) }

// Millis returns the Timestamp for a number of milliseconds since 1970.
func Millis(ms int64) Value { return Time(time.UnixMilli(ms)) }

// Millis reads a Timestamp, or an integer, as milliseconds since 1970. It reports false for any other value.
func (v Value) Millis() (int64, bool) {
	if v.kind != KindText {
		return v.Int(), v.kind == KindInt
	}
	// Nearly every time is in TimeLayout, so try that before all the other layouts.
	if millis, ok := LayoutMillis(v.text); ok {
		return millis, true
	}
	when, ok := ParseTime(v.text)
	return when.UnixMilli(), ok
}

// timeLayouts are those that ParseTime tries. Go accepts a fraction after the seconds in any of them.
var timeLayouts = []string{
	"2006-01-02 15:04:05",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05Z0700",
	"2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z07:00",
	"2006-01-02 15:04:05 UTC",
	"2006-01-02 15:04",
	"2006-01-02 15:04Z07:00",
	"2006-01-02",
	"20060102",
}

// ParseTime reads a date or a time that begins with the year. It is in UTC unless it gives an offset.
func ParseTime(text string) (time.Time, bool) {
	text = strings.ReplaceAll(strings.ToUpper(text), "/", "-")
	if len(text) > 10 && text[10] == 'T' {
		text = text[:10] + " " + text[11:]
	}
	for _, layout := range timeLayouts {
		if when, err := time.Parse(layout, text); err == nil {
			return when, true
		}
	}
	return time.Time{}, false
}

// FloorTo rounds n down to a multiple of step, even if n is negative. It gives the start of the window that holds a time.
func FloorTo(n, step int64) int64 { return n - (n%step+step)%step }
