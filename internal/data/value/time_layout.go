package value

import (
	"encoding/binary"
	"time"
)

// This file reads and writes TimeLayout by hand. That happens several times for each row, and package time takes ten times as long.

// LayoutMillis reads text that is exactly in TimeLayout, as milliseconds since 1970.
func LayoutMillis(text string) (int64, bool) {
	if len(text) != len(TimeLayout) {
		return 0, false
	}
	// The last two of these words overlap by one byte.
	date, isDate := digitPairs(text[:8], "0000-00-", 0x00_01_01_00_01_01_01_01)
	clock, isClock := digitPairs(text[8:16], "00 00:00", 0x01_01_00_01_01_00_01_01)
	rest, isRest := digitPairs(text[15:], "0:00.000", 0x01_01_01_00_01_01_00_01)
	at := func(pairs uint64, place int) uint32 { return uint32(byte(pairs >> (8 * place))) }
	year, month, day := 100*at(date, 0)+at(date, 2), at(date, 5), at(clock, 0)
	hour, minute, second := at(clock, 3), at(clock, 6), at(rest, 2)
	millis := 100*at(rest, 4) + at(rest, 6)
	if !isDate || !isClock || !isRest || month < 1 || month > 12 || day < 1 || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	if day > 28 && int(day) > time.Date(int(year), time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return 0, false
	}
	return daysSince1970(year, month, day)*millisPerDay + int64(((hour*60+minute)*60+second)*1000+millis), true
}

// digitPairs checks eight bytes against a pattern, in which a 0 stands for any digit. places has a 1 in each byte that is such a 0.
// Each byte of the result is the number that two characters spell from that place on, where a separator counts as 0.
func digitPairs(text, pattern string, places uint64) (pairs uint64, ok bool) {
	const ones = 0x0101010101010101
	digits := binary.LittleEndian.Uint64([]byte(text)) ^ binary.LittleEndian.Uint64([]byte(pattern))
	// The sum has the high bit set in a byte that is over 9 at a digit's place, or over 0 at a separator's.
	sum := digits + (0x7f*ones - 9*places)
	return 10*digits + digits>>8, (sum|digits)&(0x80*ones) == 0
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
