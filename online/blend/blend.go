// Package blend is the default model. It gathers candidates from trends,
// co-visitation and SVD++ factors, and orders them with weights that it learns
// from the stream, so that news, courses and films each get their own mix.
package blend

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/factor"
	"example.com/freshet/online/factor/rank"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/trending"
)

// Model gives each candidate i the chance
//
//	exp(w(u)·x(u, i)) / Σ_j exp(w(u)·x(u, j))
//
// of being the user's next item, where x is the features that the parts give
// and w(u) their weights, which depend on how long the user has been away and
// on the length of their history. An event costs amortised O(k). An unknown
// user gets what is trending. Ratings are predicted by svdpp.
type Model struct {
	k         int
	items     *online.Items
	trends    *trending.Model
	neighbors *covisit.Rows
	factors   *rank.Model
	ratings   *factor.Model
	audiences *online.ItemColumn
	hearing   *online.Task[member]
	weights   weights
}

// New returns the model.
func New(s *online.Schema) online.Model {
	trends := trending.Embed(s)
	m := &Model{
		k: s.Options.Factors, items: s.Items(),
		trends: trends, neighbors: covisit.NewRows(s), factors: rank.Embed(s, trends), ratings: factor.EmbedSVDPP(s),
	}
	m.declareAudiences(s)
	m.weights = newWeights(s)
	return m
}

// Watch counts an anonymous event towards the trends.
func (m *Model) Watch(u *online.User, s *online.Step) { m.trends.Watch(u, s) }

// Predict returns svdpp's rating.
func (m *Model) Predict(u *online.User, item online.Item) float32 { return m.ratings.Predict(u, item) }

// Refit refits svdpp. The parts that rank depend on the order of events, and stay as they are.
func (m *Model) Refit(r *online.Refit) { m.ratings.Refit(r) }

// Defer leaves the ratings to the refit. Nothing that learns reads them.
func (m *Model) Defer() { m.ratings.Defer() }

// Vector gives svdpp-rank's vector for the scan.
func (m *Model) Vector(item online.Item, vector []float32) (bias float32, ok bool) {
	return m.factors.Vector(item, vector)
}

// Query asks the scan for one list's worth of candidates.
func (m *Model) Query(u *online.User, n int, query []float32) int {
	return min(m.factors.Query(u, n, query), n)
}

// Propose offers the neighbours of the user's latest items, what is trending,
// and those of their own items that they may have again.
func (m *Model) Propose(u *online.User, c *online.Candidates) {
	if u.Events() == 0 {
		m.trends.Propose(u, c)
		return
	}
	v := m.viewOf(u)
	// Dealing first fetches, side by side, what Add looks at one by one.
	v.sheet.cards = m.deal(u, &v.deck, v.best, v.sheet.cards)
	c.Add(v.best...)
	// A long list, or a filter that refuses many, needs more than the shortlist.
	if c.Len() < 3*c.Want {
		c.Add(v.poll.Items()...)
	}
}

// Score gives each item's chance of being next, among these items.
func (m *Model) Score(u *online.User, items []online.Item, out []float32) {
	if u.Events() == 0 || len(items) == 0 {
		m.trends.Score(u, items, out)
		return
	}
	v := m.viewOf(u)
	for start := 0; start < len(items); start += sheetRows {
		end := min(start+sheetRows, len(items))
		m.describe(u, v, items[start:end])
		m.judge(u, v)
		v.sheet.total(&v.weights, out[start:end])
	}
	softmax(out)
}

// Neighbors offers the items that were had near this one.
func (m *Model) Neighbors(u *online.User, item online.Item, c *online.Candidates) {
	m.neighbors.Neighbors(u, item, c)
}

// Similarity is mostly co-visitation. The factors' cosine sharpens it, and
// orders the items that were never had together.
func (m *Model) Similarity(u *online.User, item online.Item, others []online.Item, out []float32) {
	const cosineAlone = 0.01
	for _, other := range others {
		m.factors.ExpectTarget(other)
	}
	m.neighbors.Similarity(u, item, others, out)
	own, other := u.Scratch(m.k), u.Scratch(m.k)
	m.factors.CopyTarget(item, own)
	for i := range others {
		clear(other)
		m.factors.CopyTarget(others[i], other)
		cosine := cosine(own, other)
		out[i] = out[i]*(3+cosine)/4*(1-cosineAlone) + cosineAlone*max(cosine, 0)
	}
}

func cosine(a, b []float32) float32 {
	const tiny = 1e-20
	return kernel.Dot(a, b) / float32(math.Sqrt(float64(kernel.Dot(a, a)*kernel.Dot(b, b)+tiny)))
}
