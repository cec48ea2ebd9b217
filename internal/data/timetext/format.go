package timetext

import (
	"strconv"
	"strings"
	"time"
)

// field is what a letter stands for.
type field struct {
	// of gives its value. It is nil for a zone.
	of func(time.Time) int
	// most is how often the letter may be repeated.
	most int
	// From namedFrom letters on, it is written as one of names. The short forms are their first letters, unless short has them.
	namedFrom    int
	names, short []string
}

var (
	months   = strings.Fields("- January February March April May June July August September October November December")
	weekdays = strings.Fields("- Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	halves   = []string{"AM", "PM"}

	month   = field{of: func(t time.Time) int { return int(t.Month()) }, most: 5, namedFrom: 3, names: months}
	weekday = field{of: dayOfWeek, most: 5, namedFrom: 3, names: weekdays}
	quarter = field{
		of: func(t time.Time) int { return (int(t.Month()) + 2) / 3 }, most: 4, namedFrom: 3,
		names: []string{"-", "1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}, short: strings.Fields("- Q1 Q2 Q3 Q4"),
	}
)

// fields has the field of each letter. That of a letter with no meaning is zero.
var fields = ['z' + 1]field{
	'G': {of: func(t time.Time) int { return min(max(t.Year(), 0), 1) }, most: 4, names: []string{"Before Christ", "Anno Domini"}, short: []string{"BC", "AD"}},
	'y': {of: time.Time.Year, most: 10},
	'u': {of: time.Time.Year, most: 10},
	'Y': {of: func(t time.Time) int { return endOfWeek(t).Year() }, most: 10},
	'Q': quarter, 'q': quarter, 'M': month, 'L': month, 'e': weekday, 'c': weekday,
	'w': {of: func(t time.Time) int { return (endOfWeek(t).YearDay() + 6) / 7 }, most: 2},
	'W': {of: func(t time.Time) int { return (t.Day() + 13 - dayOfWeek(t)) / 7 }, most: 1},
	'F': {of: func(t time.Time) int { return (t.Day() + 6) / 7 }, most: 1},
	'D': {of: time.Time.YearDay, most: 3},
	'd': {of: time.Time.Day, most: 2},
	'E': {of: dayOfWeek, most: 5, names: weekdays},
	'a': {of: func(t time.Time) int { return t.Hour() / 12 }, most: 1, names: halves, short: halves},
	'H': {of: time.Time.Hour, most: 2},
	'k': {of: func(t time.Time) int { return (t.Hour()+23)%24 + 1 }, most: 2},
	'K': {of: func(t time.Time) int { return t.Hour() % 12 }, most: 2},
	'h': {of: func(t time.Time) int { return (t.Hour()+11)%12 + 1 }, most: 2},
	'm': {of: time.Time.Minute, most: 2},
	's': {of: time.Time.Second, most: 2},
	'S': {of: time.Time.Nanosecond, most: 9},
	'n': {of: time.Time.Nanosecond, most: 19},
	'A': {of: func(t time.Time) int { return nanosOfDay(t) / 1e6 }, most: 19},
	'N': {of: nanosOfDay, most: 19},
	'V': {most: 2}, 'z': {most: 4}, 'O': {most: 4}, 'X': {most: 5}, 'x': {most: 5}, 'Z': {most: 5},
}

func dayOfWeek(t time.Time) int { return int(t.Weekday()) + 1 }

// endOfWeek returns the week's Saturday. The first week of a year is the one that has 1 January.
func endOfWeek(t time.Time) time.Time { return t.AddDate(0, 0, 7-dayOfWeek(t)) }

func nanosOfDay(t time.Time) int {
	return ((t.Hour()*60+t.Minute())*60+t.Second())*1e9 + t.Nanosecond()
}

// Format writes a time, as it is in its own zone.
func (p Pattern) Format(t time.Time) string {
	var room [64]byte
	return string(p.appendFormat(room[:0], t))
}

func (p Pattern) appendFormat(dst []byte, t time.Time) []byte {
	for i := range p {
		part := &p[i]
		f := &fields[part.letter]
		switch {
		case part.optional != nil:
			dst = append(dst, part.optional.Format(t)...)
		case part.letter == 0:
			dst = append(dst, part.text...)
		case f.of == nil:
			dst = append(dst, part.formatZone(t)...)
		case !part.isNumber():
			dst = append(dst, part.name(f.of(t))...)
		case part.letter == 'S':
			dst = appendPadded(dst, f.of(t), 9)[:len(dst)+part.count]
		case part.isShortYear():
			dst = appendPadded(dst, f.of(t)%100, 2)
		default:
			dst = appendPadded(dst, f.of(t), part.count)
		}
	}
	return dst
}

// appendPadded appends a number with as many leading zeros as make it, and its sign, fill a width.
func appendPadded(dst []byte, n, width int) []byte {
	if n < 0 {
		dst, n, width = append(dst, '-'), -n, width-1
	}
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	for ; width > 1; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

func (p part) isYear() bool      { return p.letter == 'y' || p.letter == 'u' || p.letter == 'Y' }
func (p part) isShortYear() bool { return p.isYear() && p.count == 2 }

func (p part) formatZone(t time.Time) string {
	abbreviation, offset := t.Zone()
	switch {
	case p.letter == 'V' || p.letter == 'z' && p.count == 4:
		return t.Location().String()
	case p.letter == 'z':
		return abbreviation
	case p.letter == 'O' || p.letter == 'Z' && p.count == 4:
		if offset == 0 {
			return "GMT"
		}
		text := t.Format("-07:00")
		if p.count < 4 {
			text = text[:1] + strings.TrimSuffix(strings.TrimPrefix(text[1:], "0"), ":00")
		}
		return "GMT" + text
	case p.letter == 'Z' && p.count < 4:
		return t.Format("-0700")
	}
	layout := [...]string{1: "07", 2: "0700", 3: "07:00", 4: "0700", 5: "07:00"}[p.count]
	if p.count == 1 && offset%3600 != 0 {
		layout = "0700"
	}
	if p.letter == 'x' {
		return t.Format("-" + layout)
	}
	return t.Format("Z" + layout)
}
