package online

import (
	"slices"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/topn"
)

// varietyDepth is how many times a list's length a varied list is chosen from.
const varietyDepth = 3

// diversify chooses n of r.best by maximal marginal relevance: each place goes
// to the item with the best mix of a high rank and unlikeness to those above.
func (r *ranker) diversify(n int) {
	e, best := r.engine, r.best
	k, variety := e.opts.Factors, float32(e.opts.Variety)
	vectors, likeness := r.user.Scratch(len(best)*k), r.user.Scratch(len(best))
	vector := func(i int) []float32 { return vectors[i*k : (i+1)*k] }
	left := make([]int, len(best))
	for i, hit := range best {
		if left[i] = i; !e.direction(hit.Item, vector(i)) {
			clear(vector(i))
		}
	}
	worth := func(i int) float32 { return -(1-variety)*float32(i)/float32(len(best)) - variety*likeness[i] }
	chosen := make([]topn.Hit, min(n, len(best)))
	for place := range chosen {
		at := 0
		for i := range left {
			if worth(left[i]) > worth(left[at]) {
				at = i
			}
		}
		pick := left[at]
		left = slices.Delete(left, at, at+1)
		// The places keep their scores, so that the list still reads best first.
		chosen[place] = topn.Hit{Item: best[pick].Item, Score: best[place].Score}
		for _, i := range left {
			tags := tagOverlap(e.tagsOf(best[pick].Item), e.tagsOf(best[i].Item))
			likeness[i] = max(likeness[i], tags, kernel.Dot(vector(pick), vector(i)))
		}
	}
	r.best = best[:copy(best, chosen)]
}
