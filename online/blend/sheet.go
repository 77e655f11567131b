package blend

import (
	"math"
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/trending"
)

// sheetRows is the most items that are described at a time. It holds any shortlist, and one item more.
const sheetRows = 2*shortlistSize + 16

// sheet holds a column of values for each feature, with a row for each item, so
// that the arithmetic runs down the columns in vector registers.
type sheet struct {
	// cards has the number of each row's card.
	cards  []uint32
	values [features][sheetRows]float32
}

func (s *sheet) column(f int) []float32 { return s.values[f][:len(s.cards)] }

// mean is that of a column, from some row on.
func (s *sheet) mean(f, from int) float32 {
	values := s.column(f)[from:]
	return kernel.Dot(values, ones) / float32(len(values))
}

var ones = slices.Repeat([]float32{1}, sheetRows)

// total writes each row's weighted sum of features.
func (s *sheet) total(weights *[features]float32, out []float32) {
	clear(out)
	for f, weight := range weights {
		kernel.Axpy(weight, s.column(f), out)
	}
}

// traits are the values in which an item is compared with the user's latest ones.
type traits struct{ approval, stage, age, trend float32 }

// votes says which kind of vote each feature is made from.
var votes = [covisit.Kinds]int{
	covisit.Last: fLast, covisit.Second: fSecond, covisit.Around: fAround, covisit.Onward: fOnward,
	covisit.Next: fNext, covisit.After: fAfter, covisit.Before: fBefore, covisit.Lately: fLately, covisit.Against: fAgainst,
}

const (
	// A vote counts from about this size upwards.
	smallVote   = 0.04
	smallAround = 0.003
	smallOnward = 0.0015
	// smallMisfit, in spreads of the rating scale, is no reason to keep an item from a user.
	smallMisfit = 0.2
	// recencySpan is the number of the user's events after which an item is no longer recent.
	recencySpan = 256
)

// describe fills the view's sheet with the features of at most sheetRows items.
func (m *Model) describe(u *online.User, v *view, items []online.Item) {
	s, d := &v.sheet, &v.deck
	s.cards = m.deal(u, d, items, s.cards)
	for i, number := range s.cards {
		s.fill(i, &d.cards[number], d.logs(number), v.poll.Of(items[i]), &v.usual)
	}
	for _, f := range [...]int{fOwn, fFit, fMisfit, fKnown, fRepeats, fRecency} {
		clear(s.column(f))
	}
	if v.repeatable {
		s.addRepeats(u, d, items)
	}
	for _, f := range votes {
		kernel.LogEach(s.column(f))
	}
	kernel.Dots(d.targets, s.cards, v.taste, s.column(fTaste))
	if v.own != nil {
		kernel.Dots(d.targets, s.cards, v.own, s.column(fOwn))
	}
}

// fill writes a row's features, short of taking the votes' logarithms.
func (s *sheet) fill(i int, c *card, logs *logs, vote *covisit.Votes, usual *traits) {
	x := &s.values
	for lane := range trending.Lanes {
		x[fTrend+lane][i] = logs[lane]
	}
	x[fOpener][i], x[fAge][i], x[fBias][i], x[fApproval][i] = logs[logOpener], logs[logAge], c.bias, c.approval

	x[fApprovalGap][i] = abs(c.approval - usual.approval)
	x[fStageGap][i] = abs(c.stage - usual.stage)
	x[fAgeGap][i] = abs(logs[logAge] - usual.age)
	x[fTrendGap][i] = abs(logs[trending.Days] - usual.trend)

	x[fLast][i] = 1 + vote[covisit.Last]*(1/smallVote)
	x[fSecond][i] = 1 + vote[covisit.Second]*(1/smallVote)
	x[fAround][i] = 1 + vote[covisit.Around]*(1/smallAround)
	x[fOnward][i] = 1 + vote[covisit.Onward]*(1/smallOnward)
	x[fNext][i] = 1 + vote[covisit.Next]*c.perSlowShare
	x[fAfter][i] = 1 + vote[covisit.After]*c.perSlowShare
	x[fBefore][i] = 1 + vote[covisit.Before]*c.perSlowShare
	x[fLately][i] = 1 + vote[covisit.Lately]*c.perShare
	x[fAgainst][i] = 1 + vote[covisit.Against]*c.perSlowShare
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// addRepeats describes the items that the user has had and may have again.
func (s *sheet) addRepeats(u *online.User, d *deck, items []online.Item) {
	x := &s.values
	for i, item := range items {
		at := u.Find(item)
		if at < 0 {
			continue
		}
		if e := &u.History()[at]; u.Liking(e) > 0 {
			x[fKnown][i] = 1
			x[fRepeats][i] = kernel.Log(float32(1 + e.Repeats()))
			x[fRecency][i] = kernel.Log(1 + recencySpan/float32(1+u.Age(e)))
		} else {
			x[fAgainst][i] += d.cards[s.cards[i]].perSlowShare
		}
	}
}

// judge adds the features that come from predicted ratings. Lessons go without
// them, so that nothing that is learned depends on those.
func (m *Model) judge(u *online.User, v *view) {
	taste := m.ratings.Leaning(u)
	if taste == nil {
		return
	}
	s, d := &v.sheet, &v.deck
	m.dealRated(d, s.cards)
	kernel.Dots(d.rated, s.cards, taste, s.column(fFit))
	for i, fit := range s.column(fFit) {
		s.values[fMisfit][i] = max(-smallMisfit-fit, 0)
	}
}
