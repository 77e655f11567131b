package online

import (
	"math"
	"unsafe"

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

// ItemColumn holds a dense row for each item. Use a row only under its lock.
type ItemColumn struct {
	*sharedColumn
	spec Column
	// Each of these is a guard and then the row.
	rows table.Pages[float32]
}

const guardWidth = int(unsafe.Sizeof(guard{}) / unsafe.Sizeof(float32(0)))

// guardOf returns nil for nil.
func guardOf(stored []float32) *guard { return (*guard)(unsafe.Pointer(unsafe.SliceData(stored))) }

// Lock takes the lock of the item's row. Hold one row's lock at a time.
func (c *ItemColumn) Lock(item Item) {
	stored := c.rows.Made(item) // Unlike Make, it is inlined.
	if stored == nil {
		stored = c.rows.Make(item)
	}
	guardOf(stored).mu.Lock()
}

// Unlock releases the lock. The row must not be used afterwards.
func (c *ItemColumn) Unlock(item Item) { guardOf(c.rows.Row(item)).mu.Unlock() }

// Row returns the item's row for reading, or nil if it has none.
func (c *ItemColumn) Row(item Item) []float32 {
	if stored := c.rows.Made(item); stored != nil && guardOf(stored).present {
		return stored[guardWidth:]
	}
	return nil
}

// Expect says that an item's row will soon be locked and read. It is only a hint, and needs no lock.
func (c *ItemColumn) Expect(item Item) { c.ExpectPart(item, 0, c.head) }

// ExpectPart is Expect for only some of a row's values.
func (c *ItemColumn) ExpectPart(item Item, from, to int) {
	if stored := c.rows.Made(item); stored != nil {
		kernel.Prefetch(stored[:1], kernel.ToWrite)
		kernel.Prefetch(stored[guardWidth:][from:to], kernel.ToRead)
	}
}

// ExpectEdit is Expect for a row that will be changed.
func (c *ItemColumn) ExpectEdit(item Item) { c.rows.Expect(item, kernel.ToWrite) }

// Edit returns the item's row for writing, making it if need be. Only Learn,
// Watch, Refit and a task's jobs may call it.
func (c *ItemColumn) Edit(item Item) []float32 {
	if stored := c.rows.Made(item); stored != nil && c.isTouched(guardOf(stored)) {
		return stored[guardWidth:]
	}
	stored := c.rows.Make(item)
	if !c.touch(item, guardOf(stored)) {
		c.spec.start(stored[guardWidth:], c.seed, c.items.Key(item))
	}
	return stored[guardWidth:]
}

func (c *ItemColumn) values(item Item) []float32 { return c.rows.Row(item)[guardWidth:] }

func (c *ItemColumn) guard(item Item) *guard           { return guardOf(c.rows.Make(item)) }
func (c *ItemColumn) made(item Item) *guard            { return guardOf(c.rows.Made(item)) }
func (c *ItemColumn) expect(item Item)                 { c.rows.Expect(item, kernel.ToWrite) }
func (c *ItemColumn) expectRest(Item, kernel.Intent)   {}
func (c *ItemColumn) view(item Item) table.Sparse      { return table.Sparse{Head: c.values(item)} }
func (c *ItemColumn) put(item Item, row *table.Sparse) { copy(c.values(item), row.Head) }
func (c *ItemColumn) release(Item)                     {}

func (c *ItemColumn) first(item Item, row *table.Sparse) {
	row.CopyFrom(&table.Sparse{Head: c.values(item)})
	c.spec.start(row.Head, c.seed, c.items.Key(item))
}

func (c *ItemColumn) merge(item Item, base, theirs *table.Sparse) {
	c.spec.Merge(c.values(item), base.Head, theirs.Head)
}

// shortRow is the most entries that are worth fetching ahead.
const shortRow = 64

// PairColumn holds a sparse row for each item. Use a row only under its lock.
type PairColumn struct {
	*sharedColumn
	spec Pairs
	rows table.Pages[pairRow]
}

type pairRow struct {
	guard
	table.Sparse
}

// Lock takes the lock of the item's row. Hold one row's lock at a time.
func (c *PairColumn) Lock(item Item) { c.guard(item).mu.Lock() }

// Unlock releases the lock. The row must not be used afterwards.
func (c *PairColumn) Unlock(item Item) { c.rows.At(item).mu.Unlock() }

// Row returns the item's row for reading, or nil if it has none.
func (c *PairColumn) Row(item Item) *table.Sparse {
	if row := c.rows.Made(item); row != nil && row[0].present {
		return &row[0].Sparse
	}
	return nil
}

// Expect is like [ItemColumn.Expect], for the lock and the place that says where the row is.
func (c *PairColumn) Expect(item Item) { c.rows.Expect(item, kernel.ToWrite) }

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
// Only Learn, Watch, Refit and a task's jobs may call it.
func (c *PairColumn) Edit(item Item) *table.Sparse {
	if row := c.rows.Made(item); row != nil && c.isTouched(&row[0].guard) {
		return &row[0].Sparse
	}
	row := &c.rows.Make(item)[0]
	if !c.touch(item, &row.guard) {
		c.first(item, &row.Sparse)
	}
	return &row.Sparse
}

func (c *PairColumn) guard(item Item) *guard { return &c.rows.Make(item)[0].guard }

func (c *PairColumn) made(item Item) *guard {
	if row := c.rows.Made(item); row != nil {
		return &row[0].guard
	}
	return nil
}

func (c *PairColumn) expect(item Item)                 { c.Expect(item) }
func (c *PairColumn) view(item Item) table.Sparse      { return c.rows.At(item).Sparse }
func (c *PairColumn) put(item Item, row *table.Sparse) { c.rows.At(item).CopyFrom(row) }
func (c *PairColumn) release(item Item)                { c.rows.At(item).Sparse = table.Sparse{} }

func (c *PairColumn) expectRest(item Item, intent kernel.Intent) {
	c.expectEntries(item, 0, shortRow, intent)
}

func (c *PairColumn) first(_ Item, row *table.Sparse) {
	*row = table.Sparse{Head: make([]float32, c.spec.Head)}
}

func (c *PairColumn) merge(item Item, base, theirs *table.Sparse) {
	c.spec.Merge(&c.rows.At(item).Sparse, base, theirs)
}
