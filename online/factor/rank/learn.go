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

// MaxDraws is the most negatives that an event is set against.
const MaxDraws = 16

// choice is an event, with all that its step needs of the user.
type choice struct {
	own                       online.UserRow
	item                      online.Item
	weight                    float32
	draws, sources, negatives uint8
	// others are the sources and then the negatives.
	others [contextSize + MaxDraws]source
}

func (c *choice) from() []source    { return c.others[:c.sources] }
func (c *choice) against() []source { return c.others[c.sources:][:c.negatives] }

// Learn takes a step towards telling the event's item from so many popular items,
// drawn at random. A dislike is learned as one more negative, of the same weight as all the draws.
func (f *Factors) Learn(u *online.User, s *online.Step, draws int) {
	if recent := u.Recent(); len(recent) == 0 || len(recent) == 1 && u.History()[recent[0]].Item == s.Item {
		return
	}
	c, draws := f.stepping.Add(s), min(draws, MaxDraws)
	// The older sources weigh little, so a cheap step, with few draws, reads fewer of them and moves fewer still.
	others := sources(u, s.Item, min(max(draws, contextSize/2), contextSize), c.others[:0])
	c.sources = uint8(len(others))
	for i := 0; i < draws && s.Weight >= 0; i++ {
		if item := s.Draw(); item != s.Item && !had(u, item) {
			others = append(others, source{item: item})
		}
	}
	c.own, c.item, c.weight = f.users.EditLater(u), s.Item, s.Weight
	c.draws, c.negatives = uint8(draws), uint8(len(others))-c.sources
}

func (f *Factors) expect(c *choice) {
	kernel.Prefetch(c.own.Values, kernel.ToWrite)
	f.targets.ExpectEdit(c.item)
	for _, s := range c.from() {
		f.implicit.ExpectEdit(s.item)
	}
	for _, negative := range c.against() {
		f.targets.ExpectEdit(negative.item)
	}
}

func (f *Factors) step(c *choice, scratch *online.Scratch) {
	c.own.Lock()
	p, from, work := c.own.Values, c.from(), scratch.Zeros(2*f.k)
	l := lesson{taste: work[:f.k], ascent: work[f.k:], draws: float32(c.draws), weight: min(max(c.weight, -c.weight), maxWeight)}
	copy(l.taste, p)
	f.addImplicit(from, l.taste)
	l.power = kernel.Dot(l.taste, l.taste) / float32(f.k)

	if c.weight < 0 {
		l.weight *= l.draws
		f.contrast(&l, c.item, 0)
	} else {
		f.contrast(&l, c.item, 1)
	}
	for _, negative := range c.against() {
		f.contrast(&l, negative.item, 0)
	}

	power := kernel.Dot(l.ascent, l.ascent) / float32(f.k)
	f.climb(p, userStep, 1, l.ascent, power)
	c.own.Unlock()
	for _, source := range from[:min(c.sources, c.draws)] {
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
