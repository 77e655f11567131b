package factor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

// A profile is what a read needs of a user.
type profile struct {
	rater
	levels levels
	mood   float32
	taste  []float32 // nil unless the user has rated
}

func (m *Model) profile(u *online.User) profile {
	row := m.users.Row(u)
	if row == nil {
		return profile{rater: rater{novelty: 1}, levels: m.levels()}
	}
	user := m.user(row)
	p := profile{rater: user.rater(u.Ratings()), levels: user.levels, mood: user.levels.moody() * user.mood}
	if m.factors() {
		p.taste = m.vector(row, userTaste)
	}
	return p
}

// meet returns an item's standing and its q·taste. An item that nobody has rated has neither.
func (m *Model) meet(item online.Item, taste []float32) (what standing, dot float32) {
	what = standingOf(0, 0)
	m.items.Lock(item)
	if row := m.ratedRow(item); row != nil {
		what = m.item(row).standing()
		if taste != nil {
			dot = kernel.Dot(taste, m.vector(row, itemQ))
		}
	}
	m.items.Unlock(item)
	return what, dot
}

// ratedRow returns an item's locked row, or nil if nobody has rated it.
func (m *Model) ratedRow(item online.Item) []float32 {
	if row := m.items.Row(item); row != nil && m.item(row).ratings > 0 {
		return row
	}
	return nil
}

// Predict returns the rating that the user would give the item, before clipping.
func (m *Model) Predict(u *online.User, item online.Item) float32 {
	p := m.profile(u)
	if p.taste == nil && m.implicit {
		p.taste = m.guessTaste(u, 0)
	}
	what, dot := m.meet(item, p.taste)
	mood := p.mood * moodKeep * moodLeft(u.Idle())
	return u.Scale.Mean + u.Scale.Spread*(p.levels.expect(p.rater, what)+mood+dot)
}

// UserBias returns μ + b_u. For a baseline, Predict is UserBias plus ItemBias.
func (m *Model) UserBias(u *online.User) float32 {
	p := m.profile(u)
	return u.Scale.Mean + u.Scale.Spread*p.levels.expect(p.rater, standing{})
}

// ItemBias returns b_i in the ratings' own units. It takes the row's lock.
func (m *Model) ItemBias(scale online.Scale, item online.Item) float32 {
	what, _ := m.meet(item, nil)
	return scale.Spread * what.bias
}

// guessTaste adds up the taste of a user who has rated nothing.
func (m *Model) guessTaste(u *online.User, liking float32) []float32 {
	taste := u.Scratch(m.k)
	for j := range u.History() {
		m.addEntry(u, j, liking, taste)
	}
	return taste
}

// addEntry adds to a taste the terms of the sums that come from one history
// entry, and liking times the item's own q.
func (m *Model) addEntry(u *online.User, j int, liking float32, taste []float32) {
	entry, weight := &u.History()[j], norm(len(u.History()))
	m.items.Lock(entry.Item)
	defer m.items.Unlock(entry.Item)
	row := m.items.Row(entry.Item)
	if row == nil {
		return
	}
	if liking != 0 {
		if entry.Weight() < 0 {
			weight = -weight
		}
		kernel.Axpy(liking*weight, m.vector(row, itemQ), taste)
	}
	if m.implicit {
		kernel.Axpy(weight, m.vector(row, itemY), taste)
	}
	if notes := u.Notes(); m.explicit && notes != nil && entry.Rated() {
		kernel.Axpy(notes[j]*norm(u.Ratings()), m.vector(row, itemX), taste)
	}
}
