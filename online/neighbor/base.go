package neighbor

import (
	"example.com/freshet/online"
	"example.com/freshet/online/factor"
)

const (
	// nearest is the most neighbours that one prediction of a kNN model rests on.
	nearest = 40
	// damping is the weight of one imagined neighbour who agrees with the baseline.
	damping = 0.25
	// caution takes its place in lists, where a lucky guess must not come first.
	caution = 0.5
	// liking is the residual, in spreads, that a click stands for in a list.
	liking = 0.5
	// fewRatings is too few to compare, so a list then goes by plain opinions.
	fewRatings = 5
	// shortlist is how many candidates are scored for each place in a list.
	shortlist = 4
)

// base is the baseline that every model here corrects, and the notes that it
// keeps with each rating: the residual from the baseline in spreads, as it was
// when the rating arrived, or with raw the rating itself.
type base struct {
	baseline *factor.Model
	items    *online.Items
	textbook bool
	raw      bool
	deferred bool // events wait for the next refit
	// alwaysHash treats small data as large.
	alwaysHash bool
}

func newBase(s *online.Schema, raw bool) base {
	s.KeepNotes()
	textbook := s.Options.Textbook
	return base{baseline: factor.EmbedBaseline(s), items: s.Items(), textbook: textbook, raw: raw || textbook}
}

// Defer leaves all learning to the coming refit, which needs only the histories.
func (b *base) Defer() { b.deferred = true }

// learn teaches the baseline and sets the step's note.
func (b *base) learn(u *online.User, s *online.Step) {
	b.baseline.Learn(u, s)
	switch {
	case !s.Rated:
	case !b.raw && s.Earlier != nil && s.Earlier.Rated():
		s.Note += (s.Rating - u.Scale.Tame(s.Earlier.Rating)) / u.Scale.Spread
	default:
		s.Note = b.note(u, s.Item, s.Rating)
	}
}

func (b *base) note(u *online.User, item online.Item, rating float32) float32 {
	if b.raw {
		return rating
	}
	return (rating - b.baseline.Predict(u, item)) / u.Scale.Spread
}

// refit refits the baseline and renews every note.
func (b *base) refit(r *online.Refit) {
	b.deferred = false
	b.baseline.Refit(r)
	for i := range r.Users {
		u := &r.Users[i]
		for j, entry := range u.History() {
			if entry.Rated() {
				u.Notes()[j] = b.note(u, entry.Item, r.Scale.Tame(entry.Rating))
			}
		}
	}
}

// opinion says, in spreads, how much more than expected an item was liked.
func (b *base) opinion(scale online.Scale, note float32, rated, disliked bool) float32 {
	switch {
	case rated && b.raw:
		return (note - scale.Mean) / scale.Spread
	case rated:
		return note
	case disliked:
		return -2 * liking
	}
	return liking
}

// ownOpinion is the opinion behind entry j of the user's history.
func (b *base) ownOpinion(u *online.User, j int) float32 {
	entry := &u.History()[j]
	return b.opinion(u.Scale, noteOf(u, j), entry.Rated(), entry.Weight() < 0)
}

// noteOf returns the note of a rating, or 0 for a click. A session has no notes.
func noteOf(u *online.User, j int) float32 {
	if u.History()[j].Rated() {
		return u.Notes()[j]
	}
	return 0
}

// weight is how much a neighbour counts.
func (b *base) weight(by measure, p pair, size float32) float32 {
	if b.textbook {
		return by.similarity(p, size)
	}
	return by.shrunk(p, size)
}

// likeness orders similar items: Jaccard as it is, or a correlation's weight.
func (b *base) likeness(by measure, p pair, size float32) float32 {
	if by.overlaps() {
		return by.similarity(p, size)
	}
	return b.weight(by, p, size)
}

// onlyClicks reports whether the stream has no ratings that tell items apart.
func onlyClicks(scale online.Scale) bool { return scale.Low == 0 && scale.High == 0 }

// score writes what the items are worth before any neighbour has spoken.
func (b *base) score(u *online.User, items []online.Item, out []float32) {
	switch {
	case onlyClicks(u.Scale):
		for i, item := range items {
			// Just enough to order the items that no neighbour speaks for.
			events := float32(b.items.Events(item))
			out[i] = 1e-4 * events / (events + 100)
		}
	case b.textbook:
		for i, item := range items {
			out[i] = b.baseline.Predict(u, item)
		}
	default:
		b.baseline.Score(u, items, out)
	}
}

// explain returns the terms of score.
func (b *base) explain(u *online.User, item online.Item) []online.Term {
	part := "baseline"
	if onlyClicks(u.Scale) {
		part = "popularity"
	} else if !b.textbook {
		return b.baseline.Explain(u, item)
	}
	value := u.Scratch(1)
	b.score(u, []online.Item{item}, value)
	return []online.Term{{Part: part, Value: value[0]}}
}

// A ballot adds up, for each item, the weighted opinions of neighbours.
type ballot struct{ tally }

func (v *ballot) open() { v.reset(2) }

func (v *ballot) cast(item online.Item, weight, opinion float32) {
	sums := v.touch(item)
	sums[0] += weight * opinion
	sums[1] += weight
}

// lift is the cautious mean of the opinions on an item, in spreads.
func (v *ballot) lift(item online.Item) float32 {
	i := v.places.find(item)
	if i < 0 {
		return 0
	}
	return v.at(i)[0] / (v.at(i)[1] + caution)
}

// propose offers the items that did best in a ballot.
func (b *base) propose(u *online.User, v *ballot, s *selection, c *online.Candidates) {
	s.values = append(s.values[:0], make([]float32, len(v.touched))...)
	if !onlyClicks(u.Scale) {
		b.score(u, v.touched, s.values)
	}
	for i, item := range v.touched {
		s.values[i] += u.Scale.Spread * v.lift(item)
	}
	for _, entry := range u.History() {
		if i := v.places.find(entry.Item); i >= 0 && entry.Had() {
			s.values[i] = -online.MaxMagnitude
		}
	}
	// Ties all pass, since the order of the ballot may differ between processes.
	least := s.best(shortlist * c.Want).least
	for i, item := range v.touched {
		if s.values[i] >= least {
			c.Add(item)
		}
	}
	if c.Len() < c.Want {
		c.Add(v.touched...)
	}
}
