package barrier_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"example.com/freshet/online/internal/barrier"
)

func TestNobodyPassesABarrierBeforeAllHaveCome(t *testing.T) {
	for _, threads := range []int64{1, 2, 8} {
		b := barrier.New(int(threads))
		var come [50]atomic.Int64
		var running sync.WaitGroup
		for range threads {
			running.Go(func() {
				for turn := range come {
					come[turn].Add(1)
					if b.Await(); come[turn].Load() != threads {
						t.Errorf("turn %d: passed with %d of %d threads there", turn, come[turn].Load(), threads)
					}
				}
			})
		}
		running.Wait()
	}
}
