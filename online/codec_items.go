package online

import (
	"example.com/freshet/online/table"
)

func (c *Cut) encodeItems(flush flusher) error {
	t := &c.engine.items
	// columns holds, for each item, the rows that the cut must speak of.
	columns := make([]uint16, c.slots)
	c.journal.each(t, func(column *sharedColumn, item Item, _ *span) { columns[item] |= column.bit })
	changed, unchanged := c.engine.newChunkWriter(ItemChunk, 0), c.engine.newChunkWriter(ItemChunk, 0)
	defer changed.release()
	defer unchanged.release()
	unchanged.Unchanged = true
	if c.moved || c.opts.WholeItems {
		changed.stream(c.stream)
	}
	for item := Global; item < c.slots; item++ {
		w := changed
		if columns[item] == 0 {
			if w = unchanged; !c.opts.WholeItems {
				continue
			}
		}
		w.itemRows(item, columns[item], c.opts.WholeItems)
		if err := flush(w, chunkSize); err != nil {
			return err
		}
	}
	if err := flush(changed, 0); err != nil {
		return err
	}
	return flush(unchanged, 0)
}

// itemRows writes an item's changed rows, or with whole all that it had at the cut.
func (w *chunkWriter) itemRows(item Item, changed uint16, whole bool) {
	t := &w.engine.items
	var rows [maxColumns]table.Sparse
	var locks [maxColumns]*briefLock
	held := locks[:0]
	defer func() {
		for _, mu := range held {
			mu.Unlock()
		}
	}()
	var present uint16
	for i, c := range t.columns {
		if changed&c.bit != 0 || whole && c.store.made(item) != nil {
			held = append(held, c.lock(item))
			var exists bool
			if rows[i], exists = t.atCut(c, item); exists {
				present |= c.bit
			}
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
	var theirs [maxColumns]table.Sparse
	var base table.Sparse
	for len(r.Rest()) > 0 {
		switch r.Uint() {
		case recordStream:
			e.loadStream(r)
		case recordItem:
			e.loadItem(r, &theirs, &base)
		default:
			r.Fail()
		}
	}
}

func (e *Engine) loadItem(r *chunkReader, theirs *[maxColumns]table.Sparse, base *table.Sparse) {
	t := &e.items
	item := r.item()
	present, removed := uint16(r.Below(1<<len(t.columns))), uint16(r.Below(1<<len(t.columns)))
	if item == NoItem {
		r.Fail()
		return
	}
	// The rows in memory are fetched while theirs are decoded.
	for _, c := range t.columns {
		if present&c.bit != 0 {
			c.store.expect(item)
		}
	}
	for i, c := range t.columns {
		if present&c.bit != 0 {
			r.row(c, &theirs[i])
		}
	}
	if r.Err != nil {
		return
	}
	for i, c := range t.columns {
		if (present|removed)&c.bit != 0 {
			t.adopt(c, item, &theirs[i], present&c.bit != 0, base)
		}
	}
	e.syncItem(item)
	e.catalog.noteTried(t, item)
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
