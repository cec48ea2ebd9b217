package timetext

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata" // so that a machine without a database of zones has them too
)

var (
	offsetText = regexp.MustCompile(`^(?:GMT|UTC)?([-+])(0?\d|1[0-8])(?::?([0-5]\d))?$`)
	// abbreviations are the common ones that the database of zones lacks.
	abbreviations = map[string]string{
		"Z": "UTC", "z": "UTC", "utc": "UTC", "PST": "America/Los_Angeles", "PDT": "America/Los_Angeles", "MDT": "America/Denver",
		"CST": "America/Chicago", "CDT": "America/Chicago", "EDT": "America/New_York", "CEST": "Europe/Paris", "JST": "Asia/Tokyo",
	}
	// zones caches those that have been loaded, by name.
	zones sync.Map
)

// Zone finds a time zone by a name such as America/Santiago, or by an offset such as -03:00 or GMT+5.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if parts := offsetText.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + parts[3])
		return time.FixedZone(name, (hours*60+minutes)*60), nil
	}
	zone, err := time.LoadLocation(cmp.Or(abbreviations[name], name))
	isWorkersOwn := name == "Local" || name == "localtime"
	if err != nil || isWorkersOwn || path.Clean(name) != name {
		return nil, fmt.Errorf("%.40q is not a time zone: give a name such as America/Santiago, or an offset such as -03:00", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// Wall returns what the clocks of a zone show at an instant, as if it were a time in UTC.
func Wall(instant time.Time, zone *time.Location) time.Time {
	return instant.UTC().Add(offsetAt(instant, zone))
}

// Instant is the inverse of [Wall]. As in Java, a time that the clocks show twice is the first, and one that they skip is moved on.
func Instant(wall time.Time, zone *time.Location) time.Time {
	const day = 24 * time.Hour
	before, after := offsetAt(wall.Add(-day), zone), offsetAt(wall.Add(day), zone)
	if offsetAt(wall.Add(-before), zone) != before && offsetAt(wall.Add(-after), zone) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

func offsetAt(instant time.Time, zone *time.Location) time.Duration {
	_, seconds := instant.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
