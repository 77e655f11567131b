package online

import "example.com/freshet/online/internal/kernel"

const (
	// similarByTag bounds the items of each tag that are compared with an item.
	similarByTag = 256
	// An item's likeness rests on its tags and on the model equally when it has had this many events.
	similarEvenAt = 5
	// plentyOfNeighbors is in lists' worth.
	plentyOfNeighbors = 2
)

// Similar returns the n items most like this one. known is false for an item
// that has had no event and is not in the catalogue.
func (e *Engine) Similar(id string, n int) (items []Scored, known bool) {
	r := e.startRanking()
	defer r.release()
	item := e.findItem(id)
	if known = e.items.known(item); !known || n <= 0 {
		return []Scored{}, known
	}
	j := r.prepareSimilar(0, item, n)
	r.scan(&e.cosines, j)
	r.finishSimilar(j, item)
	return r.result(), true
}

// prepareSimilar returns the ith job, ready to scan for the n items most like one.
func (r *ranker) prepareSimilar(i int, item Item, n int) *job {
	e, j := r.engine, r.job(i, n, nil)
	j.bar(item)
	if e.can.Scanner == nil || !e.items.known(item) {
		return j
	}
	// A scan by cosine reads the whole catalogue, so an item with plenty of neighbours does without.
	if r.addNeighbors(j, item); j.Len() < plentyOfNeighbors*n && e.direction(item, j.query.Vector) {
		j.query.N = n
	}
	return j
}

func (r *ranker) addNeighbors(j *job, item Item) {
	if relater := r.engine.can.Relater; relater != nil {
		r.beNobody()
		relater.Neighbors(&r.user, item, &j.Candidates)
	}
}

// finishSimilar leaves the items most like a known one in r.best.
func (r *ranker) finishSimilar(j *job, item Item) {
	e := r.engine
	r.beNobody()
	tags, hasVector := e.tagsOf(item), j.query.N > 0
	if e.can.Scanner == nil {
		r.addNeighbors(j, item)
	}
	j.addTagged(tags, similarByTag)

	scores := r.scoresFor(j)
	if e.can.Relater != nil {
		e.can.Similarity(&r.user, item, j.items, scores)
	} else if hasVector {
		other := r.user.Scratch(e.opts.Factors)
		for i, candidate := range j.items {
			if e.direction(candidate, other) {
				scores[i] = kernel.Dot(j.query.Vector, other)
			}
		}
	}
	if len(tags) > 0 {
		r.leanOnTags(item, j, scores)
	}
	r.keepBest(j)
	for len(r.best) > 0 && r.best[len(r.best)-1].Score <= 0 {
		r.best = r.best[:len(r.best)-1]
	}
}

// leanOnTags mixes tag overlap into the scores, the more the fewer events the item has had.
func (r *ranker) leanOnTags(item Item, j *job, scores []float32) {
	e := r.engine
	share := similarEvenAt / float32(similarEvenAt+e.items.Events(item))
	for i, other := range j.items {
		scores[i] = (1-share)*max(scores[i], 0) + share*tagOverlap(e.tagsOf(item), e.tagsOf(other))
	}
}
