package blend

import (
	"slices"

	"example.com/freshet/online"
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
	"example.com/freshet/online/trending"
)

// A card holds what an item's features are made from, whoever the user is.
type card struct {
	bias, approval, stage float32
	// These are 1 over the item's share of the stream, lately and over a month.
	perShare, perSlowShare float32
	// hasRated says that its vector in rated has been read.
	hasRated bool
}

// logs are an item's logarithms: of each lane's count, of its share of openers and of its age.
// They lie apart from its card, so that one pass takes those of many items.
type logs = [logAge + 1]float32

const (
	logOpener = trending.Lanes + iota
	logAge
)

const (
	// Each of these is added before a logarithm is taken, so a value counts from about there upwards.
	smallCount  = 0.3
	smallOpener = 0.02
	// Ages are counted in days, from a minute upwards.
	day, smallAge = 24 * 60 * 60 * 1000, 1.0 / (24 * 60)

	// deckFloats bounds the vectors in a deck.
	deckFloats = 1 << 19
)

// deck holds what has been read of the shared rows in one glance. Users have
// many candidates in common, so most of a batch's lists find their cards made.
type deck struct {
	glance  uint64
	mix     trending.Mix
	leaders trending.Leaders
	weights [gates][features]float32

	places    table.Places
	cards     []card
	logValues []float32
	// For each card: svdpp-rank's vector, and once a user who rates needs it, svdpp's.
	targets, rated []float32
}

// open empties the deck, unless it still holds for the user's glance.
func (m *Model) open(u *online.User, d *deck) {
	if d.glance != u.Glance {
		d.glance, d.mix = u.Glance, m.trends.Mix(u)
		m.trends.Leaders(&d.leaders)
		m.weights.read(&d.weights)
		d.discard()
	}
}

func (d *deck) discard() {
	d.places.Reset()
	d.cards, d.logValues, d.targets, d.rated = d.cards[:0], d.logValues[:0], d.targets[:0], d.rated[:0]
}

func (d *deck) logs(number uint32) *logs { return (*logs)(d.logValues[int(number)*len(logs{}):]) }

// deal returns the numbers of the items' cards, in the room of buffer. They hold until the next call.
func (m *Model) deal(u *online.User, d *deck, items []online.Item, buffer []uint32) []uint32 {
	if len(d.targets) > deckFloats {
		d.discard()
	}
	made := len(d.cards)
	buffer = d.places.Number(items, buffer)
	missing := d.places.Slots[made:]
	for _, item := range missing {
		m.items.Expect(item)
		m.trends.ExpectCounts(item)
		m.audiences.Expect(item)
		m.factors.ExpectTarget(item)
	}
	n := made + len(missing)
	d.cards, d.logValues, d.targets = extend(d.cards, n), extend(d.logValues, n*len(logs{})), extend(d.targets, n*m.k)
	for i, item := range missing {
		m.readCard(u, d, item, made+i)
	}
	kernel.LogEach(d.logValues[made*len(logs{}):])
	return buffer
}

// readCard fills in a blank card, short of taking its logarithms.
func (m *Model) readCard(u *online.User, d *deck, item online.Item, number int) {
	c, logs := &d.cards[number], d.logs(uint32(number))
	counts := (*[trending.Lanes]float32)(logs[:])
	m.trends.Counts(u, item, counts)
	c.bias, _ = m.factors.CopyTarget(item, d.targets[number*m.k:])
	a := m.audienceOf(item)
	logs[logOpener], c.stage, c.approval = a[opener]+smallOpener, a[stage], a[approval]

	for lane := range counts {
		counts[lane] += smallCount
	}
	c.perShare, c.perSlowShare = 1/d.mix.Share(counts), 1/(d.mix.Unit[trending.Month]*counts[trending.Month])
	logs[logAge] = smallAge
	if born := m.items.Born(item); born != 0 && born < u.Now {
		logs[logAge] += float32(u.Now-born) * (1.0 / day)
	}
}

// dealRated reads svdpp's vectors for some cards.
func (m *Model) dealRated(d *deck, numbers []uint32) {
	d.rated = extend(d.rated, len(d.targets))
	for _, number := range numbers {
		if !d.cards[number].hasRated {
			m.ratings.ExpectRated(d.places.Slots[number])
		}
	}
	for _, number := range numbers {
		if c, item := &d.cards[number], d.places.Slots[number]; !c.hasRated {
			c.hasRated = true
			m.ratings.CopyRated(item, d.rated[int(number)*m.k:])
		}
	}
}

// extend lengthens a slice to n with zeros.
func extend[T any](values []T, n int) []T {
	had := len(values)
	values = slices.Grow(values, n-had)[:n]
	clear(values[had:])
	return values
}
