package online

import (
	"sync"
	"sync/atomic"
)

// lastSpins is about as long as another thread can take over its last pile.
const lastSpins = 1 << 19

// crew is what the threads that learn one run have between them.
type crew struct {
	// These say which queues have been taken, and which piles, task by task.
	queues, piles []atomic.Bool
	busy          atomic.Int32
	helpers       sync.WaitGroup
}

// learnTogether learns the queues, and then does their jobs, on all threads.
func (e *Engine) learnTogether() {
	c := &e.crew
	c.queues, c.piles = resized(c.queues, len(e.queues)), resized(c.piles, len(e.queues)*len(e.tasks))
	clear(c.queues)
	clear(c.piles)
	for i := range e.queues {
		e.queues[i].learning.Add(1)
	}
	c.busy.Store(int32(len(e.learners)))
	for i := 1; i < len(e.learners); i++ {
		c.helpers.Go(func() { e.learnShare(i) })
	}
	e.learnShare(0)
	// A goroutine that sleeps wakes on the other's core, away from its rows.
	for tries := 0; tries < lastSpins && c.busy.Load() > 0; {
		tries++
	}
	c.helpers.Wait()
}

// learnShare gives a thread the same users and the same tasks from run to run, so that they stay in its core's cache.
func (e *Engine) learnShare(thread int) {
	l, queues := e.learners[thread], len(e.queues)
	own := func(n int) (first, end int) {
		return thread * n / len(e.learners), (thread + 1) * n / len(e.learners)
	}
	first, end := own(queues)
	take(e.crew.queues, first, end, func(i int) {
		l.learnQueue(i)
		e.queues[i].learning.Done()
	})
	first, end = own(len(e.tasks))
	take(e.crew.piles, first*queues, end*queues, func(i int) {
		e.queues[i%queues].learning.Wait()
		e.tasks[i/queues].work(i%queues, &l.scratch)
	})
	e.crew.busy.Add(-1)
}

// take does a thread's own work, from first to end, and then what is left of the others', from their far ends.
func take(taken []atomic.Bool, first, end int, do func(int)) {
	try := func(i int) {
		if !taken[i].Swap(true) {
			do(i)
		}
	}
	for i := first; i < end; i++ {
		try(i)
	}
	for i := first - 1 + len(taken); i >= end; i-- {
		try(i % len(taken))
	}
}
