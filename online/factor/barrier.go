package factor

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A barrier lets threads wait for each other without leaving their cores. A
// goroutine that sleeps wakes late, and on another's core, away from its items.
type barrier struct {
	threads  int64
	arrivals atomic.Int64
}

// await returns when all threads have called it as often as this one.
func (b *barrier) await() {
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
