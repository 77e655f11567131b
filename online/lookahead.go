package online

import "example.com/freshet/online/internal/kernel"

// upcoming is an event that a learner is about to reach.
type upcoming struct {
	*admitted
	// found says that the user is probably in this slot.
	found bool
	slot  uint32
}

// lookAhead fetches the users of the next few events into the cache. With many
// users, waiting for memory would cost more than the arithmetic. Each link of
// the chain from id to history is fetched one event before it is followed.
//
// It takes no lock: only this learner changes what it reads of its queue's shards.
func (l *learner) lookAhead(next []upcoming) {
	if len(next) < 5 {
		return
	}
	if len(next) > 6 { // Another core may have written the events.
		kernel.PrefetchOne(next[6].admitted)
	}
	kernel.PrefetchOne(next[4].event)
	shards := &l.engine.shards
	if x := &next[4]; x.userKey != next[3].userKey {
		shards[x.shard].ids.Expect(x.userKey)
	}
	if x := &next[3]; x.userKey != next[2].userKey {
		s := &shards[x.shard]
		if x.slot, x.found = s.ids.Guess(x.userKey); x.found {
			kernel.Prefetch(s.states.Row(x.slot), kernel.ToWrite)
		}
	}
	if x := &next[2]; x.found {
		s := &shards[x.shard]
		state := s.states.At(x.slot)
		for i := range s.columns {
			if state.present&(1<<i) != 0 {
				kernel.Prefetch(s.columns[i].Row(x.slot), kernel.ToWrite)
			}
		}
		if n := len(state.entries); n <= linearSearchLimit {
			kernel.Prefetch(state.entries, kernel.ToWrite)
		} else {
			kernel.PrefetchOne(state.more)
			kernel.Prefetch(state.entries[n-4:min(n+1, cap(state.entries))], kernel.ToWrite)
		}
	}
	l.engine.items.stats.ExpectEdit(next[1].item)
	if x := &next[1]; x.found {
		l.next.point(&shards[x.shard], x.slot, x.userKey)
		l.next.Expect(x.item)
		if model := l.engine.can.Expecter; model != nil {
			model.Expect(&l.next, x.item)
		}
	}
}
