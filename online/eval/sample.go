package eval

import (
	"math"
	"math/bits"
	"slices"

	"example.com/freshet/online/table"
)

// wholeUpTo times Options.Sample events are all scored.
const wholeUpTo = 4

// sample is an even sample of a stream whose length is not known. Each event
// draws a level, n or more with probability 2^-n. The sample is the events at or
// above a level, which rises whenever enough of them would be left.
type sample struct {
	least    int
	level    int
	outcomes []outcome
	above    int            // outcomes above the level
	shown    map[string]int // the highest level at which an item was in the first ten
}

// outcome is how one event's lists did.
type outcome struct {
	position int64
	level    uint8
	rank     uint8 // from 1 to Depth, or 0 for a miss
	staleHit bool
}

func newSample(least int) sample { return sample{least: least, shown: map[string]int{}} }

// draw returns the level of the event at a position, and whether that is in the sample so far.
// It is a hash, so that a log with a regular pattern cannot fall in step with it.
func (s *sample) draw(position int64) (level int, in bool) {
	level = bits.TrailingZeros64(table.Mix(uint64(position) + 1))
	return level, level >= s.level
}

func top(list []string) []string { return list[:min(len(list), Depth)] }

// add scores an item against the present list and the stale one, and returns its place in the first, or 0.
func (s *sample) add(position int64, level int, item string, list, stale []string) (rank int) {
	rank = slices.Index(list, item) + 1
	o := outcome{position: position, level: uint8(level), staleHit: slices.Contains(top(stale), item)}
	if rank <= Depth {
		o.rank = uint8(rank)
	}
	for _, id := range top(list) {
		if seen, ok := s.shown[id]; !ok || seen < level {
			s.shown[id] = level
		}
	}
	s.outcomes = append(s.outcomes, o)
	if level > s.level {
		s.above++
	}
	for s.least > 0 && s.above >= s.least && (s.level > 0 || len(s.outcomes) > wholeUpTo*s.least) {
		s.thin()
	}
	return rank
}

func (s *sample) thin() {
	s.level++
	s.outcomes = slices.DeleteFunc(s.outcomes, func(o outcome) bool { return int(o.level) < s.level })
	s.above = 0
	for _, o := range s.outcomes {
		if int(o.level) > s.level {
			s.above++
		}
	}
}

func (s *sample) report(r *Result, items int) {
	if len(s.outcomes) == 0 {
		return
	}
	var hits, gain, staleHits, shown float64
	var hitCurve curve
	for _, o := range s.outcomes {
		hit := 0.0
		if o.rank > 0 {
			hit = 1
			gain += 1 / math.Log2(float64(o.rank)+1)
		}
		if o.staleHit {
			staleHits++
		}
		hits += hit
		hitCurve.add(o.position, hit)
	}
	for _, level := range s.shown {
		if level >= s.level {
			shown++
		}
	}
	n := int64(len(s.outcomes))
	r.Scored, r.Level = len(s.outcomes), s.level
	r.HitRate, r.NDCG, r.StaleHitRate = ratio(hits, n), ratio(gain, n), ratio(staleHits, n)
	// Items that have expired were shown, but the engine no longer counts them.
	r.Coverage = ratio(shown, int64(max(items, len(s.shown))))
	r.HitRateCurve = hitCurve.points(r.Events, func(v float64) float64 { return v })
}

// rank scores a row's event, which is at the present position.
func (s *scores) rank(row *Row, level int, list, stale []string) {
	row.Level = level
	if row.Rank = s.sample.add(s.events, level, row.Event.Item, list, stale); row.Rank == 0 {
		row.Rank = s.opts.ListSize + 1
	}
}
