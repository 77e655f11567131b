package topn

import (
	"math"
	"math/bits"

	"example.com/freshet/online/internal/kernel"
)

const (
	batchLen = 256 // queries in one pass over the catalogue
	// Candidates wait until there are this many, so that their cache misses overlap.
	waitingLen = 16
)

// A candidate is an item that the scan could not rule out.
type candidate struct {
	query uint32
	Hit
}

// A searcher holds the memory for one batch of queries.
type searcher struct {
	probes  []kernel.Probe
	best    []best
	matches []kernel.Match
	waiting []candidate
}

func (s *searcher) search(x *Index, queries []Query) {
	s.start(x, queries)
	s.scanFirstRuns(x, queries)
	for n, seg := range x.segments {
		for run := 1; run < len(seg.runs); run++ {
			if !s.reaches(seg.runs[run]) {
				continue
			}
			s.scan(seg, n, run*runBlocks, min(runBlocks, len(seg.blocks)-run*runBlocks), allLanes)
			if len(s.waiting) >= waitingLen {
				s.score(x, queries)
			}
		}
	}
	s.score(x, queries)
	s.finish(queries)
}

// laneSet has a bit for each vector of a block.
type laneSet = [kernel.BlockLen / 64]uint64

var (
	allLanes = laneSet{math.MaxUint64, math.MaxUint64}
	// openingLanes divide the very first block. Until there is a floor, every item is a candidate.
	openingLanes = []laneSet{{math.MaxUint32}, {math.MaxUint32 << 32}, {0, math.MaxUint64}}
)

// scanFirstRuns raises the floors early, from the most promising segment on.
// They rise fastest at the start, so the first steps are short.
func (s *searcher) scanFirstRuns(x *Index, queries []Query) {
	seen := 0
	for i := range x.segments {
		n := (x.lead + i) % len(x.segments)
		seg := x.segments[n]
		for first, end := 0, min(runBlocks, len(seg.blocks)); first < end; {
			count, parts := min(seen, end-first), []laneSet{allLanes}
			if seen == 0 {
				count, parts = 1, openingLanes
			}
			for _, lanes := range parts {
				s.scan(seg, n, first, count, lanes)
				s.score(x, queries)
			}
			first, seen = first+count, seen+count
		}
	}
}

func (s *searcher) start(x *Index, queries []Query) {
	s.probes, s.best = resize(s.probes, len(queries)), resize(s.best, len(queries))
	places := 0
	for _, seg := range x.segments {
		places += len(seg.items)
	}
	for i := range queries {
		q := &queries[i]
		s.probes[i].Reset(q.Vector[:x.dim:len(q.Vector)])
		s.best[i] = resize(s.best[i], max(0, min(q.N, places)))
		clear(s.best[i])
		if q.N <= 0 {
			s.probes[i].Floor = float32(math.NaN()) // which nothing reaches
		}
	}
}

// reaches reports whether any query could gain from items within bound.
func (s *searcher) reaches(bound kernel.Bound) bool {
	for i := range s.probes {
		if s.probes[i].Reaches(bound) {
			return true
		}
	}
	return false
}

// scan finds the candidates in some lanes of count blocks of segment number n.
func (s *searcher) scan(seg *segment, n, first, count int, wanted laneSet) {
	s.matches = seg.codes.Scan(first, seg.blocks[first:first+count], s.probes, s.matches)
	waiting := s.waiting
	for i := range s.matches {
		m := &s.matches[i]
		items := seg.items[(first+int(m.Block))*kernel.BlockLen:]
		for word, lanes := range &m.Lanes {
			for lanes &= wanted[word]; lanes != 0; lanes &= lanes - 1 {
				item := uint32(n*segmentLen) + uint32(items[64*word+bits.TrailingZeros64(lanes)])
				waiting = append(waiting, candidate{query: m.Probe, Hit: Hit{Item: item}})
			}
		}
	}
	s.waiting = waiting
}

// score scores the waiting candidates exactly and keeps those that are among the best.
func (s *searcher) score(x *Index, queries []Query) {
	for i := range s.waiting {
		c := &s.waiting[i]
		seg, item := x.segments[c.Item/segmentLen], int(c.Item%segmentLen)
		c.Score = seg.extents[item].Bias + kernel.Dot(seg.vector(item), queries[c.query].Vector)
	}
	for _, c := range s.waiting {
		best, r := s.best[c.query], rankOf(c.Item, c.Score)
		if r < best.last() {
			continue
		}
		if skip := queries[c.query].Skip; skip != nil && skip(c.Item) {
			continue
		}
		best.insert(r)
		// While a place is unfilled the score is NaN, and the floor stays.
		if probe, score := &s.probes[c.query], best.last().hit().Score; score >= probe.Floor {
			probe.Floor = score
		}
	}
	s.waiting = s.waiting[:0]
}

func (s *searcher) finish(queries []Query) {
	for i := range queries {
		hits := queries[i].Hits[:0]
		for _, r := range s.best[i] {
			if r == 0 {
				break
			}
			hits = append(hits, r.hit())
		}
		queries[i].Hits = hits
	}
}
