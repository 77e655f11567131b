package online

import "slices"

// Emit receives a user's list, which is valid during the call. known is false
// for a user that the engine does not hold, whose list should be deleted.
// It must not call the engine.
type Emit func(user string, items []Scored, known bool)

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
		served := s.served.Make(u.slot)
		clear(served)
		for i, hit := range r.best[:min(len(r.best), len(served))] {
			served[i] = hit.Item
		}
		u.state.served = true
	}
	s.mu.Unlock()
	emit(user, r.named(), true)
}
