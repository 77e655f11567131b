package blend

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/trending"
)

const (
	// shortlistSize is about how many candidates get all their features read.
	shortlistSize = 80
	// The parts of a candidate's promise, besides the votes of the latest items.
	aroundPromise = 2
	onwardPromise = 0.5
	leadPromise   = 2
	// The user's own items fade over this many of their events.
	repeatSpan = 64
)

// shortlist picks the most promising of the items that the parts suggest,
// by a rough chance that needs no lock on any of them.
type shortlist struct {
	// poll holds every suggested item, with its votes.
	poll covisit.Poll
	// best are the items picked, none of which the user has had.
	best []online.Item
	// repeatable says that some item of the history may be in a list again.
	repeatable bool

	leaders []trending.Leader
	promise []float32 // for each item of the poll
}

func (s *shortlist) draw(u *online.User, neighbors *covisit.Rows, trends *trending.Model) {
	neighbors.Gather(u, &s.poll)
	s.promise = s.promise[:0]
	for i := range s.poll.Votes {
		v := &s.poll.Votes[i]
		s.promise = append(s.promise, v[covisit.Last]+v[covisit.After]+v[covisit.Before]+v[covisit.Lately]+
			aroundPromise*v[covisit.Around]+onwardPromise*v[covisit.Onward])
	}
	s.leaders = trends.Leaders(s.leaders[:0])
	for _, leader := range s.leaders {
		s.raise(leader.Item, leadPromise*leader.Lead)
	}
	s.repeatable = false
	history := u.History()
	for i := range history {
		if e := &history[i]; !e.Had() {
			s.repeatable = true
			s.raise(e.Item, max(e.Weight(), 0)*float32(1+e.Repeats())/float32(u.Age(e)+repeatSpan))
		} else if at := s.poll.Find(e.Item); at >= 0 {
			s.promise[at] = 0
		}
	}

	least := threshold(s.promise, shortlistSize)
	s.best = s.best[:0]
	for i, promise := range s.promise {
		if promise >= least && len(s.best) < 2*shortlistSize {
			s.best = append(s.best, s.poll.Items[i])
		}
	}
}

func (s *shortlist) raise(item online.Item, promise float32) {
	if at := s.poll.Enter(item); at < len(s.promise) {
		s.promise[at] += promise
	} else {
		s.promise = append(s.promise, promise)
	}
}

// threshold returns a number above 0 that about n of the values reach. It counts
// them in steps of an eighth of a halving, which is much quicker than sorting.
func threshold(values []float32, n int) float32 {
	// A positive float's bits rise with its value. The steps span 2^-24 to 1.
	const shift, steps = 20, 24 * 8
	first := int(math.Float32bits(1)>>shift) - steps
	var counts [steps + 1]int32
	for _, v := range values {
		counts[min(max(int(int32(math.Float32bits(v))>>shift)-first, 0), steps)]++
	}
	step := steps
	for n -= int(counts[step]); step > 0 && n > 0; n -= int(counts[step]) {
		step--
	}
	return math.Float32frombits(uint32(first+step) << shift)
}
