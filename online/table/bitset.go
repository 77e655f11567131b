package table

// Bitset is a set of slots. The zero value is empty.
type Bitset []uint64

// Has reports whether slot is in the set.
func (b Bitset) Has(slot uint32) bool {
	return int(slot>>6) < len(b) && b[slot>>6]&(1<<(slot&63)) != 0
}

// Add puts slot in the set.
func (b *Bitset) Add(slot uint32) {
	if short := int(slot>>6) + 1 - len(*b); short > 0 {
		*b = append(*b, make([]uint64, short)...)
	}
	(*b)[slot>>6] |= 1 << (slot & 63)
}

// Remove takes out a slot that was added.
func (b Bitset) Remove(slot uint32) { b[slot>>6] &^= 1 << (slot & 63) }
