package online

import (
	"math"
	"sync/atomic"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

const (
	itemPageShift = 8
	// The ids of NoItem and Global. Neither is UTF-8, so no event can name them.
	noItemID = "\xfe"
	globalID = "\xff"
)

// Items is what the engine knows of every item, whatever the model.
type Items struct {
	states     table.Pages[itemState]
	epoch      uint32   // counts cuts
	journal    *journal // the rows changed in this epoch
	columns    []*sharedColumn
	stats      *ItemColumn
	feeds      feeds
	slots      atomic.Uint32
	knownCount atomic.Int64
	ids        table.IDs // under Engine.front
}

// itemState fills a cache line, so that threads do not contend for neighbours.
type itemState struct {
	mu        briefLock
	epoch     uint32 // when dirty was last set
	announced uint32 // the feeds that hold this item
	present   uint16 // the columns in which it has a row
	dirty     uint16
	key       uint64
	// born is the stream time of the first event, or 0 when there has been none.
	born    atomic.Int64
	listing atomic.Pointer[Listing]
	_       [24]byte
}

// The engine's own row for an item.
const (
	statEvents  = 0
	statBorn    = statEvents + table.IntWidth
	statSeen    = statBorn + table.IntWidth
	statTrend   = statSeen + table.IntWidth // decayed weight as of statSeen
	statsWidth  = statTrend + 1
	trendHalves = 24 * 60 * 60 * 1000
)

func (t *Items) init(s *Schema) {
	t.states.Init(1, itemPageShift)
	t.ids.Init(itemPageShift)
	t.epoch, t.journal = 1, new(journal)
	t.add(noItemID)
	t.add(globalID)
	t.stats = s.ItemColumn(Column{Name: "events", Width: statsWidth, Merge: mergeStats})
}

func (t *Items) state(item Item) *itemState { return t.states.At(item) }

// add returns the slot of an id. Having one does not make the item known: it
// may only be an entry in a history.
func (t *Items) add(id string) Item { return t.addKeyed(id, table.Key(id)) }

func (t *Items) addKeyed(id string, key uint64) Item {
	item, added := t.ids.Add(id, key)
	if added {
		t.states.Make(item)[0].key = key
		t.slots.Store(t.ids.Slots())
	}
	return item
}

// Key returns a number that stands for the item's id in every process.
func (t *Items) Key(item Item) uint64 { return t.state(item).key }

// Born returns the stream time of the item's first event, or 0 if it has had none.
func (t *Items) Born(item Item) int64 { return t.state(item).born.Load() }

// Listing returns the item's catalogue entry, or nil. It must not be changed.
func (t *Items) Listing(item Item) *Listing { return t.state(item).listing.Load() }

// Events returns the number of interactions with an item, whose lock the
// caller holds. In Learn it does not count the present one yet.
func (t *Items) Events(item Item) int64 {
	if row := t.stats.Row(item); row != nil {
		return table.Int(row[statEvents:])
	}
	return 0
}

// CountEvents is Events for a caller who holds no item's lock.
func (t *Items) CountEvents(item Item) int64 {
	t.stats.Lock(item)
	defer t.stats.Unlock(item)
	return t.Events(item)
}

func (t *Items) known(item Item) bool { return t.Born(item) != 0 || t.Listing(item) != nil }

// setBorn sets the time of a locked item's first event, or 0, and returns what it was.
func (t *Items) setBorn(state *itemState, born int64) (was int64) {
	switch was = state.born.Swap(born); {
	case state.listing.Load() != nil:
	case was == 0 && born != 0:
		t.knownCount.Add(1)
	case was != 0 && born == 0:
		t.knownCount.Add(-1)
	}
	return was
}

// all yields the known items.
func (t *Items) all(yield func(Item) bool) {
	for item, end := firstItem, t.slots.Load(); item < end; item++ {
		if t.known(item) && !yield(item) {
			return
		}
	}
}

// count records one interaction, and reports whether it is the item's first.
func (t *Items) count(item Item, now int64, weight float32) (first bool) {
	state := t.state(item)
	state.mu.Lock()
	row := t.stats.Edit(item)
	if first = state.born.Load() == 0; first {
		table.PutInt(row[statBorn:], now)
		t.setBorn(state, now)
		t.announce(item, state)
	}
	table.PutInt(row[statEvents:], table.Int(row[statEvents:])+1)
	now = max(now, table.Int(row[statSeen:]))
	row[statTrend] = trendAt(row, now) + max(weight, 0)
	table.PutInt(row[statSeen:], now)
	state.mu.Unlock()
	return first
}

// trend is the measure of popularity for models that have none of their own.
func (t *Items) trend(item Item, now int64) float32 {
	t.stats.Lock(item)
	defer t.stats.Unlock(item)
	if row := t.stats.Row(item); row != nil {
		return trendAt(row, now)
	}
	return 0
}

func trendAt(row []float32, now int64) float32 {
	x := float32(max(now-table.Int(row[statSeen:]), 0)) * (math.Ln2 / trendHalves)
	if x < 0.05 {
		return row[statTrend] * (1 - x*(1-x/2))
	}
	return row[statTrend] * kernel.Exp(-x)
}

func mergeStats(mine, base, theirs []float32) {
	now := max(table.Int(mine[statSeen:]), table.Int(theirs[statSeen:]))
	mine[statTrend] = max(trendAt(theirs, now)+trendAt(mine, now)-trendAt(base, now), 0)
	table.PutInt(mine[statSeen:], now)
	table.SumInt(mine[statEvents:], base[statEvents:], theirs[statEvents:])
	table.MinInt(mine[statBorn:], nil, theirs[statBorn:])
}
