package decode

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
)

// logicalTime is one of Avro's logical types that count time, since 1970 or since midnight.
type logicalTime struct {
	unit time.Duration
	// layout is how it is written as text.
	layout string
}

var logicalTimes = map[string]*logicalTime{
	"date":                   {24 * time.Hour, value.DateLayout},
	"time-millis":            {time.Millisecond, value.TimeOfDayLayout},
	"time-micros":            {time.Microsecond, value.TimeOfDayLayout},
	"timestamp-millis":       {time.Millisecond, value.TimeLayout},
	"local-timestamp-millis": {time.Millisecond, value.TimeLayout},
	"timestamp-micros":       {time.Microsecond, value.TimeLayout},
	"local-timestamp-micros": {time.Microsecond, value.TimeLayout},
	"timestamp-nanos":        {time.Nanosecond, value.TimeLayout},
	"local-timestamp-nanos":  {time.Nanosecond, value.TimeLayout},
}

// read returns a count as the text of its time, unless the column wants a number.
func (t *logicalTime) read(count int64, want value.Type) value.Value {
	switch want {
	case value.Text, value.Timestamp, value.Date, value.TimeOfDay:
		return value.String(t.sinceEpoch(count).UTC().Format(t.layout))
	default:
		return value.Int(count)
	}
}

func (t *logicalTime) sinceEpoch(count int64) time.Time {
	if t.unit >= time.Second {
		return time.Unix(count*int64(t.unit/time.Second), 0)
	}
	perSecond := int64(time.Second / t.unit)
	return time.Unix(count/perSecond, count%perSecond*int64(t.unit))
}
