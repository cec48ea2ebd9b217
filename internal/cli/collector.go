package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// These say how much garbage a process may make between two collections, however small its heap is.
//
// By default Go collects when there is as much garbage as live data. A worker or a run has little live data, and all its input
// becomes garbage, so it would trace all its filters dozens of times a second. GOMEMLIMIT still applies.
const (
	workerGarbageBytes = 192 << 20
	// A run is often short, and the first use of each page of memory costs time too.
	runGarbageBytes = 128 << 20
)

// paceCollector adjusts the garbage collector after each of its cycles, until ctx is done. It leaves an operator's GOGC alone.
func paceCollector(ctx context.Context, garbageBytes uint64) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64(), garbageBytes))
	again := func(ctx context.Context) { paceCollector(ctx, garbageBytes) }
	runtime.AddCleanup(new(*byte), again, ctx) // nothing refers to this object, so the next cycle frees it
}

// gcPercent returns the GOGC that allows a heap so much garbage, or Go's usual amount if that is more.
func gcPercent(liveBytes, garbageBytes uint64) int {
	const smallestHeap = 16 << 20
	return int(max(100*garbageBytes/max(liveBytes, smallestHeap), 100))
}

// runGarbage returns how much garbage a run may make. It is less than runGarbageBytes where memory is short.
func runGarbage() uint64 {
	if available := availableMemory(os.DirFS("/")); available > 0 {
		return min(uint64(available)/stateShare, runGarbageBytes)
	}
	return runGarbageBytes
}
