package blend

import (
	"math"
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/covisit"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/trending"
)

// Columns of a sheet that are not features, but that features are made from.
const (
	cStage = features + iota
	cElapsed
	cShare
	cSlowShare
	cOnes
	cWork
	columns
)

// sheet holds a column of values for each feature, with a row for each item, so
// that the arithmetic runs down the columns in vector registers.
type sheet struct {
	rows   int
	values []float32
}

func (s *sheet) column(c int) []float32 { return s.values[c*s.rows : (c+1)*s.rows] }

// total writes each row's weighted sum of features.
func (s *sheet) total(weights *[features]float32, out []float32) {
	clear(out)
	for f, weight := range weights {
		kernel.Axpy(weight, s.column(f), out)
	}
}

// traits are the columns in which an item is compared with the user's latest ones.
var traits = [...]struct{ of, gap int }{
	{fApproval, fApprovalGap}, {cStage, fStageGap}, {fAge, fAgeGap}, {fTrend + trending.Days, fTrendGap},
}

// votes says which kind of vote each feature is made from.
var votes = [covisit.Kinds]int{
	covisit.Last: fLast, covisit.Second: fSecond, covisit.Around: fAround, covisit.Onward: fOnward,
	covisit.Next: fNext, covisit.After: fAfter, covisit.Before: fBefore, covisit.Lately: fLately, covisit.Against: fAgainst,
}

const (
	// Each of these is added before a logarithm is taken, so a value counts from about there upwards.
	smallVote   = 0.04
	smallAround = 0.003
	smallOnward = 0.0015
	smallCount  = 0.3
	smallOpener = 0.02
	// smallMisfit, in spreads of the rating scale, is no reason to keep an item from a user.
	smallMisfit = 0.2
	// Ages are counted in days, from a minute upwards.
	day, smallAge = 24 * 60 * 60 * 1000, 1.0 / (24 * 60)
	// recencySpan is the number of the user's events after which an item is no longer recent.
	recencySpan = 256
)

// describe fills the view's sheet with the items' features.
func (m *Model) describe(u *online.User, v *view, items []online.Item) {
	m.measure(u, v, items)
	for t, trait := range traits {
		gaps := v.sheet.column(trait.gap)
		for i, value := range v.sheet.column(trait.of) {
			gaps[i] = math.Float32frombits(math.Float32bits(value-v.usual[t]) &^ (1 << 31))
		}
	}
}

// judge adds the features that come from predicted ratings. Lessons go without
// them, so that nothing that is learned depends on those.
func (m *Model) judge(u *online.User, v *view, items []online.Item) {
	fits, misfits := v.sheet.column(fFit), v.sheet.column(fMisfit)
	m.ratings.Fit(u, items, fits)
	for i, fit := range fits {
		if fit < -smallMisfit {
			misfits[i] = -smallMisfit - fit
		}
	}
}

// measure is describe without the gaps.
func (m *Model) measure(u *online.User, v *view, items []online.Item) {
	s := &v.sheet
	s.rows = len(items)
	s.values = slices.Grow(s.values[:0], columns*s.rows)[:columns*s.rows]
	clear(s.values)
	for i, item := range items {
		m.read(u, v, item, s.values[i:])
	}

	ones, share, slowShare := s.column(cOnes), s.column(cShare), s.column(cSlowShare)
	for lane := range trending.Lanes {
		counts := s.column(fTrend + lane)
		trending.Fade(lane, counts, s.column(cElapsed), s.column(cWork))
		kernel.Axpy(smallCount, ones, counts)
		kernel.Axpy(v.mix.Weight[lane]*v.mix.Unit[lane], counts, share)
	}
	kernel.Axpy(v.mix.Unit[trending.Month], s.column(fTrend+trending.Month), slowShare)

	kernel.Axpby(1, ones, 1/smallVote, s.column(fLast))
	kernel.Axpby(1, ones, 1/smallVote, s.column(fSecond))
	kernel.Axpby(1, ones, 1/smallAround, s.column(fAround))
	kernel.Axpby(1, ones, 1/smallOnward, s.column(fOnward))
	kernel.Axpy(1, ones, s.column(fRepeats))
	kernel.Axpy(1, ones, s.column(fRecency))
	lifts := [...]struct{ vote, over int }{
		{fNext, cSlowShare}, {fAfter, cSlowShare}, {fBefore, cSlowShare}, {fAgainst, cSlowShare}, {fLately, cShare},
	}
	for _, lift := range lifts {
		kernel.Axpy(1, s.column(lift.over), s.column(lift.vote))
	}
	kernel.LogEach(s.values[:endOfLogs*s.rows])
	kernel.LogEach(share)
	kernel.LogEach(slowShare)
	for _, lift := range lifts {
		kernel.Axpy(-1, s.column(lift.over), s.column(lift.vote))
	}
}

// read copies what is stored of one item into its row, whose cells lie a column apart.
func (m *Model) read(u *online.User, v *view, item online.Item, row []float32) {
	n := v.sheet.rows
	m.audiences.Lock(item)
	counts, elapsed := m.trends.Stored(u, item)
	for lane, count := range counts {
		row[(fTrend+lane)*n] = count
	}
	if q, bias := m.factors.Target(item); q != nil {
		row[fTaste*n], row[fBias*n] = kernel.Dot(v.taste, q), bias
		if v.own != nil {
			row[fOwn*n] = kernel.Dot(v.own, q)
		}
	}
	a := m.audienceOf(item)
	row[fOpener*n], row[cStage*n], row[fApproval*n] = a[opener]+smallOpener, a[stage], a[approval]
	m.audiences.Unlock(item)

	row[cElapsed*n], row[cOnes*n], row[fAge*n] = elapsed, 1, smallAge
	if born := m.items.Born(item); born != 0 && born < u.Now {
		row[fAge*n] += float32(u.Now-born) * (1.0 / day)
	}
	for kind, vote := range v.poll.Of(item) {
		row[votes[kind]*n] = vote
	}
	if !v.repeatable {
		return
	}
	if at := u.Find(item); at >= 0 {
		if e := &u.History()[at]; u.Liking(e) > 0 {
			row[fKnown*n], row[fRepeats*n], row[fRecency*n] = 1, float32(e.Repeats()), recencySpan/float32(1+u.Age(e))
		} else {
			row[fAgainst*n]++
		}
	}
}
