package online

const (
	// poolWindow is the number of recent events that Step.Draw draws from.
	poolWindow = 8192
	// The ring also has room for the events that are admitted but not yet learned.
	poolRing = 2 * poolWindow
	// A user who has made this much of the window adds only one event in poolThinning.
	poolShare    = poolWindow / 8
	poolThinning = 256
	poolTags     = 1 << 12
)

// pool holds the items of the latest events.
type pool struct {
	added  uint64
	items  [poolRing]Item
	tags   [poolRing]uint16 // a few bits of each event's user
	shares [poolTags]uint16 // how often each tag is in the window
}

func poolTag(userHash uint64) uint16 { return uint16(userHash >> 32 % poolTags) }

// inBurst reports whether a user made one of the last few events, and only a small part of the window.
func (p *pool) inBurst(userHash uint64) bool {
	const few = 4
	tag := poolTag(userHash)
	for i := p.added - min(p.added, few); i < p.added; i++ {
		if p.tags[i%poolRing] == tag {
			return uint64(p.shares[tag])*(poolWindow/poolShare) < min(p.added, poolWindow)
		}
	}
	return false
}

// offer adds an event's item, unless its user is flooding the stream.
func (p *pool) offer(item Item, userHash, seq uint64) {
	tag := poolTag(userHash)
	if p.shares[tag] < poolShare || seq%poolThinning == 0 {
		p.add(item, tag)
	}
}

func (p *pool) add(item Item, tag uint16) {
	if p.added >= poolWindow {
		p.shares[p.tags[(p.added-poolWindow)%poolRing]]--
	}
	p.items[p.added%poolRing], p.tags[p.added%poolRing] = item, tag
	p.shares[tag]++
	p.added++
}

// window yields the items and tags in the window, oldest first.
func (p *pool) window(yield func(Item, uint16) bool) {
	for i := p.added - min(p.added, poolWindow); i < p.added; i++ {
		if !yield(p.items[i%poolRing], p.tags[i%poolRing]) {
			return
		}
	}
}
