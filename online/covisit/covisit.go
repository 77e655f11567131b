// Package covisit ranks items by what other people had just before and after
// the user's latest ones.
package covisit

import (
	"example.com/freshet/online"
	"example.com/freshet/online/trending"
)

// Model scores an item i for a user whose latest items are j_0, j_1 and so on by
//
//	Σ_a 0.7^a · liking(j_a) · count(j_a, i) / total(j_a)
//
// with a little of the item's trend added, which orders the items that have no
// count. Each item keeps a bounded row of neighbours, so an event costs O(1).
// An unknown user gets what is trending.
type Model struct {
	*Rows
	trends *trending.Model
}

// mix is the fixed weight of each kind of vote. The blend learns its own.
var mix = Votes{Next: 0.2, After: 0.25, Before: 0.15, Lately: 0.15, Around: 0.1, Onward: 0.05, Against: -1}

const trendShare = 0.1

// New returns the model.
func New(s *online.Schema) online.Model { return &Model{NewRows(s), trending.Embed(s)} }

// Learn counts an event.
func (m *Model) Learn(u *online.User, s *online.Step) {
	m.trends.Learn(u, s)
	m.Rows.Learn(u, s, MaxWindow)
}

// Watch counts an anonymous event towards the trends.
func (m *Model) Watch(u *online.User, s *online.Step) { m.trends.Watch(u, s) }

// workspace keeps a poll from Propose to Score.
type workspace struct {
	poll Poll
	// sources is for Explain. A new poll would take time in step with the catalogue.
	sources Poll
	visit   uint64
}

func (m *Model) workspace(u *online.User) *workspace {
	w, ok := u.Workspace.(*workspace)
	if !ok {
		w = &workspace{poll: Poll{Worth: mix}, sources: Poll{Worth: mix}}
		u.Workspace = w
	}
	if !ok || w.visit != u.Visit {
		m.Gather(u, &w.poll)
		w.visit = u.Visit
	}
	return w
}

// Propose offers the neighbours of the user's latest items, and what is trending.
func (m *Model) Propose(u *online.User, c *online.Candidates) {
	c.Add(m.workspace(u).poll.Items()...)
	m.trends.Propose(u, c)
}

// Score adds up each item's votes.
func (m *Model) Score(u *online.User, items []online.Item, out []float32) {
	m.trends.Score(u, items, out)
	poll := &m.workspace(u).poll
	for i, item := range items {
		out[i] = trendShare*out[i] + poll.Of(item)[Total]
	}
}

// Explain gives a term for each of the user's items that votes for this one, and one for its trend.
func (m *Model) Explain(u *online.User, item online.Item) []online.Term {
	var trend [1]float32
	m.trends.Score(u, []online.Item{item}, trend[:])
	terms := []online.Term{{Part: "trending", Value: trendShare * trend[0]}}
	for _, source := range m.Sources(u, item, &m.workspace(u).sources) {
		terms = append(terms, online.Term{Part: "covisit", Because: source.Item, Value: source.Votes[Total]})
	}
	return terms
}
