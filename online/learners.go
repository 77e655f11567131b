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
		queues[i] = queues[i][:0]
	}
	for i := range run {
		queue := &queues[int(run[i].shard)*len(queues)/Shards]
		*queue = append(*queue, upcoming{admitted: &run[i]})
	}
	if len(learners) == 1 {
		learners[0].learnQueue(queues[0])
		return
	}
	var taken atomic.Int32
	work := func(l *learner) {
		for i := int(taken.Add(1)); i <= len(e.queues); i = int(taken.Add(1)) {
			l.learnQueue(e.queues[i-1])
		}
	}
	var group sync.WaitGroup
	for _, l := range learners[1:] {
		group.Go(func() { work(l) })
	}
	work(learners[0])
	group.Wait()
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
