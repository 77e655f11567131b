package topn

import (
	"slices"

	"example.com/freshet/online/internal/kernel"
)

const (
	segmentLen = 1 << 15 // consecutive item numbers in a segment
	runBlocks  = 8       // blocks in a run, which has a bound of its own
	runLen     = runBlocks * kernel.BlockLen
	sortShare  = 4 // a segment is sorted after one change for this many items
)

// A segment holds a range of items, numbered here from zero. Each has a position
// in the blocks, even while it is absent, and keeps it until the next sort. In
// between, the bounds of blocks and runs only widen.
type segment struct {
	dim     int
	changes int // since the last sort

	// By item.
	vectors   []float32
	extents   []kernel.Bound
	positions []uint16

	// By position.
	items []uint16
	codes kernel.Codes

	blocks, runs []kernel.Bound
}

func (s *segment) vector(item int) []float32 { return s.vectors[item*s.dim:][:s.dim] }

// promise is about the most that the first block can score, for a query as long as its vectors.
func (s *segment) promise() float32 {
	if len(s.blocks) == 0 {
		return kernel.NoBound.Bias
	}
	return s.blocks[0].Bias + s.blocks[0].Norm*s.blocks[0].Norm
}

func (s *segment) set(item int, vector []float32, bias float32) {
	for item >= len(s.items) {
		s.grow()
	}
	at := int(s.positions[item])
	s.extents[item] = s.codes.Put(at, vector, bias)
	copy(s.vector(item), vector)
	s.widen(at, s.extents[item])
	s.changes++
}

// expect fetches what an item's exact score is made from.
func (s *segment) expect(item int, intent kernel.Intent) {
	kernel.Prefetch(s.vector(item), intent)
	kernel.Prefetch(s.extents[item:][:1], intent)
}

func (s *segment) remove(item int) {
	if item < len(s.items) {
		s.set(item, s.vector(item), kernel.NoBound.Bias)
	}
}

// widen makes the bounds around a position cover extent.
func (s *segment) widen(at int, extent kernel.Bound) {
	block, run := &s.blocks[at/kernel.BlockLen], &s.runs[at/runLen]
	*block, *run = block.Join(extent), run.Join(extent)
}

// grow adds a block of absent items.
func (s *segment) grow() {
	if len(s.blocks)%runBlocks == 0 {
		s.runs = append(s.runs, kernel.NoBound)
	}
	if n := len(s.blocks); n&(n-1) == 0 {
		s.vectors = slices.Grow(s.vectors, len(s.vectors)) // append's small steps would leave four times as much garbage.
	}
	s.blocks = append(s.blocks, kernel.NoBound)
	s.codes.Grow()
	s.vectors = append(s.vectors, make([]float32, kernel.BlockLen*s.dim)...)
	for range kernel.BlockLen {
		next := uint16(len(s.items))
		s.items, s.positions = append(s.items, next), append(s.positions, next)
		s.extents = append(s.extents, kernel.NoBound)
	}
}
