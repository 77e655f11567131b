// Package trending ranks items by how much they are being had just now. It is a
// model of its own, and the other ranking models lean on it.
package trending

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// maxWeight bounds what one event adds to a count.
const maxWeight = 1000

// Model counts each item's events at several half-lives h of stream time, and scores
//
//	Σ_h w_h · count_h(i) / total_h
//
// which is the chance that the next event is for i. The weights w are learned
// by expectation maximisation, so that a news site gets minutes and a library
// months. An event costs O(1). Dislikes are not counted, anonymous events are,
// and every user gets the same order. Items are alike when their shares are.
type Model struct {
	tallies *online.ItemColumn
	board   *online.PairColumn
}

// New returns the model.
func New(s *online.Schema) online.Model { return Embed(s) }

// Embed is [New] for use inside another model, which passes on Learn and Watch.
func Embed(s *online.Schema) *Model {
	return &Model{
		tallies: s.ItemColumn(online.Column{Name: "trending counts", Width: tallyWidth, Merge: mergeTally, Watched: true}),
		board:   s.PairColumn(online.Pairs{Name: "trending board", Head: boardHead, Width: Lanes, Merge: mergeBoard}),
	}
}

// Learn counts an event.
func (m *Model) Learn(u *online.User, s *online.Step) {
	if s.Weight < faint {
		return
	}
	weight, standsFor := min(s.Weight, maxWeight), 1
	if s.Seq >= boardEveryEvent {
		standsFor = boardSampling
	}
	sampled := s.Rand.IntN(standsFor) == 0
	var before [Lanes]float32
	m.tallies.Lock(s.Item)
	tally := m.tallies.Edit(s.Item)
	if sampled {
		countsAt(tally, clock(u), &before)
	}
	add(tally, clock(u), weight)
	m.tallies.Unlock(s.Item)
	if sampled {
		m.post(clock(u), s, &before, weight, float32(standsFor))
	}
}

// Expect fetches the row that Learn will change.
func (m *Model) Expect(_ *online.User, item online.Item) { m.tallies.ExpectEdit(item) }

// ExpectCounts says that Counts will soon be asked for an item.
func (m *Model) ExpectCounts(item online.Item) { m.tallies.Expect(item) }

// Watch counts an anonymous event.
func (m *Model) Watch(u *online.User, s *online.Step) { m.Learn(u, s) }

// Counts writes an item's present counts over zeros. The caller holds the item's lock.
func (m *Model) Counts(u *online.User, item online.Item, counts *[Lanes]float32) {
	if tally := m.tallies.Row(item); tally != nil {
		countsAt(tally, max(clock(u), table.Int(tally)), counts)
	}
}

// Standing is the logarithm of an item's count over about a month, plus a term
// that grows with time and is the same for all items. It changes only when the
// item has an event, so an index can keep it.
func (m *Model) Standing(item online.Item) float32 {
	m.tallies.Lock(item)
	defer m.tallies.Unlock(item)
	tally := m.tallies.Row(item)
	if tally == nil {
		return float32(math.Log(faint))
	}
	return kernel.Log(tally[table.IntWidth+Month]+faint) + float32(math.Ln2*float64(rates[Month])*float64(table.Int(tally)))
}

func (m *Model) counts(u *online.User, item online.Item) (counts [Lanes]float32) {
	m.tallies.Lock(item)
	m.Counts(u, item, &counts)
	m.tallies.Unlock(item)
	return counts
}

// Score gives each item's share of the stream.
func (m *Model) Score(u *online.User, items []online.Item, out []float32) {
	x := m.Mix(u)
	for i, item := range items {
		counts := m.counts(u, item)
		out[i] = x.Share(&counts)
	}
}

// Propose offers the leading items.
func (m *Model) Propose(_ *online.User, c *online.Candidates) {
	var room [boardSize]online.Item
	leaders := room[:0]
	m.board.Lock(online.Global)
	if board := m.board.Row(online.Global); board != nil {
		leaders = append(leaders, board.Keys...)
	}
	m.board.Unlock(online.Global)
	c.Add(leaders...)
}

// Neighbors offers the leading items.
func (m *Model) Neighbors(u *online.User, _ online.Item, c *online.Candidates) { m.Propose(u, c) }

// Similarity is the ratio of the smaller share to the larger.
func (m *Model) Similarity(u *online.User, item online.Item, others []online.Item, out []float32) {
	var own [1]float32
	m.Score(u, []online.Item{item}, own[:])
	m.Score(u, others, out)
	for i, share := range out {
		out[i] = min(share, own[0]) / max(share, own[0], faint)
	}
}

// Explain gives a term for each half-life.
func (m *Model) Explain(u *online.User, item online.Item) (terms []online.Term) {
	x := m.Mix(u)
	for lane, count := range m.counts(u, item) {
		terms = append(terms, online.Term{Part: "trending over " + halfLives[lane].name, Value: x.Weight[lane] * x.Unit[lane] * count})
	}
	return terms
}
