package neighbor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/ridge"
	"example.com/freshet/online/table"
)

// The learned weights, counted back from the end of an entry.
const (
	explicitWeight = 2 // w_ij
	implicitWeight = 1 // c_ij
)

const (
	learningRate = 0.08
	weightDecay  = 0.02

	// A refit's ridge penalties. That of w_ij is divided by the similarity, so
	// that the data may give a close neighbour a large weight.
	explicitPenalty = 0.07
	implicitPenalty = 4
	leastSimilarity = 0.003
	// fitRatings is the most ratings of one item that its weights are fitted to.
	fitRatings = 5000
	fitPasses  = 20
)

// learnedModel is an item model whose entries also hold learned weights.
type learnedModel struct{ *itemModel }

// NewNeighborhood returns Koren's neighbourhood model ("Factorization Meets the
// Neighborhood", KDD 2008), whose weights are learned and not measured:
//
//	b_ui + |R(u)|^-½ Σ_{j∈R(u)} w_ij (r_uj − b_uj) + |N(u)|^-½ Σ_{j∈N(u)} c_ij
//
// The sums are over the neighbours that i retains, which the similarity chooses.
// A rating takes one gradient step on the squared error with L2 regularisation,
// and a refit solves each item's regression.
func NewNeighborhood(s *online.Schema) online.Model {
	m := learnedModel{newItemModel(s, learnedWeights, measures[s.Options.Similarity], false, 2)}
	m.raw = false // the formula itself has residuals
	return m
}

// norms returns |R(u)|^-½ and |N(u)|^-½.
func norms(u *online.User) (explicit, implicit float32) {
	return 1 / sqrt(float32(max(u.Ratings(), 1))), 1 / sqrt(float32(max(len(u.History()), 1)))
}

func learnedWeights(m *itemModel, u *online.User, r *reading) {
	explicit, implicit := norms(u)
	for i := range r.matches {
		match := &r.matches[i]
		w, c := match.pair[m.width-explicitWeight], match.pair[m.width-implicitWeight]
		match.term = u.Scale.Spread * (explicit*w*noteOf(u, match.entry) + implicit*c)
	}
}

// Learn steps the weights of a rated item, then pairs the item as any item model does.
func (m learnedModel) Learn(u *online.User, s *online.Step) {
	if s.Rated && !m.deferred {
		m.step(u, s)
	}
	m.itemModel.Learn(u, s)
}

func (m learnedModel) step(u *online.User, s *online.Step) {
	miss := s.Rating - m.Predict(u, s.Item)
	if s.Earlier != nil && s.Earlier.Rated() {
		miss = s.Rating - u.Scale.Tame(s.Earlier.Rating) // the rest has been learned from
	}
	miss /= u.Scale.Spread
	explicit, implicit := norms(u)
	rate, history := learningRate*s.Trust, workspaceOf(u).places(u)
	m.rows.Lock(s.Item)
	defer m.rows.Unlock(s.Item)
	row := m.rows.Edit(s.Item)
	// Residuals can be many spreads long, and a step must not overshoot.
	length := float32(1)
	for _, key := range row.Keys {
		if j := history.find(key); j >= 0 {
			x := explicit * noteOf(u, j)
			length += rate * x * x
		}
	}
	for i, key := range row.Keys {
		if j := history.find(key); j >= 0 {
			p := m.pairAt(row, i)
			w, c := &p[m.width-explicitWeight], &p[m.width-implicitWeight]
			*w += rate * (miss/length*explicit*noteOf(u, j) - weightDecay**w)
			*c += rate * (miss/length*implicit - weightDecay**c)
		}
	}
}

// Refit rebuilds the rows, then fits each one's weights. With the residuals
// fixed, no item's regression depends on another's.
func (m learnedModel) Refit(r *online.Refit) {
	data := m.rebuild(r)
	passes := fitPasses
	if r.Epochs > 0 {
		passes = r.Epochs
	}
	fitters := make([]fitter, m.threads)
	m.eachItem(r, func(thread int, item online.Item) {
		m.rows.Lock(item)
		defer m.rows.Unlock(item)
		if m.rows.Row(item) != nil {
			fitters[thread].fit(m, r.Users, data.byItem[item], item, passes)
		}
	})
	for i := range fitters {
		r.Passes = max(r.Passes, fitters[i].passes)
	}
}

// fitter is one thread's working memory.
type fitter struct {
	problem    ridge.Problem
	neighbours places
	passes     int
}

func (f *fitter) fit(m learnedModel, users []online.User, raters []cell, item online.Item, maxPasses int) {
	row := m.rows.Edit(item)
	f.pose(m, row)
	rows := 0
	for _, rater := range raters {
		u := &users[rater.at]
		if !u.History()[u.Find(item)].Rated() {
			continue
		}
		explicit, implicit := norms(u)
		for j, entry := range u.History() {
			if i := f.neighbours.find(entry.Item); i >= 0 {
				f.problem.Set(2*i, explicit*noteOf(u, j))
				f.problem.Set(2*i+1, implicit)
			}
		}
		f.problem.EndRow(rater.note)
		if rows++; rows == fitRatings {
			break
		}
	}
	weights, passes := f.problem.Solve(maxPasses, 0.01)
	f.passes = max(f.passes, passes)
	for i, key := range row.Keys {
		p := m.pairAt(row, i)
		p[m.width-explicitWeight], p[m.width-implicitWeight] = float32(weights[2*i]), float32(weights[2*i+1])
		f.neighbours.set(key, -1)
	}
}

// pose starts a problem with the features w_ij and c_ij of each neighbour in turn.
func (f *fitter) pose(m learnedModel, row *table.Sparse) {
	f.problem.Reset()
	for i, key := range row.Keys {
		f.neighbours.set(key, i)
		similarity := leastSimilarity + abs(m.measure.shrunk(m.pairAt(row, i), sizeOf(row)))
		f.problem.Feature(float64(explicitPenalty / similarity))
		f.problem.Feature(implicitPenalty)
	}
}
