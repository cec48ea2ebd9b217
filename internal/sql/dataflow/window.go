package dataflow

import "time"

// Window is a tumbling or hopping window. If Slide is zero, it is a session window whose gap is Size.
//
// An operator that applies a window appends five columns to its rows. The first three are timestamps: the window's start,
// its end and its last instant. The other two are the start and the end again, in milliseconds.
type Window struct{ Size, Slide, Offset int64 }

// Instant is the window that holds the rows of one time.
//
// The results of a window all have its last instant as their time. So an [Aggregate] in this window groups those results
// again, as soon as their own window has closed. In the same way, a [Join] whose bounds are both zero joins the results of
// two windows. The rows of an [Assign] keep their own time, so they first need a [Retime] to their window's last instant.
var Instant = Window{Size: 1, Slide: 1}

// WindowOptions vary the meaning of a [Window].
type WindowOptions struct {
	// Cumulates cuts time into periods of Size. Each period has a window that ends after each Slide, and all of them
	// start when the period does. Size must be a multiple of Slide.
	Cumulates bool
	// Staggers opens a window of Size at the first row of a key that has none open. Slide must be zero.
	// It is only for an [Aggregate], whose input must be in order of time.
	Staggers bool
	// Zone is the time zone by whose clocks windows start and end. It is nil for UTC.
	// A day then has 23 or 25 hours when the clocks change. Sessions and stagger windows are the same in every zone.
	Zone *time.Location
	// LocalBounds gives the first two of the window's columns as the zone's clocks show them, as Flink does.
	// Otherwise they are instants, like the other three.
	LocalBounds bool
}
