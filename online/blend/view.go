package blend

import (
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/trending"
)

// view is all that the blend takes from one user before it looks at any item.
// It lives in the user's Workspace, and reuses its memory.
type view struct {
	visit uint64
	// poll holds the candidates, with their votes.
	poll covisit.Poll
	// repeatable says that some item of the history may be in a list.
	repeatable bool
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
	// favorites bounds how many items of the history are offered again, besides the latest.
	favorites = 64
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
		m.gather(u, v)
		m.study(u, v)
	}
	return v
}

// gather finds the candidates.
func (m *Model) gather(u *online.User, v *view) {
	m.neighbors.Gather(u, &v.poll)
	v.items = v.addFavorites(u, m.trends.Leaders(v.items[:0]))
	for _, item := range v.items {
		v.poll.Enter(item)
	}
}

// addFavorites appends the user's own items that may be in a list again: the
// latest, and those that they come back to most.
func (v *view) addFavorites(u *online.User, items []online.Item) []online.Item {
	history := u.History()
	pull := func(e *online.Entry) float32 {
		return float32(1+e.Repeats()) * e.Weight() / float32(u.Age(e)+4*online.RecentItems)
	}
	v.scores = v.scores[:0]
	for i := range history {
		if e := &history[i]; !e.Had() {
			v.scores = append(v.scores, pull(e))
		}
	}
	if v.repeatable = len(v.scores) > 0; !v.repeatable {
		return items
	}
	var least float32
	if len(v.scores) > favorites {
		slices.Sort(v.scores)
		least = v.scores[len(v.scores)-favorites-1]
	}
	for i := range history {
		if e := &history[i]; !e.Had() && (pull(e) > least || u.Age(e) < online.RecentItems) {
			items = append(items, e.Item)
		}
	}
	return items
}

// study sets what the features and their weights depend on.
func (m *Model) study(u *online.User, v *view) {
	clear(v.taste)
	m.factors.Taste(u, v.taste)
	v.own, v.mix = m.factors.Own(u), m.trends.Mix(u.Now)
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
