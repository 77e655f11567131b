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
	if len(next) > 9 { // Another core may have written the events.
		kernel.PrefetchOne(next[9].admitted)
	}
	if len(next) > 7 {
		x := &next[7]
		kernel.PrefetchOne(x.event)
		if x.userKey != next[6].userKey {
			shards[x.shard].ids.Expect(x.userKey)
		}
	}
	if len(next) > 5 && next[5].userKey != next[4].userKey {
		x := &next[5]
		s := &shards[x.shard]
		if x.slot, x.found = s.ids.Guess(x.userKey); x.found {
			kernel.Prefetch(s.states.Row(x.slot), kernel.ToWrite)
			s.ids.ExpectName(x.userKey, x.slot)
		}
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
		if model := l.engine.can.Expecter; model != nil {
			model.Expect(&l.next, x.item)
		}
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
	if n := len(state.entries); n <= linearSearchLimit {
		kernel.Prefetch(state.entries, kernel.ToWrite)
	} else {
		kernel.PrefetchOne(state.more)
		kernel.Prefetch(state.entries[n-4:min(n+1, cap(state.entries))], kernel.ToWrite)
	}
}
