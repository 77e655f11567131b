package neighbor

import (
	"cmp"
	"slices"

	"example.com/freshet/online"
)

// poll returns the opinions of the users who are nearest to this one.
func (m *userModel) poll(u *online.User) *ballot {
	w := workspaceOf(u)
	if w.circle.balloted == u.Visit {
		return &w.ballot
	}
	m.crowd.Lock()
	defer m.crowd.Unlock()
	by := m.measure
	if u.Ratings() < fewRatings {
		by = agreement
	}
	c := m.compare(u, by)
	c.votes, c.balloted = c.votes[:0], u.Visit
	for i, peer := range c.pairs.touched {
		// A peer who has had nothing but what this user has had would waste a vote.
		if c.weights[i] > 0 && c.pairs.at(i)[otherSize] > c.pairs.at(i)[common] {
			c.votes = append(c.votes, vote{peer: peer, weight: c.weights[i]})
		}
	}
	m.elect(c, &w.selection, voters)
	w.ballot.open()
	for _, v := range c.votes {
		for _, link := range m.latest(v.peer) {
			w.ballot.cast(link.To, v.weight, m.value(u, agreement, link))
		}
	}
	return &w.ballot
}

func (m *userModel) latest(peer online.Peer) []online.Link {
	history := m.crowd.History(peer)
	if m.textbook {
		return history
	}
	return history[max(len(history)-latestItems, 0):]
}

// byFormula reports whether lists follow the textbook prediction as it is.
func (m *userModel) byFormula(u *online.User) bool { return m.textbook && u.Ratings() > 0 }

// Propose offers the items that the nearest users liked most.
func (m *userModel) Propose(u *online.User, c *online.Candidates) {
	if !m.byFormula(u) {
		m.propose(u, m.poll(u), &workspaceOf(u).selection, c)
	}
}

// Score is the predicted rating, from the same nearest users for every item and
// shrunk further, with clicks counted as mild liking.
func (m *userModel) Score(u *online.User, items []online.Item, out []float32) {
	m.score(u, items, out)
	for i, item := range items {
		out[i] += m.lift(u, item)
	}
}

func (m *userModel) lift(u *online.User, item online.Item) float32 {
	if m.byFormula(u) {
		return m.Predict(u, item) - m.baseline.Predict(u, item)
	}
	return u.Scale.Spread * m.poll(u).lift(item)
}

// Explain returns the terms that add up to the item's Score. It names no other user.
func (m *userModel) Explain(u *online.User, item online.Item) []online.Term {
	return append(m.explain(u, item), online.Term{Part: "similar users", Value: m.lift(u, item)})
}

// Neighbors offers the items that share users with this one, and leaves their
// pairs in the workspace for Similarity. In a large crowd it asks a sample of
// a popular item's users.
func (m *userModel) Neighbors(u *online.User, item online.Item, c *online.Candidates) {
	m.crowd.Lock()
	defer m.crowd.Unlock()
	w := workspaceOf(u)
	users := slices.Clone(m.crowd.Users(item))
	slices.SortFunc(users, func(a, b online.Link) int { return cmp.Compare(m.rank(a.To), m.rank(b.To)) })
	users = slices.DeleteFunc(users, func(link online.Link) bool { return !m.measure.takes(link.Rated) })
	size := float32(len(users))
	if !m.textbook {
		users = users[:min(len(users), smallCrowd)]
	}
	pairs := &w.circle.pairs
	w.circle.visit = 0
	pairs.reset(m.measure.width())
	for _, user := range users {
		for _, link := range m.latest(user.To) {
			if m.measure.takes(link.Rated) {
				m.measure.add(pairs.touch(link.To), user.Note, link.Note, size/float32(len(users)))
			}
		}
	}
	w.circle.weights = w.circle.weights[:0]
	for i, other := range pairs.touched {
		p := pair(pairs.at(i))
		p[otherSize] = float32(len(m.crowd.Users(other)))
		w.circle.weights = append(w.circle.weights, m.likeness(m.measure, p, size))
	}
	c.Add(pairs.touched...)
}

// rank puts peers in an arbitrary order that is the same in every process.
func (m *userModel) rank(peer online.Peer) online.Rand { return online.NewRand(0, m.crowd.Key(peer)) }

// Similarity compares items as item-knn does.
func (m *userModel) Similarity(u *online.User, _ online.Item, others []online.Item, out []float32) {
	c := &workspaceOf(u).circle
	for i, other := range others {
		if at := c.pairs.places.find(other); at >= 0 {
			out[i] = c.weights[at]
		}
	}
}
