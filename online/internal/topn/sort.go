package topn

import (
	"slices"

	"example.com/freshet/online/internal/kernel"
)

const (
	axisBits = 10 // of bias, and of norm, in a sort key
	axisMax  = 1<<axisBits - 1
)

// A sorter holds the memory for sorting one segment.
type sorter struct{ keys, order, spare []uint32 }

// sort puts a segment's most promising items first and like items together, and
// tightens its bounds. It takes linear time.
func (t *sorter) sort(s *segment) {
	n := len(s.items)
	t.keys, t.order, t.spare = resize(t.keys, n), resize(t.order, n), resize(t.spare, n)
	t.makeKeys(s)
	for at := range t.order {
		t.order[at] = uint32(at)
	}
	t.sortByDigit(0)
	t.sortByDigit(axisBits)

	s.codes.Permute(t.order, t.spare)
	for at, from := range t.order {
		t.spare[at] = uint32(s.items[from])
	}
	for i := range s.runs {
		s.runs[i] = kernel.NoBound
	}
	for block := range s.blocks {
		first, bound := block*kernel.BlockLen, kernel.NoBound
		for i, item := range t.spare[first:][:kernel.BlockLen] {
			s.items[first+i], s.positions[item] = uint16(item), uint16(first+i)
			bound = bound.Join(s.extents[item])
		}
		s.blocks[block] = bound
		s.widen(first, bound)
	}
	s.changes = 0
}

// makeKeys gives each position its place on a Z-order curve through bias and
// norm, starting from the highest of both. The axes share one scale, that of
// scores, so whichever matters more decides more of the order.
func (t *sorter) makeKeys(s *segment) {
	high, negatedLow := kernel.NoBound, kernel.Bound{Bias: kernel.NoBound.Bias, Norm: kernel.NoBound.Bias}
	for _, e := range s.extents {
		if e != kernel.NoBound {
			high, negatedLow = high.Join(e), negatedLow.Join(kernel.Bound{Bias: -e.Bias, Norm: -e.Norm})
		}
	}
	queryNorm := high.Norm // a guess: models learn both sides at about the same scale
	perBias := axisMax / max(high.Bias+negatedLow.Bias, queryNorm*(high.Norm+negatedLow.Norm), 1e-30)
	perNorm := perBias * queryNorm
	for at, item := range s.items {
		t.keys[at] = 1<<(2*axisBits) - 1
		if e := s.extents[item]; e != kernel.NoBound {
			t.keys[at] = spread((high.Bias-e.Bias)*perBias)<<1 | spread((high.Norm-e.Norm)*perNorm)
		}
	}
}

// spread returns a coordinate with a zero between every two of its bits.
func spread(coordinate float32) uint32 {
	v := min(uint32(coordinate), axisMax)
	v = (v | v<<8) & 0x00ff00ff
	v = (v | v<<4) & 0x0f0f0f0f
	v = (v | v<<2) & 0x33333333
	return (v | v<<1) & 0x55555555
}

// sortByDigit is one stable pass of a radix sort of order by keys.
func (t *sorter) sortByDigit(shift uint) {
	var starts [axisMax + 1]uint32
	for _, key := range t.keys {
		starts[key>>shift&axisMax]++
	}
	var total uint32
	for digit, count := range &starts {
		starts[digit], total = total, total+count
	}
	for _, at := range t.order {
		next := &starts[t.keys[at]>>shift&axisMax]
		t.spare[*next] = at
		*next++
	}
	t.order, t.spare = t.spare, t.order
}

// resize returns s with length n, keeping what its capacity holds.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
