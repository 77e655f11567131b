package online

import (
	"math"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// UserColumn holds a row for each user. The user's lock covers it.
type UserColumn struct {
	spec  Column
	index int
	bit   uint16
	seed  uint64
}

// Row returns the user's row for reading, or nil if they have none.
func (c *UserColumn) Row(u *User) []float32 {
	if u.state.present&c.bit == 0 {
		return nil
	}
	return u.shard.columns[c.index].Row(u.slot)
}

// Edit returns the user's row for writing, making it if need be. Only Learn
// and Refit may call it.
func (c *UserColumn) Edit(u *User) []float32 {
	if u.state.present&c.bit != 0 {
		return u.shard.columns[c.index].Row(u.slot)
	}
	u.state.present |= c.bit
	row := u.shard.columns[c.index].Make(u.slot)
	c.spec.start(row, c.seed, u.key)
	return row
}

func (c *Column) start(row []float32, seed, key uint64) {
	clear(row)
	if c.Init != nil {
		c.Init(row, NewRand(seed, key))
	}
}

// rowStore lets the engine save, load and merge dense and sparse rows alike. A
// dense row is a sparse one that has only a head.
type rowStore interface {
	expect(item Item)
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

// Lock takes the item's lock, which covers its rows in every column. Hold one
// item's lock at a time.
func (c *sharedColumn) Lock(item Item) { c.items.state(item).mu.Lock() }

// Unlock releases the item's lock. Its rows must not be used afterwards.
func (c *sharedColumn) Unlock(item Item) { c.items.state(item).mu.Unlock() }

func (c *sharedColumn) expectLock(item Item) { c.items.states.Expect(item, kernel.ToWrite) }

// touch records that a row is about to change, and reports whether it exists.
func (c *sharedColumn) touch(item Item) bool {
	state := c.items.state(item)
	if state.epoch != c.items.epoch || state.dirty&c.bit == 0 {
		c.items.remember(c, item, state)
	}
	if c.watched && state.announced != c.items.feeds.open.Load() {
		c.items.announce(item, state)
	}
	existed := state.present&c.bit != 0
	state.present |= c.bit
	return existed
}

// ItemColumn holds a dense row for each item. Use a row only under its item's lock.
type ItemColumn struct {
	*sharedColumn
	spec Column
	rows table.Pages[float32]
}

// Row returns the item's row for reading, or nil if it has none.
func (c *ItemColumn) Row(item Item) []float32 {
	if c.items.state(item).present&c.bit == 0 {
		return nil
	}
	return c.rows.Row(item)
}

// Expect says that an item will soon be locked to read its row. It is only a hint, and needs no lock.
func (c *ItemColumn) Expect(item Item) {
	c.expectLock(item)
	c.rows.Expect(item, kernel.ToRead)
}

// ExpectPart fetches only some of a row's values, and not its lock.
func (c *ItemColumn) ExpectPart(item Item, from, to int) {
	if row := c.rows.Made(item); row != nil {
		kernel.Prefetch(row[from:to], kernel.ToRead)
	}
}

// ExpectEdit is Expect for a row that will be changed.
func (c *ItemColumn) ExpectEdit(item Item) {
	c.expectLock(item)
	c.rows.Expect(item, kernel.ToWrite)
}

// Edit returns the item's row for writing, making it if need be. Only Learn,
// Watch and Refit may call it.
func (c *ItemColumn) Edit(item Item) []float32 {
	if c.touch(item) {
		return c.rows.Row(item)
	}
	row := c.rows.Make(item)
	c.spec.start(row, c.seed, c.items.Key(item))
	return row
}

func (c *ItemColumn) expect(item Item)                 { c.ExpectEdit(item) }
func (c *ItemColumn) view(item Item) table.Sparse      { return table.Sparse{Head: c.rows.Row(item)} }
func (c *ItemColumn) put(item Item, row *table.Sparse) { copy(c.rows.Make(item), row.Head) }
func (c *ItemColumn) release(Item)                     {}

func (c *ItemColumn) first(item Item, row *table.Sparse) {
	row.CopyFrom(&table.Sparse{Head: c.rows.Row(item)})
	c.spec.start(row.Head, c.seed, c.items.Key(item))
}

func (c *ItemColumn) merge(item Item, base, theirs *table.Sparse) {
	c.spec.Merge(c.rows.Row(item), base.Head, theirs.Head)
}

// shortRow is the most entries that are worth fetching ahead.
const shortRow = 64

// PairColumn holds a sparse row for each item. Use a row only under its item's lock.
type PairColumn struct {
	*sharedColumn
	spec Pairs
	rows table.Pages[table.Sparse]
}

// Row returns the item's row for reading, or nil if it has none.
func (c *PairColumn) Row(item Item) *table.Sparse {
	if c.items.state(item).present&c.bit == 0 {
		return nil
	}
	return c.rows.At(item)
}

// Expect is like [ItemColumn.Expect], for the place that says where the row is.
func (c *PairColumn) Expect(item Item) {
	c.expectLock(item)
	c.rows.Expect(item, kernel.ToRead)
}

// ExpectEntries fetches the row's head, its keys, and the values of its entries
// from one index up to another. Call it a while after Expect.
func (c *PairColumn) ExpectEntries(item Item, from, to int) {
	c.expectEntries(item, from, to, kernel.ToRead)
}

// ExpectEdit is ExpectEntries for a row that will be changed.
func (c *PairColumn) ExpectEdit(item Item, from, to int) {
	c.expectEntries(item, from, to, kernel.ToWrite)
}

func (c *PairColumn) expectEntries(item Item, from, to int, intent kernel.Intent) {
	if row := c.rows.Made(item); row != nil {
		kernel.PrefetchShared(&row[0].Head, 0, c.head, intent)
		kernel.PrefetchShared(&row[0].Keys, 0, math.MaxInt32, intent)
		kernel.PrefetchShared(&row[0].Values, from*c.width, to*c.width, intent)
	}
}

// Edit returns the item's row for writing, making an empty one if need be.
// Only Learn, Watch and Refit may call it.
func (c *PairColumn) Edit(item Item) *table.Sparse {
	if !c.touch(item) {
		c.first(item, &c.rows.Make(item)[0])
	}
	return c.rows.At(item)
}

func (c *PairColumn) expect(item Item)                 { c.ExpectEdit(item, 0, shortRow) }
func (c *PairColumn) view(item Item) table.Sparse      { return *c.rows.At(item) }
func (c *PairColumn) put(item Item, row *table.Sparse) { c.rows.Make(item)[0].CopyFrom(row) }
func (c *PairColumn) release(item Item)                { *c.rows.At(item) = table.Sparse{} }

func (c *PairColumn) first(_ Item, row *table.Sparse) {
	*row = table.Sparse{Head: make([]float32, c.spec.Head)}
}

func (c *PairColumn) merge(item Item, base, theirs *table.Sparse) {
	c.spec.Merge(c.rows.At(item), base, theirs)
}
