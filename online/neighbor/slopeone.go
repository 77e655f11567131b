package neighbor

import "example.com/freshet/online"

// In a list, an item with this many ratings gets half of what Slope One adds to
// the baseline. Counts of pairs would not do: one vote makes hundreds of them.
const halfTrustRatings = 25

// NewSlopeOne returns Slope One (Lemire and Maclachlan, 2005):
//
//	the mean over j in R(u) of r_uj + d_ij
//
// where d_ij is the mean of r_vi − r_vj over the users who rated both. Items are
// alike when the same users rated them.
func NewSlopeOne(s *online.Schema) online.Model {
	return newItemModel(s, slopeOne(func(pair) float32 { return 1 }), gap, true, 0)
}

// NewWeightedSlopeOne is [NewSlopeOne] with each j weighted by the number of users behind d_ij.
func NewWeightedSlopeOne(s *online.Schema) online.Model {
	return newItemModel(s, slopeOne(func(p pair) float32 { return p[common] }), gap, true, 0)
}

func slopeOne(weigh func(pair) float32) rule {
	return func(m *itemModel, u *online.User, r *reading) {
		var total float32
		for i := range r.matches {
			if match := &r.matches[i]; u.History()[match.entry].Rated() {
				weight := weigh(match.pair)
				match.term = weight * (u.Notes()[match.entry] + match.pair[sumGap]/match.pair[common] - r.expected)
				total += weight
			}
		}
		if total == 0 {
			return
		}
		share := 1 / total
		if r.listing && !m.textbook {
			share *= r.size / (r.size + halfTrustRatings)
		}
		for i := range r.matches {
			r.matches[i].term *= share
		}
	}
}
