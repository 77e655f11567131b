package neighbor

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

const (
	// rowLimit is the number of neighbours that an item is sure to keep. A row
	// grows by half as much again before it is pruned, so pruning is rare.
	rowLimit = 256
	// window is how far apart in a history two items may be for an event to pair them.
	window = 512
)

// itemModel keeps for each item a bounded row of pairs with other items. A pair
// is in the rows of both, so that a prediction reads one row. What is made of
// the pairs is up to the rule.
type itemModel struct {
	base
	rule    rule
	measure measure
	rows    *online.PairColumn // the head is the item's number of users
	width   int
	limit   int
	window  int
	threads int
}

// newItemModel declares rows whose entries are a pair and then some learned weights.
func newItemModel(s *online.Schema, r rule, by measure, raw bool, weights int) *itemModel {
	m := &itemModel{
		base: newBase(s, raw), rule: r, measure: by,
		width: by.width() + weights, limit: rowLimit, window: window, threads: s.Options.Threads,
	}
	if m.textbook {
		m.limit, m.window = math.MaxInt32/2, math.MaxInt32/2
	}
	entry := table.Fields(
		table.Field{Width: 1, Merge: table.Sum}, table.Field{Width: 1, Merge: table.Max},
		table.Field{Width: by.width() - sumXY, Merge: table.Sum}, table.Field{Width: weights, Merge: table.Step},
	)
	merge := func(mine, base, theirs *table.Sparse) {
		promise := func(p []float32) float32 { return by.promise(p, sizeOf(mine)) }
		rule := table.SparseRule{Width: m.width, Head: table.SumInt, Entry: entry, Limit: m.capacity(), Strength: promise}
		rule.Merge(mine, base, theirs)
	}
	m.rows = s.PairColumn(online.Pairs{Name: "neighbours", Head: table.IntWidth, Width: m.width, Merge: merge, Watched: true})
	return m
}

func (m *itemModel) capacity() int { return m.limit + m.limit/2 }

func (m *itemModel) pairAt(row *table.Sparse, i int) pair {
	return row.Values[i*m.width : (i+1)*m.width]
}

func sizeOf(row *table.Sparse) float32 {
	if row == nil {
		return 0
	}
	return float32(table.Int(row.Head))
}

// size returns the number of an item's users. It takes the row's lock.
func (m *itemModel) size(item online.Item) float32 {
	m.rows.Lock(item)
	defer m.rows.Unlock(item)
	return sizeOf(m.rows.Row(item))
}

// workspace is one goroutine's working memory.
type workspace struct {
	history   places // the user's entries, by item
	marked    []online.Item
	visit     uint64 // when history was filled
	partners  []partner
	keys      []online.Item
	reading   reading
	ballot    ballot
	selection selection
	circle    circle
}

func workspaceOf(u *online.User) *workspace {
	w, ok := u.Workspace.(*workspace)
	if !ok {
		w = new(workspace)
		u.Workspace = w
	}
	return w
}

// places returns the index in the user's history of each item. It is several
// times as quick as [online.User.Find], which matters for a row of hundreds.
func (w *workspace) places(u *online.User) places {
	if w.visit != u.Visit {
		for _, item := range w.marked {
			w.history[item] = 0
		}
		w.visit, w.marked = u.Visit, w.marked[:0]
		for j, entry := range u.History() {
			w.history.set(entry.Item, j)
			w.marked = append(w.marked, entry.Item)
		}
	}
	return w.history
}

// A partner is an entry of the history that an event's item is paired with.
type partner struct {
	item       online.Item
	note, size float32
	due        bool // the event's own row has yet to take it
}

// A change is what an event does to each of its pairs.
type change struct {
	item     online.Item
	from, to float32 // the item's note
	replaces bool    // a rating that has been counted
}

// Learn pairs the event's item with the user's other items, editing at most 2·window + 1 rows.
func (m *itemModel) Learn(u *online.User, s *online.Step) {
	if m.deferred {
		return
	}
	c := change{item: s.Item, from: s.Note}
	m.learn(u, s)
	c.to, c.replaces = s.Note, s.Earlier != nil && m.measure.takes(s.Earlier.Rated())
	if !m.measure.takes(s.Rated) || c.replaces && (c.from == c.to || m.measure == jaccard) {
		return
	}
	w, history := workspaceOf(u), u.History()
	own := len(history)
	if s.Earlier != nil {
		own = u.Find(s.Item)
	}
	size := m.size(s.Item)
	if !c.replaces {
		size++
	}
	first := max(own-m.window, 0)
	w.partners = w.partners[:0]
	for j := first; j < min(own+m.window+1, len(history)); j++ {
		p := partner{item: history[j].Item, due: j != own && m.measure.takes(history[j].Rated())}
		if p.due {
			p.note = u.Notes()[j]
			p.size = m.tellPartner(w, p, c, size)
		}
		w.partners = append(w.partners, p)
	}
	m.tellOwn(w, w.places(u), first, c)
}

// tellPartner makes the change in a partner's row, and returns the partner's size.
func (m *itemModel) tellPartner(w *workspace, to partner, c change, size float32) float32 {
	m.rows.Lock(to.item)
	row := m.rows.Edit(to.item)
	var p pair
	if i := kernel.Find(row.Keys, c.item); i >= 0 {
		p = m.pairAt(row, i)
	} else if !c.replaces {
		p = row.Append(c.item, m.width)
	}
	if p != nil {
		if c.replaces {
			m.measure.add(p, to.note, c.from, -1)
		}
		m.measure.add(p, to.note, c.to, 1)
		p[otherSize] = size
	}
	theirs := sizeOf(row)
	m.release(w, to.item, row)
	return theirs
}

// tellOwn makes the change in the row of the event's item. The partners start at entry first.
func (m *itemModel) tellOwn(w *workspace, history places, first int, c change) {
	m.rows.Lock(c.item)
	row := m.rows.Edit(c.item)
	take := func(p pair, other *partner) {
		if c.replaces {
			m.measure.add(p, c.from, other.note, -1)
		}
		m.measure.add(p, c.to, other.note, 1)
		p[otherSize], other.due = other.size, false
	}
	for i, key := range row.Keys {
		if j := history.find(key) - first; j >= 0 && j < len(w.partners) && w.partners[j].due {
			take(m.pairAt(row, i), &w.partners[j])
		}
	}
	if !c.replaces {
		table.PutInt(row.Head, table.Int(row.Head)+1)
		for j := range w.partners {
			if other := &w.partners[j]; other.due {
				take(row.Append(other.item, m.width), other)
			}
		}
	}
	m.release(w, c.item, row)
}

// release unlocks an edited row, pruning it first if it is full.
func (m *itemModel) release(w *workspace, item online.Item, row *table.Sparse) {
	if len(row.Keys) > m.capacity() {
		if m.measure.overlaps() {
			m.renewSizes(w, item, row)
		}
		w.selection.reset()
		for i := range row.Keys {
			w.selection.add(m.measure.promise(m.pairAt(row, i), sizeOf(row)))
		}
		best := w.selection.best(m.limit)
		row.Retain(m.width, func(i int) bool { return best.passes(w.selection.values[i]) })
	}
	m.rows.Unlock(item)
}

// renewSizes looks up the present size of each neighbour in a locked row, so that
// one that has outgrown the pair loses its place. It lets go of the lock meanwhile.
func (m *itemModel) renewSizes(w *workspace, item online.Item, row *table.Sparse) {
	w.keys = append(w.keys[:0], row.Keys...)
	m.rows.Unlock(item)
	w.selection.reset()
	for _, key := range w.keys {
		w.selection.add(m.size(key))
	}
	m.rows.Lock(item)
	for i := range min(len(w.keys), len(row.Keys)) {
		if row.Keys[i] == w.keys[i] {
			m.pairAt(row, i)[otherSize] = w.selection.values[i]
		}
	}
}
