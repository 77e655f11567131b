package online

import (
	"math"
	"sync"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/topn"
)

// scanIndex is a copy of the eligible items' vectors, laid out for a fast
// search. Readers bring it up to date, so learning never waits for it.
type scanIndex struct {
	feed    feed
	mu      sync.RWMutex
	index   *topn.Index
	changed []Item
	vector  []float32
}

// search answers the queries from the vectors as they are now.
func (e *Engine) search(x *scanIndex, at *moment, queries []topn.Query) {
	// Taking the lock to write would make searches wait for each other.
	if e.items.hasChanged(x.feed) {
		x.mu.Lock()
		e.refresh(x, at)
		x.mu.Unlock()
	}
	x.mu.RLock()
	x.index.Search(queries)
	x.mu.RUnlock()
}

// refreshAhead is how many items early a vector is fetched.
const refreshAhead = 4

func (e *Engine) refresh(x *scanIndex, at *moment) {
	if x.index == nil {
		x.index, x.vector = topn.New(e.opts.Factors), make([]float32, e.opts.Factors)
	}
	x.changed = e.items.changed(x.feed, math.MaxInt, x.changed[:0])
	for i, item := range x.changed {
		if i+refreshAhead < len(x.changed) {
			e.items.expectWatched(x.changed[i+refreshAhead])
			x.index.Expect(x.changed[i+refreshAhead])
		}
		bias, ok := float32(0), e.eligible(item, at)
		if ok {
			bias, ok = e.can.Vector(item, x.vector)
		}
		if ok && x.feed == cosineFeed {
			bias, ok = 0, normalize(x.vector)
		}
		if ok {
			x.index.Set(item, x.vector, bias)
		} else {
			x.index.Remove(item)
		}
	}
	x.index.Settle()
}

func normalize(vector []float32) bool {
	norm := float32(math.Sqrt(float64(kernel.Dot(vector, vector))))
	if norm < 1e-20 {
		return false
	}
	kernel.Scale(1/norm, vector)
	return true
}

// direction writes an item's vector, scaled to length 1, if it has one.
func (e *Engine) direction(item Item, vector []float32) bool {
	if e.can.Scanner == nil {
		return false
	}
	_, ok := e.can.Vector(item, vector)
	return ok && normalize(vector)
}

// ageChecks is how many times within MaxItemAge items that have outgrown it are looked for.
const ageChecks = 64

// retireAged tells the scans and the publisher of items that time has made too
// old. Lists leave such items out in any case.
func (e *Engine) retireAged() {
	at, c := e.moment(), &e.catalog
	if e.outbox.listSize == 0 && e.items.feeds.open.Load() == 0 ||
		at.now-c.aged.now+max(at.wall-c.aged.wall, c.aged.wall-at.wall) < 2*e.opts.MaxItemAge.Milliseconds()/ageChecks {
		return
	}
	for item := range e.items.all {
		if was, is := e.eligible(item, &c.aged), e.eligible(item, &at); was != is {
			e.items.announce(item)
			c.withdrawals.Add(1)
		}
	}
	c.aged = at
}
