package value

import "time"

// This file reads and writes TimeLayout by hand. That happens several times for each row, and package time takes ten times as long.

// LayoutMillis reads text that is exactly in TimeLayout, as milliseconds since 1970.
func LayoutMillis(text string) (int64, bool) {
	if len(text) != len(TimeLayout) {
		return 0, false
	}
	if text[4] != '-' || text[7] != '-' || text[10] != ' ' || text[13] != ':' || text[16] != ':' || text[19] != '.' {
		return 0, false
	}
	year := 100*twoDigits(text[0], text[1]) + twoDigits(text[2], text[3])
	month, day := twoDigits(text[5], text[6]), twoDigits(text[8], text[9])
	hour, minute, second := twoDigits(text[11], text[12]), twoDigits(text[14], text[15]), twoDigits(text[17], text[18])
	millis := 100*twoDigits('0', text[20]) + twoDigits(text[21], text[22])
	if year > 9999 || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 59 || millis > 999 {
		return 0, false
	}
	if day > 28 && int(day) > time.Date(int(year), time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return 0, false
	}
	return daysSince1970(year, month, day)*millisPerDay + int64(((hour*60+minute)*60+second)*1000+millis), true
}

// twoDigits returns the number that two characters spell. If one is no digit, the result is too large for any part of a time.
func twoDigits(tens, units byte) uint32 {
	if tens-'0' > 9 || units-'0' > 9 {
		return 10_000
	}
	return 10*uint32(tens-'0') + uint32(units-'0')
}

// daysSince1970 counts years from March, so that a leap day is the last of its year, and from the year -400, so that none is negative.
func daysSince1970(year, month, day uint32) int64 {
	const daysBefore1970 = 865_565
	year += 400
	if month < 3 {
		year--
		month += 12
	}
	daysBeforeYear := 365*year + year/4 - year/100 + year/400
	daysBeforeMonth := (153*(month-3) + 2) / 5
	return int64(daysBeforeYear+daysBeforeMonth+day-1) - daysBefore1970
}

// inLayout returns a time in TimeLayout, if it is spelt so or nearly so: with a T, a final Z, or a fraction of another length.
func inLayout(text string) (string, bool) {
	const wholeSeconds = len(time.DateTime)
	if _, ok := LayoutMillis(text); ok {
		return text, true
	}
	if len(text) > wholeSeconds && text[len(text)-1] == 'Z' {
		text = text[:len(text)-1]
	}
	if len(text) < wholeSeconds || len(text) == wholeSeconds+1 || text[10] != ' ' && text[10] != 'T' {
		return "", false
	}
	respelt := [len(TimeLayout)]byte([]byte("0000-00-00 00:00:00.000"))
	dropped := text[copy(respelt[:], text):]
	for i := range len(dropped) {
		if dropped[i]-'0' > 9 {
			return "", false
		}
	}
	respelt[10] = ' '
	text = string(respelt[:])
	_, ok := LayoutMillis(text)
	return text, ok
}

// formatLayout is t.Format(TimeLayout).
func formatLayout(t time.Time) string {
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.Format(TimeLayout)
	}
	hour, minute, second := t.Clock()
	millis := t.Nanosecond() / 1e6
	digit := func(n int) byte { return '0' + byte(uint32(n)%10) }
	return string([]byte{
		digit(year / 1000), digit(year / 100), digit(year / 10), digit(year), '-',
		digit(int(month) / 10), digit(int(month)), '-', digit(day / 10), digit(day), ' ',
		digit(hour / 10), digit(hour), ':', digit(minute / 10), digit(minute), ':', digit(second / 10), digit(second), '.',
		digit(millis / 100), digit(millis / 10), digit(millis),
	})
}
