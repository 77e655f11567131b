// Package topn finds the items with the highest bias + vector·query, exactly,
// in a catalogue that keeps changing.
//
// Three sieves keep a search short. Items of like bias and norm share a block,
// and a block is passed over when bias + norm·|query| cannot reach the N-th best
// score so far. The other blocks are scanned in 8-bit codes, with a margin that
// covers all rounding. The few items left are scored in float32.
//
// The order of the items affects only speed. The catalogue is cut into segments
// that are sorted one at a time, so that no change pauses for long.
package topn

import (
	"sync"

	"example.com/freshet/online/internal/kernel"
)

// A Hit is an item and its score.
type Hit struct {
	Item  uint32
	Score float32
}

// A Query asks for the N best items.
type Query struct {
	// Vector has the index's length. One that is not finite gets no hits.
	Vector []float32
	// N is meant to be at most a few thousand: each new hit costs O(N).
	N int
	// Skip, unless nil, rejects items. It is asked only about an item that is
	// among the best N so far, and at most once.
	Skip func(item uint32) bool
	// Hits is the answer: best first, ties by lower Item. Its capacity is reused.
	Hits []Hit
}

// An Index holds a vector and a bias for each item. Searches may run
// concurrently with each other, but not with the other methods.
type Index struct {
	dim       int
	segments  []*segment
	changes   int // since the last Settle
	turn      int // the segment that Settle considers next
	lead      int // the segment that searches start with
	sorter    sorter
	searchers sync.Pool
}

// New returns an empty index of vectors of length dim.
func New(dim int) *Index {
	return &Index{dim: dim, searchers: sync.Pool{New: func() any { return new(searcher) }}}
}

// Set adds or replaces an item, copying its vector. Memory grows with the
// highest item number. An item whose bias or norm is not finite is removed.
func (x *Index) Set(item uint32, vector []float32, bias float32) {
	for int(item/segmentLen) >= len(x.segments) {
		x.segments = append(x.segments, &segment{dim: x.dim, codes: kernel.NewCodes(x.dim)})
	}
	x.segments[item/segmentLen].set(int(item%segmentLen), vector[:x.dim:len(vector)], bias)
	x.changes++
}

// Expect says that Set will soon be called for an item.
func (x *Index) Expect(item uint32) {
	if n, i := int(item/segmentLen), int(item%segmentLen); n < len(x.segments) && i < len(x.segments[n].items) {
		s := x.segments[n]
		s.expect(i, kernel.ToWrite)
		s.codes.Expect(int(s.positions[i]))
	}
}

// Remove takes an item out, if it is there.
func (x *Index) Remove(item uint32) {
	if n := int(item / segmentLen); n < len(x.segments) {
		x.segments[n].remove(int(item % segmentLen))
		x.changes++
	}
}

// Settle keeps searches fast: call it after a run of changes. It sorts the
// segments that have changed enough, in time proportional to that run, plus at
// most one segment's.
func (x *Index) Settle() {
	budget := x.changes * sortShare
	x.changes = 0
	for range x.segments {
		if budget < 0 {
			return
		}
		x.turn = (x.turn + 1) % len(x.segments)
		if s := x.segments[x.turn]; s.changes*sortShare > len(s.items) {
			x.sorter.sort(s)
			budget -= len(s.items)
			x.chooseLead()
		}
	}
}

// chooseLead finds the segment whose first block promises most. Where the newest items are the best, that is the last.
func (x *Index) chooseLead() {
	for n, s := range x.segments {
		if s.promise() > x.segments[x.lead].promise() {
			x.lead = n
		}
	}
}

// Search answers the queries. Many in one call share the cost of reading the
// catalogue from memory.
func (x *Index) Search(queries []Query) {
	s := x.searchers.Get().(*searcher)
	for len(queries) > 0 {
		n := min(len(queries), batchLen)
		s.search(x, queries[:n])
		queries = queries[n:]
	}
	x.searchers.Put(s)
}
