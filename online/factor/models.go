// Package factor holds the rating models that are built from biases and latent
// factors. They are one learner, [Model], with terms switched on or off.
//
// In the formulas μ is the mean rating, b_u and b_i are biases, R(u) is the
// items that u rated and N(u) those that u rated or clicked. The vectors p_u,
// q_i, x_j and y_j have k = Options.Factors elements, 32 by default, and k is
// the only setting. All models share the update rule that [Model] gives. SVD++
// and Asymmetric-SVD are from Koren, "Factorization Meets the Neighborhood"
// (KDD 2008).
package factor

import "example.com/freshet/online"

// terms says which parts of the learner a model uses.
type terms struct {
	name     string
	userBias bool // b_u; without it b_i is the item's mean
	habits   bool // see [Model]
	own      bool // p_u
	implicit bool // the sum of y_j
	explicit bool // the sum of x_j, weighted by residuals
	embedded bool // another model does the ranking
}

func (t terms) factors() bool { return t.own || t.implicit }

var (
	baseline = terms{name: "baseline", userBias: true}
	svdpp    = terms{name: "svdpp", userBias: true, habits: true, own: true, implicit: true}
)

// NewBaseline returns the model that predicts
//
//	b_ui = μ + b_u + b_i
//
// A rating costs O(1). An unknown user or item has a bias of 0. Items are alike
// when their biases are.
func NewBaseline(s *online.Schema) online.Model { return newModel(s, baseline) }

// NewMF returns matrix factorisation about each item's mean rating:
//
//	r̄_i + q_i·p_u
//
// The mean is shrunk towards μ by a few ratings' worth, and the factors are
// fitted to what it leaves. A rating costs amortised O(k). An unknown user gets
// r̄_i, and an unknown item μ.
func NewMF(s *online.Schema) online.Model { return newModel(s, terms{name: "mf", own: true}) }

// NewSVD returns matrix factorisation with biases:
//
//	b_ui + q_i·p_u
//
// A rating costs amortised O(k). An unknown user or item gets b_ui.
func NewSVD(s *online.Schema) online.Model {
	return newModel(s, terms{name: "svd", userBias: true, habits: true, own: true})
}

// NewSVDPP returns SVD++, which also learns from which items a user chose:
//
//	b_ui + q_i·(p_u + |N(u)|^-½ Σ_{j∈N(u)} y_j)
//
// An event costs amortised O(k). A user who has only clicked costs nothing, and
// is predicted from the sum alone. An unknown user or item gets b_ui.
func NewSVDPP(s *online.Schema) online.Model { return newModel(s, svdpp) }

// NewAsymmetricSVD returns the model that describes a user by their items alone:
//
//	b_ui + q_i·(|R(u)|^-½ Σ_{j∈R(u)} (r_uj − b_uj) x_j + |N(u)|^-½ Σ_{j∈N(u)} y_j)
//
// This is also the neighbourhood model with its weights factorised as
// w_ij = q_i·x_j and c_ij = q_i·y_j. No vector is learned for a user, but the
// sums are cached, so an event costs amortised O(k). A residual is stored when
// its rating arrives, and renewed by a refit. An unknown user or item gets b_ui.
func NewAsymmetricSVD(s *online.Schema) online.Model {
	return newModel(s, terms{name: "asymmetric-svd", userBias: true, habits: true, implicit: true, explicit: true})
}

// EmbedBaseline is [NewBaseline] for use inside another model, which passes on
// Learn and Refit and does its own ranking.
func EmbedBaseline(s *online.Schema) *Model { return embed(s, baseline) }

// EmbedSVDPP is [NewSVDPP] for use inside another model, which passes on Learn
// and Refit and does its own ranking.
func EmbedSVDPP(s *online.Schema) *Model { return embed(s, svdpp) }

func embed(s *online.Schema, t terms) *Model {
	t.embedded = true
	return newModel(s, t)
}
