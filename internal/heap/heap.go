// Package heap paces the garbage collector for a process that holds a model.
//
// Go collects whenever the heap has doubled, from 4 MiB on. That is too often for
// a short command, and too seldom for a worker, which would take twice the memory of its model.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// The room for garbage in a large heap, as a percentage of what is live.
const (
	Command = 100
	Worker  = 10
)

const (
	leastHeadroom = 128 << 20
	smallestHeap  = 4 << 20
)

var pace struct {
	sync.Mutex
	percent uint64 // 0 while the collector is left alone
	loads   int
	// loaded says that a load has ended since the last collection.
	loaded bool
}

// Pace sets the room for garbage from now on, unless the user has set GOGC.
func Pace(percent uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	change(func() {
		if pace.percent == 0 {
			afterCollection()
		}
		pace.percent = percent
	})
}

// Free collects a model that is no longer in use. That takes two collections,
// because what a sync.Pool refers to outlasts the first.
func Free() {
	runtime.GC()
	runtime.GC()
}

// Loading holds collections back until done is called, because nearly all that
// loading a model allocates stays live. It does nothing without Pace.
func Loading() (done func()) {
	change(func() { pace.loads++ })
	return func() { change(func() { pace.loads, pace.loaded = pace.loads-1, true }) }
}

func afterCollection() {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		change(func() {
			pace.loaded = false
			afterCollection()
		})
	}, struct{}{})
}

// change calls edit under the lock, and then sets GOGC for the heap as it is.
func change(edit func()) {
	pace.Lock()
	defer pace.Unlock()
	edit()
	switch {
	case pace.percent == 0:
	case pace.loads > 0:
		debug.SetGCPercent(-1)
	default:
		sizes := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(sizes)
		marked := sizes[0].Value.Uint64()
		live := marked
		if pace.loaded {
			live = max(live, sizes[1].Value.Uint64())
		}
		debug.SetGCPercent(gcPercent(marked, live, pace.percent))
	}
}

// gcPercent is the GOGC that leaves a share of the live heap for garbage, or leastHeadroom
// if that is more. Go counts it from what the last collection marked.
func gcPercent(marked, live, share uint64) int {
	return int((100*(live-marked) + max(100*leastHeadroom, share*live)) / max(marked, smallestHeap))
}
