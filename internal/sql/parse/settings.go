package parse

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/data/value"
)

// How often a filter tells of one object.
const (
	EveryAlert    = "every"
	OncePerObject = "once"
	OnChange      = "changed"
)

// Where a query begins to read, if that is not at a time.
const (
	Earliest = "earliest"
	Latest   = "latest"
)

// MaxParallelism bounds the shards of one query.
const MaxParallelism = 16

// Settings are a query's own. The zero value is the defaults.
type Settings struct {
	Repeats string
	// Lateness is how long windows wait for rows that are out of order, besides any WATERMARK.
	Lateness *time.Duration
	// Retention is how long a key is remembered after its last row. Zero is for ever.
	Retention time.Duration
	// Dialect is flink, ksqldb or native. See [Settings.Meaning].
	Dialect string
	// Booleans says whether computed truth values are written as true and false.
	Booleans *bool
	// TimeZone is an IANA name, such as America/Santiago, or an offset such as -03:00.
	TimeZone string
	// Start is Earliest, Latest, or a time in the form of RFC 3339.
	Start string
	// Parallelism is the number of shards over which the query's keys are spread.
	Parallelism int
}

// Set reads one setting from text. An empty text changes nothing.
func (s *Settings) Set(name, text string) (err error) {
	switch word := strings.ToLower(strings.TrimSpace(text)); {
	case text == "":
	case name == "repeats":
		if s.Repeats = word; word != EveryAlert && word != OncePerObject && word != OnChange {
			return fmt.Errorf("repeats is %s, %s or %s, not %.30q", EveryAlert, OncePerObject, OnChange, text)
		}
	case name == "lateness":
		s.Lateness = new(time.Duration)
		*s.Lateness, err = Duration(text)
	case name == "retention":
		s.Retention, err = Duration(text)
	case name == "dialect":
		s.Dialect, err = dialectName(word)
	case name == "booleans":
		s.Booleans = new(bool)
		*s.Booleans, err = truthOf(word)
	case name == "time_zone":
		s.TimeZone, err = zoneName(strings.TrimSpace(text))
	case name == "start":
		s.Start, err = startOf(strings.TrimSpace(text))
	case name == "parallelism":
		if s.Parallelism, _ = strconv.Atoi(word); s.Parallelism < 1 || s.Parallelism > MaxParallelism {
			return fmt.Errorf("parallelism must be from 1 to %d", MaxParallelism)
		}
	default:
		return fmt.Errorf("there is no setting %.40s", name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

var dialects = map[string]catalog.Dialect{"native": catalog.Native, "flink": catalog.Flink, "ksqldb": catalog.KSQL}

func dialectName(word string) (string, error) {
	if word == "ksql" {
		word = "ksqldb"
	}
	if _, known := dialects[word]; !known {
		return "", fmt.Errorf("give flink, ksqldb or native, not %.30q", word)
	}
	return word, nil
}

func truthOf(word string) (bool, error) {
	switch word {
	case "true", "on", "yes", "1":
		return true, nil
	case "false", "off", "no", "0":
		return false, nil
	}
	return false, fmt.Errorf("give true or false, not %.30q", word)
}

func zoneName(text string) (string, error) {
	if strings.EqualFold(text, "utc") {
		return "UTC", nil
	}
	_, err := timetext.Zone(text)
	return text, err
}

func startOf(text string) (string, error) {
	if word := strings.TrimSuffix(strings.ToLower(text), "-offset"); word == Earliest || word == Latest {
		return word, nil
	}
	when, ok := value.ParseTime(text)
	if !ok {
		return "", fmt.Errorf("give %s, %s or a time such as 2026-03-01 12:00:00, not %.40q", Earliest, Latest, text)
	}
	return when.UTC().Format(time.RFC3339Nano), nil
}

// Texts returns the settings that are set, by name, in the form that [Settings.Set] takes.
func (s Settings) Texts() map[string]string {
	texts := map[string]string{"repeats": s.Repeats, "dialect": s.Dialect, "time_zone": s.TimeZone, "start": s.Start}
	if s.Lateness != nil {
		texts["lateness"] = fmt.Sprint(s.Lateness.Milliseconds(), " ms")
	}
	if s.Retention > 0 {
		texts["retention"] = fmt.Sprint(s.Retention.Milliseconds(), " ms")
	}
	if s.Booleans != nil {
		texts["booleans"] = strconv.FormatBool(*s.Booleans)
	}
	if s.Parallelism > 0 {
		texts["parallelism"] = strconv.Itoa(s.Parallelism)
	}
	maps.DeleteFunc(texts, func(_, text string) bool { return text == "" })
	return texts
}

// With returns the settings after a SET statement. Unlike [Settings.Over], it lets a retention of zero undo an earlier one.
func (s Settings) With(set *Statement) Settings {
	if set.given[0].setting() == "retention" {
		s.Retention = 0
	}
	return set.Options.Over(s)
}

// DropsRepeats reports whether an object is reported only once, or only when its result changes.
func (s Settings) DropsRepeats() bool { return s.Repeats == OncePerObject || s.Repeats == OnChange }

// Meaning returns the meaning that Dialect asks for. It returns nil if the meaning is to follow from the streams that are read.
func (s Settings) Meaning() *catalog.Meaning {
	if s.Dialect == "" {
		return nil
	}
	return &catalog.Meaning{Dialect: dialects[s.Dialect], Strict: true}
}

// WritesBooleans reports whether computed truth values are written as true and false, and not as 1 and 0.
func (s Settings) WritesBooleans() bool { return s.Booleans != nil && *s.Booleans }

// Zone returns the time zone. It returns nil for UTC.
func (s Settings) Zone() *time.Location {
	if s.TimeZone == "" || s.TimeZone == "UTC" {
		return nil
	}
	zone, _ := timetext.Zone(s.TimeZone) // Set has checked it
	return zone
}

// StartTime returns Start, if that is a time.
func (s Settings) StartTime() (time.Time, bool) {
	when, err := time.Parse(time.RFC3339Nano, s.Start)
	return when, err == nil
}

// Over takes from base what is not set.
func (s Settings) Over(base Settings) Settings {
	return Settings{
		Repeats: cmp.Or(s.Repeats, base.Repeats), Lateness: cmp.Or(s.Lateness, base.Lateness), Retention: cmp.Or(s.Retention, base.Retention),
		Dialect: cmp.Or(s.Dialect, base.Dialect), Booleans: cmp.Or(s.Booleans, base.Booleans), TimeZone: cmp.Or(s.TimeZone, base.TimeZone),
		Start: cmp.Or(s.Start, base.Start), Parallelism: cmp.Or(s.Parallelism, base.Parallelism),
	}
}
