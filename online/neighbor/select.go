package neighbor

import (
	"math"
	"slices"
)

// A cutoff passes the k largest of some values, when it is shown them all once.
// Of those that tie for the last places, the first come.
type cutoff struct {
	least float32
	ties  int
}

// cutoffOf returns the cutoff for the k largest values, which it reorders.
func cutoffOf(values []float32, k int) cutoff {
	if len(values) <= k {
		return cutoff{least: float32(math.Inf(-1))}
	}
	// Quickselect, in descending order.
	for low, high := 0, len(values)-1; low < high; {
		pivot, i, j := values[(low+high)/2], low, high
		for i <= j {
			for values[i] > pivot {
				i++
			}
			for values[j] < pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < k-1 {
			low = i
		}
		if k-1 < i {
			high = j
		}
	}
	c := cutoff{least: values[k-1]}
	for _, v := range values[:k] {
		if v == c.least {
			c.ties++
		}
	}
	return c
}

func (c *cutoff) passes(v float32) bool {
	if v != c.least {
		return v > c.least
	}
	c.ties--
	return c.ties >= 0
}

// A selection gathers values and finds their cutoff, and leaves them in order.
type selection struct{ values, spare []float32 }

func (s *selection) reset()        { s.values = s.values[:0] }
func (s *selection) add(v float32) { s.values = append(s.values, v) }

func (s *selection) best(k int) cutoff {
	s.spare = append(s.spare[:0], s.values...)
	return cutoffOf(s.spare, k)
}

// A tally keeps a run of sums for each of the few slots, among many, that are touched.
type tally struct {
	width   int
	touched []uint32 // in the order of their first touch
	sums    []float32
	places  places
}

func (t *tally) reset(width int) {
	for _, slot := range t.touched {
		t.places[slot] = 0
	}
	t.width, t.touched, t.sums = width, t.touched[:0], t.sums[:0]
}

// at returns the sums of the ith touched slot.
func (t *tally) at(i int) []float32 { return t.sums[i*t.width : (i+1)*t.width] }

// touch returns a slot's sums, which are valid until the next touch.
func (t *tally) touch(slot uint32) []float32 {
	i := t.places.find(slot)
	if i < 0 {
		i = len(t.touched)
		t.places.set(slot, i)
		t.touched = append(t.touched, slot)
		t.sums = slices.Grow(t.sums, t.width)[:len(t.sums)+t.width]
		clear(t.at(i))
	}
	return t.at(i)
}

// places maps slots to indexes without hashing. It holds 1 more than each index.
type places []int32

// find returns a slot's index, or -1.
func (p places) find(slot uint32) int {
	if int(slot) >= len(p) {
		return -1
	}
	return int(p[slot]) - 1
}

// set gives a slot an index, or with -1 takes it away.
func (p *places) set(slot uint32, index int) {
	if short := int(slot) + 1 - len(*p); short > 0 {
		*p = append(*p, make(places, short)...)
	}
	(*p)[slot] = int32(index + 1)
}
