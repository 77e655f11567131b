package blend

import (
	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/trending"
)

// view is all that the blend takes from one user before it looks at any item.
// It lives in the user's Workspace, and reuses its memory.
type view struct {
	visit uint64
	shortlist
	taste, own []float32
	gate       [gates]float32
	weights    [features]float32
	// usual is the mean of each trait over the user's latest items.
	usual traits

	deck   deck
	sheet  sheet
	items  []online.Item
	scores []float32
	// sources is for Explain. A new poll would take time in step with the catalogue.
	sources covisit.Poll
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
		v.poll.Worth, u.Workspace = promise, v
	}
	if !ok || v.visit != u.Visit {
		v.visit = u.Visit
		m.open(u, &v.deck)
		v.draw(u, m.neighbors, &v.deck.leaders)
		m.study(u, v)
	}
	return v
}

// study sets what the features and their weights depend on.
func (m *Model) study(u *online.User, v *view) {
	clear(v.taste)
	m.factors.Taste(u, v.taste)
	v.own = m.factors.Own(u)
	idle := float32(u.Idle())
	v.gate = [gates]float32{
		always: 1,
		away:   idle / (idle + awayAfter),
		novice: noviceUntil/float32(len(u.History())+noviceUntil) - 0.5,
	}
	clear(v.weights[:])
	for g, open := range v.gate {
		kernel.Axpy(open, v.deck.weights[g][:], v.weights[:])
	}

	v.items = v.items[:0]
	for _, index := range u.Recent()[:min(len(u.Recent()), usualItems)] {
		v.items = append(v.items, u.History()[index].Item)
	}
	v.sheet.cards = m.deal(u, &v.deck, v.items, v.sheet.cards)
	var sum traits
	total, weight := float32(0), float32(1)
	for _, number := range v.sheet.cards {
		c, logs := &v.deck.cards[number], v.deck.logs(number)
		sum.approval += weight * c.approval
		sum.stage += weight * c.stage
		sum.age += weight * logs[logAge]
		sum.trend += weight * logs[trending.Days]
		total, weight = total+weight, weight*usualFade
	}
	v.usual = traits{sum.approval / total, sum.stage / total, sum.age / total, sum.trend / total}
}
