package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// By default Go lets the heap grow to twice what is live, which for a worker is
// twice its model. The model has few pointers, so collecting sooner costs little.
const (
	leastHeadroom = 128 << 20
	leastPercent  = 10
	mostPercent   = 100
)

// headroomPercent is the GOGC that leaves a tenth of the live heap, or leastHeadroom, for garbage.
func headroomPercent(live uint64) int {
	return int(min(max(100*leastHeadroom/max(live, 1), leastPercent), mostPercent))
}

// boundHeap keeps the heap close to the size of the model, unless GOGC is set.
func boundHeap(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, percent := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, mostPercent
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(live)
		if wanted := headroomPercent(live[0].Value.Uint64()); wanted != percent {
			percent = wanted
			debug.SetGCPercent(percent)
		}
	}
}
