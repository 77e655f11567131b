package neighbor

import (
	"slices"
	"sync"
	"sync/atomic"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/lsh"
	"example.com/freshet/online/table"
)

const (
	// hashReach is the number of items on each side that each band of hashes offers.
	hashReach = 16
	// hashedWork is about what a refit through hashes costs for each history entry.
	hashedWork = 1024
	// smallWork is a number of sums that takes only seconds, however it compares with hashing.
	smallWork = 2_000_000_000
)

// matrix is the histories that a measure takes, by user and by item.
type matrix struct {
	byUser, byItem [][]cell
	sizes          []int32 // of byItem, in less memory
	entries, work  int64   // work is the number of sums in all exact pairs
}

// A cell is one history entry. at is the item's slot, or the user's index.
type cell struct {
	at   uint32
	note float32
}

func (m *itemModel) collect(r *online.Refit) *matrix {
	data := &matrix{byUser: make([][]cell, len(r.Users)), byItem: make([][]cell, r.Slots), sizes: make([]int32, r.Slots)}
	// An item that has expired is in histories still, but has no events.
	var live table.Bitset
	for _, item := range r.Items {
		if m.items.Born(item) != 0 {
			live.Add(item)
		}
	}
	for i := range r.Users {
		u := &r.Users[i]
		cells := make([]cell, 0, len(u.History()))
		for j, entry := range u.History() {
			if m.measure.takes(entry.Rated()) && live.Has(entry.Item) {
				cells = append(cells, cell{entry.Item, u.Notes()[j]})
				data.sizes[entry.Item]++
			}
		}
		data.byUser[i] = cells
		data.entries += int64(len(cells))
		data.work += int64(len(cells)) * int64(len(cells))
	}
	for item, size := range data.sizes {
		data.byItem[item] = make([]cell, 0, size)
	}
	for i, cells := range data.byUser {
		for _, c := range cells {
			data.byItem[c.at] = append(data.byItem[c.at], cell{uint32(i), c.note})
		}
	}
	return data
}

// Refit computes every row afresh from the histories.
func (m *itemModel) Refit(r *online.Refit) { m.rebuild(r) }

// rebuild is a map-reduce: each user maps to the pairs of their items, and the
// pairs are reduced by their first item, in parallel. So a thread holds one
// whole row at a time, and only the best of it is kept. When histories are so
// long that their pairs are too many, hashing chooses the pairs to sum.
func (m *itemModel) rebuild(r *online.Refit) *matrix {
	m.refit(r)
	r.Passes = max(r.Passes, 1)
	data := m.collect(r)
	reduce := (*reducer).allPairs
	if m.alwaysHash || !m.textbook && data.work > max(smallWork, hashedWork*data.entries) {
		reduce = m.hash(r, data)
	}
	reducers := make([]reducer, m.threads)
	m.eachItem(r, func(thread int, item online.Item) {
		x := &reducers[thread]
		x.measure, x.data = m.measure, data
		x.pairs.reset(m.measure.width())
		reduce(x, item)
		m.keep(x, item)
	})
	return data
}

// eachItem shares the items between threads, until the refit is told to stop.
func (m *itemModel) eachItem(r *online.Refit, do func(thread int, item online.Item)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for thread := range m.threads {
		group.Go(func() {
			for i := next.Add(1); i <= int64(len(r.Items)) && r.Context.Err() == nil; i = next.Add(1) {
				do(thread, r.Items[i-1])
			}
		})
	}
	group.Wait()
}

// reducer is one thread's working memory.
type reducer struct {
	measure   measure
	data      *matrix
	pairs     tally
	selection selection
	raters    places
	near      []uint32
	_         [64]byte // keeps the threads' fields in different cache lines
}

// allPairs sums an item's pairs with every item that shares a user with it.
func (x *reducer) allPairs(item online.Item) {
	const ahead = 8
	raters, byUser := x.data.byItem[item], x.data.byUser
	for i, rater := range raters {
		if i+2*ahead < len(raters) {
			kernel.PrefetchOne(&byUser[raters[i+2*ahead].at])
		}
		if i+ahead < len(raters) {
			cells := byUser[raters[i+ahead].at]
			kernel.Prefetch(cells[:min(len(cells), 2*ahead)], kernel.ToRead)
		}
		for _, other := range byUser[rater.at] {
			if other.at != item {
				x.measure.add(x.pairs.touch(other.at), rater.note, other.note, 1)
			}
		}
	}
}

// hash returns a way to sum an item's pairs with only those items that hash near it.
func (m *itemModel) hash(r *online.Refit, data *matrix) func(*reducer, online.Item) {
	signatures := make([]lsh.Signature, r.Slots)
	m.eachItem(r, func(_ int, item online.Item) {
		signatures[item] = lsh.Sign(func(yield func(uint64, float32) bool) {
			for _, rater := range data.byItem[item] {
				if m.measure.overlaps() {
					rater.note = 0
				}
				if !yield(r.Users[rater.at].Key(), rater.note) {
					return
				}
			}
		})
	})
	var vectors []lsh.Vector
	for _, item := range r.Items {
		if len(data.byItem[item]) > 0 {
			vectors = append(vectors, lsh.Vector{ID: item, Key: m.items.Key(item)})
		}
	}
	forest := lsh.NewForest(m.threads)
	forest.Add(vectors, func(item online.Item) *lsh.Signature { return &signatures[item] })
	return func(x *reducer, item online.Item) {
		x.near = forest.Near(x.near[:0], m.items.Key(item), &signatures[item], hashReach)
		x.nearPairs(item)
	}
}

func (x *reducer) nearPairs(item online.Item) {
	own := x.data.byItem[item]
	for i, rater := range own {
		x.raters.set(rater.at, i)
	}
	for _, other := range x.near {
		if x.pairs.places.find(other) >= 0 {
			continue
		}
		for _, rater := range x.data.byItem[other] {
			if i := x.raters.find(rater.at); i >= 0 {
				x.measure.add(x.pairs.touch(other), own[i].note, rater.note, 1)
			}
		}
	}
	for _, rater := range own {
		x.raters.set(rater.at, -1)
	}
}

// keep makes the most promising of the reducer's pairs the item's row.
func (m *itemModel) keep(x *reducer, item online.Item) {
	size := len(x.data.byItem[item])
	x.selection.reset()
	for i, other := range x.pairs.touched {
		p := pair(x.pairs.at(i))
		p[otherSize] = float32(x.data.sizes[other])
		x.selection.add(m.measure.promise(p, float32(size)))
	}
	best := x.selection.best(m.limit)

	m.rows.Lock(item)
	defer m.rows.Unlock(item)
	if size == 0 && m.rows.Row(item) == nil {
		return
	}
	row, n := m.rows.Edit(item), min(len(x.pairs.touched), m.limit)
	table.PutInt(row.Head, int64(size))
	row.Keys, row.Values = slices.Grow(row.Keys[:0], n), slices.Grow(row.Values[:0], n*m.width)
	for i, other := range x.pairs.touched {
		if best.passes(x.selection.values[i]) {
			copy(row.Append(other, m.width), x.pairs.at(i))
		}
	}
}
