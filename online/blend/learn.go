package blend

import (
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/factor/rank"
	"example.com/freshet/online/internal/kernel"
)

const (
	// A lesson for the weights costs as much as a list, so the chance that an
	// event is one falls from 1, after eagerLessons events, to 1 in rarestLessons.
	eagerLessons  = 8000
	rarestLessons = 256

	// Most of an event's cost is the pairs that it counts and the negatives that
	// it draws. Both do most good while little is known, so there are as many as
	// a budget divided by the item's events so far, within these bounds.
	windowBudget = 1000
	leastWindow  = 2
	mostWindow   = 6
	drawsBudget  = 2000
	leastDraws   = 2
	mostDraws    = rank.MaxDraws
	// Both also thin out once the stream has had this many events. A new item still gets the widest window.
	eagerEvents       = 100_000
	leastWindowBudget = 200
)

// Expect is for the one part that has no task.
func (m *Model) Expect(u *online.User, item online.Item) { m.ratings.Expect(u, item) }

// Learn teaches the weights first, while the parts do not know the event yet, and then each part.
func (m *Model) Learn(u *online.User, s *online.Step) {
	m.learnWeights(u, s)
	m.trends.Learn(u, s)
	events := m.items.Events(s.Item)
	draws := draws(events, s.Seq)
	s.ExpectDraws(u, draws)
	m.learnAudience(u, s)
	m.neighbors.Learn(u, s, window(events, s.Seq))
	m.ratings.Learn(u, s)
	m.factors.Factors.Learn(u, s, draws)
}

// youth is 1 at first, and falls towards 0 as the stream goes on.
func youth(streamEvents uint64) float32 { return min(eagerEvents/float32(streamEvents+1), 1) }

func window(itemEvents int64, streamEvents uint64) int {
	budget := max(windowBudget*youth(streamEvents), leastWindowBudget)
	return int(min(max(budget/float32(itemEvents+1), leastWindow), mostWindow))
}

func draws(itemEvents int64, streamEvents uint64) int {
	y := youth(streamEvents)
	return int(max(min(drawsBudget/float32(itemEvents+1), mostDraws*y*y), leastDraws))
}

// isLesson draws from the events that the user's list could have foreseen.
func isLesson(u *online.User, s *online.Step) bool {
	if u.Events() == 0 || s.Weight <= 0 || s.Earlier != nil && s.Earlier.Had() {
		return false
	}
	youth := eagerLessons / float32(s.Seq+1)
	return s.Rand.Float32() < s.Trust*min(youth*youth+1.0/rarestLessons, 1)
}

// learnWeights raises the chance of the chosen item among the user's candidates.
// If it was not one of them, no weights could have put it in the list.
func (m *Model) learnWeights(u *online.User, s *online.Step) {
	if !isLesson(u, s) {
		return
	}
	s.CatchUp()
	// A list cannot know how long it will be until the next event, so neither may a lesson.
	defer func(now int64) { u.Now = now }(u.Now)
	u.Now = s.Before
	v := m.viewOf(u)
	at := slices.Index(v.best, s.Item)
	if at < 0 {
		return
	}
	m.describe(u, v, v.best)
	v.scores = slices.Grow(v.scores[:0], len(v.best))[:len(v.best)]
	weights := v.weights
	for f := range weights {
		if about[f].fixed {
			weights[f] = 0
		}
	}
	v.sheet.total(&weights, v.scores)
	softmax(v.scores)

	var surprise, influence [features]float32
	for f := range features {
		values := v.sheet.column(f)
		surprise[f] = values[at] - kernel.Dot(values, v.scores)
		influence[f] = weights[f] * (values[at] - v.sheet.mean(f, 0))
	}
	m.weights.learn(&v.gate, &surprise, &influence)
}

// softmax turns scores into chances that add up to 1.
func softmax(scores []float32) {
	// lowest keeps every chance above 0. The sum is in fixed point, so that it
	// does not depend on the order of the candidates, which differs between processes.
	const lowest, one = -70, 1 << 36
	best := slices.Max(scores)
	for i, score := range scores {
		if score -= best; score < lowest {
			score = lowest
		}
		scores[i] = score
	}
	kernel.ExpEach(scores)
	var sum int64
	for _, odds := range scores {
		sum += int64(odds * one)
	}
	kernel.Scale(one/float32(sum), scores)
}
