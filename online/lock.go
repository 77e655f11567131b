package online

import (
	"sync/atomic"
	"time"
)

const (
	// spins is some tens of microseconds of looking, which outlasts nearly every holder who is running.
	spins = 1 << 15
	// nap is for a holder who is not, and may need the waiter's core.
	nap = 50 * time.Microsecond
)

// briefLock is for holders who are mostly done within a fraction of a microsecond.
// A sync.Mutex looks too seldom for that, and goes to sleep too soon.
type briefLock struct{ held atomic.Bool }

func (l *briefLock) Lock() {
	if l.held.Swap(true) {
		l.await()
	}
}

func (l *briefLock) Unlock() { l.held.Store(false) }

func (l *briefLock) await() {
	for tries := 0; l.held.Load() || l.held.Swap(true); tries++ {
		if tries >= spins {
			time.Sleep(nap)
		}
	}
}
