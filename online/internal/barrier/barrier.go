// Package barrier lets threads wait for each other without leaving their cores.
// A goroutine that sleeps wakes late, and on another's core, away from its rows.
package barrier

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Barrier is for short waits of a fixed number of threads.
type Barrier struct {
	threads  int64
	arrivals atomic.Int64
}

// New returns a barrier for so many threads.
func New(threads int) *Barrier { return &Barrier{threads: int64(threads)} }

// Await returns when all threads have called it as often as this one.
func (b *Barrier) Await() {
	// Looking takes about a nanosecond. One who is long in coming may need this thread's core.
	const looks, yields, nap = 1 << 14, 16, 50 * time.Microsecond
	all := (b.arrivals.Add(1) + b.threads - 1) / b.threads * b.threads
	for tries := 1; b.arrivals.Load() < all; tries++ {
		switch {
		case tries > looks*yields:
			time.Sleep(nap)
		case tries%looks == 0:
			runtime.Gosched()
		}
	}
}
