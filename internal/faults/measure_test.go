//go:build linux

package faults_test

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/online/models"
	"example.com/freshet/snapshot/checkpoint"
)

// measuring skips a measurement unless FRESHET_MEASURE is set, to 1 or to a
// smaller share of the full size. It returns what scales a size by that.
func measuring(t *testing.T) (size func(full int) int) {
	t.Helper()
	share, _ := strconv.ParseFloat(os.Getenv("FRESHET_MEASURE"), 64)
	if share <= 0 {
		t.Skip("set FRESHET_MEASURE=1 to run the measurements")
	}
	needServers(t)
	return func(full int) int { return int(float64(full) * share) }
}

// newMeasuringRig leaves the worker's settings at their defaults.
func newMeasuringRig(t *testing.T, s setup) *rig {
	r := newRig(t, s)
	r.patience = 20 * time.Minute
	for _, name := range []string{"threads", "checkpoint-every", "session-timeout"} {
		delete(r.settings, name)
	}
	return r
}

func (r *rig) sendAll(events []event) {
	for part := range slices.Chunk(events, 50_000) {
		r.send(part...)
	}
}

// paced calls step ten times a second, making up for any delay, until it returns false.
func paced(step func() bool) {
	for due := time.Now(); step(); time.Sleep(time.Until(due)) {
		due = due.Add(time.Second / 10)
	}
}

func (r *rig) sendAt(perSecond int, events []event) {
	paced(func() bool {
		n := min(perSecond/10, len(events))
		r.send(events[:n]...)
		events = events[n:]
		return len(events) > 0 && r.Context().Err() == nil
	})
}

// usage is what the workers have done and used so far.
type usage struct {
	cpu, paused                          time.Duration
	lists, commits, userBytes, itemBytes int64
}

func (r *rig) usage() (u usage) {
	for _, w := range r.workers {
		s := w.stats()
		u.cpu, u.paused = u.cpu+w.cpu(), u.paused+time.Duration(s.Checkpoints.PausedSeconds*float64(time.Second))
		u.lists, u.commits = u.lists+s.Lists.Written, u.commits+s.Checkpoints.Commits
		u.userBytes, u.itemBytes = u.userBytes+s.Checkpoints.UserBytesWritten, u.itemBytes+s.Checkpoints.ItemBytesWritten
	}
	return u
}

// usageAtRest waits until all events are in the checkpoint and in the lists.
func (r *rig) usageAtRest() usage {
	for _, w := range r.workers {
		w.await("all lists", func(s worker.Stats) bool {
			time.Sleep(time.Second) // Asking takes processor time too.
			return s.Ready && s.Checkpoints.Events == r.truth.events && s.Lists.Backlog == 0 && !s.Lists.Sweeping
		})
	}
	return r.usage()
}

func (u usage) since(old usage) usage {
	return usage{u.cpu - old.cpu, u.paused - old.paused, u.lists - old.lists, u.commits - old.commits, u.userBytes - old.userBytes, u.itemBytes - old.itemBytes}
}

// crowd makes clicks, and one rating in five, of which the truth keeps only the number.
type crowd struct {
	*rig
	random *rand.Rand
}

func (c crowd) event(user, item int, at int64) event {
	e := event{user: "user-" + strconv.Itoa(user), item: "item-" + strconv.Itoa(item), time: at}
	if c.random.IntN(5) == 0 {
		e.rating = float32(1 + c.random.IntN(5))
	}
	return e
}

// rank draws a number below n by Zipf's law with exponent 1.
func (c crowd) rank(n int) int { return int(math.Pow(float64(n+1), c.random.Float64())) - 1 }

func (c crowd) send(n int, next func(number int) event) {
	events := make([]event, n)
	for i := range events {
		events[i] = next(int(c.truth.events) + i)
	}
	c.truth.events += int64(n)
	c.produce(c.producer, c.records(events)...)
}

func TestMeasureSoak(t *testing.T) {
	const periods, steps, period = 5, 100, 24 * time.Hour
	size := measuring(t)
	// In each period, all users and items give way to new ones.
	perPeriod, users, items := size(10_000_000), size(200_000), size(20_000)
	r := newMeasuringRig(t, setup{partitions: 12})
	c := crowd{r, r.source.random}
	w := r.start("--expire-after", period.String())
	next := func(n int) event {
		user := n*users/perPeriod + c.random.IntN(users/10)
		item := n*items/perPeriod + items/2 - c.rank(items/2)
		return c.event(user, item, r.source.now+int64(n)*period.Milliseconds()/int64(perPeriod))
	}
	// Both memories rise and fall with compaction, so each period's figure is the mean over its second half.
	var heap, resident, redis [periods]float64
	for p := range periods {
		for step := range steps {
			c.send(perPeriod/steps, next)
			s := w.await("the worker", func(s worker.Stats) bool {
				// A worker that is always behind would write few lists, and Redis is to hold them all.
				if step%10 == 9 {
					return s.Counts.Events == r.truth.events && s.Lists.Backlog == 0
				}
				return s.Counts.Events >= r.truth.events-int64(3*perPeriod/steps)
			})
			if step >= steps/2 {
				const weight = 1.0 / (steps / 2) / (1 << 20)
				heap[p] += weight * float64(s.MemoryBytes)
				resident[p] += weight * float64(w.resident())
				redis[p] += weight * float64(r.info("used_memory"))
			}
		}
		s := w.stats()
		t.Logf("period %d: %d users and %d items (%d and %d expired), %d lists waiting; live heap %.0f MiB, resident %.0f MiB, Redis %.0f MiB",
			p+1, s.Users, s.Items, s.Counts.ExpiredUsers, s.Counts.ExpiredItems, s.Lists.Backlog, heap[p], resident[p], redis[p])
	}
	for name, memory := range map[string][periods]float64{"live heap": heap, "resident": resident, "Redis": redis} {
		growth := memory[periods-1]/memory[periods-4] - 1
		if t.Logf("%s grew by %.1f%% over the last three periods", name, 100*growth); growth > 0.1 {
			t.Error("want 10% or less")
		}
	}
	used, s := r.usageAtRest(), w.stats()
	t.Logf("%d events and %d lists in %.0f CPU-seconds", s.Counts.Events, used.lists, used.cpu.Seconds())
	if got := len(r.keys("top:")); got != s.Users || s.Counts.ExpiredUsers < int64(3*users) || s.Counts.ExpiredItems < int64(2*items) {
		t.Errorf("got %d lists for %d users, and %+v", got, s.Users, s.Counts)
	}
}

func TestMeasureMillionUsers(t *testing.T) {
	const rate, history = 5000, 10
	size := measuring(t)
	users, items, length := size(1_000_000), size(100_000), time.Duration(size(int(5*time.Minute)))
	r := newMeasuringRig(t, setup{partitions: 12})
	c := crowd{r, r.source.random}
	w := r.start()
	at := func(n int) int64 { return r.source.now + int64(n)*1000/rate }
	// One event in ten is for any item at all, so that every item is in use.
	item := func() int {
		if c.random.IntN(10) == 0 {
			return c.random.IntN(items)
		}
		return c.rank(items)
	}
	for range 100 {
		c.send(users*history/100, func(n int) event { return c.event(n/history, item(), at(n)) })
	}
	before, started := r.usageAtRest(), time.Now()
	t.Logf("learning %d events and writing %d lists took %.0f CPU-seconds", r.truth.events, before.lists, before.cpu.Seconds())
	var mostLag int64
	var compactions int
	bytes, looked := must(r.covering()).UserBytes, started
	paced(func() bool {
		// Any user is as likely as another, which is the worst case for checkpoints.
		c.send(rate/10, func(n int) event { return c.event(c.random.IntN(users), item(), at(n)) })
		if time.Since(looked) > 2*time.Second {
			now := must(r.store.View(t.Context(), checkpoint.Live)).UserBytes
			if now < bytes {
				compactions++
			}
			bytes, looked, mostLag = now, time.Now(), max(mostLag, w.stats().Lag)
		}
		return time.Since(started) < length
	})
	used, took, s := r.usage().since(before), time.Since(started), w.stats()
	paused, peak := used.paused.Seconds()/took.Seconds(), r.info("used_memory_peak")
	t.Logf("%d users, %d items, %d events a second for %.0f s: %.0f CPU-seconds, %d lists, a lag of %d at most", s.Users, s.Items, rate, took.Seconds(), used.cpu.Seconds(), used.lists, mostLag)
	t.Logf("%d commits, %d of which compacted users; a commit wrote %.1f MiB of users and %.1f MiB of items", used.commits, compactions,
		float64(used.userBytes/used.commits)/(1<<20), float64(used.itemBytes/used.commits)/(1<<20))
	t.Logf("learning was paused for %.3f%% of the time; Redis peaked at %.2f GiB; live heap %d MiB, resident %d MiB",
		100*paused, float64(peak)/(1<<30), s.MemoryBytes>>20, w.resident()>>20)
	if paused > 0.01 || peak >= 5<<30 || compactions == 0 {
		t.Error("want a pause of 1% or less, Redis under 5 GiB, and a compaction")
	}
	r.usageAtRest() // The last events may not have been fetched yet.
	w.stop()
	view := must(r.covering())
	e, start := must(models.New(must(online.DefaultOptions().WithSettings(view.Settings)))), ownCPU()
	check(view.LoadItems(t.Context(), e))
	t.Logf("the checkpoint has %d MiB of users and %d MiB of items; loading the items takes %.1f CPU-seconds",
		view.UserBytes>>20, view.ItemBytes>>20, (ownCPU() - start).Seconds())
}

func ownCPU() time.Duration {
	var used syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
