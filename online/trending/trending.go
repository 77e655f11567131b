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
	tallies  *online.ItemColumn
	board    *online.PairColumn
	counting *online.Task[visit]
}

// New returns the model.
func New(s *online.Schema) online.Model { return Embed(s) }

// Embed is [New] for use inside another model, which passes on Learn and Watch.
func Embed(s *online.Schema) *Model {
	m := &Model{
		tallies: s.ItemColumn(online.Column{Name: "trending counts", Width: tallyWidth, Merge: mergeTally, Watched: true}),
		board:   s.PairColumn(online.Pairs{Name: "trending board", Head: boardHead, Width: Lanes, Merge: mergeBoard}),
	}
	m.counting = online.NewTask(s, online.Routine[visit]{Expect: func(v *visit) { m.tallies.ExpectEdit(v.item) }, Do: m.count})
	return m
}

// visit is an event that is to be counted.
type visit struct {
	now    int64
	luck   uint64
	item   online.Item
	weight float32
	// standsFor is the number of events that it stands for on the board, or 0 if it does not go there.
	standsFor float32
}

// Learn counts an event.
func (m *Model) Learn(u *online.User, s *online.Step) {
	if s.Weight < faint {
		return
	}
	v, oneIn := m.counting.Add(s), 1
	*v = visit{now: clock(u), item: s.Item, weight: min(s.Weight, maxWeight)}
	if s.Seq >= boardEveryEvent {
		oneIn = boardSampling
	}
	if s.Rand.IntN(oneIn) == 0 {
		v.standsFor, v.luck = float32(oneIn), s.Rand.Uint64()
	}
}

func (m *Model) count(v *visit, _ *online.Scratch) {
	var before [Lanes]float32
	m.tallies.Lock(v.item)
	tally := m.tallies.Edit(v.item)
	if v.standsFor > 0 {
		countsAt(tally, v.now, &before)
	}
	add(tally, v.now, v.weight)
	m.tallies.Unlock(v.item)
	if v.standsFor > 0 {
		m.post(v, &before)
	}
}

// ExpectCounts says that Counts will soon be asked for an item.
func (m *Model) ExpectCounts(item online.Item) { m.tallies.Expect(item) }

// Watch counts an anonymous event.
func (m *Model) Watch(u *online.User, s *online.Step) { m.Learn(u, s) }

// Counts writes an item's present counts over zeros.
func (m *Model) Counts(u *online.User, item online.Item, counts *[Lanes]float32) {
	m.tallies.Lock(item)
	if tally := m.tallies.Row(item); tally != nil {
		countsAt(tally, max(clock(u), table.Int(tally)), counts)
	}
	m.tallies.Unlock(item)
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
	m.Counts(u, item, &counts)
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
