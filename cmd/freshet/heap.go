package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Go collects garbage whenever the heap has doubled, from 4 MiB on. That is too
// often for a short command, and too seldom for a worker, which would take twice
// the memory of its model. The model has few pointers, so collecting costs little.
const (
	leastHeadroom = 64 << 20
	smallestHeap  = 4 << 20
	// The room for garbage in a large heap, as a percentage of what is live.
	commandPercent = 100
	workerPercent  = 10
)

// largeHeapPercent is one of the two, and takes effect after the next collection.
var largeHeapPercent atomic.Uint64

// gcPercent is the GOGC that leaves a share of the live heap for garbage, or leastHeadroom if that is more.
func gcPercent(live, share uint64) int {
	return int(max(100*leastHeadroom/max(live, smallestHeap), share))
}

// paceCollections sets GOGC now and after each collection, unless the user has set it.
func paceCollections() {
	if os.Getenv("GOGC") != "" {
		return
	}
	largeHeapPercent.CompareAndSwap(0, commandPercent)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64(), largeHeapPercent.Load()))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollections() }, struct{}{})
}
