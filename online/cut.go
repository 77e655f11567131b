package online

import (
	"maps"
	"slices"
)

// CutOptions say what a cut holds beyond what has changed since the last committed one.
type CutOptions struct {
	// Home groups users into chunks. Without it every user's home is 0.
	Home func(user string) int
	// WholeHome says which homes' users are all wanted. It may be nil.
	WholeHome                func(home int) bool
	WholeItems, WholeCatalog bool
}

// Whole asks for all of an engine's state, in one home.
var Whole = CutOptions{WholeHome: func(int) bool { return true }, WholeItems: true, WholeCatalog: true}

// Cut is the engine's state at one moment. Taking it copies nothing: whatever
// changes before it has been encoded is copied then. End it with Commit or Abandon.
type Cut struct {
	engine  *Engine
	opts    CutOptions
	epoch   uint32
	slots   uint32
	journal *journal
	stream  *stream
	moved   bool // the stream's state has changed

	changedListings map[Item]struct{}
	changedForgets  []uint64
	listings        map[Item]*Listing
	forgets         map[uint64]int64
}

// Changed reports whether a cut would hold anything new.
func (e *Engine) Changed() bool {
	e.writer.Lock()
	defer e.writer.Unlock()
	if e.stream.counts != e.committed || len(e.items.journal.spans)+len(e.catalog.changed)+len(e.forgotten.changed) > 0 {
		return true
	}
	for i := range e.shards {
		if changes := &e.shards[i].changes; len(changes.slots)+len(changes.removed) > 0 {
			return true
		}
	}
	return false
}

// Cut takes a cut, between two calls of Learn. Only one may be open at a time.
func (e *Engine) Cut(opts CutOptions) *Cut {
	e.writer.Lock()
	defer e.writer.Unlock()
	if e.cut != nil {
		panic("online: a cut is open already")
	}
	stream := e.stream
	c := &Cut{
		engine: e, opts: opts, epoch: e.items.epoch, slots: e.items.slots.Load(),
		journal: e.items.journal, stream: &stream, moved: stream.counts != e.committed,
	}
	e.cut, e.items.journal = c, e.spare
	e.items.epoch++
	for i := range e.shards {
		s := &e.shards[i]
		s.mu.Lock()
		s.cut, s.taken, s.changes = c, s.changes, userChanges{slots: s.taken.slots[:0]}
		s.mu.Unlock()
	}
	c.takeCatalog()
	return c
}

func (c *Cut) takeCatalog() {
	e := c.engine
	c.changedListings, e.catalog.changed = e.catalog.changed, nil
	c.changedForgets, e.forgotten.changed = e.forgotten.changed, nil
	items, forgets := maps.Keys(c.changedListings), slices.Values(c.changedForgets)
	if c.opts.WholeCatalog {
		items, forgets = e.items.all, maps.Keys(e.forgotten.records)
	}
	c.listings, c.forgets = map[Item]*Listing{}, map[uint64]int64{}
	for item := range items {
		if listing := e.items.Listing(item); listing != nil {
			c.listings[item] = listing
		}
	}
	for key := range forgets {
		c.forgets[key] = e.forgotten.records[key].time
	}
}

// Counts returns the counts at the moment of the cut.
func (c *Cut) Counts() Counts { return c.stream.counts }

func (c *Cut) home(user string) int {
	if c.opts.Home == nil {
		return 0
	}
	return c.opts.Home(user)
}

func (c *Cut) wantsWhole(user string) bool {
	return c.opts.WholeHome != nil && c.opts.WholeHome(c.home(user))
}

// Encode passes the cut to emit, chunk by chunk, while learning goes on. A
// chunk's Data is valid only during the call. Call it once.
func (c *Cut) Encode(emit func(Chunk) error) error {
	buffer := chunkBuffers.Get().(*[]byte)
	defer chunkBuffers.Put(buffer)
	flush := func(w *chunkWriter, atLeast int) error { return w.flush(atLeast, buffer, emit) }
	// Users go first: until they are encoded, learning has to copy those that it changes.
	if err := c.encodeUsers(flush); err != nil {
		return err
	}
	if err := c.encodeCatalog(flush); err != nil {
		return err
	}
	return c.encodeItems(flush)
}

// flusher emits a writer's chunk if it is at least this long.
type flusher func(w *chunkWriter, atLeast int) error

// Commit says that the cut is safely stored.
func (c *Cut) Commit() {
	e := c.engine
	e.writer.Lock()
	defer e.writer.Unlock()
	e.committed, e.hasCommitted = c.stream.counts, true
	c.close(func(*shard) {})
}

// Abandon leaves all that changed before the cut to the next one.
func (c *Cut) Abandon() {
	e := c.engine
	e.writer.Lock()
	defer e.writer.Unlock()
	e.items.reopen(c.journal)
	for item := range c.changedListings {
		e.catalog.markChanged(item)
	}
	e.forgotten.changed = append(e.forgotten.changed, c.changedForgets...)
	c.close(func(s *shard) {
		for _, slot := range s.taken.slots {
			s.markChanged(slot, e.items.epoch)
		}
		s.changes.removed = append(s.changes.removed, s.taken.removed...)
	})
}

func (c *Cut) close(each func(*shard)) {
	e := c.engine
	if e.cut != c {
		panic("online: the cut has been closed already")
	}
	for i := range e.shards {
		s := &e.shards[i]
		s.mu.Lock()
		each(s)
		s.cut, s.frozen, s.taken.removed = nil, nil, nil
		s.mu.Unlock()
	}
	c.journal.reset()
	e.cut, e.spare = nil, c.journal
}
