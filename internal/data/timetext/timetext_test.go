package timetext_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/timetext"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// The answers are Java 17's. Flink's are in testdata/flink/expressions.txt.
func TestFormat(t *testing.T) {
	for _, c := range []struct{ at, zone, pattern, want string }{
		{"2024-12-29T00:30:00.25Z", "UTC", "X XX XXX x xx xxx Z ZZZZ ZZZZZ O OOOO VV", "Z Z Z +00 +0000 +00:00 +0000 GMT Z GMT GMT UTC"},
		{"2024-12-29T00:30:00.25Z", "UTC", "YYYY ww W e c EEEEE D", "2025 01 5 1 1 S 364"},
		{"2024-12-29T00:30:00.25Z", "UTC", "G yy Q QQQQ LLLL", "AD 24 4 4th quarter December"},
		{"2024-12-29T00:30:00.25Z", "UTC", "k K h a A", "24 0 12 AM 1800250"},
		{"2022-01-01T18:00:00Z", "Asia/Kolkata", "X XX XXX x xx xxx Z ZZZZ ZZZZZ O OOOO VV", "+0530 +0530 +05:30 +0530 +0530 +05:30 +0530 GMT+05:30 +05:30 GMT+5:30 GMT+05:30 Asia/Kolkata"},
		{"2022-01-01T18:00:00Z", "Asia/Kolkata", "YYYY ww W e c EEEEE D", "2022 01 1 7 7 S 1"},
		{"2022-01-01T18:00:00Z", "Asia/Kolkata", "G yy Q QQQQ LLLL", "AD 22 1 1st quarter January"},
		{"2022-01-01T18:00:00Z", "Asia/Kolkata", "k K h a A", "23 11 11 PM 84600000"},
		{"2024-07-01T02:00:00Z", "America/Santiago", "X XX XXX x xx xxx Z ZZZZ ZZZZZ O OOOO VV", "-04 -0400 -04:00 -04 -0400 -04:00 -0400 GMT-04:00 -04:00 GMT-4 GMT-04:00 America/Santiago"},
		{"2024-07-01T02:00:00Z", "America/Santiago", "YYYY ww W e c EEEEE D", "2024 27 6 1 1 S 182"},
		{"2024-07-01T02:00:00Z", "America/Santiago", "G yy Q QQQQ LLLL", "AD 24 2 2nd quarter June"},
		{"2024-07-01T02:00:00Z", "America/Santiago", "k K h a A", "22 10 10 PM 79200000"},
	} {
		at := must(time.Parse(time.RFC3339, c.at)).In(must(timetext.Zone(c.zone)))
		assert.Equal(t, c.want, must(timetext.Compile(c.pattern)).Format(at))
	}
}

// The answers are Java 17's.
func TestTimesThatClocksSkipOrRepeat(t *testing.T) {
	for _, c := range []struct{ wall, zone, want string }{
		{"2024-03-10T02:30", "America/New_York", "2024-03-10T07:30:00Z"},
		{"2024-11-03T01:30", "America/New_York", "2024-11-03T05:30:00Z"},
		{"2024-10-27T02:30", "Europe/Paris", "2024-10-27T00:30:00Z"},
		{"2024-10-27T03:00", "Europe/Paris", "2024-10-27T02:00:00Z"},
		{"2024-03-31T02:30", "Europe/Paris", "2024-03-31T01:30:00Z"},
		{"2024-01-01T00:00", "-03:30", "2024-01-01T03:30:00Z"},
	} {
		wall := must(time.Parse("2006-01-02T15:04", c.wall))
		assert.Equal(t, c.want, timetext.Instant(wall, must(timetext.Zone(c.zone))).Format(time.RFC3339))
	}
}

func TestParseUndoesFormat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zone := must(timetext.Zone("America/Santiago"))
	for _, text := range []string{"yyyyMMddHHmmssSSSX", "EEEE, MMMM d, yy h:m:s.SSS a XXX", "uuuu-DDD A Z", "YYYY-ww-e kk:mm[:ss.SSS] O"} {
		pattern := must(timetext.Compile(text))
		for range 2000 {
			at := time.UnixMilli(1e12 + random.Int64N(2e12)).In(zone)
			parsed, err := pattern.Parse(pattern.Format(at), time.UTC)
			require.NoError(t, err, text)
			require.Equal(t, at.UnixMilli(), parsed.UnixMilli(), text)
		}
	}
}

func TestParseRefusesWhatDoesNotFit(t *testing.T) {
	pattern := must(timetext.Compile("EEE yyyy-MM-dd[ HH:mm]"))
	for _, text := range []string{"", "Fri 2024-02-29", "Thu 2024-02-32", "Thu 24-02-29", "Thu 2024-02-29 25:00", "Thu 2024-02-29 10:60", "Thu 2024-02-29 10"} {
		_, err := pattern.Parse(text, time.UTC)
		assert.Error(t, err, text)
	}
	_, err := pattern.Parse("thu 2024-02-29", time.UTC)
	assert.NoError(t, err)
}
