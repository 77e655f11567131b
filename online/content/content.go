// Package content holds the model that predicts from what the catalogue says of
// an item, and so can score items that nobody has rated.
package content

import "example.com/freshet/online"

// model stores no weights. A user's history is all that their regression needs,
// so a read solves it against the catalogue as it is then. That way an event
// counts at once and exactly, and so does a tag that arrives after the ratings.
type model struct {
	items    *online.Items
	textbook bool
}

// New returns the model that predicts
//
//	w_u·f_i
//
// where f_i is a constant 1, a 1 for each of the item's tags, and its numeric
// features. w_u minimises the squared error on the user's ratings with L2
// regularisation of all but the constant's weight; Options.Textbook leaves next
// to none. An unknown user gets the mean rating, and an item without a listing
// the user's constant.
//
// An event costs O(1), and a read O(the features of the user's items).
func New(s *online.Schema) online.Model {
	return &model{items: s.Items(), textbook: s.Options.Textbook}
}

// Learn has nothing to add to the history, which the engine keeps.
func (*model) Learn(*online.User, *online.Step) {}

// Predict returns the rating that the user would give the item, before clipping.
func (m *model) Predict(u *online.User, item online.Item) float32 {
	return m.taste(u, false).rate(m.items.Listing(item))
}

// Score is the predicted rating, with clicks counted as mild liking.
func (m *model) Score(u *online.User, items []online.Item, out []float32) {
	t := m.taste(u, true)
	for i, item := range items {
		out[i] = t.rate(m.items.Listing(item)) + m.popularity(u, item)
	}
}

// popularity is just enough to order the items that have the same features.
func (m *model) popularity(u *online.User, item online.Item) float32 {
	events := float32(m.items.Events(item))
	return 1e-3 * u.Scale.Spread * events / (events + 100)
}

// Explain returns the terms that add up to the item's Score.
func (m *model) Explain(u *online.User, item online.Item) []online.Term {
	t := m.taste(u, true)
	terms := []online.Term{{Part: "usual rating", Value: t.constant}, {Part: "popularity", Value: m.popularity(u, item)}}
	listing := m.items.Listing(item)
	if listing == nil {
		return terms
	}
	for _, tag := range listing.Tags {
		if weight := t.tag(tag); weight != 0 {
			terms = append(terms, online.Term{Part: "tag " + tag, Because: m.example(u, tag, weight > 0), Value: weight})
		}
	}
	if len(listing.Features) > 0 {
		terms = append(terms, online.Term{Part: "features", Value: t.numeric(listing.Features)})
	}
	return terms
}
