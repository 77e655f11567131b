package online

import (
	"sync"
	"sync/atomic"
)

// A feed tells one reader of derived state which items have changed.
type feed uint8

const (
	rankFeed    feed = iota // the vector scan for lists
	cosineFeed              // the vector scan for similar items
	similarFeed             // the publisher of similar items
	feedCount
)

// feeds holds each changed item once for each open feed. A feed opens when it
// is first read, so an engine that only learns pays nothing.
type feeds struct {
	open    atomic.Uint32
	mu      sync.Mutex
	changed [feedCount][]Item
}

// announce puts an item in the open feeds. The caller holds the lock of the row that changes, or has changed it.
func (t *Items) announce(item Item) {
	announced, open := &t.state(item).announced, t.feeds.open.Load()
	if open&^announced.Load() == 0 {
		return
	}
	missing := open &^ announced.Or(open)
	t.feeds.mu.Lock()
	for f := range feedCount {
		if missing&(1<<f) != 0 {
			t.feeds.changed[f] = append(t.feeds.changed[f], item)
		}
	}
	t.feeds.mu.Unlock()
}

// hasChanged reports whether a call of changed could find anything.
func (t *Items) hasChanged(f feed) bool {
	t.feeds.mu.Lock()
	defer t.feeds.mu.Unlock()
	return t.feeds.open.Load()&(1<<f) == 0 || len(t.feeds.changed[f]) > 0
}

// changed appends to buffer at most limit items that have changed, oldest
// first. The first call finds every item changed.
func (t *Items) changed(f feed, limit int, buffer []Item) []Item {
	if t.feeds.open.Load()&(1<<f) == 0 {
		t.feeds.open.Or(1 << f)
		for item, end := firstItem, t.slots.Load(); item < end; item++ {
			t.announce(item)
		}
	}
	t.feeds.mu.Lock()
	buffer = takeFront(&t.feeds.changed[f], limit, buffer)
	t.feeds.mu.Unlock()
	for _, item := range buffer {
		t.state(item).announced.And(^uint32(1 << f))
	}
	return buffer
}

// takeFront moves at most limit elements from a queue to buffer.
func takeFront[T any](queue *[]T, limit int, buffer []T) []T {
	n := min(limit, len(*queue))
	buffer = append(buffer, (*queue)[:n]...)
	clear((*queue)[:n])
	const worthKeeping = 1 << 12 // A backlog's queue is let go.
	switch {
	case n < len(*queue):
		*queue = (*queue)[n:]
	case cap(*queue) > worthKeeping:
		*queue = nil
	default:
		*queue = (*queue)[:0]
	}
	return buffer
}

// expectWatched fetches the rows that an item's vector is made from.
func (t *Items) expectWatched(item Item) {
	t.Expect(item)
	for _, c := range t.columns {
		if dense, ok := c.store.(*ItemColumn); ok && c.watched {
			dense.Expect(item)
		}
	}
}
