package online

import (
	"sync"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// journal holds each item row as it was before its first change since the last
// cut. That one copy does three jobs: it marks the row dirty, it lets a cut be
// encoded while learning goes on, and it is the base of a three-way merge.
type journal struct {
	mu     sync.Mutex
	spans  []span
	keys   table.Arena[uint32]
	values table.Arena[float32]
}

// span is the place of a saved row. The row's guard has its index.
type span struct {
	key, value table.Run
	item       Item // NoItem once its slot has been freed
	entries    int32
	column     uint8
	exists     bool
	// severed says that the row has expired since. One that is made again does
	// not descend from the saved one, so a merge must not subtract that.
	severed bool
}

func (j *journal) reset() {
	j.spans = j.spans[:0]
	j.keys.Reset()
	j.values.Reset()
}

// each visits the saved rows of a journal that nobody is adding to.
func (j *journal) each(t *Items, visit func(c *sharedColumn, at *span)) {
	for i := range j.spans {
		if at := &j.spans[i]; at.item != NoItem {
			visit(t.columns[at.column], at)
		}
	}
}

// row returns a saved row, which must not be changed.
func (j *journal) row(c *sharedColumn, at *span) table.Sparse {
	if !at.exists {
		return table.Sparse{}
	}
	values, n := j.values.From(at.value), int(at.entries)
	return table.Sparse{Head: values[:c.head], Keys: j.keys.From(at.key)[:n], Values: values[c.head:][:n*c.width]}
}

func (c *sharedColumn) isDirty(g *guard) bool { return g.dirtyIn == c.items.epoch }

// save makes a locked row dirty, with row as its base, or with exists false none.
func (c *sharedColumn) save(item Item, g *guard, row *table.Sparse, exists bool) {
	if !exists {
		row = new(table.Sparse)
	}
	j := c.items.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if !c.isDirty(g) {
		g.dirtyIn, g.span = c.items.epoch, uint32(len(j.spans))
		j.spans = append(j.spans, span{item: item, column: uint8(c.index)})
	}
	at := &j.spans[g.span]
	// Every other worker's commit brings a hot row again, and it mostly fits where it was.
	if !at.exists || len(row.Keys) > int(at.entries) {
		at.key, at.value = j.keys.Take(len(row.Keys)), j.values.Take(len(row.Head)+len(row.Values))
	}
	values := j.values.From(at.value)
	copy(j.keys.From(at.key), row.Keys)
	copy(values, row.Head)
	copy(values[len(row.Head):], row.Values)
	at.entries, at.exists, at.severed = int32(len(row.Keys)), exists, false
}

// saved returns the base of a locked, dirty row.
func (c *sharedColumn) saved(g *guard) (table.Sparse, span) {
	j := c.items.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	at := &j.spans[g.span]
	return j.row(c, at), *at
}

// sever records that a locked, dirty row has expired.
func (c *sharedColumn) sever(g *guard) {
	j := c.items.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	j.spans[g.span].severed = true
}

// current returns a locked row as it is.
func (c *sharedColumn) current(item Item, g *guard) (row table.Sparse, exists bool) {
	if !g.present {
		return row, false
	}
	return c.store.view(item), true
}

// remember saves a locked row ahead of its first change in this epoch.
func (c *sharedColumn) remember(item Item, g *guard) {
	row, exists := c.current(item, g)
	c.save(item, g, &row, exists)
}

// atCut returns a locked row as it was when this epoch began.
func (c *sharedColumn) atCut(item Item, g *guard) (row table.Sparse, exists bool) {
	if c.isDirty(g) {
		row, at := c.saved(g)
		return row, at.exists
	}
	return c.current(item, g)
}

// reopen takes back the journal of a cut that was not committed.
func (t *Items) reopen(old *journal) {
	old.each(t, func(c *sharedColumn, at *span) {
		g, row, severed := c.lock(at.item), old.row(c, at), at.severed
		defer g.mu.Unlock()
		if c.isDirty(g) {
			_, since := c.saved(g)
			severed = severed || since.severed
		}
		if c.save(at.item, g, &row, at.exists); severed {
			c.sever(g)
		}
	})
}

// adopt takes a committed row for an item, merging it with this engine's
// uncommitted changes. Both theirs and base are scratch.
func (c *sharedColumn) adopt(item Item, theirs *table.Sparse, exists bool, base *table.Sparse) {
	g, mine := c.lock(item), false
	defer g.mu.Unlock()
	if c.isDirty(g) {
		if mine = g.present; mine && exists {
			if saved, at := c.saved(g); at.exists && !at.severed {
				base.CopyFrom(&saved)
			} else {
				c.store.first(item, base)
			}
		}
		c.save(item, g, theirs, exists)
	}
	switch {
	case mine && exists:
		c.store.merge(item, base, theirs)
	case exists:
		c.store.put(item, theirs)
		g.present = true
	case !mine:
		c.drop(item, g)
	}
}

// expectBase fetches what adopt will need of the journal. It is for a writer, who needs no lock to read a guard.
func (c *sharedColumn) expectBase(item Item) {
	if g, j := c.store.made(item), c.items.journal; g != nil && c.isDirty(g) {
		row := j.row(c, &j.spans[g.span])
		kernel.Prefetch(row.Keys, kernel.ToWrite)
		kernel.Prefetch(row.Head[:len(row.Head)+len(row.Values)], kernel.ToWrite)
	}
}
