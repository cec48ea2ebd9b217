package timetext

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// reading is what has been read of a text.
type reading struct {
	rest string
	// values has the value of each letter.
	values map[byte]int
	zone   *time.Location
}

// Parse reads a time, which is in the given zone unless the text names one. What the pattern lacks is as at the start of 1970.
// As in Java, the 29th to the 31st of a month that is too short is its last day.
func (p Pattern) Parse(text string, zone *time.Location) (time.Time, error) {
	r := &reading{rest: text, values: map[byte]int{}, zone: zone}
	if r.read(p) && r.rest == "" {
		if t, ok := r.time(); ok {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a time that fits the pattern", text)
}

func (r *reading) read(p Pattern) bool {
	for i, part := range p {
		ok := true
		switch {
		case part.optional != nil:
			trial := reading{r.rest, maps.Clone(r.values), r.zone}
			if trial.read(part.optional) {
				*r = trial
			}
		case part.letter == 0:
			ok = r.accept(part.text)
		case part.isNumber():
			ok = r.readNumber(part, i+1 < len(p) && p[i+1].isNumber())
		case fields[part.letter].names != nil:
			ok = r.readName(part)
		default:
			ok = r.readZone()
		}
		if !ok {
			return false
		}
	}
	return true
}

// accept skips a text, in any letter case, if it comes next.
func (r *reading) accept(text string) bool {
	ok := len(r.rest) >= len(text) && strings.EqualFold(r.rest[:len(text)], text)
	if ok {
		r.rest = r.rest[len(text):]
	}
	return ok
}

// readNumber takes a digit for each letter if another number follows at once. Otherwise it takes as many as the field can have.
func (r *reading) readNumber(p part, abuts bool) bool {
	width := min(fields[p.letter].most, 18)
	if abuts || p.isShortYear() {
		width = p.count
	}
	digits := r.rest[:min(width, len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789")))]
	r.rest = r.rest[len(digits):]
	if digits == "" || p.isYear() && len(digits) < p.count {
		return false
	}
	if p.letter == 'S' {
		digits += strings.Repeat("0", 9-len(digits))
	}
	n, _ := strconv.Atoi(digits)
	if p.isShortYear() {
		n += 2000
	}
	r.values[p.letter] = n
	return true
}

func (r *reading) readName(p part) bool {
	for n, name := range fields[p.letter].names {
		if name != "-" && (r.accept(name) || r.accept(p.name(n))) {
			r.values[p.letter] = n
			return true
		}
	}
	return false
}

var zoneText = regexp.MustCompile(`^((GMT|UTC)?[-+]\d\d?(:?\d\d)?|[A-Za-z_]+(/[-+\w]+)*)`)

func (r *reading) readZone() bool {
	name := zoneText.FindString(r.rest)
	zone, err := Zone(name)
	r.rest, r.zone = r.rest[len(name):], zone
	return err == nil
}

// value returns that of the first letter that was read, or else a default.
func (r *reading) value(letters string, otherwise int) int {
	for i := range len(letters) {
		if n, ok := r.values[letters[i]]; ok {
			return n
		}
	}
	return otherwise
}

// time puts the values together. It reports false if one is out of its range, or contradicts the others.
func (r *reading) time() (time.Time, bool) {
	year, month, day := r.value("yuY", 1970), r.value("ML", 3*r.value("Qq", 1)-2), r.value("d", 1)
	if year > 9999 || month < 1 || month > 12 || day < 1 || day > 31 {
		return time.Time{}, false
	}
	lastDay := time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
	date := time.Date(year, time.Month(month), min(day, lastDay), 0, 0, 0, 0, time.UTC)
	if n, ok := r.values['D']; ok {
		date = time.Date(year, 1, n, 0, 0, 0, 0, time.UTC)
	} else if week := r.value("w", 0); week > 0 && r.value("d", 0) == 0 {
		date = endOfWeek(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)).AddDate(0, 0, 7*(week-2)+r.value("Eec", 1))
	}
	hour := r.value("Hk", r.value("hK", 0)%12+12*r.value("a", 0)) % 24
	nanos := ((hour*60+r.value("m", 0))*60+r.value("s", 0))*1e9 + r.value("Sn", 0)
	wall := date.Add(time.Duration(r.value("N", r.value("A", 0)*1e6+nanos)))

	hasDay := r.value("dDw", 0) > 0
	for letter, n := range r.values {
		isChecked := !strings.ContainsRune("dY", rune(letter)) && (hasDay || !strings.ContainsRune("Eec", rune(letter)))
		if isChecked && fields[letter].of(wall) != n {
			return time.Time{}, false
		}
	}
	return Instant(wall, r.zone).In(r.zone), true
}
