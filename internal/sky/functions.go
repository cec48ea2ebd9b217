package sky

import (
	"time"

	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/value"
)

// Functions returns the astronomical SQL functions.
func Functions() []*catalog.Function {
	return []*catalog.Function{
		{
			Name: "jdnow", Returns: value.Double, Doc: "The alert's time (see now) as a Julian date.",
			Clock: func(now time.Time) value.Value { return value.Real(JD(now)) },
		},
		{
			Name: "mjdnow", Returns: value.Double, Doc: "The alert's time (see now) as a modified Julian date in UTC.",
			Clock: func(now time.Time) value.Value { return value.Real(MJD(now)) },
		},
	}
}
