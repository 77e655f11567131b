package table

// Numbering numbers slots from 0, in the order in which they are first seen.
// It does what a map would, several times as fast. The zero value is empty.
type Numbering struct {
	// Slots holds the slots by their numbers.
	Slots []uint32
	cells []numberCell // open addressing, at most half full
}

type numberCell struct{ slot, number uint32 } // number is one too high, so that 0 is an empty cell

// Of returns a slot's number.
func (n *Numbering) Of(slot uint32) uint32 {
	if 2*len(n.Slots) >= len(n.cells) {
		n.cells = make([]numberCell, max(4*len(n.cells), 256))
		for number, seen := range n.Slots {
			*n.cell(seen) = numberCell{seen, uint32(number) + 1}
		}
	}
	c := n.cell(slot)
	if c.number == 0 {
		n.Slots = append(n.Slots, slot)
		*c = numberCell{slot, uint32(len(n.Slots))}
	}
	return c.number - 1
}

func (n *Numbering) cell(slot uint32) *numberCell {
	for i := uint64(slot) * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if c := &n.cells[i&uint64(len(n.cells)-1)]; c.number == 0 || c.slot == slot {
			return c
		}
	}
}

// Reset forgets every slot, and keeps the memory.
func (n *Numbering) Reset() {
	n.Slots = n.Slots[:0]
	clear(n.cells)
}
