package online

import "slices"

// Emit receives the list of a user or an item, which is valid during the call.
// known is false for one that the engine does not hold, whose list should be deleted.
// It must not call the engine.
type Emit func(id string, items []Scored, known bool)

// Lists ranks n items for each of the users, sharing the work between them.
// After [Engine.Follow] it remembers them as the users' published lists.
func (e *Engine) Lists(users []string, n int, emit Emit) {
	for batch := range slices.Chunk(users, rankBatch) {
		r := e.startRanking()
		var events [rankBatch]int
		for i, user := range batch {
			j := r.job(i, n, nil)
			if s := e.lockUser(&r.user, user); s != nil {
				r.prepare(j)
				events[i] = r.user.Events()
				s.mu.Unlock()
			}
		}
		r.scan(&e.scan, r.jobs[:len(batch)]...)
		for i, user := range batch {
			r.serve(user, emit, func() { r.finish(r.jobs[i], events[i]) })
			r.jobs[i].reset(0, nil) // while its marks are still in the cache
		}
		r.release()
	}
}

// Strip gives the users their published lists less the items that may no longer
// be there. It is several times as quick as Lists, and leaves the lists short.
func (e *Engine) Strip(users []string, emit Emit) {
	r := e.startRanking()
	defer r.release()
	for _, user := range users {
		r.serve(user, emit, func() {
			j, u := r.job(0, e.outbox.listSize, nil), &r.user
			if u.state.served {
				j.barHad(u)
				j.Add(u.shard.served.Row(u.slot)...)
			}
			r.score(j)
		})
	}
}

// serve emits the list that rank makes under the user's lock.
func (r *ranker) serve(user string, emit Emit, rank func()) {
	u := &r.user
	s := r.engine.lockUser(u, user)
	if s == nil {
		emit(user, nil, false)
		return
	}
	rank()
	if r.engine.outbox.listSize != 0 {
		r.remember(s.served.Make(u.slot))
		u.state.served = true
	}
	s.mu.Unlock()
	emit(user, r.named(), true)
}

func (r *ranker) remember(served []Item) {
	clear(served)
	for i, hit := range r.best[:min(len(r.best), len(served))] {
		served[i] = hit.Item
	}
}

// SimilarLists is [Engine.Lists] for the items most like each of these.
func (e *Engine) SimilarLists(ids []string, n int, emit Emit) {
	for batch := range slices.Chunk(ids, rankBatch) {
		r := e.startRanking()
		var items [rankBatch]Item
		for i, id := range batch {
			items[i] = e.findItem(id)
			r.prepareSimilar(i, items[i], n)
		}
		r.scan(&e.cosines, r.jobs[:len(batch)]...)
		for i, id := range batch {
			r.serveSimilar(id, items[i], r.jobs[i], emit)
		}
		r.release()
	}
}

func (r *ranker) serveSimilar(id string, item Item, j *job, emit Emit) {
	if !r.engine.items.known(item) {
		emit(id, nil, false)
		return
	}
	r.finishSimilar(j, item)
	if o := &r.engine.outbox; o.listSize != 0 {
		o.similarMu.Lock()
		r.remember(o.similar.Make(item))
		o.similarMu.Unlock()
	}
	emit(id, r.named(), true)
}

// holdsUnfit reports whether a published list has an item that may no longer be there.
func (e *Engine) holdsUnfit(list []Item, at *moment) bool {
	return slices.ContainsFunc(list, func(item Item) bool { return item != NoItem && !e.eligible(item, at) })
}

// Holders appends the users of a shard whose published list holds an item that is no longer fit for it.
func (e *Engine) Holders(shard int, users []string) []string {
	at, s := e.moment(), &e.shards[shard]
	return s.appendUsers(users, func(slot uint32) bool {
		return s.states.At(slot).served && e.holdsUnfit(s.served.Row(slot), &at)
	})
}

// SimilarHolders is [Engine.Holders] for the lists of similar items.
func (e *Engine) SimilarHolders() (items []string) {
	r, o := e.startRanking(), &e.outbox
	defer r.release()
	o.similarMu.Lock()
	defer o.similarMu.Unlock()
	for item := range e.items.all {
		if e.holdsUnfit(o.similar.Make(item), &r.at) {
			items = append(items, e.items.ids.Name(item))
		}
	}
	return items
}

// Unpublished appends the users of a shard who have had no list from this engine, and are not waiting for one.
func (e *Engine) Unpublished(shard int, users []string) []string {
	s := &e.shards[shard]
	return s.appendUsers(users, func(slot uint32) bool { return !s.states.At(slot).served && !s.states.At(slot).queued })
}

// Published reports whether a user has had a list from this engine.
func (e *Engine) Published(user string) bool {
	var u User
	s := e.lockUser(&u, user)
	if s == nil {
		return false
	}
	defer s.mu.Unlock()
	return u.state.served
}
