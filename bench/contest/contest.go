// Package contest runs the same filters over the same alerts in several engines, times them and compares their rows.
package contest

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Engine is ready to run some filters over one batch, any number of times.
type Engine interface {
	Run(ctx context.Context) (Lap, error)
	Close()
}

// Lap is one pass over a batch.
type Lap struct {
	// SQL is the time from decoded columns to encoded rows. Whole begins at the packets' bytes, and only skysieve has it.
	SQL, Whole time.Duration
	// Pieces is how many batches skysieve made of the alerts. It cuts one that has too many rows.
	Pieces int
	Rows   []Row
}

// Entry is an engine in a contest. Entries with the same Set must give the same rows.
type Entry struct {
	Set, Name string
	Engine
}

// Score is the median of an entry's laps.
type Score struct {
	SQL, Whole   time.Duration
	Pieces, Rows int
}

// Run scores each entry over some rounds, after one to warm up. The entries take turns, so that a slow
// spell of the machine falls on them all. The rows of every lap are checked.
func Run(ctx context.Context, entries []Entry, rounds int) ([]Score, error) {
	type witness struct {
		name string
		rows []Row
	}
	first := map[string]witness{}
	scores := make([]Score, len(entries))
	sql, whole := make([][]time.Duration, len(entries)), make([][]time.Duration, len(entries))
	for range 1 + rounds {
		for i, e := range entries {
			runtime.GC() // so that no engine pays for another's garbage
			lap, err := e.Run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s, in %s: %w", e.Set, e.Name, err)
			}
			if want, ok := first[e.Set]; !ok {
				first[e.Set] = witness{e.Name, lap.Rows}
			} else if err := Compare(want.rows, lap.Rows); err != nil {
				return nil, fmt.Errorf("%s: %s and %s disagree: %w", e.Set, want.name, e.Name, err)
			}
			scores[i] = Score{Pieces: lap.Pieces, Rows: len(lap.Rows)}
			sql[i], whole[i] = append(sql[i], lap.SQL), append(whole[i], lap.Whole)
		}
	}
	for i := range scores {
		scores[i].SQL, scores[i].Whole = median(sql[i][1:]), median(whole[i][1:])
	}
	return scores, nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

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
