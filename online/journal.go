package online

import (
	"sync"

	"example.com/freshet/online/table"
)

// journal holds each item row as it was before its first change since the last
// cut. That one copy does three jobs: it marks the row dirty, it lets a cut be
// encoded while learning goes on, and it is the base of a three-way merge.
type journal struct {
	mu     sync.Mutex
	rows   map[rowID]span
	keys   []uint32
	values []float32
}

// rowID is an item and a column.
type rowID uint64

func newRowID(item Item, column int) rowID { return rowID(item)*maxColumns + rowID(column) }
func (id rowID) item() Item                { return Item(id / maxColumns) }
func (id rowID) column() int               { return int(id % maxColumns) }

// span is the place of a saved row.
type span struct {
	key, value int
	entries    int32
	exists     bool
	// severed says that the row has expired since. One that is made again does
	// not descend from the saved one, so a merge must not subtract that.
	severed bool
}

func newJournal() *journal { return &journal{rows: map[rowID]span{}} }

func (j *journal) reset() {
	clear(j.rows)
	j.keys, j.values = j.keys[:0], j.values[:0]
}

// save records a row, or with exists false that there was none.
func (j *journal) save(c *sharedColumn, item Item, row *table.Sparse, exists bool) {
	j.mu.Lock()
	j.rows[newRowID(item, c.index)] = span{key: len(j.keys), value: len(j.values), entries: int32(len(row.Keys)), exists: exists}
	j.keys = append(j.keys, row.Keys...)
	j.values = append(append(j.values, row.Head...), row.Values...)
	j.mu.Unlock()
}

// saved returns a row that save recorded. It must not be changed.
func (j *journal) saved(c *sharedColumn, item Item) (row table.Sparse, exists bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	at := j.rows[newRowID(item, c.index)]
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
	id := newRowID(item, c.index)
	at := j.rows[id]
	at.severed = true
	j.rows[id] = at
}

func (j *journal) severed(c *sharedColumn, item Item) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.rows[newRowID(item, c.index)].severed
}

// current returns the live row of a locked item.
func (c *sharedColumn) current(item Item) (row table.Sparse, exists bool) {
	if c.items.state(item).present&c.bit == 0 {
		return row, false
	}
	return c.store.view(item), true
}

func (t *Items) isDirty(c *sharedColumn, state *itemState) bool {
	return state.epoch == t.epoch && state.dirty&c.bit != 0
}

func (t *Items) markDirty(c *sharedColumn, state *itemState) {
	if state.epoch != t.epoch {
		state.epoch, state.dirty = t.epoch, 0
	}
	state.dirty |= c.bit
}

// remember saves a locked item's row ahead of its first change in this epoch.
func (t *Items) remember(c *sharedColumn, item Item, state *itemState) {
	row, exists := c.current(item)
	t.journal.save(c, item, &row, exists)
	t.markDirty(c, state)
}

// atCut returns a locked item's row as it was when this epoch began.
func (t *Items) atCut(c *sharedColumn, item Item) (row table.Sparse, exists bool) {
	if t.isDirty(c, t.state(item)) {
		return t.journal.saved(c, item)
	}
	return c.current(item)
}

// reopen takes back the journal of a cut that was not committed.
func (t *Items) reopen(old *journal) {
	for id := range old.rows {
		c, item := t.columns[id.column()], id.item()
		row, exists := old.saved(c, item)
		severed := old.severed(c, item) || t.journal.severed(c, item)
		c.Lock(item)
		if t.journal.save(c, item, &row, exists); severed {
			t.journal.sever(c, item)
		}
		t.markDirty(c, t.state(item))
		c.Unlock(item)
	}
}

// adopt takes a committed row for a locked item, merging it with this engine's
// uncommitted changes. Both theirs and base are scratch.
func (t *Items) adopt(c *sharedColumn, item Item, theirs *table.Sparse, exists bool, base *table.Sparse) {
	state := t.state(item)
	mine := false
	if t.isDirty(c, state) {
		if mine = state.present&c.bit != 0; mine && exists {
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
		state.present |= c.bit
	case !mine:
		c.drop(item)
	}
}

func (c *sharedColumn) drop(item Item) {
	if state := c.items.state(item); state.present&c.bit != 0 {
		c.store.release(item)
		state.present &^= c.bit
	}
}
