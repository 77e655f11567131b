package online

// Request asks for a list.
type Request struct {
	// User is whose list it is. Without one, Session stands in for a history.
	User string
	// Session is what an anonymous visitor has had, oldest first.
	Session []string
	// N is the length of the list.
	N int
	// Tags keeps only the items that have at least one of them.
	Tags []string
	// Exclude names items to leave out.
	Exclude []string
}

// List is an answer to a Request.
type List struct {
	Items []Scored `json:"items"`
	// Fallback says that nothing is known of the user or the session, so that
	// the items are just what is popular.
	Fallback bool `json:"fallback"`
}

// Recommend makes one list, the same way as [Engine.Lists].
func (e *Engine) Recommend(req Request) List {
	if req.N <= 0 {
		return List{Items: []Scored{}}
	}
	r := e.startRanking()
	defer r.release()
	j := r.job(0, req.N, req.Tags)
	for _, id := range req.Exclude {
		j.bar(e.findItem(id))
	}
	session := make([]Item, 0, min(len(req.Session), HistoryLimit))
	for _, id := range req.Session[len(req.Session)-cap(session):] {
		session = append(session, e.findItem(id))
		j.bar(session[len(session)-1])
	}
	if s := e.lockUser(&r.user, req.User); s != nil {
		r.prepare(j)
		events := r.user.Events()
		s.mu.Unlock()
		r.scan(&e.scan, j)
		if s = e.lockUser(&r.user, req.User); s != nil {
			r.finish(j, events)
			s.mu.Unlock()
			return List{Items: r.result()}
		}
	}
	r.beNobody(session...)
	r.rankForNobody(j)
	return List{Items: r.result(), Fallback: r.user.Events() == 0}
}

func (r *ranker) rankForNobody(j *job) {
	e := r.engine
	if r.user.Events() > 0 || e.can.Watcher != nil {
		r.prepare(j)
		r.scan(&e.scan, j)
		r.finish(j, r.user.Events())
		return
	}
	j.addAll()
	for i, scores := 0, r.scoresFor(j); i < len(scores); i++ {
		scores[i] = e.items.trend(j.items[i], r.at.now)
	}
	r.keepBest(j)
}

// Popular returns the n items that are trending, or with tags the n that have one of them.
func (e *Engine) Popular(n int, tags ...string) []Scored {
	r := e.startRanking()
	defer r.release()
	r.beNobody()
	r.rankForNobody(r.job(0, max(n, 1), tags))
	if len(tags) == 0 && e.outbox.listSize != 0 {
		items := make([]Item, len(r.best))
		for i, hit := range r.best {
			items[i] = hit.Item
		}
		e.outbox.popular.Store(&items)
	}
	return r.result()[:min(max(n, 0), len(r.best))]
}
