package online

import (
	"slices"

	"example.com/freshet/online/internal/topn"
)

// Scored is an item in a list.
type Scored struct {
	ID    string  `json:"id"`
	Score float32 `json:"score"`
}

const (
	// rankBatch is the number of users who share one pass over the item vectors.
	rankBatch = 32
	// A tag with up to this many items is scored whole.
	wholeTagLimit = 2048
)

// ranker is the working memory for making lists. Every list, whoever asks for
// it, takes the same three steps: prepare, scan and finish.
type ranker struct {
	engine     *Engine
	at         moment
	revision   uint64 // the engine's, when the user's glance began
	user       User
	nobody     userState
	jobs       []*job
	queries    []topn.Query
	scores     []float32
	contenders contenders
	best       []topn.Hit
	list       []Scored
}

// job is one list in the making.
type job struct {
	Candidates
	n     int
	query topn.Query
}

// startRanking returns a ranker, which the caller must release.
func (e *Engine) startRanking() *ranker {
	r := e.rankers.Get().(*ranker)
	e.slots.RLock()
	if revision := e.revision.Load(); revision != r.revision || revision%2 == 1 {
		r.revision = revision
		r.user.Glance++
	}
	r.at = e.moment()
	r.user.Now, r.user.Turn, r.user.Scale = r.at.now, r.at.turn, r.at.scale
	return r
}

func (r *ranker) release() {
	r.engine.slots.RUnlock()
	r.engine.rankers.Put(r)
}

// job returns the ranker's ith job, emptied for a list of n.
func (r *ranker) job(i, n int, tags []string) *job {
	for len(r.jobs) <= i {
		j := &job{Candidates: Candidates{engine: r.engine, at: &r.at}}
		j.query = topn.Query{Vector: make([]float32, r.engine.opts.Factors), Skip: j.skips}
		r.jobs = append(r.jobs, j)
	}
	j := r.jobs[i]
	j.reset(n, tags)
	j.n, j.query.N, j.query.Hits = n, 0, j.query.Hits[:0]
	return j
}

// beNobody makes the ranker's user one who is not stored and has had these items, oldest first.
func (r *ranker) beNobody(session ...Item) {
	r.nobody = userState{}
	for _, item := range session {
		if item != NoItem {
			r.nobody.record(r.nobody.find(item), item, &Event{})
			r.nobody.active = r.at.now
		}
	}
	r.user.pointAtNobody(&r.nobody)
}

// prepare takes from the user what the scan needs, so that it runs without their lock.
func (r *ranker) prepare(j *job) {
	e := r.engine
	if e.opts.Variety > 0 {
		j.Want = varietyDepth * j.n
	}
	j.barHad(&r.user)
	if e.can.Scanner != nil {
		clear(j.query.Vector)
		j.query.N = e.can.Query(&r.user, j.Want, j.query.Vector)
	}
}

// scan runs the jobs' queries in one pass.
func (r *ranker) scan(x *scanIndex, jobs ...*job) {
	r.queries = r.queries[:0]
	for _, j := range jobs {
		if j.query.N > 0 {
			r.queries = append(r.queries, j.query)
		}
	}
	if len(r.queries) == 0 {
		return
	}
	r.engine.search(x, &r.at, r.queries)
	answers := r.queries
	for _, j := range jobs {
		if j.query.N > 0 {
			j.query.Hits, answers = answers[0].Hits, answers[1:]
			for _, hit := range j.query.Hits {
				j.Add(hit.Item)
			}
		}
	}
}

// finish scores the candidates for the user and leaves the list in r.best.
// events is the user's count when the job was prepared.
func (r *ranker) finish(j *job, events int) {
	e, u := r.engine, &r.user
	if u.Events() != events {
		j.items = slices.DeleteFunc(j.items, u.had)
		j.barHad(u)
	}
	if e.can.Proposer != nil {
		e.can.Propose(u, &j.Candidates)
	}
	j.addTagged(j.tags, wholeTagLimit)
	if j.Len() < j.Want {
		j.addAll()
	}
	r.score(j)
	if e.opts.Variety > 0 {
		r.diversify(j.n)
	}
	r.explore(j)
}

func (r *ranker) score(j *job) {
	r.engine.model.Score(&r.user, j.items, r.scoresFor(j))
	r.keepBest(j)
}

func (r *ranker) scoresFor(j *job) []float32 {
	r.scores = resized(r.scores, j.Len())
	clear(r.scores)
	return r.scores
}

// named returns r.best with ids, valid until the ranker's next list.
func (r *ranker) named() []Scored {
	r.list = r.list[:0]
	for _, hit := range r.best {
		r.list = append(r.list, Scored{r.engine.items.ids.Name(hit.Item), hit.Score})
	}
	return r.list
}

func (r *ranker) result() []Scored { return append([]Scored{}, r.named()...) }
