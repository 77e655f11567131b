package neighbor

import (
	"cmp"
	"slices"

	"example.com/freshet/online"
)

const (
	// A user is compared with everyone who shares an item with them if the crowd
	// is small or the sums are few. Otherwise hashing chooses whom to compare.
	smallCrowd = 10_000
	fewSums    = 10_000
	// voters is the number of nearest users whose items make a list.
	voters = 100
	// latestItems bounds what is read of one other user for a list.
	latestItems = 1024
)

// userModel stores nothing about a pair of users, so a user who is forgotten
// leaves nothing behind. It sums the pairs that a read needs from the crowd,
// which the engine keeps up to date.
type userModel struct {
	base
	measure measure
	crowd   *online.Crowd
}

// NewUserKNN returns the model that averages similar users' ratings of an item:
//
//	b_ui + Σ s_uv (r_vi − b_vi) / (Σ s_uv + λ)
//
// over the nearest users v who rated i and have s_uv > 0, where s_uv compares
// residuals and is shrunk by its support. With Options.Textbook it is
//
//	r̄_u + Σ s_uv (r_vi − r̄_v) / Σ |s_uv|
//
// over all who rated i, with r̄_v taken without i. An event costs O(1). The model
// needs every user in one process.
func NewUserKNN(s *online.Schema) online.Model {
	by := measures[s.Options.Similarity]
	return &userModel{base: newBase(s, false), measure: by, crowd: s.Crowd(!by.overlaps())}
}

// Learn notes the event's residual.
func (m *userModel) Learn(u *online.User, s *online.Step) {
	if !m.deferred {
		m.learn(u, s)
	}
}

// Refit renews the residuals, and so every similarity.
func (m *userModel) Refit(r *online.Refit) { m.refit(r) }

// A circle is a user's pairs with other users. It is kept for as long as
// neither the user nor the crowd changes.
type circle struct {
	visit, version uint64
	by             measure
	pairs          tally
	weights        []float32 // of each touched peer
	near           []online.Peer
	votes          []vote
	balloted       uint64 // the visit that the workspace's ballot is for
}

// A vote is a peer with their similarity, and what they made of an item.
type vote struct {
	peer         online.Peer
	weight, note float32
}

// compare returns the user's circle. The crowd is locked.
func (m *userModel) compare(u *online.User, by measure) *circle {
	w := workspaceOf(u)
	c := &w.circle
	if c.visit == u.Visit && c.version == m.crowd.Version() && c.by == by {
		return c
	}
	c.visit, c.version, c.by = u.Visit, m.crowd.Version(), by
	c.pairs.reset(by.width())
	size, sums := 0, 0
	for _, entry := range u.History() {
		if by.takes(entry.Rated()) {
			size, sums = size+1, sums+len(m.crowd.Users(entry.Item))
		}
	}
	if !m.alwaysHash && (m.textbook || m.crowd.Len() <= smallCrowd || sums <= fewSums) {
		m.compareAll(u, c)
	} else {
		m.compareNear(u, c, w.places(u))
	}
	c.weights = c.weights[:0]
	self := m.crowd.Find(u)
	for i, peer := range c.pairs.touched {
		var weight float32
		if p := pair(c.pairs.at(i)); peer != self {
			p[otherSize] = float32(len(m.crowd.History(peer)))
			weight = m.weight(by, p, float32(size))
		}
		c.weights = append(c.weights, weight)
	}
	return c
}

// value is what a measure compares of an entry.
func (m *userModel) value(u *online.User, by measure, link online.Link) float32 {
	if by == agreement {
		return m.opinion(u.Scale, link.Note, link.Rated, link.Disliked)
	}
	return link.Note
}

func (m *userModel) ownValue(u *online.User, by measure, j int) float32 {
	if by == agreement {
		return m.ownOpinion(u, j)
	}
	return noteOf(u, j)
}

func (m *userModel) compareAll(u *online.User, c *circle) {
	for j, entry := range u.History() {
		if !c.by.takes(entry.Rated()) {
			continue
		}
		x := m.ownValue(u, c.by, j)
		for _, link := range m.crowd.Users(entry.Item) {
			if c.by.takes(link.Rated) {
				c.by.add(c.pairs.touch(link.To), x, m.value(u, c.by, link), 1)
			}
		}
	}
}

func (m *userModel) compareNear(u *online.User, c *circle, history places) {
	c.near = m.crowd.Near(u, c.near[:0])
	for _, peer := range c.near {
		if c.pairs.places.find(peer) >= 0 {
			continue
		}
		p := c.pairs.touch(peer)
		for _, link := range m.crowd.History(peer) {
			if j := history.find(link.To); j >= 0 && c.by.takes(link.Rated && u.History()[j].Rated()) {
				c.by.add(p, m.ownValue(u, c.by, j), m.value(u, c.by, link), 1)
			}
		}
	}
}

// elect keeps the k heaviest votes, in an order that is the same in every process.
func (m *userModel) elect(c *circle, s *selection, k int) {
	if !m.textbook {
		s.reset()
		for _, v := range c.votes {
			s.add(v.weight)
		}
		least := s.best(k).least
		c.votes = slices.DeleteFunc(c.votes, func(v vote) bool { return v.weight < least })
	}
	slices.SortFunc(c.votes, func(a, b vote) int {
		switch {
		case a.weight > b.weight:
			return -1
		case a.weight < b.weight:
			return 1
		}
		return cmp.Compare(m.crowd.Key(a.peer), m.crowd.Key(b.peer))
	})
	if !m.textbook {
		c.votes = c.votes[:min(len(c.votes), k)]
	}
}

// Predict returns the rating that the user would give the item, before clipping.
func (m *userModel) Predict(u *online.User, item online.Item) float32 {
	m.crowd.Lock()
	defer m.crowd.Unlock()
	c, weights := m.compare(u, m.measure), &workspaceOf(u).selection
	c.votes = c.votes[:0]
	for _, link := range m.crowd.Users(item) {
		if i := c.pairs.places.find(link.To); i >= 0 && link.Rated && (c.weights[i] > 0 || m.textbook) {
			c.votes = append(c.votes, vote{link.To, c.weights[i], link.Note})
		}
	}
	m.elect(c, weights, nearest)
	weights.reset()
	for _, v := range c.votes {
		weights.add(v.weight)
	}
	m.share(weights, false)
	var lift float32
	for i, v := range c.votes {
		if m.textbook {
			v.note -= m.meanWithout(v.peer, item, v.note)
		}
		lift += weights.values[i] * v.note
	}
	switch {
	case !m.textbook:
		return m.baseline.Predict(u, item) + u.Scale.Spread*lift
	case u.Ratings() == 0:
		return m.baseline.Predict(u, item)
	}
	return m.meanWithout(m.crowd.Find(u), online.NoItem, 0) + lift
}

// meanWithout is the mean of a peer's ratings of all items but one, or otherwise if there are none.
func (m *userModel) meanWithout(peer online.Peer, item online.Item, otherwise float32) float32 {
	var sum, n float32
	for _, link := range m.crowd.History(peer) {
		if link.Rated && link.To != item {
			sum, n = sum+link.Note, n+1
		}
	}
	if n == 0 {
		return otherwise
	}
	return sum / n
}
