package online

import (
	"sync"

	"example.com/freshet/online/table"
)

// journal holds each item row as it was before its first change since the last
// cut. That one copy does three jobs: it marks the row dirty, it lets a cut be
// encoded while learning goes on, and it is the base of a three-way merge.
type journal struct {
	mu sync.Mutex
	// spans has a run for each of these items, with a span for each column.
	items  table.Numbering
	spans  []span
	keys   []uint32
	values []float32
}

// span is the place of a saved row.
type span struct {
	key, value    int
	entries       int32
	saved, exists bool
	// severed says that the row has expired since. One that is made again does
	// not descend from the saved one, so a merge must not subtract that.
	severed bool
}

func (j *journal) reset() {
	j.items.Reset()
	j.spans, j.keys, j.values = j.spans[:0], j.keys[:0], j.values[:0]
}

// span returns the place of a row, which is blank unless it has been saved.
func (j *journal) span(c *sharedColumn, item Item) *span {
	columns := len(c.items.columns)
	first := int(j.items.Of(item)) * columns
	if first == len(j.spans) {
		j.spans = append(j.spans, make([]span, columns)...)
	}
	return &j.spans[first+c.index]
}

// each visits the saved rows of a journal that nobody is adding to.
func (j *journal) each(t *Items, visit func(c *sharedColumn, item Item, at *span)) {
	for number, item := range j.items.Slots {
		for i, c := range t.columns {
			if at := &j.spans[number*len(t.columns)+i]; at.saved {
				visit(c, item, at)
			}
		}
	}
}

// save records a locked row, or with exists false that there was none.
func (j *journal) save(c *sharedColumn, item Item, row *table.Sparse, exists bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	at := j.span(c, item)
	// Every other worker's commit brings a hot row again, and it mostly fits where it was.
	if at.exists && len(row.Keys) <= int(at.entries) {
		copy(j.keys[at.key:], row.Keys)
		copy(j.values[at.value:], row.Head)
		copy(j.values[at.value+len(row.Head):], row.Values)
	} else {
		at.key, at.value = len(j.keys), len(j.values)
		j.keys = append(j.keys, row.Keys...)
		j.values = append(append(j.values, row.Head...), row.Values...)
	}
	at.entries, at.saved, at.exists, at.severed = int32(len(row.Keys)), true, exists, false
}

// saved returns a row that save recorded. It must not be changed.
func (j *journal) saved(c *sharedColumn, item Item) (row table.Sparse, exists bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	at := j.span(c, item)
	if !at.exists {
		return row, false
	}
	values, n := j.values[at.value:], int(at.entries)
	return table.Sparse{Head: values[:c.head], Keys: j.keys[at.key:][:n], Values: values[c.head:][:n*c.width]}, true
}

// sever records that a saved row has expired.
func (j *journal) sever(c *sharedColumn, item Item) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.span(c, item).severed = true
}

func (j *journal) severed(c *sharedColumn, item Item) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.span(c, item).severed
}

// current returns a locked row as it is.
func (c *sharedColumn) current(item Item) (row table.Sparse, exists bool) {
	if !c.store.guard(item).present {
		return row, false
	}
	return c.store.view(item), true
}

// remember saves a locked row ahead of its first change in this epoch.
func (t *Items) remember(c *sharedColumn, item Item) {
	row, exists := c.current(item)
	t.journal.save(c, item, &row, exists)
	c.store.guard(item).dirtyIn = t.epoch
}

// atCut returns a locked row as it was when this epoch began.
func (t *Items) atCut(c *sharedColumn, item Item) (row table.Sparse, exists bool) {
	if c.store.guard(item).dirtyIn == t.epoch {
		return t.journal.saved(c, item)
	}
	return c.current(item)
}

// reopen takes back the journal of a cut that was not committed.
func (t *Items) reopen(old *journal) {
	old.each(t, func(c *sharedColumn, item Item, at *span) {
		row, exists := old.saved(c, item)
		severed := at.severed || t.journal.severed(c, item)
		defer c.lock(item).Unlock()
		if t.journal.save(c, item, &row, exists); severed {
			t.journal.sever(c, item)
		}
		c.store.guard(item).dirtyIn = t.epoch
	})
}

// adopt takes a committed row for an item, merging it with this engine's
// uncommitted changes. Both theirs and base are scratch.
func (t *Items) adopt(c *sharedColumn, item Item, theirs *table.Sparse, exists bool, base *table.Sparse) {
	g, mine := c.store.guard(item), false
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.dirtyIn == t.epoch {
		if mine = g.present; mine && exists {
			if saved, had := t.journal.saved(c, item); had && !t.journal.severed(c, item) {
				base.CopyFrom(&saved)
			} else {
				c.store.first(item, base)
			}
		}
		t.journal.save(c, item, theirs, exists)
	}
	switch {
	case mine && exists:
		c.store.merge(item, base, theirs)
	case exists:
		c.store.put(item, theirs)
		g.present = true
	case !mine:
		c.drop(item)
	}
}
