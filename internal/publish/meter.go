package publish

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/stat"
)

// Stats describes a publisher.
type Stats struct {
	// Written counts lists of every kind.
	Written int64 `json:"written"`
	// Backlog is the number of users whose list does not reflect their latest event.
	Backlog int `json:"backlog"`
	// Sweeping says that lists are still being rewritten after a start, a loss or a change of catalogue.
	Sweeping bool `json:"sweeping"`
	// FreshnessP50 and FreshnessP99 are the seconds from a record's Kafka time to
	// its user's list, over the batches of the last ten seconds; 0 without any.
	FreshnessP50 float64 `json:"freshness_p50"`
	FreshnessP99 float64 `json:"freshness_p99"`
	// Err is why the latest write failed.
	Err error `json:"-"`
}

const (
	freshnessWindow = 10 * time.Second
	maxSamples      = 4096
)

// meter measures a publisher.
type meter struct {
	sweeping atomic.Bool

	mu      sync.Mutex
	written int64
	done    uint64 // the place in the engine's queue up to which lists are in Redis
	err     error
	waiting []batchMark
	samples [maxSamples]sample // a ring
	next    int
}

// batchMark is a batch of events, and the place in the queue of its last user.
type batchMark struct {
	place uint64
	since time.Time
}

type sample struct {
	at      time.Time
	seconds float64
}

// Learned says that the engine has just learned events, the first of which was produced at this time.
func (p *Publisher) Learned(since time.Time) {
	taken, waiting := p.Engine.Backlog()
	m := &p.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	if mark := (batchMark{taken + uint64(waiting), since}); mark.place > m.done && len(m.waiting) < maxSamples {
		m.waiting = append(m.waiting, mark)
	}
}

// wrote counts lists, which reach up to a place in the engine's queue.
func (m *meter) wrote(lists int, place uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.written, m.done = m.written+int64(lists), max(m.done, place)
	now, n := time.Now(), 0
	for ; n < len(m.waiting) && m.waiting[n].place <= m.done; n++ {
		m.samples[m.next] = sample{now, max(now.Sub(m.waiting[n].since).Seconds(), 0)}
		m.next = (m.next + 1) % maxSamples
	}
	m.waiting = slices.Delete(m.waiting, 0, n)
}

// setError reports whether the publisher has started or stopped failing.
func (m *meter) setError(err error) (changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed, m.err = (err == nil) != (m.err == nil), err
	return changed
}

// Stats may be called from any goroutine.
func (p *Publisher) Stats() Stats {
	taken, waiting := p.Engine.Backlog()
	m := &p.meter
	m.mu.Lock()
	s := Stats{Written: m.written, Backlog: waiting + max(int(int64(taken-m.done)), 0), Sweeping: m.sweeping.Load(), Err: m.err}
	var recent []float64
	for _, x := range m.samples {
		if !x.at.IsZero() && time.Since(x.at) < freshnessWindow {
			recent = append(recent, x.seconds)
		}
	}
	m.mu.Unlock()
	if slices.Sort(recent); len(recent) > 0 {
		s.FreshnessP50, s.FreshnessP99 = stat.Quantile(0.5, stat.Empirical, recent, nil), stat.Quantile(0.99, stat.Empirical, recent, nil)
	}
	return s
}
