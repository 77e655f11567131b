package covisit

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

// Neighbors offers the items in an item's row.
func (r *Rows) Neighbors(_ *online.User, item online.Item, c *online.Candidates) {
	var room [rowLimit]online.Item
	keys := room[:0]
	r.column.Lock(item)
	if row := r.column.Row(item); row != nil {
		keys = append(keys, row.Keys...)
	}
	r.column.Unlock(item)
	for _, key := range keys {
		r.column.Expect(key)
	}
	c.Add(keys...)
}

// Similarity is the geometric mean of the share that each item has of the
// other's visits, so that an item that goes with everything is like nothing.
func (r *Rows) Similarity(_ *online.User, item online.Item, others []online.Item, out []float32) {
	for _, other := range others {
		r.column.ExpectEntries(other, 0, 0)
	}
	for i, other := range others {
		forth, visits := r.together(item, other)
		back, otherVisits := r.together(other, item)
		// One row may have evicted what the other still holds.
		if forth == 0 || back == 0 {
			forth, back = forth+back, forth+back
		}
		out[i] = float32(math.Sqrt(float64(min(forth/visits, 1) * min(back/otherVisits, 1))))
	}
}

// together returns how often a neighbour came near an item, and how often any did.
func (r *Rows) together(item, neighbor online.Item) (count, total float32) {
	r.column.Lock(item)
	defer r.column.Unlock(item)
	row := r.column.Row(item)
	if row == nil {
		return 0, unseenVisits
	}
	if at := kernel.Find(row.Keys, neighbor); at >= 0 {
		count = row.Values[at*lanes+after] + row.Values[at*lanes+before]
	}
	return count, row.Head[after] + row.Head[before] + unseenVisits
}
