package online

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Prediction is a predicted rating. For an unknown user or item it rests on
// what is known of the other, and on the mean.
type Prediction struct {
	Item      string  `json:"item"`
	Rating    float32 `json:"rating"`
	KnownUser bool    `json:"known_user"`
	KnownItem bool    `json:"known_item"`
}

var (
	// ErrNoPredictor says that the model only ranks.
	ErrNoPredictor = errors.New("this model ranks items but predicts no ratings; choose another with --model")
	// ErrNoRatings says that there is nothing to predict a rating from.
	ErrNoRatings = errors.New("no rating has been learned, so none can be predicted; clicks alone give lists")
)

// asUser runs f with the ranker's user locked, or as nobody if there is no such user.
func (r *ranker) asUser(id string, f func(known bool)) {
	s := r.engine.lockUser(&r.user, id)
	if s == nil {
		r.beNobody()
	} else {
		defer s.mu.Unlock()
	}
	f(s != nil)
}

// Predict returns the ratings that the user would give the items.
func (e *Engine) Predict(user string, items ...string) ([]Prediction, error) {
	if e.can.Predictor == nil {
		return nil, ErrNoPredictor
	}
	r := e.startRanking()
	defer r.release()
	if !r.at.rated {
		return nil, ErrNoRatings
	}
	j := r.job(0, 0, nil)
	for _, id := range items {
		j.items = append(j.items, e.findItem(id))
	}
	predictions := make([]Prediction, len(items))
	r.asUser(user, func(known bool) {
		for i, item := range j.items {
			rating := e.can.Predict(&r.user, item)
			if !e.opts.Textbook {
				rating = r.at.scale.Tame(rating)
			}
			predictions[i] = Prediction{items[i], rating, known, e.items.known(item)}
		}
	})
	return predictions, nil
}

// Reason is one term of an item's score.
type Reason struct {
	Part string `json:"part"`
	// Because is the item in the user's history that the term comes from, if any.
	Because string  `json:"because,omitempty"`
	Title   string  `json:"title,omitempty"`
	Value   float32 `json:"value"`
}

// Explanation says why an item scores as it does for a user.
type Explanation struct {
	// Reasons are the model's terms, the most favourable first.
	Reasons []Reason `json:"reasons"`
	// Fallback says that the user is unknown.
	Fallback bool `json:"fallback"`
	// Excluded says why the item cannot be in the user's list, if it cannot.
	Excluded string `json:"excluded,omitempty"`
}

// ErrUnknownItem says that an item has had no event and is not in the catalogue.
var ErrUnknownItem = errors.New("unknown item")

// Explain returns the terms that make an item's score for a user.
func (e *Engine) Explain(user, id string) (Explanation, error) {
	model, ok := e.model.(Explainer)
	if !ok {
		return Explanation{}, fmt.Errorf("model %s cannot explain its scores", e.opts.Model)
	}
	r := e.startRanking()
	defer r.release()
	item := e.findItem(id)
	if !e.items.known(item) {
		return Explanation{}, fmt.Errorf("%w %q: it has had no event and is not in the catalogue", ErrUnknownItem, id)
	}
	x := Explanation{Reasons: []Reason{}}
	r.asUser(user, func(known bool) {
		x.Fallback = !known
		if r.user.had(item) {
			x.Excluded = "the user has had it"
		} else if !e.eligible(item, &r.at) {
			x.Excluded = "it is unavailable, too old or not in the catalogue"
		}
		for _, term := range model.Explain(&r.user, item) {
			reason := Reason{Part: term.Part, Value: term.Value}
			if term.Because != NoItem {
				reason.Because, reason.Title = e.items.ids.Name(term.Because), e.titleOf(term.Because)
			}
			x.Reasons = append(x.Reasons, reason)
		}
	})
	slices.SortStableFunc(x.Reasons, func(a, b Reason) int { return cmp.Compare(b.Value, a.Value) })
	return x, nil
}
