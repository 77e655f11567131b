package online

import (
	"sync"
	"testing"
	"time"
	"unsafe"
)

func TestABriefLockAdmitsOneAtATime(t *testing.T) {
	const threads, turns = 4, 2000
	var lock briefLock
	var group sync.WaitGroup
	count := 0
	for range threads {
		group.Go(func() {
			for turn := range turns {
				lock.Lock()
				before := count
				if turn%500 == 0 {
					time.Sleep(time.Millisecond) // Long enough that the others stop spinning.
				}
				count = before + 1
				lock.Unlock()
			}
		})
	}
	if group.Wait(); count != threads*turns {
		t.Errorf("got %d turns, want %d", count, threads*turns)
	}
}

func TestAnItemsStateFillsACacheLine(t *testing.T) {
	if size := unsafe.Sizeof(itemState{}); size != 64 {
		t.Errorf("got %d bytes, want 64", size)
	}
}
