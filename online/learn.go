package online

import (
	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/table"
)

const (
	// maxAdmitted bounds a run of events that are learned together.
	maxAdmitted = poolRing - poolWindow
	// MaxMagnitude bounds a rating, a weight or a feature, so that squares stay finite.
	MaxMagnitude = 1e15
)

// admitted is an interaction with all that it takes from the stream's state.
type admitted struct {
	event   *Event
	userKey uint64
	seq     uint64
	pooled  uint64
	now     int64
	before  int64
	turn    int64
	since   int64
	scale   Scale
	item    Item
	shard   uint8
}

// Learn applies events in order. How a stream is divided into calls makes no
// difference to the model.
//
// Each event is first admitted, on one goroutine: that moves the clock, the
// rating scale and the counts. Runs of admitted interactions are then learned,
// each under its user's lock, on several threads when that pays.
func (e *Engine) Learn(events []Event) {
	e.beginChange()
	defer e.endChange()
	for len(events) > 0 {
		n, barrier := e.admit(events)
		e.learnAdmitted()
		switch {
		case !barrier:
		case events[n-1].Kind == ItemUpdate:
			e.describe(&events[n-1])
		case events[n-1].Kind == Forget:
			e.forget(&events[n-1])
		default:
			e.expire(events[n-1].Time)
		}
		events = events[n:]
	}
	if e.opts.MaxItemAge > 0 {
		e.retireAged()
	}
}

// admit takes events up to and including the first barrier: one whose effect
// must wait until those before it have been learned.
func (e *Engine) admit(events []Event) (n int, barrier bool) {
	e.front.Lock()
	defer e.front.Unlock()
	s := &e.stream
	e.admitted = e.admitted[:0]
	events = events[:min(len(events), maxAdmitted)]
	for i := range events {
		if i%admitAhead == 0 && e.items.ids.Large() {
			e.expectItems(events[i:min(i+admitAhead, len(events))])
		}
		kernel.PrefetchAt(events, i+writeAhead, kernel.ToRead)
		ev := &events[i]
		switch {
		case !ev.valid():
			s.counts.Invalid++
		case ev.Kind == ItemUpdate:
			s.counts.Events++
			s.counts.ItemUpdates++
			return i + 1, true
		case ev.Kind == Forget:
			s.counts.Events++
			s.counts.Forgets++
			return i + 1, true
		default:
			e.admitInteraction(ev)
			if e.opts.ExpireAfter > 0 && s.clock.now >= s.nextExpiry {
				return i + 1, true
			}
		}
	}
	return len(events), false
}

func (e *Engine) admitInteraction(ev *Event) {
	s := &e.stream
	a := admitted{event: ev, seq: uint64(s.counts.Events), since: min(ev.Time, s.clock.wall)}
	userHash := table.Mix(a.seq)
	if ev.User == "" {
		s.counts.Anonymous++
	} else {
		a.userKey = table.Key(ev.User)
		userHash = table.Mix(a.userKey)
		a.shard = uint8(userHash % Shards)
		if !e.forgotten.allows(ev, &a.since) {
			s.counts.Suppressed++
			return
		}
		if ev.ID != 0 && e.isRetry(&a) {
			s.counts.Duplicates++
			return
		}
		if ev.Kind == Rating {
			s.counts.Ratings++
			s.scale.observe(ev.Value)
		}
	}
	s.counts.Events++
	a.before, a.turn = s.clock.now, s.counts.interactions()
	s.observeTime(ev.Time, userHash)
	a.item, a.now, a.scale, a.pooled = e.items.add(ev.Item), s.clock.now, s.scale.Scale, s.pool.added
	s.pool.offer(a.item, userHash, a.seq)
	kernel.PrefetchAt(e.admitted, len(e.admitted)+writeAhead, kernel.ToWrite)
	e.admitted = append(e.admitted, a)
}

func (e *Engine) isRetry(a *admitted) bool {
	s := &e.shards[a.shard]
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.states.At(e.openUser(s, a)).seen(a.event.ID)
}

// openUser returns the slot of an event's user, ready to be changed.
func (e *Engine) openUser(s *shard, a *admitted) uint32 {
	slot, added := s.add(a.event.User, a.userKey)
	s.touch(slot, e.items.epoch)
	if added {
		s.states.At(slot).since = a.since
	}
	return slot
}

func (l *learner) learn(a *admitted) {
	e, ev, u, step := l.engine, a.event, &l.user, &l.step
	u.Now, u.Turn, u.Scale = a.now, a.turn, a.scale
	u.Glance++
	*step = Step{
		Item: a.item, Weight: ev.strength(), Trust: 1, Before: a.before,
		Seq: a.seq, Rand: NewRand(e.opts.Seed, a.seq), learner: l, pool: &e.stream.pool, pooled: a.pooled,
	}
	if ev.User == "" {
		if e.can.Watcher != nil {
			u.pointAtNobody(&l.nobody)
			e.can.Watch(u, step)
		}
	} else {
		s := &e.shards[a.shard]
		s.mu.Lock()
		u.point(s, e.openUser(s, a), a.userKey)
		l.learnForUser(ev)
		s.mu.Unlock()
	}
	e.countEvent(step, a.now)
}

// learnForUser shows the step to the model, then adds it to the locked user's history.
func (l *learner) learnForUser(ev *Event) {
	e, u, step, state := l.engine, &l.user, &l.step, l.user.state
	step.Trust = state.trust(u.Idle())
	step.Weight *= step.Trust
	step.Rated = ev.Kind == Rating
	if ev.Time != 0 && state.lastTime != 0 {
		step.Gap = max(ev.Time-state.lastTime, 0)
	}
	i := state.find(step.Item)
	if i >= 0 {
		step.Earlier = &state.entries[i]
		step.Rated = step.Rated && !step.Earlier.outdates(ev)
		if !step.Earlier.overrules(eighths(ev.strength())) {
			step.Weight /= float32(2 + step.Earlier.Repeats())
		}
		if e.keepNotes {
			step.Note = state.more.notes[i]
		}
	}
	if step.Rated {
		step.Rating = u.Scale.Tame(ev.Value)
	}
	if e.outbox.listSize != 0 {
		l.markStale()
		l.checkServed()
	}

	e.model.Learn(u, step)

	i = state.record(i, step.Item, ev)
	if e.keepNotes {
		if more := state.extras(); i == len(more.notes) {
			more.notes = append(more.notes, step.Note)
		} else {
			more.notes[i] = step.Note
		}
		if e.crowd != nil {
			e.crowd.follow(state, u.key, i)
		}
	}
	if state.overfull() {
		state.trim()
		if e.crowd != nil {
			e.crowd.renew(state, u.key)
		}
	}
	state.active, state.lastTime = u.Now, ev.Time
}

// trust counts an event towards the user's activity, and returns how much it
// should weigh. However many events follow, they add up to about twice humanActivity.
func (s *userState) trust(idle int64) float32 {
	const humanActivity, day = 1000, 24 * 60 * 60 * 1000
	s.activity = s.activity/(1+float32(idle)*(1.0/day)) + 1
	if s.activity <= humanActivity {
		return 1
	}
	share := humanActivity / s.activity
	return share * share
}

// strength is the event's weight, with the default filled in.
func (ev *Event) strength() float32 {
	if ev.Weight == 0 {
		return 1
	}
	return ev.Weight
}

func inRange(v float32) bool { return v >= -MaxMagnitude && v <= MaxMagnitude }

func (ev *Event) valid() bool {
	hasItem := ev.Item != "" && (len(ev.Item) > 1 || ev.Item[0] < noItemID[0])
	switch {
	case ev.Time < 0 || ev.Time > MaxTime:
		return false
	case ev.Kind == Forget:
		return ev.User != ""
	case ev.Kind == ItemUpdate:
		return hasItem && ev.Details.valid()
	}
	return ev.Kind <= Rating && hasItem && inRange(ev.Value) && inRange(ev.Weight)
}
