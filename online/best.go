package online

import (
	"math"
	"slices"

	"example.com/freshet/online/internal/kernel"
	"example.com/freshet/online/internal/topn"
)

// cullAt is about how many contenders are compared with each other at a time.
const cullAt = 160

// contenders are the items that may yet be among the best, with their scores.
type contenders struct {
	items  []Item
	scores []float32
	above  []uint32
}

// keepBest puts the job's best candidates in r.best, in order. Ties go by the
// items' keys, so that every process gives the same list.
func (r *ranker) keepBest(j *job) {
	c, floor := &r.contenders, float32(-math.MaxFloat32)
	c.items, c.scores = c.items[:0], c.scores[:0]
	for i, score := range r.scores {
		if !(score >= floor && score <= math.MaxFloat32) {
			continue
		}
		c.items, c.scores = append(c.items, j.items[i]), append(c.scores, score)
		if len(c.items) >= cullAt && len(c.items)/2 >= j.Want {
			r.cull(j.Want)
			c.items, c.scores = c.items[:0], c.scores[:0]
			for _, hit := range r.best {
				c.items, c.scores, floor = append(c.items, hit.Item), append(c.scores, hit.Score), hit.Score
			}
		}
	}
	r.cull(j.Want)
}

// cull puts the best contenders in r.best. Counting those above each one gives its place, with no sorting.
func (r *ranker) cull(want int) {
	c, items := &r.contenders, &r.engine.items
	c.above = resized(c.above, len(c.scores))
	kernel.CountAbove(c.scores, c.above)
	best := resized(r.best, min(want, len(c.scores)))
	clear(best)
	for i, above := range c.above {
		hit := topn.Hit{Item: c.items[i], Score: c.scores[i]}
		for at := int(above); at < len(best) && hit.Item != NoItem; at++ {
			if tied := best[at]; tied.Item == NoItem || items.Key(hit.Item) < items.Key(tied.Item) {
				best[at], hit = hit, tied
			}
		}
	}
	r.best = best
}

// resized returns a slice of length n, in the room of buffer if that is enough.
func resized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }
