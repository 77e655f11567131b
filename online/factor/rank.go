package factor

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

const (
	// caution is how many spreads an item with no ratings is marked down in a
	// list. The markdown falls with the square root of their number.
	caution = 1
	// clickLiking ranks for a user without ratings as if they liked what they chose.
	clickLiking = 0.5
)

// ranking returns the user's profile for lists.
func (m *Model) ranking(u *online.User) profile {
	p := m.profile(u)
	if p.taste == nil && m.factors() {
		p.taste = m.guessTaste(u, clickLiking)
	}
	return p
}

// base is the part of a score that is the same for every item.
func (p *profile) base() float32 { return p.levels.expect(p.rater, standing{}) }

// slope is the weight of an item's merit. It stays above 0 so that the scan can divide by it.
func (p *profile) slope() float32 { return max(1+p.sensitivity, 0.1) }

// merit is the bias that an item can be trusted to have.
func (i standing) merit() float32 { return i.bias - caution*i.novelty }

// Score gives each item its predicted rating, marked down if few have rated it.
// That markdown stands in for the habits that concern obscure items, and the
// user's passing mood is left out.
func (m *Model) Score(u *online.User, items []online.Item, out []float32) {
	p := m.ranking(u)
	base, slope := p.base(), p.slope()
	for i, item := range items {
		what, dot := m.meet(item, p.taste)
		out[i] = u.Scale.Mean + u.Scale.Spread*(base+slope*what.merit()+dot)
	}
}

// Vector writes q_i. A model without factors writes a direction that turns with
// the bias, so that items rated alike are similar.
func (m *Model) Vector(item online.Item, vector []float32) (bias float32, ok bool) {
	m.items.Lock(item)
	defer m.items.Unlock(item)
	row := m.ratedRow(item)
	if row == nil {
		return 0, false
	}
	what := m.item(row).standing()
	if m.factors() {
		copy(vector, m.vector(row, itemQ))
	} else {
		sin, cos := math.Sincos(float64(what.bias))
		clear(vector)
		copy(vector, []float32{float32(cos), float32(sin)})
	}
	return what.merit(), true
}

// Query writes the user's taste, scaled so that the scan's order is Score's.
func (m *Model) Query(u *online.User, n int, query []float32) int {
	if p := m.ranking(u); p.taste != nil {
		kernel.Axpy(1/p.slope(), p.taste, query)
	}
	return n
}

// Explain returns the terms that add up to the item's Score.
func (m *Model) Explain(u *online.User, item online.Item) []online.Term {
	p := m.ranking(u)
	what, dot := m.meet(item, p.taste)
	terms := []online.Term{{Part: "mean rating", Value: u.Scale.Mean}}
	add := func(part string, because online.Item, value float32) {
		if value != 0 {
			terms = append(terms, online.Term{Part: part, Because: because, Value: u.Scale.Spread * value})
		}
	}
	add("user bias", online.NoItem, p.base())
	add("item bias", online.NoItem, p.slope()*what.bias)
	add("few ratings", online.NoItem, p.slope()*(what.merit()-what.bias))
	if dot == 0 {
		return terms
	}
	hasRated, liking := m.users.Row(u) != nil, float32(clickLiking)
	if hasRated {
		liking = 0
	}
	part := u.Scratch(m.k)
	for j, entry := range u.History() {
		clear(part)
		m.addEntry(u, j, liking, part)
		_, value := m.meet(item, part)
		add("history", entry.Item, value)
		dot -= value
	}
	if hasRated {
		// This is q_i·p_u, and whatever the cached sums lag behind their terms.
		add("taste", online.NoItem, dot)
	}
	return terms
}

// Leaning returns the vector whose product with an item's q_i is the personal part
// of its predicted rating, in spreads of the rating scale. It is nil for a user without ratings.
func (m *Model) Leaning(u *online.User) []float32 {
	if u.Ratings() == 0 {
		return nil
	}
	taste := u.Scratch(m.k)
	copy(taste, m.profile(u).taste)
	if u.Ratings() <= fewRatings {
		m.addFirstRatings(u, taste)
	}
	return taste
}

// ExpectRated says that CopyRated will soon be asked for an item.
func (m *Model) ExpectRated(item online.Item) {
	m.items.ExpectPart(item, itemQ*m.k, (itemQ+1)*m.k)
	m.items.ExpectPart(item, m.itemScalars, m.itemScalars+width[itemState]())
}

// CopyRated copies q_i, if anybody has rated the item.
func (m *Model) CopyRated(item online.Item, vector []float32) {
	m.items.Lock(item)
	if row := m.ratedRow(item); row != nil {
		copy(vector, m.vector(row, itemQ))
	}
	m.items.Unlock(item)
}

const (
	fewRatings = 3
	// shortVector is the squared length below which an item's direction is mostly noise.
	shortVector = 0.1
)

// addFirstRatings leans a taste towards the items that the user has lately rated
// high, and away from those rated low. Learning puts a first rating down to the
// user's bias, which is the safest prediction but leaves their list as it was.
func (m *Model) addFirstRatings(u *online.User, taste []float32) {
	for _, index := range u.Recent() {
		entry := &u.History()[index]
		if !entry.Rated() {
			continue
		}
		lean := (u.Scale.Tame(entry.Rating) - u.Scale.Mean) / u.Scale.Spread / float32(2*u.Ratings())
		m.items.Lock(entry.Item)
		if row := m.ratedRow(entry.Item); row != nil {
			q := m.vector(row, itemQ)
			kernel.Axpy(lean/(kernel.Dot(q, q)+shortVector), q, taste)
		}
		m.items.Unlock(entry.Item)
	}
}
