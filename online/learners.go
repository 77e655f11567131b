package online

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

const (
	// Threads reorder different users' events. That is not worth it for a short
	// run, nor for a stream that may yet prove small, so a small log always gives the same result.
	minParallelRun    = 512
	minParallelEvents = 1 << 17
	// A run is cut into this many queues for each thread. Threads take them as
	// they come free, so one that starts late does not hold up the rest.
	queuesPerThread = 12
)

// queue holds a run's events for some of the shards.
type queue struct {
	events []upcoming
	taken  atomic.Bool
}

// learner is one thread's working memory.
type learner struct {
	engine *Engine
	user   User
	next   User
	step   Step
	nobody userState
	stale  []staleUser
	tally  Quality
	_      cpu.CacheLinePad
}

// ExpectEvents says that the stream will have at least this many events. A long
// one then uses threads from now on, not only once it has proved to be long.
func (e *Engine) ExpectEvents(n uint64) {
	e.writer.Lock()
	defer e.writer.Unlock()
	e.expected = n
}

// learnAdmitted learns the admitted events, each user's in order.
func (e *Engine) learnAdmitted() {
	run, learners, queues := e.admitted, e.learners, e.queues
	if len(learners) == 1 || len(run) < minParallelRun || max(run[0].seq, e.expected) < minParallelEvents {
		learners, queues = learners[:1], queues[:1]
	}
	for i := range queues {
		queues[i].events = queues[i].events[:0]
	}
	for i := range run {
		q := &queues[int(run[i].shard)*len(queues)/Shards]
		q.events = append(q.events, upcoming{admitted: &run[i]})
	}
	if len(learners) == 1 {
		learners[0].learnQueue(queues[0].events)
		return
	}
	for i := range queues {
		queues[i].taken.Store(false)
	}
	var group sync.WaitGroup
	for i := 1; i < len(learners); i++ {
		group.Go(func() { e.learnShare(i) })
	}
	e.learnShare(0)
	group.Wait()
}

// learnShare takes one thread's own queues, so that its users stay in its
// core's cache from run to run, and then what is left of the others', from their far ends.
func (e *Engine) learnShare(thread int) {
	n := len(e.queues)
	first, end := thread*n/len(e.learners), (thread+1)*n/len(e.learners)
	take := func(q *queue) {
		if !q.taken.Swap(true) {
			e.learners[thread].learnQueue(q.events)
		}
	}
	for i := first; i < end; i++ {
		take(&e.queues[i])
	}
	for i := first - 1 + n; i >= end; i-- {
		take(&e.queues[i%n])
	}
}

func (l *learner) learnQueue(queue []upcoming) {
	for i := range queue {
		l.lookAhead(queue[i:])
		l.learn(queue[i].admitted)
	}
	if l.engine.outbox.listSize != 0 {
		l.engine.outbox.add(l.stale, l.tally)
		l.stale, l.tally = l.stale[:0], Quality{}
	}
}
