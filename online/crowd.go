package online

import (
	"math"
	"sync"

	"example.com/freshet/online/internal/lsh"
)

// Crowd shows a model the other users, without their ids: who has had each
// item, and what each user has had. It is derived from the histories and never
// stored, so a user who is forgotten or expires is gone from it at once.
//
// It holds this process's users only, so a model that uses it cannot be split
// between workers. Call its methods, and use what they return, between Lock and Unlock.
type Crowd struct {
	mu       sync.RWMutex
	items    *Items
	opinions bool
	version  uint64
	peerOf   map[*userState]Peer
	members  []member
	free     []Peer
	raters   [][]Link // by item

	// The first reader who needs the forest brings it up to date.
	filing  sync.Mutex
	forest  *lsh.Forest
	unfiled []Peer
}

// Peer is a user's number in a Crowd. Numbers differ between processes, and
// hold only while [Crowd.Version] does.
type Peer = uint32

// NoPeer stands for a user who is not in the crowd.
const NoPeer Peer = math.MaxUint32

// Link is one history entry, seen from its user or from its item.
type Link struct {
	// To is the Item or the Peer at the other end.
	To uint32
	// Note is the model's own value for the entry.
	Note            float32
	Rated, Disliked bool
	back            uint32 // where the other end keeps this link
}

type member struct {
	key     uint64
	links   []Link
	filed   *lsh.Signature
	waiting bool // is in unfiled
}

// Crowd declares that the model needs to see other users. With opinions,
// [Crowd.Near] looks for similar notes as well as for shared items.
func (s *Schema) Crowd(opinions bool) *Crowd {
	s.KeepNotes()
	e := s.engine
	e.crowd = &Crowd{items: &e.items, opinions: opinions, peerOf: map[*userState]Peer{}, forest: lsh.NewForest(s.Options.Threads)}
	for i := range e.shards {
		e.shards[i].crowd = e.crowd
	}
	return e.crowd
}

// Lock keeps the crowd as it is. It comes after a user's lock and before an item's.
func (c *Crowd) Lock() { c.mu.RLock() }

// Unlock lets the crowd change again.
func (c *Crowd) Unlock() { c.mu.RUnlock() }

// Version differs after every change.
func (c *Crowd) Version() uint64 { return c.version }

// Len is the number of users.
func (c *Crowd) Len() int { return len(c.peerOf) }

// Slots is above every Peer.
func (c *Crowd) Slots() int { return len(c.members) }

// Find returns a user's number, or NoPeer.
func (c *Crowd) Find(u *User) Peer {
	if peer, ok := c.peerOf[u.state]; ok {
		return peer
	}
	return NoPeer
}

// Key returns a number that stands for the peer in every process.
func (c *Crowd) Key(peer Peer) uint64 { return c.members[peer].key }

// History returns a peer's items, in the order of their history.
func (c *Crowd) History(peer Peer) []Link { return c.members[peer].links }

// Users returns the peers who have had an item. Their order differs between processes.
func (c *Crowd) Users(item Item) []Link {
	if int(item) >= len(c.raters) {
		return nil
	}
	return c.raters[item]
}

// crowdReach is the number of users on each side that each band of hashes offers.
const crowdReach = 8

// Near appends a bounded number of peers who are probably like the user, found
// by locality-sensitive hashing. A peer may come several times.
func (c *Crowd) Near(u *User, peers []Peer) []Peer {
	c.file()
	if peer := c.Find(u); peer != NoPeer {
		return c.forest.Near(peers, u.key, c.members[peer].filed, crowdReach)
	}
	session := make([]Link, len(u.History()))
	for i := range session {
		session[i].To = u.History()[i].Item
	}
	return c.forest.Near(peers, u.key, c.sign(session), crowdReach)
}

// file brings the forest up to date.
func (c *Crowd) file() {
	c.filing.Lock()
	defer c.filing.Unlock()
	vectors := make([]lsh.Vector, 0, len(c.unfiled))
	for _, peer := range c.unfiled {
		m := &c.members[peer]
		if m.waiting = false; len(m.links) > 0 {
			vectors = append(vectors, lsh.Vector{ID: peer, Key: m.key})
		}
	}
	c.forest.Add(vectors, func(peer Peer) *lsh.Signature {
		m := &c.members[peer]
		m.filed = c.sign(m.links)
		return m.filed
	})
	c.unfiled = c.unfiled[:0]
}

func (c *Crowd) sign(links []Link) *lsh.Signature {
	for _, link := range links {
		c.items.Expect(link.To)
	}
	signature := lsh.Sign(func(yield func(uint64, float32) bool) {
		for _, link := range links {
			var value float32
			if c.opinions && link.Rated {
				value = link.Note
			}
			if !yield(c.items.Key(link.To), value) {
				return
			}
		}
	})
	return &signature
}

// follow takes in a change to entry i of a locked user's history.
func (c *Crowd) follow(state *userState, key uint64, i int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link(c.open(state, key), state, i)
}

// renew takes in a locked user's whole history.
func (c *Crowd) renew(state *userState, key uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlink(state)
	if len(state.entries) > 0 {
		peer := c.open(state, key)
		for i := range state.entries {
			c.link(peer, state, i)
		}
	}
}

// drop removes a locked user.
func (c *Crowd) drop(state *userState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlink(state)
}

// open returns a user's number, ready for their links to change.
func (c *Crowd) open(state *userState, key uint64) Peer {
	peer, ok := c.peerOf[state]
	if !ok {
		if n := len(c.free); n > 0 {
			peer, c.free = c.free[n-1], c.free[:n-1]
		} else {
			peer, c.members = Peer(len(c.members)), append(c.members, member{})
		}
		c.peerOf[state], c.members[peer].key = peer, key
	}
	c.unfile(peer)
	return peer
}

func (c *Crowd) unfile(peer Peer) {
	c.version++
	m := &c.members[peer]
	if m.filed != nil {
		c.forest.Remove(m.key, m.filed)
		m.filed = nil
	}
	if !m.waiting {
		m.waiting, c.unfiled = true, append(c.unfiled, peer)
	}
}

func (c *Crowd) link(peer Peer, state *userState, i int) {
	m, entry := &c.members[peer], &state.entries[i]
	for int(entry.Item) >= len(c.raters) {
		c.raters = append(c.raters, nil)
	}
	if raters := &c.raters[entry.Item]; i == len(m.links) {
		m.links = append(m.links, Link{To: entry.Item, back: uint32(len(*raters))})
		*raters = append(*raters, Link{To: peer, back: uint32(i)})
	}
	for _, end := range [...]*Link{&m.links[i], &c.raters[entry.Item][m.links[i].back]} {
		end.Note, end.Rated, end.Disliked = state.more.notes[i], entry.Rated(), entry.Weight() < 0
	}
}

func (c *Crowd) unlink(state *userState) {
	peer, ok := c.peerOf[state]
	if !ok {
		return
	}
	c.unfile(peer)
	for _, link := range c.members[peer].links {
		raters := c.raters[link.To]
		last := len(raters) - 1
		moved := raters[last]
		raters[link.back], raters[last] = moved, Link{}
		c.members[moved.To].links[moved.back].back = link.back
		if c.raters[link.To] = raters[:last]; last < cap(raters)/4 {
			c.raters[link.To] = append([]Link(nil), raters[:last]...)
		}
	}
	c.members[peer] = member{waiting: true}
	c.free = append(c.free, peer)
	delete(c.peerOf, state)
}
