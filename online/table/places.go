package table

import "slices"

// Places numbers slots from 0 like [Numbering], but in an array with a cell for
// every slot. That is quicker, and suits a user of which there are few. The zero value is empty.
type Places struct {
	// Slots holds the slots by their numbers.
	Slots   []uint32
	numbers []uint32 // by slot; one too high, so that 0 is none
}

// Number returns the slots' numbers, in the room of buffer.
func (p *Places) Number(slots, buffer []uint32) []uint32 {
	n := uint32(len(p.Slots))
	all, numbers := slices.Grow(p.Slots, len(slots))[:int(n)+len(slots)], p.numbers
	buffer = slices.Grow(buffer[:0], len(slots))[:len(slots)]
	for i, slot := range slots {
		if int(slot) >= len(numbers) {
			numbers = slices.Grow(numbers, int(slot)+1-len(numbers))
			numbers = numbers[:cap(numbers)]
		}
		// Whether a slot is new cannot be predicted, so nothing branches on it.
		number := numbers[slot]
		isNew := uint32((uint64(number) - 1) >> 63)
		n += isNew
		number |= n & -isNew
		numbers[slot], buffer[i] = number, number-1
	}
	// Above, a store to a place that depends on a cell would keep the next cells from being fetched meanwhile.
	for i, number := range buffer {
		all[number] = slots[i]
	}
	p.Slots, p.numbers = all[:n], numbers
	return buffer
}

// Find returns a slot's number, or -1.
func (p *Places) Find(slot uint32) int {
	if int(slot) >= len(p.numbers) {
		return -1
	}
	return int(p.numbers[slot]) - 1
}

// Reset forgets every slot, and keeps the memory.
func (p *Places) Reset() {
	for _, slot := range p.Slots {
		p.numbers[slot] = 0
	}
	p.Slots = p.Slots[:0]
}
