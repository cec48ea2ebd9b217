package contest

import (
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime is the time that all threads of this process have run, the garbage collector's and DuckDB's among them.
func cpuTime() time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t); err != nil {
		panic(err)
	}
	return time.Duration(t.Nano())
}

var started = time.Now()

// wallTime is for an engine whose work is done in another process.
func wallTime() time.Duration { return time.Since(started) }
