package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minGarbageBytes is how much garbage a worker may make between two collections, however small its heap is.
//
// By default Go collects when there is as much garbage as live data. A worker has little live data, and every fetch from Kafka
// becomes garbage, so it would trace all its filters dozens of times a second. GOMEMLIMIT still applies.
const minGarbageBytes = 192 << 20

// paceCollector adjusts the garbage collector after each of its cycles, until ctx is done. It leaves an operator's GOGC alone.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), paceCollector, ctx) // nothing refers to this object, so the next cycle frees it
}

// gcPercent returns the GOGC that allows a heap minGarbageBytes of garbage, or Go's usual amount if that is more.
func gcPercent(liveBytes uint64) int {
	const smallestHeap = 16 << 20
	return int(max(100*minGarbageBytes/max(liveBytes, smallestHeap), 100))
}
