package online_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

// onlooker notes each rating, and checks the crowd against the user whom it scores for.
type onlooker struct {
	crowd *online.Crowd
	size  int   // of the crowd, at the latest Score
	err   error // the first disagreement
}

func (*onlooker) Learn(_ *online.User, s *online.Step) {
	if s.Rated {
		s.Note = s.Rating
	}
}

func (m *onlooker) Score(u *online.User, items []online.Item, _ []float32) {
	c := m.crowd
	c.Lock()
	defer c.Unlock()
	m.size = c.Len()
	peer := c.Find(u)
	same := func(link online.Link, entry online.Entry) bool {
		return link.To == entry.Item && link.Rated == entry.Rated() && (!link.Rated || link.Note == u.Notes()[u.Find(entry.Item)]) &&
			slices.ContainsFunc(c.Users(entry.Item), func(back online.Link) bool { return back.To == peer && back.Note == link.Note })
	}
	if !slices.EqualFunc(c.History(peer), u.History(), same) {
		m.err = fmt.Errorf("the crowd has %d entries that are not the history's %d", len(c.History(peer)), len(u.History()))
	}
	for _, item := range items {
		for _, user := range c.Users(item) {
			if !slices.ContainsFunc(c.History(user.To), func(link online.Link) bool { return link.To == item }) {
				m.err = fmt.Errorf("item %d lists peer %d, who has not had it", item, user.To)
			}
		}
	}
	for _, other := range c.Near(u, nil) {
		if other == peer || !slices.ContainsFunc(c.History(other), func(link online.Link) bool { return u.Find(link.To) >= 0 }) {
			m.err = fmt.Errorf("peer %d is near %d, but is the same or shares nothing", other, peer)
		}
	}
}

func newOnlooker(expireAfter time.Duration) (*online.Engine, error) {
	opts := online.DefaultOptions()
	opts.ExpireAfter = expireAfter
	return online.New(opts, func(s *online.Schema) online.Model { return &onlooker{crowd: s.Crowd(true)} })
}

func checkCrowd(e *online.Engine) error {
	m := e.Model().(*onlooker)
	for user := range e.Users() {
		if e.Recommend(online.Request{User: user, N: 5}); m.size != e.UserCount() {
			return fmt.Errorf("the crowd has %d users, and the engine %d", m.size, e.UserCount())
		}
	}
	return m.err
}

func TestCrowdFollowsTheHistories(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		e, err := newOnlooker(10 * time.Minute)
		if err != nil {
			r.Fatal(err)
		}
		loaded, _ := newOnlooker(10 * time.Minute)
		for round := range slices.Chunk(modeltest.Stream(rapid.Uint64().Draw(r, "seed"), 150), 50) {
			at := rapid.IntRange(1, len(round)-1).Draw(r, "forget")
			round[at] = online.Event{Kind: online.Forget, User: round[at-1].User, Time: round[at].Time}
			e.Learn(round)
			modeltest.Load(t, loaded, modeltest.Commit(t, e, online.CutOptions{}), nil)
			for _, engine := range []*online.Engine{e, loaded} {
				if err := checkCrowd(engine); err != nil {
					r.Fatal(err)
				}
			}
		}
	})
}

func TestCrowdFollowsATrimmedHistory(t *testing.T) {
	e, err := newOnlooker(0)
	if err != nil {
		t.Fatal(err)
	}
	for i := range online.HistoryLimit * 13 / 10 {
		e.Learn([]online.Event{{Kind: online.Rating, User: "collector", Item: modeltest.Item(i), Value: float32(i % 5)}})
	}
	if err := checkCrowd(e); err != nil {
		t.Fatal(err)
	}
}
