// Package rank is svdpp-rank: SVD++ trained to tell which item a user will
// choose, not how they will rate it.
package rank

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/trending"
)

// Model scores an item by
//
//	log share_i + b_i + q_i·(p_u + Σ_a w_a y_{j_a})
//
// where j_0, j_1 and so on are the user's latest items, w_a is their liking
// times 0.75^a, normalised, and share_i is the item's trend.
//
// It learns by noise-contrastive estimation (Gutmann and Hyvärinen, 2010): each
// event's item is told apart from a few that are drawn by popularity. The learned
// terms therefore measure how much likelier the item is than its popularity
// says, and log share_i puts the popularity back. An event costs O(k), whatever
// the length of the history. An unknown user gets what is trending.
type Model struct {
	*Factors
	trends *trending.Model
}

// leastShare stands for the trend of an item without events.
const leastShare = 1e-9

// New returns the model.
func New(s *online.Schema) online.Model { return Embed(s, trending.Embed(s)) }

// Embed is [New] for use inside another model, which has trends of its own. That
// model passes Learn on to the trends and to [Model.Factors].
func Embed(s *online.Schema, trends *trending.Model) *Model { return &Model{NewFactors(s), trends} }

// Learn takes one event.
func (m *Model) Learn(u *online.User, s *online.Step) {
	m.trends.Learn(u, s)
	s.ExpectDraws(u, MaxDraws)
	m.Factors.Learn(u, s, MaxDraws)
}

// Watch counts an anonymous event towards the trends.
func (m *Model) Watch(u *online.User, s *online.Step) { m.trends.Watch(u, s) }

// Score gives the logarithm of each item's chance, up to a constant.
func (m *Model) Score(u *online.User, items []online.Item, out []float32) {
	m.logShares(u, items, out)
	if u.Events() == 0 {
		return
	}
	taste := u.Scratch(m.k)
	m.Taste(u, taste)
	for i, item := range items {
		m.targets.Lock(item)
		if q, bias := m.target(item); q != nil {
			out[i] += bias + kernel.Dot(taste, q)
		}
		m.targets.Unlock(item)
	}
}

func (m *Model) logShares(u *online.User, items []online.Item, out []float32) {
	m.trends.Score(u, items, out)
	for i, share := range out {
		out[i] = kernel.Log(share + leastShare)
	}
}

// Vector gives q_i, with a bias that includes the item's popularity over about a month.
func (m *Model) Vector(item online.Item, vector []float32) (bias float32, ok bool) {
	bias, ok = m.CopyTarget(item, vector)
	return bias + m.trends.Standing(item), ok
}

// Query gives the user's vector. The scan knows only a slow trend, so it is
// asked for more items than the list needs.
func (m *Model) Query(u *online.User, n int, query []float32) int {
	if u.Events() == 0 {
		return 0
	}
	m.Taste(u, query)
	return 2 * n
}

// Propose offers what is trending, which the scan may not know yet.
func (m *Model) Propose(u *online.User, c *online.Candidates) { m.trends.Propose(u, c) }

// Explain gives the terms of the formula.
func (m *Model) Explain(u *online.User, item online.Item) []online.Term {
	var trend [1]float32
	m.logShares(u, []online.Item{item}, trend[:])
	terms := []online.Term{{Part: "trending", Value: trend[0]}}
	if u.Events() == 0 {
		return terms
	}
	bias, _ := m.CopyTarget(item, nil)
	return append(append(terms, online.Term{Part: "item bias", Value: bias}), m.Terms(u, item)...)
}
