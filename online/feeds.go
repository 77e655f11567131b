package online

import (
	"sync"
	"sync/atomic"

	"example.com/freshet/online/table"
)

// A feed tells one reader of derived state which items have changed.
type feed uint8

const (
	rankFeed    feed = iota // the vector scan for lists
	cosineFeed              // the vector scan for similar items
	similarFeed             // the publisher of similar items
	feedCount
)

const (
	holdingPageShift = 10
	holdingBits      = 4 // for an item; at least feedCount
)

// feeds holds each changed item once for each open feed. A feed opens when it
// is first read, so an engine that only learns pays nothing.
type feeds struct {
	open atomic.Uint32
	// holding says which feeds hold each item. Every change of a watched row
	// looks here, so it is packed to stay in the cache.
	holding table.Pages[atomic.Uint32]
	mu      sync.Mutex
	changed [feedCount][]Item
}

// placeOf returns the word of holding that has an item's bits, and where they start.
func placeOf(item Item) (word, shift uint32) {
	const itemsInWord = 32 / holdingBits
	return item / itemsInWord, item % itemsInWord * holdingBits
}

// makeRoom must be called for an item before it is announced.
func (f *feeds) makeRoom(item Item) {
	word, _ := placeOf(item)
	f.holding.Make(word)
}

// announce puts an item in the open feeds. The caller holds the lock of the row that changes, or has changed it.
func (t *Items) announce(item Item) {
	word, shift := placeOf(item)
	held, open := t.feeds.holding.At(word), t.feeds.open.Load()
	if open&^(held.Load()>>shift) == 0 {
		return
	}
	missing := open &^ (held.Or(open<<shift) >> shift)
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
		word, shift := placeOf(item)
		t.feeds.holding.At(word).And(^uint32(1 << f << shift))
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
