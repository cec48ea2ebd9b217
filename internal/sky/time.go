// Package sky holds the astronomy that both surveys share.
package sky

import (
	"math"
	"time"
)

const (
	msPerDay = 86_400_000
	// The Julian and the modified Julian date of 1970-01-01.
	unixJD  = 2440587.5
	unixMJD = 40587
	// taiMinusUTC has held since 2017, before either survey's first alert.
	taiMinusUTC = 37 * time.Second
)

// JD returns a time as a Julian date in UTC.
func JD(t time.Time) float64 { return unixJD + float64(t.UnixMilli())/msPerDay }

// MJD returns a time as a modified Julian date in UTC.
func MJD(t time.Time) float64 { return unixMJD + float64(t.UnixMilli())/msPerDay }

// FromJD returns the time of a Julian date in UTC, to the millisecond.
func FromJD(jd float64) time.Time { return fromUnixDays(jd - unixJD) }

// FromMJDTAI returns the time of a modified Julian date in TAI, to the millisecond.
func FromMJDTAI(mjd float64) time.Time { return fromUnixDays(mjd - unixMJD).Add(-taiMinusUTC) }

// fromUnixDays keeps an absurd date between 1970 and 2262, where Kafka and SQLite can both hold it.
func fromUnixDays(days float64) time.Time {
	const last = math.MaxInt64 / int64(24*time.Hour)
	return time.UnixMilli(int64(math.Round(min(max(days, 1), float64(last)) * msPerDay))).UTC()
}
