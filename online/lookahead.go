package online

import (
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

// upcoming is an event that a learner is about to reach.
type upcoming struct {
	*admitted
	// found says that the user is probably in this slot.
	found bool
	slot  uint32
}

// writeAhead is how far ahead a run's buffers are fetched. Another core has mostly had them last.
const writeAhead = 16

// admitAhead is the number of events whose items' ids are fetched together.
const admitAhead = 32

func (e *Engine) expectItems(events []Event) {
	var keys [admitAhead]uint64
	for i := range events {
		keys[i] = table.Key(events[i].Item)
	}
	e.items.ids.ExpectAll(keys[:len(events)])
}

// lookAhead fetches the users of the next few events into the cache. With many
// users, waiting for memory would cost more than the arithmetic. Each link of
// the chain from id to history is fetched two events before it is followed.
//
// It takes no lock: only this learner changes what it reads of its queue's shards.
func (l *learner) lookAhead(next []upcoming) {
	shards := &l.engine.shards
	if len(next) > 11 { // Another core may have written the events.
		kernel.PrefetchOne(next[11].admitted)
	}
	if len(next) > 9 {
		x := &next[9]
		kernel.PrefetchOne(x.event)
		if x.userKey != next[8].userKey {
			shards[x.shard].ids.Expect(x.userKey)
		}
	}
	if len(next) > 7 && next[7].userKey != next[6].userKey {
		x := &next[7]
		if x.slot, x.found = shards[x.shard].ids.Guess(x.userKey); x.slot > cachedSlots {
			shards[x.shard].expectPages(x.slot)
		}
	}
	if len(next) > 5 && next[5].found {
		x := &next[5]
		s := &shards[x.shard]
		kernel.Prefetch(s.states.Row(x.slot), kernel.ToWrite)
		s.ids.ExpectName(x.userKey, x.slot)
	}
	if len(next) > 3 && next[3].found {
		x := &next[3]
		shards[x.shard].expectUser(x.slot, x.userKey)
	}
	if len(next) < 2 {
		return
	}
	l.engine.expectCount(next[1].item)
	if x := &next[1]; x.found {
		l.next.point(&shards[x.shard], x.slot, x.userKey)
		l.next.Expect(x.item)
		if l.engine.keepNotes {
			notes := l.next.Notes()
			kernel.PrefetchAt(notes, len(notes), kernel.ToWrite)
		}
		if model := l.engine.can.Expecter; model != nil {
			model.Expect(&l.next, x.item)
		}
	}
}

// ExpectUsers is for a Refit that goes through users in an order of its own. It
// fetches the histories and rows of those that come soon after the first.
func ExpectUsers(next []*User) {
	if len(next) > 6 {
		kernel.PrefetchOne(next[6])
		kernel.PrefetchOne(next[4].state)
		next[2].shard.expectUser(next[2].slot, next[2].key)
	}
}

// cachedSlots is about how many users of each shard have their pages' addresses in the cache.
const cachedSlots = 1024

// expectPages fetches the addresses of the pages that a user is in.
func (s *shard) expectPages(slot uint32) {
	s.ids.ExpectPage(slot)
	s.states.ExpectPage(slot)
	for i := range s.columns {
		s.columns[i].ExpectPage(slot)
	}
}

// expectUser fetches what a user's state points to.
func (s *shard) expectUser(slot uint32, key uint64) {
	s.ids.ExpectText(key, slot)
	state := s.states.At(slot)
	for i := range s.columns {
		if state.present&(1<<i) != 0 {
			kernel.Prefetch(s.columns[i].Row(slot), kernel.ToWrite)
		}
	}
	if state.more != nil {
		kernel.PrefetchOne(state.more)
	}
	if n := len(state.entries); n <= linearSearchLimit {
		kernel.Prefetch(state.entries, kernel.ToWrite)
	} else {
		kernel.Prefetch(state.entries[n-4:min(n+1, cap(state.entries))], kernel.ToWrite)
	}
}
