package online

import (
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

// itemState is what can be read of an item without a lock. It fills a cache line.
type itemState struct {
	key uint64
	// born is the stream time of the first event, or 0 when there has been none.
	born    atomic.Int64
	events  atomic.Int64
	listing atomic.Pointer[Listing]
	_       [32]byte
}

func (t *Items) init(s *Schema) {
	t.states.Init(1, itemPageShift)
	t.feeds.holding.Init(1, holdingPageShift)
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
		t.feeds.makeRoom(item)
		t.slots.Store(t.ids.Slots())
	}
	return item
}

// Key returns a number that stands for the item's id in every process.
func (t *Items) Key(item Item) uint64 { return t.state(item).key }

// Expect says that Born, Events or Listing will soon be asked for an item. It is only a hint.
func (t *Items) Expect(item Item) { t.states.Expect(item, kernel.ToRead) }

// Born returns the stream time of the item's first event, or 0 if it has had none.
func (t *Items) Born(item Item) int64 { return t.state(item).born.Load() }

// Listing returns the item's catalogue entry, or nil. It must not be changed.
func (t *Items) Listing(item Item) *Listing { return t.state(item).listing.Load() }

// Events returns the number of interactions with an item. In Learn it does not
// count the present one yet, and on several threads it may lack others of the same run.
func (t *Items) Events(item Item) int64 { return t.state(item).events.Load() }

func (t *Items) known(item Item) bool { return t.Born(item) != 0 || t.Listing(item) != nil }

// setBorn sets the time of an item's first event, or 0, and returns what it was.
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
