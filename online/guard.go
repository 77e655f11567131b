package online

import (
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// guard lies at the start of every shared row. So a lock costs no cache line of
// its own, and threads that work on different columns of an item never meet.
type guard struct {
	mu      briefLock
	dirtyIn uint32 // the epoch of the row's latest change
	span    uint32 // in that epoch's journal
	present bool
}

// rowStore lets the engine save, load and merge dense and sparse rows alike. A
// dense row is a sparse one that has only a head.
type rowStore interface {
	// guard makes room for the row if need be, where made returns nil.
	guard(item Item) *guard
	made(item Item) *guard
	// expect fetches the guard and what lies beside it, and expectRest, a while later, what lies apart.
	expect(item Item)
	expectRest(item Item, intent kernel.Intent)
	view(item Item) table.Sparse
	put(item Item, row *table.Sparse)
	release(item Item)
	first(item Item, row *table.Sparse)
	merge(item Item, base, theirs *table.Sparse)
}

// sharedColumn is what the columns that all workers share have in common.
type sharedColumn struct {
	items       *Items
	store       rowStore
	index       int
	head, width int
	seed        uint64
	bit         uint16
	watched     bool
}

// lock takes a row's lock and returns its guard.
func (c *sharedColumn) lock(item Item) *guard {
	g := c.store.guard(item)
	g.mu.Lock()
	return g
}

// announces reports whether a change to a row must go to the feeds.
func (c *sharedColumn) announces() bool { return c.watched && c.items.feeds.open.Load() != 0 }

// isTouched reports that touch would have nothing to do, as is usual.
func (c *sharedColumn) isTouched(g *guard) bool { return g.present && c.isDirty(g) && !c.announces() }

// touch records that a locked row is about to change, and reports whether it exists.
func (c *sharedColumn) touch(item Item, g *guard) bool {
	if !c.isDirty(g) {
		c.remember(item, g)
	}
	if c.announces() {
		c.items.announce(item)
	}
	existed := g.present
	g.present = true
	return existed
}

// drop removes a locked row.
func (c *sharedColumn) drop(item Item, g *guard) {
	if g.present {
		c.store.release(item)
		g.present = false
	}
}
