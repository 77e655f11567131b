package online

import (
	"slices"

	"example.com/freshet/online/table"
)

// expiryChecks is how many times in one expiry period idle users and items are looked for.
const expiryChecks = 8

// expire removes the users and the uncatalogued items that have been idle for too long.
// reached is the time of the event that was just learned, or 0.
func (e *Engine) expire(reached int64) {
	period := e.opts.ExpireAfter.Milliseconds()
	now := e.stream.clock.now
	var referenced, recent table.Bitset
	users := e.expireUsers(period, reached, &referenced, &recent)
	items := e.expireItems(now-period, recent)
	if e.cut == nil {
		e.freeSlots(referenced)
	}
	e.front.Lock()
	defer e.front.Unlock()
	e.stream.nextExpiry = now + period/expiryChecks
	e.stream.counts.ExpiredUsers += users
	e.stream.counts.ExpiredItems += items
}

// expireUsers also notes the items in the remaining users' histories, and those
// that they have had within the period. Both the clock and the events' own times
// must call for an expiry: the events that end a pause come before the clock moves.
func (e *Engine) expireUsers(period, reached int64, referenced, recent *table.Bitset) (expired int64) {
	clock, span := &e.stream.clock, period
	// The clock keeps up with the other workers, who may be far ahead in a backlog.
	// The median guards against a wrong time, and the event against a median that was restored from theirs.
	for _, own := range [...]int64{reached, clock.median()} {
		if own != 0 {
			span = max(span, period+clock.wall-own)
		}
	}
	for i := range e.shards {
		s := &e.shards[i]
		s.mu.Lock()
		for slot := range s.all {
			state := s.states.At(slot)
			if state.active < clock.now-period && !clock.within(state.lastTime, span) {
				e.outbox.addGone(s.ids.Name(slot))
				s.remove(slot, e.items.epoch)
				expired++
				continue
			}
			for j := range state.entries {
				entry := &state.entries[j]
				if referenced.Add(entry.Item); clock.within(entry.Time(), span) {
					recent.Add(entry.Item)
				}
			}
		}
		s.mu.Unlock()
	}
	return expired
}

func (e *Engine) expireItems(before int64, recent table.Bitset) (expired int64) {
	t := &e.items
	end := t.slots.Load()
	for item := firstItem; item < end; item++ {
		// Only a writer changes rows, so this one may read them without their locks.
		stats := t.stats.Row(item)
		if t.Listing(item) != nil || stats != nil && (table.Int(stats[statSeen:]) >= before || recent.Has(item)) {
			continue
		}
		if stats != nil {
			expired++
		}
		if t.dropRows(item) {
			e.syncItem(item)
		}
	}
	gone := func(item Item) bool { return !t.known(item) }
	for _, c := range t.columns {
		pairs, ok := c.store.(*PairColumn)
		for item := Global; ok && item < end; item++ {
			if row := pairs.Row(item); row != nil && slices.ContainsFunc(row.Keys, gone) {
				pairs.Lock(item)
				pairs.Edit(item).Retain(c.width, func(i int) bool { return !gone(row.Keys[i]) })
				pairs.Unlock(item)
			}
		}
	}
	return expired
}

// dropRows removes all of an item's rows, and reports whether it had any.
func (t *Items) dropRows(item Item) (had bool) {
	for _, c := range t.columns {
		if g := c.store.made(item); g != nil && g.present {
			g.mu.Lock()
			c.touch(item, g)
			c.drop(item, g)
			c.sever(g)
			g.mu.Unlock()
			had = true
		}
	}
	return had
}

// syncItem follows up a change to an item's rows that did not come from an event.
func (e *Engine) syncItem(item Item) {
	var born, events int64
	if stats := e.items.stats.Row(item); stats != nil {
		born, events = table.Int(stats[statBorn:]), table.Int(stats[statEvents:])
	}
	state := e.items.state(item)
	state.events.Store(events)
	if e.items.setBorn(state, born) != 0 && born == 0 {
		e.catalog.withdrawals.Add(1)
		e.outbox.addGoneItem(e.items.ids.Name(item))
	}
	e.items.announce(item)
}

// freeSlots lets go of the ids of expired items that nothing refers to.
func (e *Engine) freeSlots(referenced table.Bitset) {
	t := &e.items
	for item := range e.stream.pool.window {
		referenced.Add(item)
	}
	t.journal.each(t, func(c *sharedColumn, at *span) {
		if at.exists {
			referenced.Add(at.item) // the next cut must say that it is gone
		}
		for _, item := range t.journal.row(c, at).Keys {
			referenced.Add(item)
		}
	})
	e.slots.Lock()
	defer e.slots.Unlock()
	e.front.Lock()
	defer e.front.Unlock()
	for item := firstItem; item < t.ids.Slots(); item++ {
		if t.known(item) || referenced.Has(item) || t.ids.Name(item) == "" {
			continue
		}
		t.ids.Remove(item)
	}
	t.journal.each(t, func(c *sharedColumn, at *span) {
		if t.ids.Name(at.item) == "" {
			c.store.guard(at.item).dirtyIn, *at = 0, span{}
		}
	})
}
