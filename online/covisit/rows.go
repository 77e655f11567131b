package covisit

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// An item's row counts, for each of its neighbours, how often that came
const (
	next   = iota // straight after it,
	after         // within a few items after it,
	before        // within a few items before it,
	lately        // and after it, among its last few dozen visitors.
	lanes
)

type counts = [lanes]float32

// The head holds each lane's total, and how often the row has been halved.
const (
	slowHalvings = lanes + iota
	fastHalvings
	headWidth
)

const (
	// rowLimit keeps a full row under 1 KiB.
	rowLimit = 48
	// windowFade is the weight of a pair against that of the next closer one.
	windowFade = 0.7
	// newVisitShare is the weight of a pair that spans two visits.
	newVisitShare = 0.5

	// Counts are halved when their total passes these. So a row forgets at the
	// pace of its own traffic, whether that is a visitor a second or one a month.
	slowMemory = 2048
	fastMemory = 32
	// The numbers of halvings wrap around here, so that float32 counts them exactly.
	halvingsWrap = 1 << 16
	// faint is a count that is as good as none.
	faint = 1e-9

	maxWeight = 8
	// visitGap is the pause that starts a new visit, in milliseconds.
	visitGap = 30 * 60 * 1000
)

// Rows holds a bounded row of neighbours for each item.
type Rows struct {
	column  *online.PairColumn
	pairing *online.Task[pairs]
}

// NewRows declares the rows, for use inside a model that passes on Learn.
func NewRows(s *online.Schema) *Rows {
	r := &Rows{column: s.PairColumn(online.Pairs{Name: "covisit", Head: headWidth, Width: lanes, Merge: merge, Watched: true})}
	r.pairing = online.NewTask(s, online.Routine[pairs]{Expect: r.expectRows, ExpectMore: r.expectEntries, Do: r.countPairs})
	return r
}

// pairs are those that one event makes: of its item with each of the first n earlier ones.
type pairs struct {
	seq     uint64
	item    online.Item
	n       uint32
	earlier [MaxWindow]struct {
		item   online.Item
		weight float32
	}
}

// MaxWindow is the most earlier items that an event is paired with.
const MaxWindow = 8

// luck is that of the ith pair. It can be known ahead, unlike a draw.
func (p *pairs) luck(i int) uint64 { return table.Mix(p.seq*online.RecentItems + uint64(i)) }

func (r *Rows) expectRows(p *pairs) {
	r.column.Expect(p.item)
	for _, e := range p.earlier[:p.n] {
		r.column.Expect(e.item)
	}
}

// expectEntries fetches the entries that a new neighbour would contest.
func (r *Rows) expectEntries(p *pairs) {
	for i, e := range p.earlier[:p.n] {
		from, to := table.Contested(rowLimit, p.luck(i))
		r.column.ExpectEdit(e.item, from, to)
		r.column.ExpectEdit(p.item, from, to)
	}
}

// Learn pairs the event's item with the user's latest ones, in both directions.
// window is how many, up to [MaxWindow].
func (r *Rows) Learn(u *online.User, s *online.Step, window int) {
	history, recent := u.History(), u.Recent()
	// Reloading a page, or rating what one has just opened, is no new step.
	if len(recent) == 0 || s.Weight < faint || history[recent[0]].Item == s.Item && s.Weight <= 1 {
		return
	}
	p := r.pairing.Add(s)
	n, weight, latest := 0, min(s.Weight, maxWeight), history[recent[0]].Time()
	for _, index := range recent {
		entry := &history[index]
		if entry.Item == s.Item || entry.Weight() < 0 {
			continue
		}
		pair := weight
		if latest+s.Gap-entry.Time() > visitGap {
			pair *= newVisitShare
		}
		p.earlier[n].item, p.earlier[n].weight = entry.Item, pair
		weight *= windowFade
		if n++; n >= min(window, MaxWindow) {
			break
		}
	}
	p.seq, p.item, p.n = s.Seq, s.Item, uint32(n)
}

func (r *Rows) countPairs(p *pairs, _ *online.Scratch) {
	if p.n == 0 {
		return
	}
	for i, e := range p.earlier[:p.n] {
		r.column.Lock(e.item)
		row := r.column.Edit(e.item)
		entry, totals := open(row, p.item, p.luck(i))
		entry[after] += e.weight
		totals[after] += e.weight
		entry[lately] += e.weight
		totals[lately] += e.weight
		if i == 0 {
			entry[next] += e.weight
			totals[next] += e.weight
		}
		r.column.Unlock(e.item)
	}
	r.column.Lock(p.item)
	row := r.column.Edit(p.item)
	for i, e := range p.earlier[:p.n] {
		entry, totals := open(row, e.item, p.luck(i))
		entry[before] += e.weight
		totals[before] += e.weight
	}
	r.column.Unlock(p.item)
}

// open returns a neighbour's counts and the row's totals, ready to be added to.
func open(row *table.Sparse, neighbor online.Item, luck uint64) (entry, totals *counts) {
	totals = (*counts)(row.Head)
	if totals[lately] > fastMemory {
		halve(row, 0, 1)
	}
	if totals[after]+totals[before] > slowMemory {
		halve(row, 1, 0)
	}
	if at := kernel.Find(row.Keys, neighbor); at >= 0 {
		return (*counts)(row.Values[at*lanes:]), totals
	}
	boost := latelyBoost(totals)
	return (*counts)(row.Place(neighbor, lanes, rowLimit, luck, func(values []float32) int {
		return weakest(values, boost)
	})), totals
}

// weakest returns the index of the weakest entry. Floats that are not negative
// compare as their bits do, so one integer holds both the strength and the
// index, and the loop has no branch to mispredict.
func weakest(values []float32, boost float32) int {
	least := uint64(math.MaxUint64)
	for i := uint64(0); len(values) >= lanes; i, values = i+1, values[lanes:] {
		least = min(least, uint64(math.Float32bits(strength(values, boost)))<<32|i)
	}
	return int(uint32(least))
}

// latelyBoost puts the fast lane on a par with the slow ones, so that a
// neighbour that is rising can push out one that was big long ago.
func latelyBoost(totals *counts) float32 { return (totals[after] + 1) / (totals[lately] + 1) }

func strength(entry []float32, boost float32) float32 {
	return boost*entry[lately] + entry[after] + entry[before]
}

// halve halves the slow lanes and the fast one so many times.
func halve(row *table.Sparse, slow, fast int) {
	row.Head[slowHalvings] = float32((int(row.Head[slowHalvings]) + slow) % halvingsWrap)
	row.Head[fastHalvings] = float32((int(row.Head[fastHalvings]) + fast) % halvingsWrap)
	for lane := range lanes {
		times := slow
		if lane == lately {
			times = fast
		}
		if times == 0 {
			continue
		}
		factor := kernel.Exp2(-float32(times))
		row.Head[lane] *= factor
		for i := lane; i < len(row.Values); i += lanes {
			// The offset keeps counts clear of subnormal numbers, which are slow.
			row.Values[i] = row.Values[i]*factor + faint*faint
		}
	}
}

// merge replays this worker's halvings and additions on top of the other's row.
func merge(mine, base, theirs *table.Sparse) {
	since := func(at int) int { return (int(mine.Head[at]-base.Head[at]) + halvingsWrap) % halvingsWrap }
	slow, fast := since(slowHalvings), since(fastHalvings)
	halve(base, slow, fast)
	halve(theirs, slow, fast)
	addMine(mine.Head[:lanes], base.Head, theirs.Head)
	copy(mine.Head[lanes:], theirs.Head[lanes:])
	boost := latelyBoost((*counts)(mine.Head))
	table.SparseRule{
		Width: lanes, Entry: addMine, Limit: rowLimit,
		Strength: func(entry []float32) float32 { return strength(entry, boost) },
	}.Merge(mine, base, theirs)
}

// addMine is a sum in which an entry that was evicted and came back takes nothing away.
func addMine(mine, base, theirs []float32) {
	for i := range mine {
		mine[i] = theirs[i] + max(mine[i]-base[i], 0)
	}
}
