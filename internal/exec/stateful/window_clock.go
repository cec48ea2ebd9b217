package stateful

import (
	"time"

	"github.com/skysieve/skysieve/internal/data/timetext"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// windowClock relates instants to the wall time of a zone, by which windows are cut. A wall time is held as the instant at which
// the clocks of UTC show the same. The zero value is for UTC, where the two are equal.
//
// When the clocks go back, they show some times twice. As in Flink, a window then has the rows of both, and closes after the second.
type windowClock struct {
	zone *time.Location
	// showsWallTime is LocalBounds.
	showsWallTime bool
	// cutsWallTime is set if the bounds of a window are kept as wall times. Those of a session are instants.
	cutsWallTime bool
}

func newWindowClock(w *dataflow.Window, opts dataflow.WindowOptions) windowClock {
	if w == nil {
		return windowClock{}
	}
	return windowClock{zone: opts.Zone, showsWallTime: opts.LocalBounds, cutsWallTime: w.Slide > 0}
}

// wallTime returns what the zone's clocks show at an instant.
func (c windowClock) wallTime(instant int64) int64 {
	if c.zone == nil {
		return instant
	}
	return timetext.Wall(time.UnixMilli(instant), c.zone).UnixMilli()
}

// opensAt returns the first instant at which the clocks have reached a wall time.
func (c windowClock) opensAt(wall int64) int64 {
	before, change, after := c.readings(wall)
	if before < change {
		return before
	}
	return max(after, change)
}

// closesAt returns the instant after which the clocks never again show an earlier time than a wall time.
func (c windowClock) closesAt(wall int64) int64 {
	before, change, after := c.readings(wall)
	if after > change {
		return after
	}
	return min(before, change)
}

// readings returns the next change of the clocks from a day before a wall time, and the instants that the wall time
// stands for by the rules before and after that change.
func (c windowClock) readings(wall int64) (before, change, after int64) {
	if c.zone == nil {
		return wall, maxTime, wall
	}
	dayBefore := time.UnixMilli(wall).Add(-24 * time.Hour).In(c.zone)
	before = wall - (c.wallTime(dayBefore.UnixMilli()) - dayBefore.UnixMilli())
	_, end := dayBefore.ZoneBounds()
	if end.IsZero() {
		return before, maxTime, before
	}
	change = end.UnixMilli()
	return before, change, wall - (c.wallTime(change) - change)
}

// windowBounds are the start and the end of a window, as instants and as the user is shown them.
type windowBounds struct{ start, end, shownStart, shownEnd int64 }

// bounds returns the bounds of a window, given those that are kept for it.
func (c windowClock) bounds(start, end int64) windowBounds {
	b := windowBounds{start: start, end: end, shownStart: start, shownEnd: end}
	if c.cutsWallTime {
		b.start, b.end = c.opensAt(start), c.closesAt(end)
	} else {
		b.shownStart, b.shownEnd = c.wallTime(start), c.wallTime(end)
	}
	if !c.showsWallTime {
		b.shownStart, b.shownEnd = b.start, b.end
	}
	return b
}
