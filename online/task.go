package online

import (
	"sync"

	"golang.org/x/sys/cpu"

	"example.com/freshet/online/internal/kernel"
)

// A Task is a part of learning that Learn may put off, as a job for each event.
// A job holds all that it needs of the event and the history, and touches only
// columns that belong to its task. Jobs are done before [Engine.Learn] returns,
// those of one user in order.
//
// That pays twice. Rows can be fetched well ahead, and on several threads each
// task mostly stays with one core, so that hot rows do not travel between cores.
type Task[Job any] struct {
	routine Routine[Job]
	piles   []pile[Job] // one for each queue
}

// Routine is how a task goes about a job. Whatever a job seldom needs should come last in it.
type Routine[Job any] struct {
	// Expect starts fetching the job's rows, a few jobs ahead. ExpectMore, which
	// may be nil, comes a little later, for what those rows point to.
	Expect, ExpectMore func(*Job)
	Do                 func(*Job, *Scratch)
}

type pile[Job any] struct {
	jobs []Job
	_    cpu.CacheLinePad
}

// task is a Task of any kind of job.
type task interface {
	work(pile int, scratch *Scratch)
}

// Each step of fetching runs so many jobs ahead.
const jobsAhead, rowsAhead, entriesAhead = 8, 4, 2

// NewTask declares a task.
func NewTask[Job any](s *Schema, routine Routine[Job]) *Task[Job] {
	t := &Task[Job]{routine: routine, piles: make([]pile[Job], len(s.engine.queues))}
	s.engine.tasks = append(s.engine.tasks, t)
	return t
}

// Add returns a new job to fill in. It may hold an old one's values.
func (t *Task[Job]) Add(s *Step) *Job {
	p := &t.piles[s.learner.queue]
	n := len(p.jobs)
	if n == cap(p.jobs) {
		p.jobs = append(p.jobs, *new(Job))
	}
	p.jobs = p.jobs[:n+1]
	kernel.PrefetchAt(p.jobs, n+rowsAhead, kernel.ToWrite)
	return &p.jobs[n]
}

// work does the jobs of one pile, and leaves it empty.
func (t *Task[Job]) work(pile int, scratch *Scratch) {
	jobs, r := t.piles[pile].jobs, &t.routine
	t.piles[pile].jobs = jobs[:0]
	for i := range len(jobs) + rowsAhead {
		if i < len(jobs) {
			kernel.PrefetchAt(jobs, i+jobsAhead-rowsAhead, kernel.ToRead)
			r.Expect(&jobs[i])
		}
		if at := i - rowsAhead + entriesAhead; at >= 0 && at < len(jobs) && r.ExpectMore != nil {
			r.ExpectMore(&jobs[at])
		}
		if i >= rowsAhead {
			scratch.reset()
			r.Do(&jobs[i-rowsAhead], scratch)
		}
	}
}

// CatchUp does the jobs that have been put off. Learn must call it before it reads
// a task's columns, or the model would depend on how a stream is divided into calls.
// The user's lock is let go meanwhile, but only reads can come between. On several
// threads it does nothing, and those columns are up to a run behind.
func (s *Step) CatchUp() {
	l := s.learner
	if l.engine.together {
		return
	}
	if held := l.user.shard; held != nil {
		held.mu.Unlock() // A job may need it.
		defer held.mu.Lock()
	}
	l.catchUp()
}

// catchUp is for a learner who has the only queue.
func (l *learner) catchUp() {
	for _, t := range l.engine.tasks {
		t.work(0, &l.scratch)
	}
}

// UserRow is a user's row in the hands of a job, which must lock it before any item's row.
type UserRow struct {
	Values []float32
	*sync.Mutex
}

// EditLater is Edit for a job.
func (c *UserColumn) EditLater(u *User) UserRow { return UserRow{c.Edit(u), &u.shard.mu} }
