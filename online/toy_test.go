package online_test

import (
	"slices"
	"testing"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
	"example.com/freshet/online/table"
)

// toy is a small model that uses every kind of state, so that the engine is
// tested apart from the real models.
type toy struct {
	user    *online.UserColumn
	item    *online.ItemColumn // a bias, then a vector
	follows *online.PairColumn
	rule    table.SparseRule
}

func newToy(s *online.Schema) online.Model {
	k := s.Options.Factors
	random := func(row []float32, r online.Rand) { r.Fill(row[1:], 0.05) }
	m := &toy{rule: table.SparseRule{Width: 1, Entry: table.Sum, Limit: 6, Strength: func(e []float32) float32 { return e[0] }}}
	m.user = s.UserColumn(online.Column{Name: "user", Width: 1 + k, Init: random})
	m.item = s.ItemColumn(online.Column{Name: "item", Width: 1 + k, Init: random, Merge: table.Step, Watched: true})
	m.follows = s.PairColumn(online.Pairs{Name: "follows", Width: 1, Merge: m.rule.Merge})
	s.KeepNotes()
	return m
}

func affinity(p, q []float32) (sum float32) {
	if p == nil || q == nil {
		return 0
	}
	for i := range p[1:] {
		sum += p[1+i] * q[1+i]
	}
	return sum + p[0] + q[0]
}

func (m *toy) Learn(u *online.User, s *online.Step) {
	p := m.user.Edit(u)
	m.item.Lock(s.Item)
	q := m.item.Edit(s.Item)
	if s.Rated {
		s.Note = s.Rating - u.Scale.Mean - affinity(p, q)
		p[0], q[0] = p[0]+0.05*s.Note, q[0]+0.05*s.Note
		for i := 1; i < len(p); i++ {
			p[i], q[i] = p[i]+0.1*s.Note*q[i], q[i]+0.1*s.Note*p[i]
		}
	}
	m.item.Unlock(s.Item)
	drawn := s.Draw()
	m.item.Lock(drawn)
	m.item.Edit(drawn)[0] -= 0.001
	m.item.Unlock(drawn)
	if recent := u.Recent(); len(recent) > 0 {
		p[0] += 0.001 * u.Notes()[recent[0]]
		last := u.History()[recent[0]].Item
		m.follows.Lock(last)
		row := m.follows.Edit(last)
		if i := slices.Index(row.Keys, s.Item); i >= 0 {
			row.Values[i]++
		} else {
			row.Append(s.Item, 1)[0] = 1
			m.rule.Trim(row)
		}
		m.follows.Unlock(last)
	}
}

func (m *toy) Predict(u *online.User, item online.Item) float32 {
	m.item.Lock(item)
	defer m.item.Unlock(item)
	return u.Scale.Mean + affinity(m.user.Row(u), m.item.Row(item))
}

func (m *toy) Score(u *online.User, items []online.Item, out []float32) {
	for i, item := range items {
		out[i] = m.Predict(u, item)
	}
}

func (m *toy) Vector(item online.Item, vector []float32) (float32, bool) {
	m.item.Lock(item)
	defer m.item.Unlock(item)
	q := m.item.Row(item)
	if q == nil {
		return 0, false
	}
	copy(vector, q[1:])
	return q[0], true
}

func (m *toy) Query(u *online.User, n int, query []float32) int {
	if p := m.user.Row(u); p != nil {
		copy(query, p[1:])
	}
	return n
}

func (m *toy) Propose(u *online.User, c *online.Candidates) {
	for _, i := range u.Recent()[:min(len(u.Recent()), 1)] {
		last := u.History()[i].Item
		m.follows.Lock(last)
		if row := m.follows.Row(last); row != nil {
			c.Add(row.Keys...)
		}
		m.follows.Unlock(last)
	}
}

func (m *toy) Explain(u *online.User, item online.Item) []online.Term {
	return []online.Term{{Part: "all", Value: m.Predict(u, item)}}
}

func toyEngine(t testing.TB, change ...func(*online.Options)) *online.Engine {
	t.Helper()
	opts := online.DefaultOptions()
	opts.Factors = 8
	for _, f := range change {
		f(&opts)
	}
	e, err := online.New(opts, newToy)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestToyConforms(t *testing.T) {
	modeltest.Run(t, modeltest.Subject{Options: online.DefaultOptions(), Build: newToy})
}
