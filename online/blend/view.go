package blend

import (
	"example.com/freshet/online"
	"example.com/freshet/online/trending"
)

// view is all that the blend takes from one user before it looks at any item.
// It lives in the user's Workspace, and reuses its memory.
type view struct {
	visit uint64
	shortlist
	taste, own []float32
	mix        trending.Mix
	gate       [gates]float32
	weights    [features]float32
	// usual is the mean of each trait over the user's latest items.
	usual [len(traits)]float32

	sheet  sheet
	items  []online.Item
	scores []float32
}

const (
	// The gates are half open after this many idle milliseconds, and at this length of history.
	awayAfter   = visitGap
	noviceUntil = 8
	// What is usual for a user is a fading mean over their latest items.
	usualItems = 8
	usualFade  = 0.7
)

// viewOf returns the view of a user, making it only once for each time that they are locked.
func (m *Model) viewOf(u *online.User) *view {
	v, ok := u.Workspace.(*view)
	if !ok {
		v = &view{taste: make([]float32, m.k)}
		u.Workspace = v
	}
	if !ok || v.visit != u.Visit {
		v.visit = u.Visit
		v.draw(u, m.neighbors, m.trends)
		m.study(u, v)
	}
	return v
}

// study sets what the features and their weights depend on.
func (m *Model) study(u *online.User, v *view) {
	clear(v.taste)
	m.factors.Taste(u, v.taste)
	v.own, v.mix = m.factors.Own(u), m.trends.Mix(u)
	idle := float32(u.Idle())
	v.gate = [gates]float32{
		always: 1,
		away:   idle / (idle + awayAfter),
		novice: noviceUntil/float32(len(u.History())+noviceUntil) - 0.5,
	}
	v.weights = m.weights.under(&v.gate)

	v.items = v.items[:0]
	for _, index := range u.Recent()[:min(len(u.Recent()), usualItems)] {
		v.items = append(v.items, u.History()[index].Item)
	}
	m.measure(u, v, v.items)
	for t, trait := range traits {
		sum, total, weight := float32(0), float32(0), float32(1)
		for _, value := range v.sheet.column(trait.of) {
			sum, total, weight = sum+weight*value, total+weight, weight*usualFade
		}
		v.usual[t] = sum / total
	}
}
