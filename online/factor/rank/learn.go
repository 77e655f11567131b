package rank

import (
	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
)

// lesson is one event's step, as it goes from item to item.
type lesson struct {
	taste []float32
	// ascent gathers the gradient of the log-likelihood with respect to taste.
	ascent []float32
	// power is the mean square of taste's elements.
	power float32
	// draws is the number of negatives that each positive is set against.
	draws  float32
	weight float32
}

// maxDraws is the most negatives that fit without allocating.
const maxDraws = 32

// Expect fetches the rows that every step reads.
func (f *Factors) Expect(u *online.User, item online.Item) {
	f.targets.ExpectEdit(item)
	for _, index := range u.Recent()[:min(len(u.Recent()), contextSize/2)] {
		f.implicit.ExpectEdit(u.History()[index].Item)
	}
}

// Learn takes a step towards telling the event's item from so many popular items,
// drawn at random. A dislike is learned as one more negative, of the same weight as all the draws.
func (f *Factors) Learn(u *online.User, s *online.Step, draws int) {
	// The older sources weigh little, so a cheap step, with few draws, reads fewer of them and moves fewer still.
	var room [online.RecentItems]source
	from := sources(u, s.Item, min(max(draws, contextSize/2), contextSize), room[:0])
	if len(from) == 0 {
		return
	}
	// Drawing first lets the negatives' rows arrive while the taste is summed.
	var drawn [maxDraws]online.Item
	negatives := drawn[:0]
	for i := 0; i < draws && s.Weight >= 0; i++ {
		if item := s.Draw(); item != s.Item {
			negatives = append(negatives, item)
			f.targets.ExpectEdit(item)
			u.Expect(item)
		}
	}
	p, work := f.users.Edit(u), u.Scratch(2*f.k)
	l := lesson{taste: work[:f.k], ascent: work[f.k:], draws: float32(draws), weight: min(max(s.Weight, -s.Weight), maxWeight)}
	copy(l.taste, p)
	f.addImplicit(from, l.taste)
	l.power = kernel.Dot(l.taste, l.taste) / float32(f.k)

	if s.Weight < 0 {
		l.weight *= l.draws
		f.contrast(&l, s.Item, 0)
	} else {
		f.contrast(&l, s.Item, 1)
		for _, item := range negatives {
			if !had(u, item) {
				f.contrast(&l, item, 0)
			}
		}
	}

	power := kernel.Dot(l.ascent, l.ascent) / float32(f.k)
	f.climb(p, userStep, 1, l.ascent, power)
	for _, source := range from[:min(len(from), draws)] {
		f.implicit.Lock(source.item)
		f.climb(f.implicit.Edit(source.item), itemStep, source.weight, l.ascent, power)
		f.implicit.Unlock(source.item)
	}
}

func had(u *online.User, item online.Item) bool {
	at := u.Find(item)
	return at >= 0 && u.History()[at].Had()
}

// contrast learns that an item was the event's (label 1) or a draw (label 0).
// Each item is a logistic term of its own, so its lock is taken only once.
func (f *Factors) contrast(l *lesson, item online.Item, label float32) {
	f.targets.Lock(item)
	row := f.targets.Edit(item)
	q, extras := row[:f.k], (*[targetExtras]float32)(row[f.k:])
	odds := kernel.Exp(min(kernel.Dot(l.taste, q)+extras[biasAt], maxOdds))
	slope := l.weight * (label - odds/(odds+l.draws))
	kernel.Axpy(slope, q, l.ascent)
	f.climb(row, itemStep, slope, l.taste, l.power)
	extras[biasSquaresAt] += slope * slope
	extras[biasAt] += biasStep * slope * inverseRoot(extras[biasSquaresAt]+1)
	f.targets.Unlock(item)
}

// climb is an AdaGrad step along scale·direction, with one step size for the
// whole vector. power is the mean square of direction's elements.
func (f *Factors) climb(row []float32, step, scale float32, direction []float32, power float32) {
	squares := &row[f.k+squaresAt]
	*squares += scale * scale * power
	kernel.Axpy(step*scale*inverseRoot(*squares+firstSquares), direction, row)
}
