package main

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"
)

// cores times a cache line's way from one core to another. A virtual machine's
// host can move its cores apart at any time, and threads that share rows feel that.
func cores() func(context.Context) error {
	const trips = 100_000
	return func(context.Context) error {
		if runtime.GOMAXPROCS(0) < 2 {
			return errors.New("this needs two cores")
		}
		var turn atomic.Int64
		pass := func(from, to int64) {
			for i := from; i < to; i += 2 {
				for turn.Load() != i {
					continue
				}
				turn.Store(i + 1)
			}
		}
		go pass(1, 4*trips)
		pass(0, 2*trips) // Both threads are running by the end of this.
		start := time.Now()
		pass(2*trips, 4*trips)
		return result{"seconds": time.Since(start).Seconds() / (2 * trips)}.print()
	}
}
