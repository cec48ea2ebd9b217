package decode

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
)

// Instant reads text that is exactly in value.TimeLayout, many times faster than time.Parse does.
func Instant(text string) (time.Time, bool) {
	millis, ok := value.LayoutMillis(text)
	if !ok {
		return time.Time{}, false
	}
	return time.UnixMilli(millis).UTC(), true
}
