package covisit

import (
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// The kinds of vote that a user's latest items cast for another item. Each is
// about the chance of that item, as its kind of count has it.
const (
	// Last is from what came straight after the user's last item.
	Last = iota
	// Second is from what came soon after the item before that.
	Second
	// Next, After, Before and Lately are from each lane of the latest items' rows, the newest weighing most.
	Next
	After
	Before
	Lately
	// Around is from both directions, all the latest items weighing the same.
	Around
	// Onward is from the neighbours of the last item's closest neighbours.
	Onward
	// Against is from the neighbours of what the user disliked.
	Against
	// Kinds is the number of kinds.
	Kinds
	// Total is the place of the votes' sum, each kind weighed by the poll's Worth.
	Total = Kinds
)

// Votes holds an item's votes of each kind, and their total.
type Votes = [kernel.MixOut]float32

const (
	// voters is the number of liked items that vote, each with voterFade of the weight of the next newer one.
	voters    = 12
	voterFade = 0.7
	// onwardSteps is the number of the last item's neighbours whose own neighbours get a vote.
	onwardSteps = 3
)

// unseenVisits is added to each total, so that a row with one visit does not claim certainty.
const unseenVisits = 2

// Poll gathers votes for items. Its zero value is ready, and it reuses its memory.
type Poll struct {
	// Worth weighs each kind of vote in an item's Total.
	Worth Votes
	// Votes are in the order of Items. Beyond their length they are zeros.
	Votes  []Votes
	places table.Places
	at     []uint32
	onward []step
}

// Items returns those with a place in the poll, in an order that is the same in every process.
func (p *Poll) Items() []online.Item { return p.places.Slots }

// step is a neighbour and its share of a row.
type step struct {
	item  online.Item
	share float32
}

// Reset empties the poll.
func (p *Poll) Reset() {
	p.places.Reset()
	clear(p.Votes)
	p.Votes = p.Votes[:0]
}

// Find returns an item's index, or -1.
func (p *Poll) Find(item online.Item) int { return p.places.Find(item) }

// Enter gives a place to each item that has none, and returns their indexes, valid until the next call.
func (p *Poll) Enter(items ...online.Item) []uint32 {
	p.at = p.places.Number(items, p.at)
	n := len(p.Items())
	p.Votes = slices.Grow(p.Votes, n-len(p.Votes))[:n]
	return p.at
}

// ballot says how many votes of each kind a count in each lane gives.
type ballot struct {
	Mixing kernel.Mixing
	worth  *Votes
}

func (b *ballot) set(lane, kind int, votes float32) {
	b.Mixing[lane][kind] = votes
	b.Mixing[lane][Total] += votes * b.worth[kind]
}

// count gives each of a row's neighbours its votes.
func (p *Poll) count(row *table.Sparse, b *ballot) {
	at := p.Enter(row.Keys...)
	kernel.AddMixed(row.Values, &b.Mixing, at, p.Votes)
}

var noVotes Votes

// Of returns an item's votes for reading: zeros if it has no place.
func (p *Poll) Of(item online.Item) *Votes {
	if at := p.Find(item); at >= 0 {
		return &p.Votes[at]
	}
	return &noVotes
}

// voter is one of a user's latest items, with the weight of its votes.
type voter struct {
	item online.Item
	// place counts the liked items that are newer.
	place          int
	liking, weight float32
}

// votersOf appends the user's latest liked items, and the disliked ones among them.
func votersOf(u *online.User, all []voter) []voter {
	history := u.History()
	place, weight, total := 0, float32(1), float32(0)
	for _, index := range u.Recent() {
		entry := &history[index]
		switch liking := u.Liking(entry); {
		case entry.Weight() < 0:
			all = append(all, voter{item: entry.Item, liking: liking})
		case liking < 0:
			// A bad rating, unlike a dislike, is soon outweighed by what the user chooses next.
			all = append(all, voter{item: entry.Item, liking: liking * weight})
		case place < voters:
			all = append(all, voter{entry.Item, place, liking, weight * liking})
			place, total, weight = place+1, total+weight, weight*voterFade
		}
	}
	for i := range all {
		all[i].weight /= max(total, 1)
	}
	return all
}

// Gather fills the poll with the votes of the user's latest items.
func (r *Rows) Gather(u *online.User, p *Poll) {
	p.Reset()
	var room [online.RecentItems]voter
	all := votersOf(u, room[:0])
	for _, v := range all {
		r.column.Expect(v.item)
	}
	for _, v := range all {
		r.column.ExpectEntries(v.item, 0, rowLimit)
	}
	for _, v := range all {
		r.cast(v, p)
	}
	r.castOnward(p)
}

// Source is the votes that one of the user's items casts for another.
type Source struct {
	Item  online.Item
	Votes Votes
}

// Sources splits an item's votes by where they come from. It uses up the poll.
func (r *Rows) Sources(u *online.User, item online.Item, p *Poll) (sources []Source) {
	for _, v := range votersOf(u, nil) {
		p.Reset()
		r.cast(v, p)
		r.castOnward(p)
		if votes := *p.Of(item); votes != noVotes {
			sources = append(sources, Source{v.item, votes})
		}
	}
	return sources
}

// units returns the share that one count stands for in each lane, and in both directions together.
func units(row *table.Sparse) (unit counts, around float32) {
	for lane := range unit {
		unit[lane] = 1 / (row.Head[lane] + unseenVisits)
	}
	return unit, 1 / (row.Head[after] + row.Head[before] + unseenVisits)
}

func (r *Rows) cast(v voter, p *Poll) {
	if v.liking < 0 {
		r.spread(v.item, Against, -v.liking, p)
		return
	}
	r.column.Lock(v.item)
	defer r.column.Unlock(v.item)
	row := r.column.Row(v.item)
	if row == nil {
		return
	}
	unit, around := units(row)
	b := ballot{worth: &p.Worth}
	for lane, kind := range [lanes]int{next: Next, after: After, before: Before, lately: Lately} {
		b.set(lane, kind, v.weight*unit[lane])
	}
	b.set(after, Around, around*v.liking/voters)
	b.set(before, Around, around*v.liking/voters)
	switch v.place {
	case 0:
		b.set(next, Last, v.liking*unit[next])
		p.onward = closest(row, p.onward)
		for i := range p.onward {
			p.onward[i].share *= v.liking
			r.column.Expect(p.onward[i].item)
		}
	case 1:
		b.set(after, Second, v.liking*unit[after])
	}
	p.count(row, &b)
}

// castOnward takes the steps that the last item's vote has left in the poll.
func (r *Rows) castOnward(p *Poll) {
	for _, s := range p.onward {
		r.column.ExpectEntries(s.item, 0, rowLimit)
	}
	for _, s := range p.onward {
		r.spread(s.item, Onward, s.share, p)
	}
	p.onward = p.onward[:0]
}

// closest returns a row's strongest few neighbours, in the room of best.
func closest(row *table.Sparse, best []step) []step {
	unit := 1 / (row.Head[next] + row.Head[after] + row.Head[before] + unseenVisits)
	for i, item := range row.Keys {
		entry := (*counts)(row.Values[i*lanes:])
		s, at := step{item, unit * (entry[next] + entry[after] + entry[before])}, len(best)
		for at > 0 && best[at-1].share < s.share {
			at--
		}
		if at < onwardSteps {
			best = slices.Insert(best[:min(len(best), onwardSteps-1)], at, s)
		}
	}
	return best
}

// spread shares out one kind of vote among an item's neighbours in both directions.
func (r *Rows) spread(from online.Item, kind int, weight float32, p *Poll) {
	r.column.Lock(from)
	if row := r.column.Row(from); row != nil {
		_, around := units(row)
		b := ballot{worth: &p.Worth}
		b.set(after, kind, weight*around)
		b.set(before, kind, weight*around)
		p.count(row, &b)
	}
	r.column.Unlock(from)
}
