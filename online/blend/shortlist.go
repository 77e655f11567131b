package blend

import (
	"math"
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/trending"
)

const (
	// shortlistSize is about how many candidates get all their features read.
	shortlistSize = 80
	// leadPromise is the worth of a lead in the trends, beside the votes.
	leadPromise = 2
	// The user's own items fade over this many of their events.
	repeatSpan = 64
)

// promise is the worth of each kind of vote for a place in the shortlist.
var promise = covisit.Votes{
	covisit.Last: 1, covisit.After: 1, covisit.Before: 1, covisit.Lately: 1, covisit.Around: 2, covisit.Onward: 0.5,
}

// shortlist picks the most promising of the items that the parts suggest,
// by a rough chance that needs no lock on any of them.
type shortlist struct {
	// poll holds every suggested item, with its votes.
	poll covisit.Poll
	// best are the items picked, none of which the user has had.
	best []online.Item
	// repeatable says that some item of the history may be in a list again.
	repeatable bool
}

func (s *shortlist) draw(u *online.User, neighbors *covisit.Rows, leaders *trending.Leaders) {
	p := &s.poll
	neighbors.Gather(u, p)
	for i, at := range p.Enter(leaders.Items...) {
		p.Votes[at][covisit.Total] += leadPromise * leaders.Leads[i]
	}
	s.repeatable = false
	history := u.History()
	for i := range history {
		if e := &history[i]; !e.Had() {
			s.repeatable = true
			at := p.Enter(e.Item)[0]
			p.Votes[at][covisit.Total] += max(e.Weight(), 0) * float32(1+e.Repeats()) / float32(u.Age(e)+repeatSpan)
		} else if at := p.Find(e.Item); at >= 0 {
			p.Votes[at][covisit.Total] = 0
		}
	}

	least, items := threshold(p.Votes, shortlistSize), p.Items()
	best, n := slices.Grow(s.best[:0], len(items))[:len(items)], 0
	for i, item := range items {
		// It takes no branch, which would often be mispredicted.
		best[n] = item
		n += int(uint64(least-1-promiseBits(&p.Votes[i])) >> 63)
	}
	s.best = best[:min(n, 2*shortlistSize)]
}

// promiseBits rise with an item's promise, and are below 0 when that is.
func promiseBits(v *covisit.Votes) int64 { return int64(int32(math.Float32bits(v[covisit.Total]))) }

// threshold returns the bits of a promise above 0 that about n of the items reach. It
// counts them in steps of an eighth of a halving, which is much quicker than sorting.
func threshold(votes []covisit.Votes, n int) int64 {
	const shift, steps = 20, 24 * 8 // from 2^-24 to 1
	first := int64(math.Float32bits(1)>>shift) - steps
	var counts [steps + 1]int32
	for i := range votes {
		counts[min(max(promiseBits(&votes[i])>>shift-first, 0), steps)]++
	}
	step := int64(steps)
	for n -= int(counts[step]); step > 0 && n > 0; n -= int(counts[step]) {
		step--
	}
	return (first + step) << shift
}
