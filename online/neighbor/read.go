package neighbor

import "example.com/freshet/online"

// A rule turns the pairs between an item and a user's history into a prediction.
// It sets each match's term, so that b_ui and the terms add up to it.
type rule func(m *itemModel, u *online.User, r *reading)

// A reading is a copy of what an item's row says of one user's items.
type reading struct {
	// listing says that the reading is for a list, and so should be cautious.
	listing  bool
	expected float32 // b_ui
	size     float32 // the number of the item's users
	matches  []match
	values   []float32
	weights  selection
}

type match struct {
	entry int // in the history
	pair  pair
	term  float32
}

func (r *reading) total() (sum float32) {
	for i := range r.matches {
		sum += r.matches[i].term
	}
	return sum
}

// read applies the rule to an item, in O(limit). The result is valid until the next call.
func (m *itemModel) read(u *online.User, item online.Item, listing bool) *reading {
	w := workspaceOf(u)
	r, history := &w.reading, w.places(u)
	r.listing, r.matches, r.values = listing, r.matches[:0], r.values[:0]
	m.rows.Lock(item)
	row := m.rows.Row(item)
	if r.size = sizeOf(row); row != nil {
		for i, key := range row.Keys {
			if j := history.find(key); j >= 0 {
				r.values = append(r.values, m.pairAt(row, i)...)
				r.matches = append(r.matches, match{entry: j, pair: r.values[len(r.values)-m.width:]})
			}
		}
	}
	m.rows.Unlock(item)
	if m.measure == jaccard {
		for _, match := range r.matches {
			match.pair[otherSize] = m.size(u.History()[match.entry].Item)
		}
	}
	if u.Ratings() > 0 || !listing {
		r.expected = m.baseline.Predict(u, item)
		m.rule(m, u, r)
	}
	// One rating moves all of Slope One's predictions alike, so it needs help at first.
	ratingsToo := m.measure == gap && !m.textbook && u.Ratings() < fewRatings
	if listing && (ratingsToo || u.Ratings() < len(u.History())) {
		m.addOpinions(u, r, ratingsToo)
	}
	return r
}

// addOpinions lets the items that the user has only clicked speak for their neighbours.
func (m *itemModel) addOpinions(u *online.User, r *reading, ratingsToo bool) {
	total := float32(caution)
	r.weights.reset()
	for _, match := range r.matches {
		var weight float32
		if ratingsToo || !u.History()[match.entry].Rated() {
			weight = max(m.weight(m.measure, match.pair, r.size), 0)
		}
		r.weights.add(weight)
		total += weight
	}
	for i, weight := range r.weights.values {
		r.matches[i].term += u.Scale.Spread * m.ownOpinion(u, r.matches[i].entry) * weight / total
	}
}

// Predict returns the rating that the user would give the item, before clipping.
func (m *itemModel) Predict(u *online.User, item online.Item) float32 {
	r := m.read(u, item, false)
	return r.expected + r.total()
}

// Score is the predicted rating, shrunk further, with clicks counted as mild liking.
func (m *itemModel) Score(u *online.User, items []online.Item, out []float32) {
	m.score(u, items, out)
	for i, item := range items {
		out[i] += m.read(u, item, true).total()
	}
}

// Explain returns the terms that add up to the item's Score.
func (m *itemModel) Explain(u *online.User, item online.Item) []online.Term {
	terms := m.explain(u, item)
	for _, match := range m.read(u, item, true).matches {
		if match.term != 0 {
			terms = append(terms, online.Term{Part: "history", Because: u.History()[match.entry].Item, Value: match.term})
		}
	}
	return terms
}

// Propose offers the neighbours that the user's latest items speak for most.
func (m *itemModel) Propose(u *online.User, c *online.Candidates) {
	w := workspaceOf(u)
	w.ballot.open()
	for _, j := range u.Recent() {
		item, opinion := u.History()[j].Item, m.ownOpinion(u, int(j))
		m.rows.Lock(item)
		if row := m.rows.Row(item); row != nil {
			size := sizeOf(row)
			for i, key := range row.Keys {
				w.ballot.cast(key, max(m.weight(m.measure, m.pairAt(row, i), size), 0), opinion)
			}
		}
		m.rows.Unlock(item)
	}
	m.propose(u, &w.ballot, &w.selection, c)
}

// Neighbors offers the items in this one's row.
func (m *itemModel) Neighbors(_ *online.User, item online.Item, c *online.Candidates) {
	m.rows.Lock(item)
	defer m.rows.Unlock(item)
	if row := m.rows.Row(item); row != nil {
		c.Add(row.Keys...)
	}
}

// Similarity is 0 for an item that is not in this one's row.
func (m *itemModel) Similarity(u *online.User, item online.Item, others []online.Item, out []float32) {
	pairs := &workspaceOf(u).ballot.tally
	pairs.reset(m.width)
	m.rows.Lock(item)
	row := m.rows.Row(item)
	size := sizeOf(row)
	for i := 0; row != nil && i < len(row.Keys); i++ {
		copy(pairs.touch(row.Keys[i]), m.pairAt(row, i))
	}
	m.rows.Unlock(item)
	for i, other := range others {
		p := pair(pairs.touch(other))
		p[otherSize] = m.size(other)
		out[i] = m.likeness(m.measure, p, size)
	}
}
