package table

import (
	"math/rand/v2"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/freshet/online/internal/kernel"
)

const (
	longestPacked = 7
	hashedTag     = 0xff << 56
)

// Key condenses an id to 64 bits, the same in every process. An id of up to
// seven bytes is packed, so that equal keys prove equal ids; a longer one is hashed.
func Key(id string) uint64 {
	if len(id) > longestPacked {
		return xxh3.HashString(id) | hashedTag
	}
	// Two reads that overlap cover every length without a loop.
	n := len(id)
	key := uint64(n+1) << 56
	switch {
	case n >= 4:
		return key | fourBytes(id) | fourBytes(id[n-4:])<<(8*(n-4)&63)
	case n > 0:
		return key | uint64(id[0]) | uint64(id[n/2])<<(8*(n/2)&63) | uint64(id[n-1])<<(8*(n-1)&63)
	}
	return key
}

func fourBytes(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

// Mix scatters the bits of x (the SplitMix64 finaliser).
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// IDs gives each id a small slot number, and reuses the slots of removed ids.
// The caller serialises its use, except that Name may be called at any time
// for a slot that is in use. Methods take the id's Key beside it, so that it
// is computed once an event.
type IDs struct {
	cells []idCell // open addressing, at most half full; key 0 is an empty cell
	salt  uint64   // random, so that no set of ids is slow in every process
	shift uint8
	names Pages[string]
	free  []uint32
	slots uint32
}

type idCell struct {
	key  uint64
	slot uint32
}

// Init readies the table, with names stored in pages of 2^pageShift.
func (t *IDs) Init(pageShift uint8) {
	t.cells, t.shift, t.salt = make([]idCell, 8), 64-3, rand.Uint64()|1
	t.names.Init(1, pageShift)
}

// Len is the number of ids.
func (t *IDs) Len() int { return int(t.slots) - len(t.free) }

// Slots is one more than the highest slot ever given out.
func (t *IDs) Slots() uint32 { return t.slots }

// Name returns the id in a slot, or "" if the slot is free.
func (t *IDs) Name(slot uint32) string { return *t.names.At(slot) }

func (t *IDs) home(key uint64) int { return int((key ^ key>>29) * t.salt >> (t.shift & 63)) }

// probe returns the cell that holds the id, or the empty one where it belongs.
func (t *IDs) probe(id string, key uint64) int {
	for i := t.home(key); ; i = (i + 1) & (len(t.cells) - 1) {
		c := &t.cells[i]
		if c.key == 0 || c.key == key && (key < hashedTag || t.Name(c.slot) == id) {
			return i
		}
	}
}

// Find returns the slot of an id.
func (t *IDs) Find(id string, key uint64) (slot uint32, found bool) {
	c := t.cells[t.probe(id, key)]
	return c.slot, c.key != 0
}

// Expect says that a key will be looked up soon.
func (t *IDs) Expect(key uint64) { kernel.PrefetchOne(&t.cells[t.home(key)]) }

// ExpectPage is for a slot whose name is far from the cache, a while before ExpectName.
func (t *IDs) ExpectPage(slot uint32) { t.names.ExpectPage(slot) }

// ExpectName and, a while later, ExpectText go on where Guess left off. Only a hashed key needs them.
func (t *IDs) ExpectName(key uint64, slot uint32) {
	if key >= hashedTag {
		kernel.PrefetchOne(t.names.At(slot))
	}
}

// ExpectText is the step after [IDs.ExpectName].
func (t *IDs) ExpectText(key uint64, slot uint32) {
	if key >= hashedTag {
		kernel.PrefetchText(t.Name(slot))
	}
}

// Large reports whether the table is unlikely to be in a cache.
func (t *IDs) Large() bool { return len(t.cells) > 1<<15 }

// ExpectAll fetches all that looking up a few dozen keys will read, so that their cache misses overlap.
func (t *IDs) ExpectAll(keys []uint64) {
	for _, key := range keys {
		t.Expect(key)
	}
	for _, step := range [...]func(*IDs, uint64, uint32){(*IDs).ExpectName, (*IDs).ExpectText} {
		for _, key := range keys {
			if key < hashedTag {
				continue
			}
			if slot, found := t.Guess(key); found {
				step(t, key, slot)
			}
		}
	}
}

// Guess returns the slot that a key probably has, without reading any id.
func (t *IDs) Guess(key uint64) (slot uint32, found bool) {
	for i := t.home(key); t.cells[i].key != 0; i = (i + 1) & (len(t.cells) - 1) {
		if t.cells[i].key == key {
			return t.cells[i].slot, true
		}
	}
	return 0, false
}

// Add returns the slot of an id, giving it one if it is new.
func (t *IDs) Add(id string, key uint64) (slot uint32, added bool) {
	c := &t.cells[t.probe(id, key)]
	if c.key != 0 {
		return c.slot, false
	}
	if n := len(t.free); n > 0 {
		slot, t.free = t.free[n-1], t.free[:n-1]
	} else {
		slot = t.slots
		t.slots++
	}
	t.names.Make(slot)[0] = strings.Clone(id)
	*c = idCell{key, slot}
	if 2*t.Len() > len(t.cells) {
		t.double()
	}
	return slot, true
}

func (t *IDs) double() {
	old := t.cells
	t.cells = Zeros[idCell](2 * len(old))
	t.shift--
	for _, c := range old {
		if c.key == 0 {
			continue
		}
		i := t.home(c.key)
		for t.cells[i].key != 0 {
			i = (i + 1) & (len(t.cells) - 1)
		}
		t.cells[i] = c
	}
}

// Remove frees a slot that is in use.
func (t *IDs) Remove(slot uint32) {
	id, mask := t.Name(slot), len(t.cells)-1
	hole := t.probe(id, Key(id))
	// Shift the rest of the run back, so that lookups need no tombstones.
	for i := (hole + 1) & mask; t.cells[i].key != 0; i = (i + 1) & mask {
		if (i-t.home(t.cells[i].key))&mask >= (i-hole)&mask {
			t.cells[hole], hole = t.cells[i], i
		}
	}
	t.cells[hole] = idCell{}
	*t.names.At(slot) = ""
	t.free = append(t.free, slot)
}
