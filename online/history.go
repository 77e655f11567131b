package online

import (
	"math/bits"
	"slices"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

const (
	// HistoryLimit is the number of distinct items, the latest, that a user's
	// history is sure to hold.
	HistoryLimit = 10_000
	// historySlack lets a full history be trimmed rarely, at constant amortised cost.
	historySlack = 2_500
	// RecentItems is the length of [User.Recent].
	RecentItems = 16
	// A history longer than this gets a hash index.
	linearSearchLimit = 24
)

// Entry is all that a history keeps of one item, in 20 bytes.
type Entry struct {
	Item Item
	// Rating is the latest rating as it was given, if Rated. Pass it through
	// [Scale.Tame] before learning from it.
	Rating   float32
	turn     uint32 // the user's event count at the latest interaction
	timeLow  uint32
	timeHigh uint16
	weight   int8 // in eighths
	flags    uint8
}

const (
	flagRated = 1 << iota
	flagHad
	oneRepeat  // the other bits count repeats
	maxRepeats = 0xff / oneRepeat
)

// Rated reports whether the user has rated the item.
func (e *Entry) Rated() bool { return e.flags&flagRated != 0 }

// Had reports whether the item is kept out of the user's lists.
func (e *Entry) Had() bool { return e.flags&flagHad != 0 }

// Weight is that of the strongest interaction, or below 0 after a dislike.
func (e *Entry) Weight() float32 { return float32(e.weight) / 8 }

// Repeats counts, up to 63, the interactions since the strongest.
func (e *Entry) Repeats() int { return int(e.flags / oneRepeat) }

// Time is that of the rating, or else of the latest interaction, in Unix
// milliseconds; 0 if unknown.
func (e *Entry) Time() int64 { return int64(e.timeHigh)<<32 | int64(e.timeLow) }

func (e *Entry) setTime(t int64) { e.timeHigh, e.timeLow = uint16(t>>32), uint32(t) }

func eighths(weight float32) int8 {
	if weight < 0 {
		return -eighths(-weight)
	}
	return int8(min(max(weight*8+0.5, 1), 127))
}

// overrules reports whether an interaction changes the entry's weight. A plain
// click does not undo a dislike.
func (e *Entry) overrules(weight int8) bool {
	if e.weight < 0 {
		return weight < e.weight || weight > eighths(1)
	}
	return weight < 0 || weight > e.weight
}

// history is a user's distinct items, in the order of their first interactions.
type history struct {
	entries []Entry
	more    *historyExtras
	recent  [RecentItems]uint16 // indexes of entries, newest first
	events  uint32
	ratings uint16
}

// historyExtras is what most users do without.
type historyExtras struct {
	index    []uint32 // open addressing; a tag, and in the low bits an entry's index + 1
	notes    []float32
	eventIDs []uint64 // oldest first
}

func (h *history) extras() *historyExtras {
	if h.more == nil {
		h.more = new(historyExtras)
	}
	return h.more
}

func (h *history) recentIndexes() []uint16 { return h.recent[:min(len(h.entries), RecentItems)] }

// indexBits holds the index of any entry. The rest of a cell is a tag from the
// item, so that looking for one that is not there reads no entries.
const indexBits = 1<<14 - 1

func cellOf(item Item, mask int) int { return int(item*0x9e3779b1>>16) & mask }

func tagOf(item Item) uint32 { return item * (indexBits + 1) }

// find returns the index of an item's entry, or -1.
func (h *history) find(item Item) int {
	if len(h.entries) <= linearSearchLimit {
		for i := range h.entries {
			if h.entries[i].Item == item {
				return i
			}
		}
		return -1
	}
	index := h.more.index
	mask := len(index) - 1
	for cell := cellOf(item, mask); index[cell] != 0; cell = (cell + 1) & mask {
		if i := int(index[cell]&indexBits) - 1; index[cell]&^indexBits == tagOf(item) && h.entries[i].Item == item {
			return i
		}
	}
	return -1
}

func (h *history) link(i int) {
	index := h.more.index
	mask := len(index) - 1
	cell := cellOf(h.entries[i].Item, mask)
	for index[cell] != 0 {
		cell = (cell + 1) & mask
	}
	index[cell] = tagOf(h.entries[i].Item) | uint32(i+1)
}

func (h *history) reindex() {
	if len(h.entries) <= linearSearchLimit {
		return
	}
	h.extras().index = table.Zeros[uint32](1 << bits.Len(uint(2*len(h.entries))))
	for i := range h.entries {
		h.link(i)
	}
}

// add appends an entry for a new item and returns its index.
func (h *history) add(item Item) int {
	i := len(h.entries)
	if i == cap(h.entries) {
		// Most of a worker's memory is in short histories, so they grow in small steps.
		more := 4
		if i >= linearSearchLimit {
			more = i / 2
		}
		h.entries = append(slices.Grow([]Entry(nil), i+more), h.entries...)
	}
	h.entries = append(h.entries, Entry{Item: item})
	switch {
	case i < linearSearchLimit:
	case h.more == nil || 4*i >= 3*len(h.more.index):
		h.reindex()
	default:
		h.link(i)
	}
	return i
}

// record adds an interaction to entry i, or with i < 0 to a new entry, and
// returns the entry's index.
func (h *history) record(i int, item Item, ev *Event) int {
	if i < 0 {
		i = h.add(item)
	}
	e := &h.entries[i]
	h.events++
	e.turn = h.events
	if weight := eighths(ev.strength()); e.overrules(weight) {
		e.weight, e.flags = weight, e.flags%oneRepeat
	} else if e.Repeats() < maxRepeats {
		e.flags += oneRepeat
	}
	if !ev.Repeatable {
		e.flags |= flagHad
	}
	switch {
	case ev.Kind == Rating && !e.outdates(ev):
		if !e.Rated() {
			h.ratings++
		}
		e.Rating, e.flags = ev.Value, e.flags|flagRated
		e.setTime(ev.Time)
	case !e.Rated():
		e.setTime(max(ev.Time, e.Time()))
	}
	h.promote(uint16(i))
	return i
}

// outdates reports whether the entry holds a later rating than the event's.
func (e *Entry) outdates(ev *Event) bool { return e.Rated() && ev.Time != 0 && ev.Time < e.Time() }

// promote moves an entry to the front of the recent ones.
func (h *history) promote(i uint16) {
	carried := i
	for at := range h.recentIndexes() {
		carried, h.recent[at] = h.recent[at], carried
		if carried == i {
			return
		}
	}
}

func (h *history) overfull() bool { return len(h.entries) >= HistoryLimit+historySlack }

// trim keeps the HistoryLimit entries with the latest interactions.
func (h *history) trim() {
	ages := make([]uint32, len(h.entries))
	for i := range h.entries {
		ages[i] = h.events - h.entries[i].turn
	}
	oldest := slices.Sorted(slices.Values(ages))[HistoryLimit-1]
	moved, notes := make([]uint16, len(h.entries)), h.more.notes
	n := 0
	h.ratings = 0
	for i, e := range h.entries {
		if ages[i] > oldest {
			continue
		}
		if e.Rated() {
			h.ratings++
		}
		if notes != nil {
			notes[n] = notes[i]
		}
		h.entries[n], moved[i] = e, uint16(n)
		n++
	}
	h.entries = h.entries[:n]
	if notes != nil {
		h.more.notes = notes[:n]
	}
	for at, i := range h.recent {
		h.recent[at] = moved[i]
	}
	h.reindex()
}

// RecentEventIDs is how many of a user's event ids are kept to recognise a retry.
const RecentEventIDs = 128

// seen reports whether an event id is among the user's latest, and records it if not.
func (h *history) seen(id uint64) bool {
	more := h.extras()
	if slices.Contains(more.eventIDs, id) {
		return true
	}
	if len(more.eventIDs) == RecentEventIDs {
		more.eventIDs = slices.Delete(more.eventIDs, 0, 1)
	}
	more.eventIDs = append(more.eventIDs, id)
	return false
}

func (h *history) clone() history {
	c := *h
	c.entries = slices.Clone(h.entries)
	if h.more != nil {
		c.more = &historyExtras{notes: slices.Clone(h.more.notes), eventIDs: slices.Clone(h.more.eventIDs)}
	}
	return c
}

// expect says that an item will be looked for soon.
func (h *history) expect(item Item) {
	if len(h.entries) > linearSearchLimit {
		kernel.PrefetchOne(&h.more.index[cellOf(item, len(h.more.index)-1)])
	}
}
