package eval

import (
	"sort"

	"example.com/freshet/online"
)

// Reference is the name of the model of [NewPopularity].
const Reference = "popularity"

// NewPopularity returns an engine that ranks items by their number of events,
// without decay: the bar that a recommender has to clear. It follows the options'
// rules on what a list may hold. It cannot be checkpointed, nor read while it learns.
func NewPopularity(opts online.Options) (*online.Engine, error) {
	opts.Model, opts.Threads, opts.Variety, opts.ExpireAfter = Reference, 1, 0, 0
	return online.New(opts, func(*online.Schema) online.Model { return &popularity{} })
}

// popularity keeps the items in order of their counts.
type popularity struct {
	order  []online.Item
	counts []int // by item
	places []int // by item
}

func (p *popularity) Learn(_ *online.User, s *online.Step) {
	for len(p.counts) <= int(s.Item) {
		p.counts, p.places = append(p.counts, 0), append(p.places, 0)
	}
	count := p.counts[s.Item]
	if count == 0 {
		p.places[s.Item] = len(p.order)
		p.order = append(p.order, s.Item)
	}
	// Changing places with the first of its equals keeps the order.
	from := p.places[s.Item]
	to := sort.Search(from, func(i int) bool { return p.counts[p.order[i]] <= count })
	other := p.order[to]
	p.order[from], p.order[to] = other, s.Item
	p.places[other], p.places[s.Item] = from, to
	p.counts[s.Item]++
}

func (p *popularity) Watch(u *online.User, s *online.Step) { p.Learn(u, s) }

func (p *popularity) Propose(_ *online.User, c *online.Candidates) {
	for i := 0; i < len(p.order) && c.Len() < c.Want; i++ {
		c.Add(p.order[i])
	}
}

func (p *popularity) Score(_ *online.User, items []online.Item, out []float32) {
	for i, item := range items {
		if int(item) < len(p.counts) {
			out[i] = float32(p.counts[item])
		}
	}
}
