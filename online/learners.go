package online

import (
	"sync"

	"golang.org/x/sys/cpu"

	"example.com/freshet/online/internal/kernel"
)

const (
	// Threads reorder different users' events. That is not worth it for a short
	// run, nor for a stream that may yet prove small, so a small log always gives the same result.
	minParallelRun    = 512
	minParallelEvents = 1 << 17
	// A run is cut into this many queues for each thread. Threads take them as
	// they come free, so one that starts late does not hold up the rest.
	queuesPerThread = 12
	// A lone thread catches up after so many events, while their jobs are still in its cache.
	pileSize = 256
)

// queue holds a run's events for some of the shards.
type queue struct {
	events []upcoming
	// learning is done when its piles of jobs are complete.
	learning sync.WaitGroup
}

// learner is one thread's working memory.
type learner struct {
	engine  *Engine
	queue   int // the one that it is learning
	user    User
	next    User
	step    Step
	nobody  userState
	scratch Scratch // for jobs
	stale   []staleUser
	tally   Quality
	_       cpu.CacheLinePad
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
	e.together = len(learners) > 1 && len(run) >= minParallelRun && max(run[0].seq, e.expected) >= minParallelEvents
	if !e.together {
		learners, queues = learners[:1], queues[:1]
	}
	for i := range queues {
		queues[i].events = queues[i].events[:0]
	}
	for i := range run {
		q := &queues[int(run[i].shard)*len(queues)/Shards]
		kernel.PrefetchAt(q.events, len(q.events)+writeAhead, kernel.ToWrite)
		q.events = append(q.events, upcoming{admitted: &run[i]})
	}
	if e.together {
		e.learnTogether()
	} else {
		learners[0].learnQueue(0)
		learners[0].catchUp()
	}
	if e.outbox.listSize != 0 {
		e.outbox.endRun(learners)
	}
}

func (l *learner) learnQueue(number int) {
	l.queue = number
	events := l.engine.queues[number].events
	for i := range events {
		l.lookAhead(events[i:])
		l.learn(events[i].admitted)
		if (i+1)%pileSize == 0 && !l.engine.together {
			l.catchUp()
		}
	}
}
