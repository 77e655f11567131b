package online

import (
	"math"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// itemBatch is the number of items whose rows are fetched together, to be written or loaded.
const itemBatch = 8

func (t *Items) expectRows(item Item, columns uint16) {
	t.Expect(item)
	for _, c := range t.columns {
		if columns&c.bit != 0 {
			c.store.expect(item)
		}
	}
}

func (t *Items) expectRest(item Item, columns uint16, intent kernel.Intent) {
	for _, c := range t.columns {
		if columns&c.bit != 0 {
			c.store.expectRest(item, intent)
		}
	}
}

// wanted returns the columns in which the cut holds an item's rows, given those that have changed.
func (c *Cut) wanted(changed uint16) uint16 {
	if c.opts.WholeItems {
		return math.MaxUint16
	}
	return changed
}

func (c *Cut) encodeItems(flush flusher) error {
	t := &c.engine.items
	// columns holds, for each item, the rows that the cut must speak of.
	columns := make([]uint16, c.slots)
	c.journal.each(t, func(column *sharedColumn, at *span) { columns[at.item] |= column.bit })
	changed, unchanged := c.engine.newChunkWriter(ItemChunk, 0), c.engine.newChunkWriter(ItemChunk, 0)
	defer changed.release()
	defer unchanged.release()
	unchanged.Unchanged = true
	if c.moved || c.opts.WholeItems {
		changed.stream(c.stream)
	}
	items := make([]Item, 0, itemBatch)
	for next := Global; next < c.slots; items = items[:0] {
		for ; next < c.slots && len(items) < itemBatch; next++ {
			if columns[next] != 0 || c.opts.WholeItems {
				items = append(items, next)
				t.expectRows(next, c.wanted(columns[next]))
			}
		}
		for _, item := range items {
			t.expectRest(item, c.wanted(columns[item]), kernel.ToRead)
		}
		for _, item := range items {
			w := changed
			if columns[item] == 0 {
				w = unchanged
			}
			w.itemRows(item, columns[item], c.wanted(columns[item]))
			if err := flush(w, chunkSize); err != nil {
				return err
			}
		}
	}
	if err := flush(changed, 0); err != nil {
		return err
	}
	return flush(unchanged, 0)
}

// itemRows writes the wanted rows of an item as they were at the cut, and which of the changed ones were gone.
func (w *chunkWriter) itemRows(item Item, changed, wanted uint16) {
	t := &w.engine.items
	var rows [maxColumns]table.Sparse
	var guards [maxColumns]*guard
	// Nobody else holds two rows' locks.
	held := guards[:0]
	defer func() {
		for _, g := range held {
			g.mu.Unlock()
		}
	}()
	var present uint16
	for i, c := range t.columns {
		if wanted&c.bit != 0 && c.store.made(item) != nil {
			g := c.lock(item)
			var exists bool
			if rows[i], exists = c.atCut(item, g); exists {
				present |= c.bit
			}
			held = append(held, g)
		}
	}
	if present|changed == 0 {
		return
	}
	w.Uint(recordItem)
	w.item(item)
	w.Uint(uint64(present))
	w.Uint(uint64(changed &^ present))
	for i, c := range t.columns {
		if present&c.bit == 0 {
			continue
		}
		w.Floats(rows[i].Head)
		if _, sparse := c.store.(*PairColumn); sparse {
			w.Len(len(rows[i].Keys))
			w.numbers = resized(w.numbers, len(rows[i].Keys))
			for j, key := range rows[i].Keys {
				w.numbers[j] = int64(w.items.Of(key))
			}
			w.Packed(w.numbers)
			w.Floats(rows[i].Values)
		}
	}
}

func (e *Engine) loadItems(r *chunkReader) {
	e.loadingItems.Lock()
	defer e.loadingItems.Unlock()
	e.revision.Add(1)
	defer e.revision.Add(1)
	for len(r.Rest()) > 0 {
		batch := r.incoming[:0]
		for len(batch) < itemBatch && len(r.Rest()) > 0 {
			switch r.Uint() {
			case recordStream:
				e.loadStream(r)
			case recordItem:
				batch = batch[:len(batch)+1]
				r.readItem(&e.items, &batch[len(batch)-1])
			default:
				r.Fail()
			}
		}
		if r.Err == nil {
			e.adoptItems(batch, &r.base)
		}
	}
}

// incoming is an item's record in a chunk.
type incoming struct {
	item             Item
	present, removed uint16
	rows             [maxColumns]table.Sparse
}

func (r *chunkReader) readItem(t *Items, in *incoming) {
	in.item = r.item()
	in.present, in.removed = uint16(r.Below(1<<len(t.columns))), uint16(r.Below(1<<len(t.columns)))
	if in.item == NoItem {
		r.Fail()
		return
	}
	t.expectRows(in.item, in.present)
	for i, c := range t.columns {
		if in.present&c.bit != 0 {
			r.row(c, &in.rows[i])
		}
	}
}

func (e *Engine) adoptItems(batch []incoming, base *table.Sparse) {
	t := &e.items
	for i := range batch {
		t.expectRest(batch[i].item, batch[i].present, kernel.ToWrite)
		for _, c := range t.columns {
			if batch[i].present&c.bit != 0 {
				c.expectBase(batch[i].item)
			}
		}
	}
	for i := range batch {
		in := &batch[i]
		for j, c := range t.columns {
			if (in.present|in.removed)&c.bit != 0 {
				c.adopt(in.item, &in.rows[j], in.present&c.bit != 0, base)
			}
		}
		e.syncItem(in.item)
		e.catalog.noteTried(t, in.item)
	}
}

func (r *chunkReader) row(c *sharedColumn, row *table.Sparse) {
	row.Head = resized(row.Head, c.head)
	r.Floats(row.Head)
	row.Keys = row.Keys[:0]
	if _, sparse := c.store.(*PairColumn); sparse {
		r.numbers = resized(r.numbers, r.Len(max(4*c.width, 1)))
		r.Packed(r.numbers)
		for _, index := range r.numbers {
			row.Keys = append(row.Keys, r.itemAt(index))
		}
	}
	n := len(row.Keys) * c.width
	row.Values = resized(row.Values, n)
	r.Floats(row.Values)
}
