package trending

import (
	"math"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// The board is the one global row. Its head is a tally of all events and then
// the weight of each lane. Its entries are the leading items, each with its
// counts as of the head's stamp.
const (
	boardHead = tallyWidth + Lanes
	boardSize = 96

	// After the first events, only a sample goes to the board, so that threads
	// seldom meet there. A leading item is sure to be in the sample.
	boardEveryEvent = 1 << 14
	boardSampling   = 16

	// unseenEvents is added to each total, so that a lane with a handful of
	// events makes no large claim for any item.
	unseenEvents = 4
	// The weights follow the last few hundred sampled events, and none dies out.
	weightStep, weightFloor = 1.0 / 256, 1.0 / 1024
	// faint is a count that is as good as none.
	faint = 1e-12
)

// Mix turns an item's counts into its chance of being the next event's.
type Mix struct {
	// Unit is the share that one count stands for, in each lane.
	Unit [Lanes]float32
	// Weight is each lane's learned part of the whole.
	Weight [Lanes]float32
}

// Share is the item's chance, given its counts.
func (x *Mix) Share(counts *[Lanes]float32) (share float32) {
	for lane, count := range counts {
		share += x.Weight[lane] * x.Unit[lane] * count
	}
	return share
}

func mixAt(head []float32, now int64) (x Mix) {
	var totals [Lanes]float32
	countsAt(head, now, &totals)
	for lane, total := range totals {
		x.Unit[lane] = 1 / (total + unseenEvents)
		x.Weight[lane] = 1.0/Lanes + head[tallyWidth+lane]
	}
	return x
}

// Mix returns the present mix of the lanes.
func (m *Model) Mix(u *online.User) Mix {
	m.board.Lock(online.Global)
	defer m.board.Unlock(online.Global)
	if board := m.board.Row(online.Global); board != nil {
		return mixAt(board.Head, clock(u))
	}
	return mixAt(make([]float32, boardHead), clock(u))
}

// Leaders are the items that lead in some lane, in no order.
type Leaders struct {
	Items []online.Item
	// Leads has about each one's largest share of any lane.
	Leads []float32
}

// Leaders writes the leading items, reusing the memory.
func (m *Model) Leaders(l *Leaders) {
	l.Items, l.Leads = l.Items[:0], l.Leads[:0]
	m.board.Lock(online.Global)
	defer m.board.Unlock(online.Global)
	if board := m.board.Row(online.Global); board != nil {
		units := leadUnits(board.Head)
		l.Items = append(l.Items, board.Keys...)
		for i := range board.Keys {
			l.Leads = append(l.Leads, lead(&units, board.Values[i*Lanes:]))
		}
	}
}

// post shows the board a sampled event. before is its item's counts without it.
func (m *Model) post(v *visit, before *[Lanes]float32) {
	now, weight := v.now, v.weight
	m.board.Lock(online.Global)
	defer m.board.Unlock(online.Global)
	board := m.board.Edit(online.Global)
	x := mixAt(board.Head, now)
	if share := x.Share(before); share > faint {
		// One step of expectation maximisation: each lane moves towards its part in predicting the event.
		step := weightStep * min(weight, 1)
		for lane, count := range before {
			part := x.Weight[lane] * x.Unit[lane] * count / share
			board.Head[tallyWidth+lane] += step * (weightFloor + (1-Lanes*weightFloor)*part - x.Weight[lane])
		}
	}
	if now-table.Int(board.Head) >= restampAfter {
		fadeEntries(board, now)
	}
	add(board.Head, now, weight*v.standsFor)

	boosts := fade(table.Int(board.Head)-now, new(padded))
	var entry []float32
	if at := kernel.Find(board.Keys, v.item); at >= 0 {
		entry = board.Values[at*Lanes:]
	} else {
		units := leadUnits(board.Head)
		entry = board.Place(v.item, Lanes, boardSize, v.luck, func(values []float32) (weakest int) {
			least := lead(&units, values)
			for i := 1; i < len(values)/Lanes; i++ {
				if l := lead(&units, values[i*Lanes:]); l < least {
					weakest, least = i, l
				}
			}
			return weakest
		})
	}
	for lane, boost := range boosts {
		entry[lane] = (before[lane] + weight) * boost
	}
}

// fadeEntries brings the board's entries from the head's stamp to a later one.
func fadeEntries(board *table.Sparse, stamp int64) {
	factors := fade(stamp-table.Int(board.Head), new(padded))
	for values := board.Values; len(values) >= Lanes; values = values[Lanes:] {
		for lane, factor := range factors {
			if values[lane] *= factor; values[lane] < faint {
				values[lane] = 0
			}
		}
	}
}

// leadUnits returns the share that one count of an entry stands for. The
// smoothing is strong, so that a single event does not lead a fast lane.
func leadUnits(head []float32) (units [Lanes]float32) {
	const smoothing = 200
	for lane := range units {
		units[lane] = 1 / (head[table.IntWidth+lane] + smoothing)
	}
	return units
}

// lead is an entry's largest share of any lane. Floats that are not negative
// compare as their bits do, which takes no branch.
func lead(units *[Lanes]float32, entry []float32) float32 {
	var best int32
	for lane, count := range entry[:Lanes] {
		best = max(best, int32(math.Float32bits(count*units[lane])))
	}
	return math.Float32frombits(uint32(best))
}

// mergeBoard keeps the leaders of both workers. An entry is a copy of its item's counts, so the larger stands.
func mergeBoard(mine, base, theirs *table.Sparse) {
	stamp := max(table.Int(mine.Head), table.Int(theirs.Head))
	fadeEntries(mine, stamp)
	fadeEntries(theirs, stamp)
	mergeTally(mine.Head, base.Head, theirs.Head)
	table.Mean(mine.Head[tallyWidth:], nil, theirs.Head[tallyWidth:])
	units := leadUnits(mine.Head)
	table.SparseRule{
		Width: Lanes, Entry: table.Max, Limit: boardSize,
		Strength: func(entry []float32) float32 { return lead(&units, entry) },
	}.Merge(mine, base, theirs)
}
