package neighbor

import "example.com/freshet/online"

// NewItemKNN returns the model that averages a user's ratings of similar items:
//
//	b_ui + Σ s_ij (r_uj − b_uj) / (Σ s_ij + λ)
//
// over the nearest items j in R(u) with s_ij > 0, where s_ij compares residuals
// and is shrunk by its support. With Options.Textbook it is
//
//	Σ s_ij r_uj / Σ |s_ij|
//
// over all of R(u), with s_ij taken on the ratings themselves.
func NewItemKNN(s *online.Schema) online.Model {
	return newItemModel(s, itemKNN, measures[s.Options.Similarity], false, 0)
}

func itemKNN(m *itemModel, u *online.User, r *reading) {
	r.weights.reset()
	for _, match := range r.matches {
		var weight float32
		if u.History()[match.entry].Rated() {
			weight = m.weight(m.measure, match.pair, r.size)
		}
		r.weights.add(weight)
	}
	m.share(&r.weights, r.listing)
	for i, share := range r.weights.values {
		match := &r.matches[i]
		if note := noteOf(u, match.entry); m.textbook {
			match.term = share*note - abs(share)*r.expected
		} else {
			match.term = share * note * u.Scale.Spread
		}
	}
}

// share turns the neighbours' similarities into their shares of a kNN prediction.
func (b *base) share(weights *selection, listing bool) {
	var total float32
	if !b.textbook {
		total = damping
		if listing {
			total = caution
		}
		best := weights.best(nearest)
		for i, weight := range weights.values {
			if !best.passes(weight) || weight < 0 {
				weights.values[i] = 0
			}
		}
	}
	for _, weight := range weights.values {
		total += abs(weight)
	}
	if total > 0 {
		for i := range weights.values {
			weights.values[i] /= total
		}
	}
}
